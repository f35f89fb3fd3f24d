from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.editing import edit_plane, edits_by_plane
from loopdraw.editing.outlines import surrounds
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius, is_hole
from loopdraw.metrics import genus, is_single_solid
from loopdraw.model.editing import Follower, follow

FOLLOWER = Follower.bundled()


def lathe(radius_at, planes=40, wall=None):
    heights = (np.arange(planes) + 0.5) / planes
    loops = [[circle((0, 0), radius_at(h))] for h in heights]
    for h, plane in zip(heights, loops):
        if wall and h > 0.08:
            plane.append(circle((0, 0), radius_at(h) - wall)[::-1])
    return ld.LoopStack("y", heights, loops)


def belly(h):
    return 0.1 + 0.15 * np.sin(np.pi * h) ** 2


VASE, CUP = lathe(belly), lathe(lambda h: 0.25, wall=0.02)
HANDLE = ld.Insert(16, circle((0.33, 0), 0.025))
MUG = follow(FOLLOWER, CUP, [HANDLE])


def growth(before, after):
    pairs = zip(before.loops, after.loops)
    return np.array([equivalent_radius(b[0]) / equivalent_radius(a[0]) - 1 for a, b in pairs])


def changed(before, after):
    pairs = enumerate(zip(before.loops, after.loops))
    return [k for k, (a, b) in pairs if len(a) != len(b) or not all(map(np.array_equal, a, b))]


def test_no_edits_and_idle_edits_change_nothing():
    assert follow(FOLLOWER, MUG, []) == MUG
    idle = [ld.Scale(20, 1), ld.Replace(16, MUG.loops[16]), ld.Shift(3, (0, 0))]
    assert follow(FOLLOWER, MUG, idle) == MUG


def test_a_swelling_is_exact_smooth_and_local():
    edited = follow(FOLLOWER, VASE, [ld.Scale(20, 1.3)])
    share = growth(VASE, edited) / 0.3
    assert share[20] == pytest.approx(1)
    assert min(share[19], share[21]) > 0.85
    assert np.abs(np.diff(share, 2)).max() < 0.15
    assert set(changed(VASE, edited)) <= set(range(6, 35))


def test_a_larger_edit_spreads_farther():
    small, large = (follow(FOLLOWER, VASE, [ld.Scale(20, factor)]) for factor in (1.03, 1.6))
    assert len(changed(VASE, large)) > len(changed(VASE, small)) + 4


def test_it_is_the_network_that_follows():
    still = Follower.bundled()
    still.head.weight.zero_()
    still.head.bias.copy_(torch.eye(len(still.head.bias))[4] * 9)  # it ends at once
    assert changed(VASE, follow(still, VASE, [ld.Scale(20, 1.3)])) == [20]


def test_forward_leaves_the_planes_before():
    for edit in (ld.Scale(16, 1.3), HANDLE):
        assert changed(VASE, follow(FOLLOWER, VASE, [edit], "forward"))[:3] == [16, 17, 18]


def test_position_units_and_spacing_do_not_matter():
    plain = growth(VASE, follow(FOLLOWER, VASE, [ld.Scale(20, 1.3)]))
    moved = VASE.transformed(250, (1e4, -300, 50))
    assert growth(moved, follow(FOLLOWER, moved, [ld.Scale(20, 1.3)])) == pytest.approx(
        plain, abs=1e-4
    )
    fine = lathe(belly, 120)
    assert growth(fine, follow(FOLLOWER, fine, [ld.Scale(61, 1.3)]))[1::3] == pytest.approx(
        plain, abs=0.02
    )


@pytest.mark.parametrize("stack", [VASE, CUP, lathe(belly, 100)])
@pytest.mark.parametrize("angle", [0, 2, 4.4])
def test_a_ring_becomes_a_closed_handle(stack, angle):
    k = int(0.4 * len(stack.heights))
    centre = (equivalent_radius(stack.loops[k][0]) + 0.08) * np.array(
        [np.cos(angle), np.sin(angle)]
    )
    mesh = follow(FOLLOWER, stack, [ld.Insert(k, circle(centre, 0.025))]).to_mesh()
    assert is_single_solid(mesh)
    assert genus(mesh) == 1


def test_a_handle_stays_out_of_the_cavity():
    for before, after in zip(CUP.loops[4:], MUG.loops[4:]):
        (hole,) = filter(is_hole, after)
        assert equivalent_radius(hole) == pytest.approx(equivalent_radius(before[1]))


def test_two_rings_make_one_handle():
    rings = [ld.Insert(k, circle((0.36, 0), 0.025)) for k in (15, 24)]
    edited = follow(FOLLOWER, CUP, rings)
    assert all(len(plane) == 3 for plane in edited.loops[15:25])
    assert genus(edited.to_mesh()) == 1


def test_a_deleted_loop_takes_its_handle_and_its_stumps():
    bare = follow(FOLLOWER, MUG, [ld.Delete(16, loop=2)])
    assert [len(plane) for plane in bare.loops] == [len(plane) for plane in CUP.loops]
    assert np.hypot(*bare.packed.points.T).max() < 0.265


