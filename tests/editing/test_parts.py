"""Handles, legs, spouts and cavities: adding, moving and deleting them."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import trimesh

import loopdraw as ld
from loopdraw.editing.family import Modes
from loopdraw.editing.outlines import surrounds
from loopdraw.editing.places import loop_at
from loopdraw.editing.shapes import EditableMesh
from loopdraw.editing.surface import Surface
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius, is_hole
from loopdraw.geometry.regions import region_loops
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.metrics import genus, is_single_solid

HEIGHTS = (np.arange(40) + 0.5) / 40
FEET = [(u, v) for u in (-0.2, 0.2) for v in (-0.2, 0.2)]


def lathe(radius_at, wall=None):
    loops = [[circle((0, 0), radius_at(h))] for h in HEIGHTS]
    for h, plane in zip(HEIGHTS, loops):
        if wall and h > 0.08:
            plane.append(circle((0, 0), radius_at(h) - wall)[::-1])
    return ld.LoopStack("y", HEIGHTS, loops)


VASE, CUP = lathe(lambda h: 0.1 + 0.15 * np.sin(np.pi * h) ** 2), lathe(lambda h: 0.25, 0.02)
RING = ld.Insert(16, circle((0.33, 0), 0.025))


@pytest.fixture(params=["stack", "mesh"])
def edited(request):
    """Edits a stack, or its mesh."""
    return lambda stack, *edits, **options: ld.edit(
        stack if request.param == "stack" else stack.to_mesh(), edits, **options
    )


def loops_of(shape):
    return (shape if isinstance(shape, ld.LoopStack) else ld.slice_mesh(shape, points=None)).loops


def handles(shape):
    mesh = shape.to_mesh() if isinstance(shape, ld.LoopStack) else shape
    assert is_single_solid(mesh)
    return genus(mesh)


def radius_at(shape, plane, point):
    loops = loops_of(shape)[plane]
    return equivalent_radius(loops[loop_at(loops, point)])


def stool():
    """A soup: four legs of eight vertices, a rail through two of them, and a seat."""
    boxes = [((0.04, 0.95, 0.04), (x, 0.475, z)) for z, x in FEET]
    boxes += [((0.4, 0.04, 0.02), (0, 0.3, 0.2)), ((0.5, 0.08, 0.5), (0, 0.96, 0))]
    mesh = trimesh.util.concatenate(
        [trimesh.creation.box(x).apply_translation(at) for x, at in boxes]
    )
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:-1], process=False)


@pytest.mark.parametrize("stack", [VASE, CUP], ids=["vase", "cup"])
def test_a_ring_becomes_a_closed_handle_through_it(edited, stack):
    mug = edited(stack, RING)
    assert handles(mug) == 1
    ring = loops_of(mug)[16][-1]
    assert [*centroid(ring), equivalent_radius(ring)] == pytest.approx([0.33, 0, 0.025], abs=2e-4)


def test_a_handle_stays_out_of_the_cavity(edited):
    for plane in loops_of(edited(CUP, RING))[4:]:
        (hole,) = filter(is_hole, plane)
        assert equivalent_radius(hole) == pytest.approx(equivalent_radius(CUP.loops[9][1]), 1e-4)


@pytest.mark.parametrize("planes", [(15, 24), (15, 16, 17), (22, 18)])
def test_rings_on_nearby_planes_make_one_handle(edited, planes):
    mug = edited(CUP, *(ld.Insert(k, circle((0.36, 0), 0.025)) for k in planes))
    assert handles(mug) == 1
    for k in planes:
        assert centroid(loops_of(mug)[k][-1]) == pytest.approx((0.36, 0), abs=2e-3)


def test_a_pulled_handle_leaves_the_body_and_deletes_cleanly(edited):
    pulled = edited(CUP, RING, ld.Shift(16, (0.05, 0), loop=2))
    assert centroid(loops_of(pulled)[16][2]) == pytest.approx((0.38, 0), abs=1e-3)
    assert radius_at(pulled, 16, (0, 0)) == pytest.approx(radius_at(CUP, 16, (0, 0)), 1e-4)
    bare = ld.edit(pulled, ld.Delete(18, at=(0.4, 0)))
    assert handles(bare) == 0
    walls = np.hypot(*np.vstack([plane[0] for plane in loops_of(bare)]).T)
    assert 0.243 < walls.min() < walls.max() < 0.257


def test_a_neck_as_thin_as_its_handle_outlives_it(edited):
    bottle = lathe(lambda h: np.interp(h, (0.3, 0.55), (0.2, 0.024)))
    ring = ld.Insert(23, circle((0.14, 0), 0.025))
    bare = edited(bottle, ring, ld.Delete(23, at=(0.14, 0)))
    assert handles(bare) == 0
    np.testing.assert_allclose(bare.bounds, bottle.bounds, atol=5e-3)


def test_a_wider_belly_takes_its_handle_along(edited):
    assert handles(edited(VASE, RING, ld.Scale(18, 1.6, loop=0))) == 1


@pytest.mark.parametrize(
    "edit", [ld.Scale(20, 0.5, loop=0), ld.Scale(20, 1.4, loop=1), ld.Scale(20, 0.8, loop=1)]
)
def test_walls_stay_walls(edited, edit):
    cup = edited(CUP, edit)
    assert all(surrounds(*plane) for plane in loops_of(cup)[4:])
    was, now = (equivalent_radius(x[20][edit.loop]) for x in (CUP.loops, loops_of(cup)))
    assert now / was == pytest.approx(edit.factor, 2e-3)


def test_a_cavity_is_bored_and_filled(edited):
    bored = edited(VASE, ld.Insert(20, circle((0, 0), 0.2)))
    assert all(len(plane) == 2 and surrounds(*plane) for plane in loops_of(bored)[12:30])
    assert (len(loops_of(bored)[0]), handles(bored)) == (1, 0)
    solid = edited(CUP, ld.Delete(20, loop=1))
    assert ({len(plane) for plane in loops_of(solid)}, handles(solid)) == ({1}, 0)


def test_a_deleted_body_is_cut_through(edited):
    assert [len(plane) for plane in loops_of(edited(VASE, ld.Delete(20)))[19:22]] == [1, 0, 1]


def test_a_spout_pours_and_a_solid_tube_is_a_handle(edited):
    path = [(0.1, 0.4, 0), (0.35, 0.45, 0), (0.45, 0.7, 0)]
    assert handles(edited(CUP, ld.Tube(path, [0.07, 0.05], hollow=True))) >= 1
    assert handles(edited(CUP, ld.Tube(path, 0.03))) == 0
    assert (
        handles(
            edited(CUP, ld.Tube([(0.25, 0.2, 0), (0.4, 0.3, 0), (0.4, 0.6, 0), (0.25, 0.7, 0)]))
        )
        == 1
    )
    assert (
        handles(
            edited(CUP, ld.Tube([(0.24, 0.9, 0), (0.2, 1.2, 0), (-0.2, 1.2, 0), (-0.24, 0.9, 0)]))
        )
        == 1
    )


def test_a_new_outline_fades_into_the_old(edited):
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * 0.22
    loops = loops_of(edited(VASE, ld.Replace(20, [square])))
    assert np.abs(loops[20][0]).max(axis=1) == pytest.approx(0.22, abs=3e-3)
    corners = [np.ptp(np.hypot(*loops[k][0].T)) for k in (21, 24, 27, 38)]
    assert corners == sorted(corners, reverse=True)


def test_a_replacement_is_followed_like_the_equal_move():
    moved = ld.edit(mug := ld.edit(CUP, RING), ld.Shift(16, (0, 0.05)))
    assert np.allclose(ld.edit(mug, ld.Replace(16, moved.loops[16])).vertices, moved.vertices)


def test_a_small_loop_moved_out_of_the_body_is_a_handle(edited):
    assert handles(edited(VASE, ld.Scale(20, 0.2, loop=0), ld.Shift(20, (0.38, 0), loop=0))) == 1


def test_a_wing_ends_in_a_crisp_step():
    seat = np.array([(0, 0), (0.3, 0), (0.3, 0.1), (0.15, 0.1), (0.15, 0.35), (0, 0.35)])
    sofa = ld.LoopStack("x", (np.arange(32) + 0.5) / 32, [[seat]] * 32)
    edited = ld.edit(sofa, [ld.Replace(k, [np.where(seat == 0.35, 0.62, seat)]) for k in (4, 5)])
    depths = np.array([plane[0][:, 1].max() for plane in edited.loops])
    assert (depths[3:7] > 0.6).all()
    assert ((depths > 0.6) | (depths == 0.35)).all()
    assert (depths[18:] == 0.35).all()


def test_a_switch_keeps_the_planes_before_and_joins_the_other_shape(edited):
    other = lathe(lambda h: 0.12).transformed(offset=(0, -0.5, 0))
    switched = edited(
        VASE, ld.Switch(20, [0.0]), model=SimpleNamespace(axis="y", decode=lambda z: other)
    )
    radii = [equivalent_radius(plane[0]) for plane in loops_of(switched)]
    assert radii[:20] == pytest.approx([equivalent_radius(x[0]) for x in VASE.loops[:20]])
    assert (np.abs(np.diff(radii)).max() < 0.03, handles(switched)) == (True, 0)
    assert radii[-1] == pytest.approx(0.12, 0.01)


def test_a_transplanted_handle_is_whole(edited):
    assert handles(edited(VASE, ld.Transplant(ld.edit(CUP, RING), range(15, 18)))) == 1


def test_a_whole_leg_follows_past_its_rail_and_the_others_stay():
    before = stool()
    after = ld.edit(before, ld.Scale(1, 1.4, at=FEET[3], follow="part"))
    for plane in (1, 20, 33):
        growths = [radius_at(after, plane, x) / radius_at(before, plane, x) for x in FEET]
        assert growths == pytest.approx([1, 1, 1, 1.4], abs=0.01)


def test_deleting_a_plane_of_legs_leaves_the_seat(edited):
    legs = [circle(foot, radius) for foot, radius in zip(FEET, (0.02, 0.02, 0.02, 0.03))]
    table = ld.LoopStack("y", HEIGHTS, [legs] * 36 + [[circle((0, 0), 0.5)]] * 4)
    seat = edited(table, ld.Delete(10))
    mesh = seat.to_mesh() if isinstance(seat, ld.LoopStack) else seat
    assert handles(mesh) == 0
    assert mesh.bounds[0, 1] == pytest.approx(0.9, abs=0.02)


def test_a_soup_loses_a_leg_and_gains_one():
    without = ld.edit(stool(), ld.Delete(20, at=FEET[0]))
    assert len(loops_of(without)[1]) == 3
    legged = ld.edit(without, ld.Insert(20, circle(FEET[0], 0.02)))
    assert [len(loops_of(legged)[k]) for k in (0, 20, 35, 38)] == [4, 4, 4, 1]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_family_answers_as_its_shapes_vary(edited, sign):
    radii = np.array([equivalent_radius(plane[0]) for plane in VASE.loops])
    change = 0.2 * radii * np.interp(HEIGHTS, [0.45, 0.7], [1, sign])
    modes = Modes(
        HEIGHTS - 0.5, np.outer(radii, [0, 0, 1, 1]), np.outer(change, [0, 0, 1, 1])[..., None]
    )
    model = SimpleNamespace(axis="y", modes=lambda stack: modes)
    vase = edited(VASE, ld.Scale(14, 1.2, follow="family"), model=model)
    growths = np.array([radius_at(vase, k, (0, 0)) for k in (14, 36)]) / radii[[14, 36]]
    assert growths == pytest.approx([1.2, 1 + 0.2 * sign], abs=0.02)
    with pytest.raises(ld.InputError, match="needs a model"):
        edited(VASE, ld.Scale(14, 1.2, follow="family"))


def test_a_handle_can_take_after_the_family(edited):
    tall = ld.edit(
        CUP,
        ld.Tube([(0.25, 0.1, 0), (0.33, 0.2, 0), (0.34, 0.5, 0), (0.33, 0.8, 0), (0.25, 0.9, 0)]),
    )
    model = SimpleNamespace(axis="y", sample=lambda count, seed: [tall] * 3)
    mugs = [
        edited(CUP, ld.Insert(20, RING.outline, follow=x), model=model) for x in ("near", "family")
    ]
    usual, own = (sum(len(plane) == 3 for plane in loops_of(mug)) for mug in mugs)
    assert own > usual + 4


def farthest_from(shape, other):
    """How far the vertices of one shape get from the surface of another."""
    mesh = other.to_mesh() if isinstance(other, ld.LoopStack) else other
    return FaceSearch(mesh.vertices, mesh.faces).nearest(shape.vertices).distances.max()


BAIL = ld.Tube([(0.24, 0.9, 0), (0.22, 1.3, 0), (0, 1.45, 0), (-0.22, 1.3, 0), (-0.24, 0.9, 0)])


def test_a_level_handle_goes_down_to_its_roots(edited):
    path = [(0, 0.4, 0.24), (0, 0.4, 0.45), (0, 0.5, 0.5), (0, 0.6, 0.45), (0, 0.6, 0.24)]
    bare = edited(CUP, ld.Tube(path, 0.025), ld.Delete(20, at=(0.5, 0)))
    assert handles(bare) == 0
    assert farthest_from(bare, CUP) < 0.012


def test_a_deleted_spout_leaves_no_hole():
    spout = ld.Tube([(0.1, 0.4, 0), (0.35, 0.45, 0), (0.45, 0.7, 0)], 0.05, hollow=True)
    bare = ld.edit(CUP.to_mesh(), [spout, ld.Delete(24, at=(0, 0.43))])
    assert handles(bare) == 0
    assert farthest_from(bare, CUP) < 0.015


@pytest.mark.parametrize("u", [0.19, 0.09])
def test_a_post_beside_a_thinner_bail_goes_whole(edited, u):
    bucket = edited(lathe(lambda h: 0.25), BAIL)
    post = ld.Insert(height=1.1, outline=circle((u, 0), 0.04))
    bare = ld.edit(bucket, [post, ld.Delete(height=1.1, at=(u, 0))])
    assert handles(bare) == 1
    assert farthest_from(bare, bucket) < 0.015


def test_a_handle_on_a_bail_goes_without_it(edited):
    bucket = edited(lathe(lambda h: 0.25), BAIL)
    ear = ld.Tube([(0.26, 1.1, 0), (0.33, 1.12, 0), (0.33, 1.24, 0), (0.24, 1.27, 0)], 0.02)
    bare = ld.edit(bucket, [ear, ld.Delete(height=1.18, at=(0, 0.36))])
    assert handles(bare) == 1
    assert farthest_from(bucket, bare) < 0.03


def test_a_separate_body_is_deleted_whole(edited):
    ball = [
        [circle((0.6, 0), np.sqrt(0.0401 - (h - 0.5) ** 2))] if abs(h - 0.5) < 0.2 else []
        for h in HEIGHTS
    ]
    pair = VASE.replace(loops=[[*own, *other] for own, other in zip(VASE.loops, ball)])
    assert farthest_from(alone := edited(pair, ld.Delete(20, at=(0.6, 0))), VASE) < 1e-3
    assert handles(alone) == 0


def test_a_tube_in_the_air_is_warned_of():
    with pytest.warns(ld.InputWarning, match="neither end"):
        ld.edit(CUP, ld.Tube([(0.6, 0.2, 0), (0.6, 0.8, 0)]))


def test_what_only_a_deleted_part_held_up_goes_with_it(edited):
    posts = [circle((u, 0), 0.03) for u in (-0.3, 0.3)]
    sign = [[circle((0, 0), 0.5)]] * 10 + [posts] * 26 + [[circle((0, 0), 0.36)]] * 4
    one_post = edited(ld.LoopStack("y", HEIGHTS, sign), ld.Delete(20, at=(0.3, 0)))
    assert (handles(one_post), len(loops_of(one_post)[39])) == (0, 1)
    base = edited(ld.LoopStack("y", HEIGHTS, sign), ld.Delete(20))
    assert handles(base) == 0
    assert base.vertices[:, 1].max() < 0.27


def test_a_ring_well_off_a_handle_is_one_of_its_own_and_spares_a_spout(edited):
    wide = ld.Tube([(0, 0.1, 0.24), (0, 0.2, 0.5), (0, 0.45, 0.6), (0, 0.7, 0.5), (0, 0.8, 0.24)])
    assert handles(edited(CUP, wide, RING)) == 2
    horn = edited(CUP, ld.Tube([(0, 0.1, 0.24), (0, 0.15, 0.4), (0, 0.22, 0.45)], 0.025))
    both = ld.edit(horn, ld.Insert(13, circle((0.31, 0), 0.02)))
    assert farthest_from(horn, both) < 0.02


def test_a_ring_just_beside_a_handle_bends_it(edited):
    mug = edited(CUP, RING, ld.Insert(16, circle((0.39, 0), 0.025)))
    assert handles(mug) == 1
    assert centroid(loops_of(mug)[16][-1]) == pytest.approx((0.39, 0), abs=2e-3)


def test_a_slanted_leg_is_followed_past_a_rail_to_another(edited):
    def plane(k):
        own, other = circle((0.012 * k, 0), 0.02), circle((0.45, 0.3 - 0.002 * k), 0.02)
        if 8 <= k < 12:
            ends = [centroid(own), centroid(other)]
            return region_loops(shapely.linestrings(ends).buffer(0.02))
        return [own, other] if k < 30 else [circle((0.3, 0.1), 0.5)]

    chair = ld.LoopStack("y", HEIGHTS, map(plane, range(40)))
    thick = edited(chair, ld.Scale(1, 1.4, at=(0, 0), follow="part"))
    radii = [radius_at(thick, 22, centroid(loop)) for loop in chair.loops[22]]
    assert np.divide(radii, radius_at(chair, 22, (0, 0))) == pytest.approx([1.4, 1], abs=0.03)


def test_a_wire_leg_on_a_runner_thickens_in_place(edited):
    legs = [circle((u, 0), 0.008) for u in (-0.25, 0.25)]
    runner = region_loops(shapely.linestrings([(-0.25, 0), (0.25, 0)]).buffer(0.008))
    sled = ld.LoopStack("y", HEIGHTS, [runner] + [legs] * 29 + [[circle((0, 0), 0.4)]] * 10)
    knees = loops_of(edited(sled, ld.Scale(1, 1.4, at=(0.25, 0), follow="part")))[15]
    knee = knees[loop_at(knees, (0.25, 0))]
    assert [*centroid(knee), equivalent_radius(knee)] == pytest.approx([0.25, 0, 0.0112], abs=2e-4)


def test_a_shifted_part_takes_along_what_nearly_touches_it():
    def posts(k):
        return (
            [circle((0, v), 0.05) for v in (-0.4, 0.296, 0.4)] if k < 30 else [circle((0, 0), 0.6)]
        )

    heights = (np.arange(40) + 0.5) / 40
    stack = ld.LoopStack("y", heights, [posts(k) for k in range(40)])
    moved = ld.edit(stack, ld.Shift(10, (0.05, 0), at=(0, 0.4), follow="part"))
    shifts = {round(v, 2): u for u, v in map(centroid, moved.loops[10])}
    assert shifts[0.4] == pytest.approx(0.05) and shifts[0.3] > 0.03
    assert shifts[-0.4] == pytest.approx(0)


def test_a_bore_in_a_soup_is_lined():
    walls = trimesh.creation.box((0.4, 1, 0.4))
    soup = trimesh.util.concatenate([walls, walls.copy().apply_translation((0.1, 0, 0.1))])
    soup = trimesh.Trimesh(soup.vertices, soup.faces[1:], process=False)
    bored = ld.edit(soup, ld.Tube([(0.05, 0, -0.05), (0.05, 0, 0.15)], 0.1, hollow=True))
    assert bored.area - soup.area == pytest.approx(2 * np.pi * 0.07 * (0.2 + 0.07), rel=0.05)


def test_a_handle_is_welded_to_a_scan_with_a_gap():
    mesh = VASE.to_mesh()
    scan = trimesh.Trimesh(mesh.vertices, mesh.faces[mesh.triangles_center[:, 1] > 0.001])
    mug = ld.edit(scan, RING)
    assert (mug.body_count, mug.euler_number) == (1, scan.euler_number - 2)


def test_overlapping_closed_shells_stay_closed():
    boxes = [((0.5, 0.1, 0.5), (0, 0.95, 0))] + [
        ((0.05, 0.95, 0.05), (x, 0.475, z)) for z, x in FEET
    ]
    table = trimesh.util.concatenate(
        [trimesh.creation.box(x).apply_translation(at) for x, at in boxes]
    )
    edited = ld.edit(table, ld.Delete(10, at=FEET[0]))
    assert (edited.is_watertight, len(loops_of(edited)[10])) == (True, 3)


def test_a_new_part_has_one_colour():
    mesh = CUP.to_mesh()
    mesh.visual.vertex_colors = np.outer(mesh.vertices[:, 1] > 0.55, [255, 0, 0]).astype(np.uint8)
    jug = ld.edit(mesh, ld.Tube([(0.24, 0.4, 0), (0.35, 0.45, 0), (0.4, 0.9, 0)], 0.03))
    assert set(jug.visual.vertex_colors[jug.vertices[:, 0] > 0.27, 0]) == {0}


@pytest.mark.parametrize("kinked", [False, True])
def test_transplanted_sections_leave_no_ridges(kinked):
    zigzag = [[circle((0, 0), r, 8)] for r in (0.2, 0.3, 0.1, 0.3, 0.2)]
    body = ld.LoopStack("y", [0, 0.4, 0.5, 0.6, 1], zigzag, (0, 1)) if kinked else VASE
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * 0.2
    donor = ld.LoopStack("y", HEIGHTS, [[square]] * 40)
    mesh = ld.edit(body.to_mesh("ruled"), ld.Transplant(donor, range(14, 26)))
    between = ld.slice_mesh(mesh, heights=np.linspace(HEIGHTS[14], HEIGHTS[25], 50), points=None)
    assert np.ptp([equivalent_radius(loops[0]) for loops in between.loops]) < 1e-3


def test_an_unlike_section_is_spliced_in(edited):
    seat = np.array([(0, 0), (0.3, 0), (0.3, 0.1), (0.1, 0.1), (0.1, 0.3), (0, 0.3)])
    sofa, donor = (
        ld.LoopStack("y", HEIGHTS, [[x]] * 40) for x in (seat, ((0.3, 0) + seat * (-1, 1))[::-1])
    )
    spliced = edited(sofa, ld.Transplant(donor, range(14, 26)))
    centres = np.array([centroid(loops[0]) for loops in loops_of(spliced)])
    assert centres[:, 0] == pytest.approx([0.11] * 14 + [0.19] * 12 + [0.11] * 14)
    assert handles(spliced) == 0


def test_slivers_are_subdivided_into_ladders():
    rod = Surface.of_mesh(trimesh.creation.cylinder(0.005, 1, sections=32), "z")
    fine = rod.subdivided(np.array([[-1.0] * 3, [1.0] * 3]), 0.01)
    mesh = trimesh.Trimesh(fine.vertices, fine.faces, process=False)
    assert is_single_solid(mesh)
    assert mesh.edges_unique_length.max() < 0.02
    assert len(fine.faces) < 4 * 64 * 100


def test_a_donors_handle_leaves_no_lump_on_transplanted_sections(edited):
    jug = ld.edit(VASE, RING)
    free = [k for k, loops in enumerate(jug.loops) if len(loops) > 1]
    planes = range(free[0] - 5, free[-1] + 6)
    loops = loops_of(edited(lathe(lambda h: 0.2), ld.Transplant(jug, planes, loop=0)))
    for k in planes:
        (outline,) = loops[k]
        radii = np.hypot(*(outline - centroid(outline)).T)
        assert np.ptp(radii) < 0.1 * radii.mean()


def test_a_handle_stays_whole_and_smooth_on_a_wall_that_takes_other_sections(edited):
    ribbed = lathe(lambda h: 0.2 - 0.1 * h + 0.012 * np.sin(60 * h))
    mug = ld.edit(lathe(lambda h: 0.25), RING)
    made = edited(mug, ld.Transplant(ribbed, range(3, 37), loop=0))
    assert handles(made) == 1
    moves = [
        centroid(max(now, key=lambda x: x[:, 0].max()))[0] - centroid(was[1])[0]
        for was, now in zip(mug.loops[14:19], loops_of(made)[14:19])
    ]
    assert np.abs(np.diff(moves, 2)).max() < 0.004  # the wall's is 0.04


def test_a_wall_whose_sides_cross_at_one_place_is_still_a_ring():
    profile = [(0, -0.5), (0.3, -0.5), (0.3, 0.5), (0.29, 0.5), (0.29, -0.4), (0, -0.4)]
    cup = trimesh.creation.revolve(profile, sections=64)
    cup.vertices[np.hypot(*cup.vertices[:, :2].T) < 0.295, 0] += 0.0105
    flask = EditableMesh((), Surface.of_mesh(cup, "z"), 40, "z")
    assert len(ld.slice_mesh(flask.triangles, "z", heights=[0], points=None).loops[0]) == 1
    outline, hole = flask.section(0)
    assert is_hole(hole)
    assert equivalent_radius(outline) == pytest.approx(0.3, 0.02)
