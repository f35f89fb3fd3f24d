"""What holds for every edit, of a mesh and of a stack alike."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.editing import apply_edits
from loopdraw.editing.dragging import mirrored
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius
from loopdraw.metrics import genus, is_single_solid

HEIGHTS = (np.arange(40) + 0.5) / 40
STACK = ld.LoopStack(
    "y", HEIGHTS, [[circle((0, 0), 0.1 + 0.15 * np.sin(np.pi * h) ** 2)] for h in HEIGHTS]
)
CAN = trimesh.creation.cylinder(0.25, segment=[(0, 0, 0), (0, 1, 0)], sections=16)
RING = ld.Insert(16, circle((0.34, 0), 0.025))
SHAPES = pytest.mark.parametrize("shape", [STACK, CAN], ids=["stack", "mesh"])
SEEDED = settings(deadline=None, max_examples=12, derandomize=True)


def loops_of(shape):
    return (shape if isinstance(shape, ld.LoopStack) else ld.slice_mesh(shape, points=None)).loops


def girths(shape):
    return np.array([equivalent_radius(plane[0]) for plane in loops_of(shape)])


def beside(angle, distance=0.42):
    return distance * np.array([np.cos(angle), np.sin(angle)])


PLANES, SMALL = st.integers(6, 33), st.floats(-0.03, 0.03)
WHERE = st.sampled_from([{}, {"loop": 0}, {"at": (0.4, 0)}, {"at": (0, 0), "follow": "part"}])
MOVES = st.one_of(
    st.builds(lambda k, x, how: ld.Scale(k, x, **how), PLANES, st.floats(0.85, 1.15), WHERE),
    st.builds(lambda k, u, v, how: ld.Shift(k, (u, v), **how), PLANES, SMALL, SMALL, WHERE),
    st.builds(lambda k, x, how: ld.Rotate(k, x, **how), PLANES, st.floats(-20, 20), WHERE),
)
EDITS = st.one_of(
    MOVES,
    st.builds(lambda k, x: ld.Insert(k, circle(beside(x), 0.025)), PLANES, st.floats(0, 6.2)),
    st.builds(ld.Stretch, st.tuples(st.floats(0.1, 0.4), st.floats(0.5, 0.7)), st.floats(0.7, 1.5)),
)


@SHAPES
def test_a_null_edit_is_the_identity(shape):
    mug = ld.edit(shape, RING)
    for how in ({}, {"loop": 1}, {"loop": 0, "follow": "part"}, {"reach": 0.05}):
        edits = [ld.Scale(16, 1, **how), ld.Shift(16, (0, 0), **how), ld.Rotate(16, 0, **how)]
        edits += [ld.Stretch((0.2, 0.4), 1), ld.Replace(16, loops_of(mug)[16]), ld.Pin(3)]
        assert np.array_equal(ld.edit(mug, edits).vertices, mug.vertices)


@SHAPES
@SEEDED
@given(edits=st.lists(EDITS, min_size=2, max_size=4))
def test_a_list_is_its_edits_one_at_a_time_and_keeps_a_solid_whole(shape, edits):
    stepped = shape
    for edit in (edits := [ld.Pin(2), *edits]):
        stepped = pickle.loads(pickle.dumps(ld.edit(stepped, edit)))
    assert np.array_equal(ld.edit(shape, edits).vertices, stepped.vertices)
    assert is_single_solid(stepped.to_mesh() if shape is STACK else stepped)


@SHAPES
@pytest.mark.parametrize("how", [{}, {"loop": 1}, {"loop": 1, "follow": "part"}])
def test_a_small_edit_makes_a_small_change(shape, how):
    mug = ld.edit(shape, RING)
    for edit in (
        ld.Scale(16, 1.001, **how),
        ld.Shift(16, (1e-3, 0), **how),
        ld.Rotate(16, 0.1, **how),
    ):
        moves = ld.edit(mug, edit).vertices[: len(mug.vertices)] - mug.vertices
        assert 0 < np.abs(moves).max() < 1.01e-3


@SEEDED
@given(MOVES)
def test_the_edited_loop_is_exact(edit):
    mug = ld.edit(STACK, RING)
    wanted = apply_edits(mug.loops[edit.plane], [edit])
    for was, now, right in zip(mug.loops[edit.plane], ld.edit(mug, edit).loops[edit.plane], wanted):
        assert right is was or np.allclose(now, right, atol=1e-9)


@SHAPES
def test_a_swelling_is_smooth_and_ends_at_its_reach(shape):
    edited = ld.edit(shape, ld.Scale(20, 1.3, reach=0.2))
    shares = (girths(edited) / girths(shape) - 1) / 0.3
    assert shares[20] == pytest.approx(1, abs=1e-3)
    assert np.abs(np.diff(shares, 2)).max() < 0.12
    assert shares[np.abs(HEIGHTS - HEIGHTS[20]) > 0.19] == pytest.approx(0, abs=1e-3)
    far = np.abs(shape.vertices[:, 1] - HEIGHTS[20]) > 0.2
    assert np.array_equal(edited.vertices[: len(far)][far], shape.vertices[far])


@SHAPES
def test_a_turn_leaves_no_groove_in_a_swelling(shape):
    swollen = ld.edit(shape, ld.Scale(14, 1.35))
    assert girths(ld.edit(swollen, ld.Rotate(19, 3))) == pytest.approx(girths(swollen), rel=3e-3)


@SHAPES
def test_a_pin_stops_later_edits_and_moves_with_a_stretch(shape):
    pinned = ld.edit(shape, ld.Pin(23))
    assert girths(ld.edit(pinned, ld.Scale(20, 1.3)))[23:] == pytest.approx(
        girths(shape)[23:], 1e-3
    )
    with pytest.raises(ld.InputError, match="plane 23 is pinned"):
        ld.edit(pinned, ld.Scale(23, 2))
    taller = ld.edit(pinned, ld.Stretch((0, 0.1), 3))
    above = taller.vertices[:, 1] > HEIGHTS[23] + 0.2
    edited = ld.edit(taller, ld.Scale(height=0.7, factor=1.3, reach=1))
    assert np.array_equal(edited.vertices[: len(above)][above], taller.vertices[above])


@SHAPES
@pytest.mark.parametrize("pins", [[18], [13], [14, 18]])
def test_a_handle_beside_a_pin_is_closed_before_it(shape, pins):
    edited = ld.edit(shape, [*map(ld.Pin, pins), RING])
    assert genus(edited.to_mesh() if shape is STACK else edited) == 1
    assert all(len(loops_of(edited)[k]) == 1 for k in pins)
    assert girths(edited)[pins] == pytest.approx(girths(shape)[pins], 1e-3)
    with pytest.raises(ld.InputError, match="cannot reach the wall"):
        ld.edit(shape, [ld.Pin(17), RING])
    with pytest.raises(ld.InputError, match="crosses a pinned plane"):
        ld.edit(shape, [ld.Pin(16), ld.Transplant(ld.edit(STACK, RING), [15, 17])])


@SHAPES
def test_a_transplant_leaves_pins_and_far_planes_between_its_own(shape):
    swollen = [[circle((0, 0), 0.3 if k in (3, 36) or 14 < k < 26 else 0.2)] for k in range(40)]
    donor, before = STACK.replace(loops=swollen), girths(shape)
    planes = [k for k in range(15, 26) if k != 20]
    for edits in (
        [ld.Pin(20), ld.Transplant(donor, planes)],
        ld.Transplant(donor, planes, keep=[ld.Pin(20)]),
        ld.Transplant(donor, [3, 36]),
    ):
        after = girths(ld.edit(shape, edits))
        assert after[20] == pytest.approx(before[20], 2e-3)
        assert np.abs(after / before - 1).max() > 0.1


@pytest.mark.parametrize("method", [None, "loft", "smooth"])
@pytest.mark.parametrize(
    ("pin", "named"), [(10, "hole"), (30, "hole"), (16, "handle"), (22, "handle")]
)
def test_deleting_stops_at_a_pin(method, pin, named):
    wall, hole = circle((0, 0), 0.3), circle((0, 0), 0.27)[::-1]
    mug = STACK.replace(loops=[[wall, hole] if k > 2 else [wall] for k in range(40)])
    mug = ld.edit(mug.to_mesh(method) if method else mug, ld.Insert(20, circle((0.42, 0), 0.03)))
    which = {"loop": 1} if named == "hole" else {"at": (0.42, 0)}
    edited = loops_of(ld.edit(mug, [ld.Pin(pin), ld.Delete(20, **which)]))
    assert len(edited[20]) == 2
    before, after = (list(map(equivalent_radius, x[pin])) for x in (loops_of(mug), edited))
    assert after == pytest.approx(before, 0.01)


def test_a_switch_leaves_the_plane_before_it():
    posts = [circle((u, 0), 0.05) for u in (-0.1, 0.1)]
    other = STACK.replace(heights=HEIGHTS - 0.5, loops=[[*posts, circle((0, 0.45), 0.05)]] * 40)
    model = SimpleNamespace(axis="y", decode=lambda latent: other)
    edited = ld.edit(CAN, [ld.Pin(23), ld.Switch(24, np.zeros(128))], model)
    (loop,) = ld.slice_mesh(edited, heights=HEIGHTS[[23]], points=None).loops[0]
    assert equivalent_radius(loop) == pytest.approx(girths(CAN)[23])
    assert len(loops_of(edited)[38]) == 3


@SHAPES
def test_forward_leaves_the_planes_before(shape):
    for edit in (ld.Scale(16, 1.3), RING):
        edited = ld.edit(shape, edit, direction="forward")
        assert girths(edited)[:16] == pytest.approx(girths(shape)[:16], 1e-3)
        assert {len(plane) for plane in loops_of(edited)[:16]} == {1}


@SHAPES
def test_a_stretch_carries_what_is_above(shape):
    edited = ld.edit(shape, ld.Stretch((0.6, 0.8), 1.5))
    heights, now = shape.vertices[:, 1], edited.vertices[: len(shape.vertices), 1]
    assert np.array_equal(now[heights <= 0.6], heights[heights <= 0.6])
    assert now[heights >= 0.8] == pytest.approx(heights[heights >= 0.8] + 0.1)


@pytest.mark.parametrize("axis", ["x", "y", "z"])
def test_a_coarse_box_bends_along_any_axis_with_no_cracks(axis):
    box = trimesh.creation.box()
    edited = ld.edit(box, ld.Scale(height=0, factor=1.5), axis=axis)
    assert is_single_solid(edited)
    assert edited.extents == pytest.approx([1 if name == axis else 1.5 for name in "xyz"])
    assert len(edited.faces) < 3000


def test_place_and_units_do_not_matter():
    edits = [ld.Scale(20, 1.3), RING]
    moved = ld.edit(
        STACK.transformed(250, (1e4, -300, 50)),
        [edits[0], ld.Insert(16, RING.outline * 250 + (50, 1e4))],
    )
    assert girths(moved) / 250 == pytest.approx(girths(ld.edit(STACK, edits)), rel=1e-3)


@pytest.mark.parametrize("looks", ["vertex", "face", "texture"])
def test_appearance_is_kept_through_deformations_and_parts(looks):
    mesh = CAN.subdivide().subdivide()
    colours = np.c_[mesh.vertices[:, 1] * 200, np.full((len(mesh.vertices), 3), 255)].astype(
        np.uint8
    )
    if looks == "texture":
        mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2].copy())
    else:
        setattr(
            mesh.visual,
            f"{looks}_colors",
            colours[mesh.faces[:, 0]] if looks == "face" else colours,
        )
    edited = ld.edit(
        mesh,
        [
            ld.Scale(16, 1.05),
            RING,
            ld.Insert(16, circle((-0.34, 0), 0.025)),
            ld.Delete(16, at=(0.34, 0)),
        ],
    )
    assert (edited.visual.kind, genus(edited)) == (looks, 1)
    if looks == "face":
        assert set(edited.visual.face_colors[edited.triangles_center[:, 1] > 0.99, 0]) == {200}
        return
    was, now = (
        x.visual.uv if looks == "texture" else x.visual.vertex_colors for x in (mesh, edited)
    )
    rows = {tuple(row) for row in np.c_[edited.vertices, now]}
    assert all(tuple(row) in rows for row in np.c_[mesh.vertices, was] if not 0.1 < row[1] < 0.7)


@SHAPES
@pytest.mark.parametrize("follow", ["near", "part", "family"])
def test_a_drag_ends_where_the_edit_does(shape, follow, vase_model):
    edit = ld.Scale(20, 1.2, at=(0, 0), follow=follow)
    drag = ld.Drag(shape, edit, vase_model)
    assert np.allclose(drag.vertices(edit), ld.edit(shape, edit, vase_model).vertices)
    assert np.array_equal(drag.vertices(ld.Scale(20, 1)), drag.shape.vertices)


def test_an_edit_and_its_mirror_image_keep_a_shape_symmetric():
    edits = [RING, ld.Shift(16, (0.04, 0.01), at=(0.34, 0))]
    both = ld.edit(STACK, [x for edit in edits for x in (edit, mirrored(edit, "z", 0))])
    _, first, second = both.loops[18]
    assert centroid(first) * (-1, 1) == pytest.approx(centroid(second), abs=1e-3)
