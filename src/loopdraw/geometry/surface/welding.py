"""Keep a mesh watertight in programs that merge vertices by position."""

import numpy as np
from numpy.typing import DTypeLike

from loopdraw.errors import InputError
from loopdraw.geometry.indexing import label_rows, marked

MERGE_DISTANCE = 1e-8  # trimesh's, in any unit


def _repeats(rows: np.ndarray) -> np.ndarray:
    """The indices of the rows that equal an earlier row."""
    return np.flatnonzero(~marked(len(rows), label_rows(rows + 0.0)[1]))


def keep_apart(vertices: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """`vertices` as `dtype`, with any that would then merge moved just far enough not to."""
    columns = np.ascontiguousarray(vertices.T)  # reducing rows of three is slow
    if not np.isfinite(size := np.ptp(columns, axis=1).max()):
        raise InputError("the mesh has vertices that are not finite")
    if 0 < size < 10 * MERGE_DISTANCE:
        raise InputError(
            f"a mesh {size:.2g} across would collapse in programs that merge vertices: "
            "scale it up, as --height-mm does"
        )
    stored = vertices.astype(dtype)
    step = np.maximum(np.spacing(np.abs(columns).max(axis=1).astype(dtype)), 2 * MERGE_DISTANCE)
    random = np.random.default_rng(0)
    while len(crowded := _repeats(np.round(stored.astype(np.float64) / MERGE_DISTANCE))):
        stored[crowded] = vertices[crowded] + step * random.uniform(-1, 1, (len(crowded), 3))
        step = step * 1.5
    return stored
