import numpy as np
import pytest
import shapely

from loopdraw import LoopStack
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.resample import resample_loop, resample_stack


def arc(radius, count, start=0.0, sweep=2 * np.pi):
    angles = start + np.arange(count) * sweep / count
    return np.column_stack([np.cos(angles), np.sin(angles)]) * np.reshape(radius, (-1, 1))


def gaps(loop):
    return np.linalg.norm(np.roll(loop, 1, axis=0) - loop, axis=1)


@pytest.mark.parametrize(
    "corners",
    [
        [(0, 0), (3, 0), (3, 1), (0, 1)],
        [(0, 0), (9, 0), (9, 0.01), (0, 0.01)],
        [(0, 0), (3, 0), (3, 1), (1, 1), (1, 2), (0, 2)],
        arc(1, 24, 0.1),
        arc(1, 32, 0.1),
        arc([1, 0.4] * 8, 16),
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_a_polygon_that_fits_is_kept_exactly(corners, way):
    corners = np.array(corners, float)[::way]
    cluttered = shapely.get_coordinates(shapely.LinearRing(corners).segmentize(0.07))
    loop = resample_loop(cluttered, 32)
    assert signed_area(loop) == pytest.approx(signed_area(corners))
    assert np.linalg.norm(loop[:, None] - corners, axis=2).min(axis=0).max() < 1e-12


def test_a_smooth_curve_is_spaced_evenly_wherever_it_began():
    loop = resample_loop(arc(1, 500, start=2.0), 32)
    assert loop == pytest.approx(arc(1, 32), abs=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_points_are_distinct_and_on_the_outline(seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(3, 200), int(random.integers(3, 80))
    outline = arc(1 + random.random(size) * random.random() ** 4, size).repeat(2, axis=0)
    loop = resample_loop(outline, count)
    assert loop.shape == (count, 2)
    assert gaps(loop).min() > 0
    assert shapely.distance(shapely.points(loop), shapely.LinearRing(outline)).max() < 1e-9


def test_the_sides_of_a_thin_wall_do_not_cross():
    bent = np.vstack([arc(1, 200, 0, 5), arc(0.996, 190, 0.1, 4.8)[::-1]])
    assert shapely.Polygon(resample_loop(bent, 32)).is_valid
    notched = arc(np.where(np.arange(300) == 40, 1.2, 1), 300)
    outer, inner = resample_stack(
        LoopStack("y", [0], [[notched, arc(0.997, 300)[::-1]]]), 32
    ).loops[0]
    assert shapely.Polygon(outer, [inner]).is_valid


def test_a_stack_keeps_its_planes_and_frame():
    stack = LoopStack("z", [0, 1, 3], [[arc(1, 9)], [], [np.zeros((3, 2))]], (-1, 4), up="z")
    other = resample_stack(stack, 12)
    assert [[len(loop) for loop in plane] for plane in other.loops] == [[12], [], [12]]
    assert np.isfinite(other.packed.points).all()
    assert (other.axis, other.extent, other.up) == ("z", (-1, 4), "z")
