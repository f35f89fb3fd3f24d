import numpy as np
import pytest
import trimesh
from scipy import ndimage

from loopdraw.geometry.spatial.distances import FaceSearch, squared_distances


@pytest.mark.parametrize("seed", range(3))
def test_nearest_points_agree_with_brute_force(seed):
    random = np.random.default_rng(seed)
    vertices, points = random.normal(size=(2, 60, 3))
    faces = random.permutation(60).reshape(-1, 3)
    nearest = trimesh.triangles.closest_point(
        np.tile(vertices[faces], (60, 1, 1)), points.repeat(20, axis=0)
    )
    exact = np.linalg.norm(nearest.reshape(60, 20, 3) - points[:, None], axis=2)
    surface = FaceSearch(vertices, faces)
    found = surface.nearest(points)
    assert found.distances == pytest.approx(exact.min(axis=1))
    assert np.array_equal(found.faces, exact.argmin(axis=1))
    assert np.array_equal(surface.within(points, 0.3), exact.min(axis=1) < 0.3)


def test_the_distance_transform_is_exact():
    mask = np.random.default_rng(0).random((9, 14, 11)) < 0.02
    exact = ndimage.distance_transform_edt(~mask) ** 2
    assert squared_distances(mask, (2, 1, 0)) == pytest.approx(exact)
