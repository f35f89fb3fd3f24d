"""Arithmetic on arrays of (u, v) vectors."""

import numpy as np


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot products of (..., 2) vectors."""
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The scalar cross products of (..., 2) vectors."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def length(a: np.ndarray) -> np.ndarray:
    """The lengths of (..., 2) vectors."""
    return np.sqrt(dot(a, a))


def common_shift(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far a box has moved as a whole, given how far its low and high corners have."""
    return np.minimum(np.maximum(np.minimum(low, high), 0), np.maximum(low, high))


def cubic_offsets(out: np.ndarray, into: np.ndarray, share: np.ndarray) -> np.ndarray:
    """How far cubic Bézier curves are from their chords, at the parameters `share`.

    `out` and `into` are their first and last handles, less a third of the chord.
    """
    t = share[:, None]
    return 3 * t * (1 - t) * ((1 - t) * out - t * into)
