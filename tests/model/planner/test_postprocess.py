import numpy as np

from loopdraw.geometry.polygons import circle
from loopdraw.metrics import genus, is_single_solid
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.bridging import largest_piece_share
from loopdraw.model.planner.examples import OUTLINE_SLOTS
from loopdraw.model.planner.postprocess import postprocess

HOLE = OUTLINE_SLOTS
BODY = (range(40), 0, circle((0, 0), 0.2))


def processed(*parts, one_piece=True):
    rows = sorted(
        ((k, slot, loop) for span, slot, loop in parts for k in span), key=lambda r: r[:2]
    )
    planes, slots, loops = map(np.array, zip(*rows))
    return postprocess(loops, planes, slots, 1.0, ModelConfig("loops", one_piece=one_piece))


def test_a_clean_plan_is_left_alone():
    stack = processed(BODY, (range(3, 40), HOLE, circle((0, 0), 0.17)))
    np.testing.assert_allclose(stack.loops[20], [BODY[2], circle((0, 0), 0.17)[::-1]], atol=1e-12)
    assert [len(plane) for plane in stack.loops] == [1] * 3 + [2] * 37


def test_a_handle_that_stops_short_of_the_wall_is_joined_at_both_ends():
    mesh = processed(BODY, (range(12, 26), 1, circle((0.26, 0), 0.03))).to_mesh()
    assert is_single_solid(mesh)
    assert genus(mesh) == 1


def test_a_far_speck_is_dropped_unless_the_family_comes_in_pieces():
    speck = (range(20, 22), 1, circle((0.45, 0.45), 0.02))
    assert all(len(plane) == 1 for plane in processed(BODY, speck).loops)
    assert largest_piece_share(processed(BODY, speck, one_piece=False)) == 40 / 42


def test_a_hole_that_pokes_out_leaves_a_wall():
    stack = processed(BODY, (range(3, 40), HOLE, circle((0.02, 0), 0.19)))
    assert np.linalg.norm(stack.loops[20][1], axis=1).max() < 0.195
    assert genus(stack.to_mesh()) == 0


def test_a_sealed_cavity_is_opened_near_the_mouth_and_filled_elsewhere():
    assert len(processed(BODY, (range(3, 38), HOLE, circle((0, 0), 0.1))).loops[39]) == 2
    assert len(processed(BODY, (range(10, 13), HOLE, circle((0, 0), 0.1))).loops[11]) == 1