def test_a_moved_handle_leaves_the_body():
    edited = follow(FOLLOWER, MUG, [ld.Shift(16, (0.05, 0), loop=2)])
    assert np.allclose(edited.loops[17][0], MUG.loops[17][0], atol=1e-3)
    assert (centroid(edited.loops[17][2]) - centroid(MUG.loops[17][2]))[0] > 0.04


@pytest.mark.parametrize("edit", [ld.Scale(20, 0.5, loop=0), ld.Scale(20, 1.4, loop=1)])
def test_walls_stay_walls(edit):
    assert all(surrounds(*plane) for plane in follow(FOLLOWER, CUP, [edit]).loops[4:])


def test_a_loop_inside_the_solid_bores_a_cavity():
    edited = follow(FOLLOWER, VASE, [ld.Insert(20, circle((0, 0), 0.2))])
    assert all(len(plane) == 2 and surrounds(*plane) for plane in edited.loops[12:30])
    assert len(edited.loops[0]) == 1


def test_a_new_outline_fades_into_the_old():
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * 0.22
    edited = follow(FOLLOWER, VASE, [ld.Replace(20, [square])])
    corners = [np.ptp(np.hypot(*edited.loops[k][0].T)) for k in (21, 24, 27, 38)]
    assert corners == sorted(corners, reverse=True)
    assert corners[0] > 0.075 > 1e-9 > corners[-1]


def test_a_replacement_is_followed_like_the_equal_move():
    moved = follow(FOLLOWER, MUG, [ld.Scale(16, 1.2), ld.Shift(16, (0, 0.05))])
    replaced = follow(FOLLOWER, MUG, [ld.Replace(16, moved.loops[16])])
    assert np.allclose(moved.packed.points, replaced.packed.points, atol=1e-6)


def test_pins_screen_and_blend():
    screened = follow(FOLLOWER, VASE, [ld.Scale(20, 1.3), ld.Scale(23, 1)])
    assert max(changed(VASE, screened)) == 22
    both = growth(VASE, follow(FOLLOWER, VASE, [ld.Scale(18, 1.3), ld.Scale(22, 1.3)]))
    assert both[18:23] == pytest.approx(0.3, abs=0.045)


def test_a_small_loop_moved_out_of_the_body_is_a_handle():
    edited = follow(FOLLOWER, VASE, [ld.Scale(20, 0.2, loop=0), ld.Shift(20, (0.38, 0), loop=0)])
    assert np.array_equal(edited.loops[20][1], VASE.loops[20][0])
    assert genus(edited.to_mesh()) == 1


def test_a_wing_ends_in_a_crisp_step():
    seat = np.array([(0, 0), (0.3, 0), (0.3, 0.1), (0.15, 0.1), (0.15, 0.35), (0, 0.35)])
    sofa = ld.LoopStack("x", (np.arange(32) + 0.5) / 32, [[seat]] * 32)
    long = np.where(seat == 0.35, 0.62, seat)
    edited = follow(FOLLOWER, sofa, [ld.Replace(k, [long]) for k in (4, 5)])
    depths = np.array([plane[0][:, 1].max() for plane in edited.loops])
    assert (depths[3:7] > 0.6).all()
    assert ((depths > 0.6) | (depths == 0.35)).all()
    assert (depths[18:] == 0.35).all()


def test_a_switch_keeps_the_planes_before_and_joins_the_other_shape():
    other = lathe(lambda h: 0.12).transformed(offset=(0, -0.5, 0))
    model = SimpleNamespace(decode=lambda latent: other)
    edited = follow(FOLLOWER, VASE, [ld.Switch(20, [0.0])], model=model)
    radii = [equivalent_radius(plane[0]) for plane in edited.loops]
    assert min(changed(VASE, edited)) == 20
    assert np.abs(np.diff(radii)).max() < 0.03
    assert radii[-1] == pytest.approx(0.12, 0.01)


PLANES, SMALL = st.integers(0, 39), st.floats(-0.4, 0.4)
LOOP = st.sampled_from([None, 0])
CIRCLES = st.builds(circle, st.tuples(SMALL, SMALL), st.floats(0.01, 0.4), st.integers(3, 40))
EDITS = st.one_of(
    st.builds(ld.Scale, PLANES, st.floats(0.1, 4), LOOP),
    st.builds(ld.Shift, PLANES, st.tuples(SMALL, SMALL), LOOP),
    st.builds(ld.Rotate, PLANES, st.floats(-360, 360), LOOP),
    st.builds(ld.Insert, PLANES, CIRCLES),
    st.builds(ld.Replace, PLANES, st.lists(CIRCLES, max_size=3)),
    st.builds(ld.Delete, PLANES, LOOP),
)


@settings(deadline=None, max_examples=60, derandomize=True)
@given(st.lists(EDITS, min_size=1, max_size=4, unique_by=lambda edit: edit.plane))
def test_edited_loops_are_held_exactly_whatever_else_is_edited(edits):
    edited = follow(FOLLOWER, MUG, edits)
    for k, own in edits_by_plane(edits, MUG).items():
        plane = edit_plane(MUG.loops[k], own)
        for i in np.flatnonzero(plane.held):
            assert np.array_equal(edited.loops[k][i], plane.loops[i])
