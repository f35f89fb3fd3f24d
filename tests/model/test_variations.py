"""Blends, completions and variations."""

import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw import metrics
from loopdraw.geometry.branches import longest_loose_branch
from loopdraw.geometry.polygons import circle, equivalent_radius
from loopdraw.model.distance import LoopPoints
from loopdraw.model.loose_parts import join_loose_parts
from loopdraw.model.pinning import pin_planes
from loopdraw.model.registration import ProfileWarp

UNSEEN = 10**8
HEIGHTS = (np.arange(40) + 0.5) / 40 - 0.5
KNOWN = [2, 11, 20, 29, 38]


def points(shape):
    return metrics.surface_points(shape.to_mesh() if hasattr(shape, "loops") else shape, 5000)


def turned(radii, side=()):
    """A turned body, with a thin part beside it on the planes `side`, joined at its bottom."""
    loops = [[circle((0, 0), radius)] for radius in np.broadcast_to(radii, 40)]
    for i, k in enumerate(side):
        loops[k].append(circle((0.2 + 0.025 * min(i, 4), 0), 0.025))
    return ld.LoopStack("y", HEIGHTS, loops)


def radii_of(stack):
    return np.array([max(map(equivalent_radius, plane)) for plane in stack.loops])


def test_a_loose_end_is_half_a_handle_but_not_a_whole_one():
    half = turned(0.2, range(10, 30))
    assert longest_loose_branch(half) == 19
    assert metrics.is_single_solid(half.to_mesh())
    assert not metrics.is_whole(half.to_mesh())
    closed = join_loose_parts(half).to_mesh()
    assert metrics.is_whole(closed)
    assert metrics.genus(closed) == 1


def test_mending_drops_a_stub_and_leaves_what_it_is_told_to():
    assert join_loose_parts(turned(0.2, range(10, 15))) == turned(0.2, range(10, 11))
    half = turned(0.2, range(10, 30))
    assert join_loose_parts(half, close=False) == half
    held = join_loose_parts(half, pinned=[30])
    assert np.array_equal(held.loops[30], half.loops[30])
    assert longest_loose_branch(held) == 0


def test_a_pinned_loop_with_no_counterpart_grows_into_a_handle():
    given = turned(0.2).replace(loops=[[circle((0, 0), 0.2), circle((0.3, 0), 0.02)]] * 40)
    pinned, unmatched = pin_planes(turned(0.2), given, [20])
    assert unmatched == 1
    assert metrics.genus(join_loose_parts(pinned, [20]).to_mesh()) == 1


