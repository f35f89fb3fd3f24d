import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.geometry.polygons import circle, signed_area
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.augment import draw_augmentations, find_symmetries
from loopdraw.model.planner.examples import OUTLINE_SLOTS, from_record, to_batch, to_record
from loopdraw.model.planner.model import slice_for_planner
from loopdraw.model.planner.objective import _assign, _curve_errors


def record_of(shape, axis="y"):
    return to_record(slice_for_planner(shape, ModelConfig("loops", axis)))


@pytest.mark.parametrize("axis", "xyz")
def test_a_record_gives_its_stack_back(axis):
    stack = slice_for_planner(ld.make_shape("chairs", 1), ModelConfig("loops", axis))
    back = from_record(to_record(stack), axis)
    np.testing.assert_allclose(back.bounds, stack.bounds, atol=1e-4)
    for ours, theirs in zip(back.loops, stack.loops):
        areas = [sorted(map(signed_area, plane)) for plane in (ours, theirs)]
        np.testing.assert_allclose(*areas, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(["vases", "chairs"]))
def test_varied_shapes_stay_anticlockwise_and_in_the_unit_frame(seed, family):
    rows = draw_augmentations(
        np.random.default_rng(seed), np.ones((1, 4), bool), np.ones(1, bool), 1.0
    )
    batch = to_batch([record_of(ld.make_shape(family, seed))], 40, rows)
    points = batch["loops"].numpy().reshape(-1, 2)
    assert max(*np.ptp(points, axis=0), batch["length"].item()) == pytest.approx(1, abs=1e-5)
    assert signed_area(batch["loops"].numpy()).min() > -1e-6


def test_the_encoders_points_ignore_where_a_loop_starts():
    loop = circle((0, 0), 0.3) * (1, 0.5)
    stacks = [ld.LoopStack("y", [0], [[np.roll(loop, k, axis=0)]], (-0.5, 0.5)) for k in (0, 11)]
    first, second = (to_batch([to_record(stack)], 1)["even"] for stack in stacks)
    torch.testing.assert_close(first, second, atol=2e-3, rtol=0)


def test_a_plate_between_the_models_planes_is_kept():
    post, plate = trimesh.creation.box((0.1, 1, 0.1)), trimesh.creation.box((0.8, 0.012, 0.8))
    batch = to_batch([record_of(trimesh.boolean.union([post, plate]))], 40)
    assert batch["boxes"][:, 2].max() == pytest.approx(0.4, abs=1e-3)


def test_a_crowded_plane_keeps_its_largest_loops():
    loops = [circle((0.03 * i - 0.45, 0), 0.004 + 0.0003 * i) for i in range(30)]
    batch = to_batch([to_record(ld.LoopStack("y", [0], [loops], (-0.5, 0.5)))], 1)
    assert len(batch["boxes"]) == OUTLINE_SLOTS
    assert batch["boxes"][:, 2].min() > 0.008


def test_chairs_are_mirrored_sideways_only():
    records = [record_of(ld.make_shape("chairs", seed)) for seed in range(12)]
    assert find_symmetries(records, vertical=True).tolist() == [False, True, False, False]


def test_each_loop_on_a_plane_gets_its_own_slot():
    costs = np.array([[1, 2, 9], [0, 5, 9], [0, 1, 1]], np.float32)
    assert _assign(costs, np.array([0, 0, 1])).tolist() == [1, 0, 0]


def test_the_curve_error_is_the_distance_however_points_are_spread():
    disc = torch.tensor(circle((0, 0), 0.3, 64))[None]
    assert _curve_errors(disc.roll(20, dims=1), disc)[0].item() < 3e-4
    assert _curve_errors(disc * 1.1, disc)[0].item() == pytest.approx(2 * 0.03, rel=0.01)
