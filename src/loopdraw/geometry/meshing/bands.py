"""Cut strips into finer faces, on spans that may be curved.

Two triangles that make a quadrilateral lose their diagonal. What lies between two spans is then
a *cell*, and is filled by zipping the points of one span to those of the other.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from loopdraw.geometry.indexing import enumerate_runs, offsets
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import bezier


class SpanCurves(NamedTuple):
    """A curve for each of `Strips.all_spans`: a cubic, blended with two lines through an apex."""

    handles: np.ndarray  # (2, n, 3): out of its lower end, and into its upper end
    apex: np.ndarray  # (n, 3), from its lower end
    creased: np.ndarray  # (n,) the weight of the two lines
    pieces: np.ndarray  # (n,) how many it needs, not rounded


def piece_counts(strips: Strips, needed: np.ndarray, creased: np.ndarray) -> np.ndarray:
    """The pieces of each span, alike along a strip where they can be, and 0 for a diagonal."""
    count = len(strips.base)
    strip = strips.runs(np.zeros(count))
    strip = np.r_[strip, strip[strips.following < 0]]
    mean = (np.bincount(strip, needed) / np.bincount(strip).clip(1))[strip]
    counts = np.ceil(np.maximum(mean, 0.8 * needed) - 0.1).astype(np.int64).clip(1)
    counts += (counts % 2 == 1) & (np.bincount(strip, creased) > 0)[strip]
    counts[strips.end_indices] += counts[strips.end_indices] % 2

    before, after = strips.preceding, strips.following
    diagonal = (before >= 0) & (after >= 0) & (strips.base != strips.base[before])
    diagonal &= (strips.reach > strips.reach[before]) & (strips.reach >= strips.reach[after])
    counts[:count][diagonal] = 0
    return counts


def span_points(
    boundary: Boundary,
    spans: np.ndarray,
    counts: np.ndarray,
    curves: SpanCurves | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The (m, 3) inner points of all `spans` in order, moved towards the `curves` by `weights`."""
    span, step = enumerate_runs((counts - 1).clip(0))
    share = (step + 1) / counts[span]
    start = boundary.vertices.take(spans[span, 0], axis=0)
    chord = boundary.vertices.take(spans[span, 1], axis=0) - start
    straight = start + share[:, None] * chord
    if curves is None or weights is None:
        return straight
    curved = bezier(start, chord, *curves.handles.take(span, axis=1), share)
    bent = np.flatnonzero(curves.creased[span])
    bulge = (curves.apex[span[bent]] - chord[bent] / 2) * (1 - np.abs(2 * share[bent, None] - 1))
    curved[bent] += curves.creased[span[bent], None] * (straight[bent] + bulge - curved[bent])
    return straight + weights[span, None] * (curved - straight)


def band_faces(
    boundary: Boundary, strips: Strips, counts: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (m, 3) faces of all cells, and the (m, 2) spans on the two sides of each face's cell."""
    onward = strips.following.copy()
    onward[onward < 0] = np.arange(len(onward), len(counts))
    left = np.flatnonzero(counts[: len(onward)])
    right = onward[left]
    right[counts[right] == 0] = onward[right[counts[right] == 0]]
    cells = np.column_stack([left, right])
    faces = np.empty((counts[cells].sum(), 3), np.int64)
    owner = np.empty(len(faces), np.int64)
    starts = offsets((counts - 1).clip(0))
    made = _zip(strips.all_spans(boundary), counts, starts, numbers, cells, faces, owner)
    return faces[:made], cells.take(owner[:made], axis=0)


@njit(cache=True, nogil=True)
def _zip(
    spans: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    cells: np.ndarray,
    faces: np.ndarray,
    owner: np.ndarray,
) -> int:
    made = 0
    for cell in range(len(cells)):
        a, b = cells[cell, 0], cells[cell, 1]
        n, m, i, j, left, right = counts[a], counts[b], 0, 0, spans[a, 0], spans[b, 0]
        # Spans that share an end make a triangle there, with a point of each.
        same_top = spans[a, 1] == spans[b, 1]
        while i < n or j < m:
            faces[made, 0], faces[made, 1] = left, right
            on_right = j < m and (i == n or (2 * j + 1) * n <= (2 * i + 1) * m)
            if i + j == 1 and spans[a, 0] == spans[b, 0]:
                on_right = i == 1
            if same_top and (j == m - 1) != (i == n - 1) and i < n and j < m:
                on_right = i == n - 1
            if on_right:
                j += 1
                tip = right = spans[b, 1] if j == m else numbers[starts[b] + j - 1]
            else:
                i += 1
                tip = left = spans[a, 1] if i == n else numbers[starts[a] + i - 1]
            faces[made, 2], owner[made] = tip, cell
            if faces[made, 0] != faces[made, 1] != tip != faces[made, 0]:
                made += 1
    return made
