import numpy as np

from loopdraw.geometry.polygons import circle
from loopdraw.model.paper.augment import randomly_edited
from loopdraw.model.paper.tokens import as_loops, is_empty, is_end, to_tokens


def test_random_edits_start_at_a_plane_fade_and_spare_the_special_tokens():
    tokens = to_tokens([[circle((0, 0), 0.2)]] * 39 + [[]], 32, "count")
    jumps = []
    for seed in range(40):
        edited = randomly_edited(tokens, 40, 1.0, np.random.default_rng(seed))
        assert np.array_equal(edited[:, -1], tokens[:, -1])
        assert np.array_equal(edited[-2:], tokens[-2:])
        growth = np.abs(np.log(np.ptp(as_loops(edited[:39])[..., 0], axis=1) / 0.4))
        jumps.append(np.count_nonzero(np.diff(growth, prepend=0) > 0.03))
    assert is_empty(tokens[-2])
    assert is_end(tokens[-1])
    assert 0.5 < np.mean(jumps) < 1.3
