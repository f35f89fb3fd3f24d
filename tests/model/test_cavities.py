import numpy as np
import pytest

from loopdraw.geometry.polygons import circle
from loopdraw.model.planner.cavities import open_cavities


def on_planes(*runs):
    found = sorted(((k, loop) for planes, loop in runs for k in planes), key=lambda pair: pair[0])
    return np.array([loop for _, loop in found]), np.array([k for k, _ in found])


@pytest.mark.parametrize("bail", [0, 10])
@pytest.mark.parametrize(("lid", "left"), [(0, range(2, 20)), (2, range(2, 20)), (6, [])])
def test_a_cavity_is_opened_through_a_thin_lid_and_filled_under_a_thick_one(bail, lid, left):
    posts = [(range(20, 20 + bail), circle((u, 0), 0.02)) for u in (-0.29, 0.29)]
    outlines = on_planes((range(20), circle((0, 0), 0.3)), *posts)
    _, planes = open_cavities(on_planes((range(2, 20 - lid), circle((0, 0), 0.25))), outlines)
    assert planes.tolist() == list(left)
