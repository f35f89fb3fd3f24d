import numpy as np
import pytest
import shapely

from loopdraw import InputError
from loopdraw.geometry.spatial.segments import near_pairs


@pytest.mark.parametrize("seed", range(5))
def test_no_near_pair_is_missed_or_repeated(seed):
    random = np.random.default_rng(seed)
    lines = np.tile(random.random((200, 2)), 2) + random.normal(0, 0.02 * seed, (200, 4))
    planes = random.choice([0, 2, 5], 200)
    shapes = shapely.linestrings(lines.reshape(-1, 2, 2))
    near = (shapely.distance(shapes[:, None].copy(), shapes) < 0.05) & (planes[:, None] == planes)
    pairs = np.sort(near_pairs(lines, planes, 0.05), axis=1)
    found = set(map(tuple, pairs))
    assert len(found) == len(pairs)
    assert set(map(tuple, np.argwhere(np.triu(near, 1)))) <= found
    assert (planes[pairs[:, 0]] == planes[pairs[:, 1]]).all()


def test_a_tangle_is_refused():
    with pytest.raises(InputError, match="too tangled"):
        near_pairs(np.tile([0.0, 0, 1, 1], (4000, 1)), np.zeros(4000, np.int64), 0.0)
