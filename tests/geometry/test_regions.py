import numpy as np
import pytest

from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.regions import plane_region, region_loops


def square(side, at=0.0):
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * side + at


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize(
    ("loops", "area"),
    [
        ([], 0),
        ([square(2), square(2, 1)], 7),
        ([square(5), square(3, 1)[::-1], square(1, 2)], 17),
        ([square(2), square(2, 1)[::-1]], 3),
        ([square(2), square(1, 5)[::-1]], 5),
        ([square(3)[::-1], square(1, 1)], 8),
        ([square(3)[::-1], square(1, 1)[::-1]], 8),
        ([square(2)[[0, 1, 3, 2]]], 1),
    ],
    ids=["none", "union", "island", "bite", "stray", "mirrored", "all clockwise", "bow tie"],
)
def test_what_loops_enclose(loops, area, offset):
    region = plane_region([loop + offset for loop in loops])
    assert region.is_valid
    assert region.area == pytest.approx(area)
    assert sum(map(signed_area, region_loops(region))) == pytest.approx(area)