def test_pinning_leaves_no_step():
    pinned, _ = pin_planes(turned(0.2), turned(0.3), [15, 20])
    radii = radii_of(pinned)
    assert radii[15:21] == pytest.approx(radii[15], abs=1e-3)
    assert np.abs(np.diff(radii)).max() < 0.01
    assert radii[0] == radii[-1] == radii_of(turned(0.2))[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_warp_finds_a_profile_holds_its_pins_and_never_folds(seed):
    rng = np.random.default_rng(seed)
    wanted = 0.2 + rng.uniform(0.03, 0.08) * np.sin(rng.uniform(3, 7) * HEIGHTS)
    source, target = (LoopPoints.of(turned(radii)) for radii in (0.2, wanted))
    free = ProfileWarp.fit(source, target, (-0.5, 0.5), HEIGHTS[:0]).of_stack(turned(0.2))
    assert LoopPoints.of(free).distance(target) < 0.3 * source.distance(target)
    held = ProfileWarp.fit(source, target, (-0.5, 0.5), HEIGHTS[[5, 30]]).of_stack(turned(0.2))
    np.testing.assert_allclose(held.loops[30], turned(0.2).loops[30], atol=1e-9)
    assert np.diff(held.heights).min() > 0.01


def test_a_warp_does_not_kink_a_wide_bail():
    def bucket(spans):
        bail = [[circle((side * span, 0), 0.02) for side in (-1, 1)] for span in spans]
        return turned(0.35).replace(loops=[*turned(0.35).loops[:16], *bail])

    straight, stepped = bucket([0.48] * 24), bucket([0.48] * 4 + [0.33] * 20)
    warp = ProfileWarp.fit(*map(LoopPoints.of, (straight, stepped)), (-0.5, 0.5), HEIGHTS[:0])
    reach = [np.vstack(plane)[:, 0].max() for plane in warp.of_stack(straight).loops[16:]]
    assert reach[-1] < 0.42
    assert np.abs(np.diff(reach, 2)).max() < 0.004


def test_a_blend_is_whole_and_even_and_joins_its_ends(vase_model):
    a, b = (ld.make_shape("vases", UNSEEN, style) for style in ("amphora", "mug"))
    steps = vase_model.interpolate(a, b, 9)
    clouds = list(map(points, steps))
    assert sum(metrics.is_whole(step.to_mesh()) for step in steps) >= 8
    assert metrics.largest_step(clouds) < 0.45
    assert max(metrics.chamfer(clouds[0], points(a)), metrics.chamfer(clouds[-1], points(b))) < 6e-4


def test_blends_of_latents_end_at_their_decodings_and_may_overshoot(vase_model):
    a, b = vase_model.encode([turned(0.15), turned(0.2)], refine=0)
    assert vase_model.blend(a, b, 0) == vase_model.decode(a)
    assert vase_model.blend(a, a, []) == []
    widths = [radii_of(stack).mean() for stack in vase_model.blend(a, b, [0, 0.5, 1, 1.5])]
    assert widths == sorted(widths)


def test_completion_holds_its_planes_and_beats_a_loft(vase_model):
    errors = []
    for style in ("amphora", "urn", "jug", "bottle", "bucket", "goblet"):
        mesh = ld.make_shape("vases", UNSEEN, style)
        stack = ld.slice_mesh(mesh)
        made = vase_model.complete(stack, KNOWN)
        assert all(made.loops)
        assert all(all(map(np.array_equal, made.loops[k], stack.loops[k])) for k in KNOWN)
        loops = [stack.loops[k] for k in KNOWN]
        loft = ld.LoopStack("y", stack.heights[KNOWN], loops, stack.extent)
        errors.append([metrics.chamfer(points(each), points(mesh)) for each in (made, loft)])
    ours, lofts = np.mean(errors, axis=0)
    assert ours < lofts


def test_planes_like_none_of_the_familys_are_lofted(vase_model):
    posts = [circle((u, v), 0.05) for u in (-0.45, 0, 0.45) for v in (-0.45, 0.45)]
    made = vase_model.complete(turned(0.2).replace(loops=[posts] * 40), KNOWN)
    assert [len(plane) for plane in made.loops[2:39]] == [6] * 37


@pytest.mark.parametrize("deform", [None, True, False])
def test_variations_differ_and_hold_their_planes_with_no_step(vase_model, deform):
    stack = turned(0.2 + 0.08 * np.sin(5 * HEIGHTS)).transformed(80, (5, 6, 7))
    variations = vase_model.vary(stack, [10, 25], count=3, deform=deform)
    for made in variations:
        assert np.array_equal(made.heights[[10, 25]], stack.heights[[10, 25]])
        assert all(np.array_equal(made.loops[k], stack.loops[k]) for k in (10, 25))
        assert np.abs(np.diff(radii_of(made))[[9, 10, 24, 25]]).max() < 0.03 * 80
        assert metrics.is_whole(made.to_mesh())
    assert metrics.chamfer(*map(points, variations[:2])) > 2.5e-4 * 80**2


def test_varying_a_mesh_keeps_its_flutes_faces_and_colours(vase_model):
    angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    flutes = circle((0, 0), 1, 240) * (1 + 0.03 * np.sin(30 * angles))[:, None]
    loops = [[radius * flutes] for radius in 0.2 + 0.08 * np.sin(5 * HEIGHTS)]
    mesh = ld.LoopStack("y", HEIGHTS, loops).to_mesh()
    mesh.visual.vertex_colors = trimesh.visual.interpolate(mesh.vertices[:, 1], "viridis")
    for varied in vase_model.vary_mesh(mesh, count=2):
        assert np.array_equal(varied.faces, mesh.faces)
        assert np.array_equal(varied.visual.vertex_colors, mesh.visual.vertex_colors)
        assert np.abs(varied.vertices - mesh.vertices).max() > 0.02
        assert varied.is_volume
    assert all(
        len(each.loops[20][0]) >= 240 for each in vase_model.vary(mesh, count=3, strength=0.4)
    )
    unchanged = vase_model.vary_mesh(mesh, count=1, strength=0)[0]
    np.testing.assert_allclose(unchanged.vertices, mesh.vertices, atol=1e-4)
