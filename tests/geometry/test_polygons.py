import numpy as np
import pytest
import shapely

from loopdraw.geometry.polygons import (
    as_polygon,
    circle,
    is_hole,
    orient_by_nesting,
    points_along,
    signed_distance,
)
from loopdraw.geometry.regions import nested_region

SQUARE = np.array([[0.0, 0], [2, 0], [2, 2], [0, 2]])


@pytest.mark.parametrize(("x", "hole"), [(0, True), (0.75, True), (0.9, False), (2, False)])
def test_a_ring_that_crosses_its_wall_a_little_is_still_a_hole(x, hole):
    loops = [circle((0, 0), 1), circle((x, 0), 0.3)]
    assert [is_hole(loop) for loop in orient_by_nesting(loops)] == [False, hole]
    assert nested_region(map(as_polygon, loops)).contains(shapely.Point(x, 0)) != hole


def test_nesting_alternates_and_a_hole_may_lie_in_two_outlines():
    rings = [circle((0, 0), radius) for radius in (1, 3, 2, 4)]
    assert [is_hole(loop) for loop in orient_by_nesting(rings)] == [True, True, False, False]
    overlapping = [circle((-1, 0), 2), circle((1, 0), 2.1), circle((0, 0), 0.5)]
    assert [is_hole(loop) for loop in orient_by_nesting(overlapping)] == [False, False, True]


def test_signed_distance_agrees_with_shapely():
    random = np.random.default_rng(0)
    loop = circle((0, 0), 1, 12) * random.uniform(0.4, 1, (12, 1))
    polygon = shapely.Polygon(loop)
    for point in random.uniform(-1.2, 1.2, (200, 2)):
        place = shapely.Point(point)
        expected = polygon.boundary.distance(place) * (-1 if polygon.contains(place) else 1)
        assert signed_distance(loop, *point)[0] == pytest.approx(expected)


def test_points_along_go_by_length_and_wrap_round():
    points = points_along(SQUARE, np.array([0.125, 0.5, 0.875, 1.25, -0.25]))
    np.testing.assert_allclose(points, [[1, 0], [2, 2], [0, 1], [2, 0], [0, 2]])
