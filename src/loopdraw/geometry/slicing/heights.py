"""Where the planes go."""

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError
from loopdraw.geometry.stack import as_numbers
from loopdraw.geometry.surface.triangles import area_vectors, norms
from loopdraw.limits import MAX_PLANES

_LEVEL = 2e-5  # of the shape's size: a face that rises less is flat
_BESIDE = 1e-4  # of the shape's size: how far from a flat its planes are
_LARGE = 0.002  # of the surface: smaller flats get no planes
_MAX_FLATS = 64


def even_heights(low: float, high: float, count: int) -> np.ndarray:
    """The centres of `count` equal slabs from `low` to `high`."""
    return low + (np.arange(count) + 0.5) * ((high - low) / count)


def check_heights(heights: ArrayLike) -> np.ndarray:
    """`heights` in rising order, each once."""
    levels = as_numbers(heights, "heights")
    if levels.ndim > 1 or not 1 <= levels.size <= MAX_PLANES:
        raise InputError(f"heights must be a list of 1 to {MAX_PLANES:,} numbers")
    return np.unique(levels)


def with_flats(
    heights: np.ndarray, vertices: np.ndarray, faces: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """`heights`, and a plane on each side of the largest horizontal faces within `bounds`."""
    size = (bounds[1] - bounds[0]).max()
    corners = vertices[:, 2][faces]
    flat = np.flatnonzero(np.ptp(corners, axis=1) <= _LEVEL * size)
    if not len(flat):
        return heights
    flat = flat[np.argsort(corners[flat, 0])]
    levels, areas = corners[flat, 0], norms(area_vectors(vertices, faces))
    starts = np.flatnonzero(np.diff(levels, prepend=-np.inf) > 2.5 * _BESIDE * size)
    totals = np.add.reduceat(areas[flat], starts)
    room = min(_MAX_FLATS, (MAX_PLANES - len(heights)) // 2)
    largest = np.argsort(-totals, kind="stable")[:room]
    largest = largest[totals[largest] >= _LARGE * areas.sum()]
    below, above = levels[starts], np.maximum.reduceat(levels, starts)
    added = np.concatenate([below[largest] - _BESIDE * size, above[largest] + _BESIDE * size])
    return np.union1d(heights, added[(bounds[0, 2] < added) & (added < bounds[1, 2])])
