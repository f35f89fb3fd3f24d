import numpy as np
import pytest
import shapely

from loopdraw.geometry.filling.rasters import signed_distances


@pytest.mark.parametrize("seed", range(4))
def test_signed_distances_are_shapelys(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.random((9, 2))), rng.uniform(0.02, 0.25, 9))
    region = shapely.union_all(discs[:6]) - shapely.union_all(discs[6:])
    u, v = (np.linspace(-0.5, 1.5, count) for count in rng.integers(1, 70, 2))
    grid = shapely.points(*np.meshgrid(u, v, indexing="ij"))
    wanted = shapely.distance(grid, region.boundary) * np.where(shapely.within(grid, region), -1, 1)
    np.testing.assert_allclose(signed_distances(region, u, v), wanted, atol=1e-9)
