import numpy as np
import pytest
import trimesh

from loopdraw.errors import InputError
from loopdraw.geometry.polygons import orient_by_nesting, signed_area
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_loops, sample_surface

SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])


def test_faces_get_points_by_area_and_so_does_any_prefix():
    points = sample_surface(trimesh.creation.box([2, 4, 6]), 40_000)[:20_000]
    on_sides = np.isclose(np.abs(points), [1, 2, 3])
    assert on_sides.any(axis=1).all()
    np.testing.assert_allclose(on_sides.mean(axis=0), np.array([24, 12, 8]) / 44, atol=0.01)
    assert points[on_sides[:, 0], 2].var() == pytest.approx(3, rel=0.05)  # even over -3 to 3


def test_the_seed_decides_the_points():
    box = trimesh.creation.box()
    assert np.array_equal(sample_surface(box, 50, 3), sample_surface(box, 50, 3))
    assert not np.array_equal(sample_surface(box, 50, 3), sample_surface(box, 50, 4))


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_buried_faces_are_not_visible_and_doubled_ones_are(scale):
    box = trimesh.creation.box([2, 2, 2])
    soup = (box + box + trimesh.creation.box([1.9, 1.9, 1.9])).apply_scale(scale)
    points = sample_surface(soup, 3_000, visible=True) / scale
    assert points.shape == (3_000, 3)
    np.testing.assert_allclose(np.isclose(np.abs(points), 1).mean(axis=0), 1 / 3, atol=0.03)
    np.testing.assert_allclose(np.abs(points).max(axis=1), 1)


def test_the_inside_of_an_open_tube_is_visible():
    tube = trimesh.creation.annulus(0.9, 1, height=2)
    inner = [
        (np.hypot(*sample_surface(tube, 5_000, visible=visible)[:, :2].T) < 0.901).mean()
        for visible in (False, True)
    ]
    assert inner[1] == pytest.approx(inner[0], abs=0.02)


def test_loops_get_points_by_length_on_their_own_planes():
    points = sample_loops(LoopStack("z", [0, 1, 2], [[SQUARE], [], [3 * SQUARE]]), 10_000)
    np.testing.assert_allclose(np.abs(points[:, :2]).max(axis=1), 1 + points[:, 2])
    assert (points[:, 2] == 2).mean() == pytest.approx(0.75, abs=0.02)
    assert np.abs(points[:, :2].mean(axis=0)).max() < 0.06  # the closing edge is included


def test_nothing_to_sample_is_refused():
    with pytest.raises(InputError, match="no loops"):
        sample_loops(LoopStack("z", [0], [[]]), 5)
    with pytest.raises(InputError, match="no surface"):
        sample_surface(trimesh.Trimesh(np.zeros((3, 3)), [[0, 1, 2]], process=False), 5)


@pytest.mark.parametrize("turn", [1, -1])
def test_nesting_decides_what_is_a_hole(turn):
    poking_out = np.array([[-2.5, -2.5], [2.5, -2.5], [3.2, 0], [2.5, 2.5], [-2.5, 2.5]])
    loops = [SQUARE, 3 * SQUARE, poking_out, SQUARE + 10]
    wound = orient_by_nesting([loop[::turn] for loop in loops])
    assert [signed_area(loop) > 0 for loop in wound] == [True, True, False, True]
