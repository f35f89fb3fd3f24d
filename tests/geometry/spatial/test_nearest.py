import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from loopdraw.errors import InputError
from loopdraw.geometry.spatial.nearest import nearest, nearest_both

SPREADS = {
    "blob": lambda p: p,
    "sphere": lambda p: p / np.linalg.norm(p, axis=1, keepdims=True),
    "far": lambda p: p + 30,
    "line": lambda p: p * [1, 0, 0],
    "lattice": np.round,
    "one point": lambda p: 0 * p,
    "lopsided": lambda p: np.exp(4 * p),
}
sizes, spreads = st.integers(1, 400), st.sampled_from(list(SPREADS))


@settings(deadline=None, max_examples=150, derandomize=True)
@given(sizes, sizes, spreads, spreads, st.integers(0, 99))
def test_both_directions_match_brute_force(n, m, first, second, seed):
    rng = np.random.default_rng(seed)
    a = SPREADS[first](rng.normal(size=(n, 3))).astype(np.float32)
    b = SPREADS[second](rng.normal(size=(m, 3))).astype(np.float32)
    table = cdist(a, b, "sqeuclidean")
    for (squared, indices), true in zip(nearest_both(a, b), (table, table.T)):
        assert squared.dtype == np.float32
        np.testing.assert_allclose(squared, true.min(axis=1), rtol=1e-5)
        np.testing.assert_allclose(squared, true[np.arange(len(true)), indices], rtol=1e-5)


def test_float64_keeps_its_precision_far_from_the_origin():
    a, b = np.random.default_rng(0).normal(size=(2, 300, 3)) + 1e9
    squared, indices = nearest(a, b)
    table = cdist(a, b, "sqeuclidean")
    assert (indices == table.argmin(axis=1)).all()
    np.testing.assert_allclose(squared, table.min(axis=1), rtol=1e-9)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_points_that_are_not_finite_spoil_only_themselves(bad):
    a, b = np.random.default_rng(0).normal(size=(2, 200, 3)).astype(np.float32)
    a[:50], b[:50] = bad, bad
    squared, indices = nearest(a, b)
    assert not np.isfinite(squared[:50]).any()
    assert (indices[50:] == 50 + cdist(a[50:], b[50:]).argmin(axis=1)).all()
    assert 0 <= indices.min() <= indices.max() < 200


@pytest.mark.parametrize("shape", [(0, 3), (5, 2), (3,)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(InputError, match="points must be"):
        nearest(np.zeros(shape), np.zeros((4, 3)))
