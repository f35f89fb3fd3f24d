"""Cut strips into finer faces, on spans that may be curved.

Two triangles that make a quadrilateral lose their diagonal. What lies between two spans is then
a *cell*, and is filled by zipping the points of one span to those of the other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import enumerate_runs, offsets
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.strips import Strips


@dataclass(frozen=True)
class Bands:
    """Strips whose spans have inner points, which are numbered in order from `first` on."""

    boundary: Boundary
    strips: Strips
    counts: np.ndarray  # the pieces of each of `spans`; 0 for a diagonal
    first: int

    @classmethod
    def of(
        cls, boundary: Boundary, strips: Strips, needed: np.ndarray, even: np.ndarray, first: int
    ) -> "Bands":
        """Give each span about the pieces `needed`, and like numbers along a strip.

        The numbers are even, so that the spans have a middle, in strips where any span is `even`.
        """
        strip = strips.runs(np.zeros(len(strips.base)))
        strip = np.r_[strip, strip[strips.following < 0]]
        mean = (np.bincount(strip, needed) / np.bincount(strip).clip(1))[strip]
        counts = np.ceil(np.maximum(mean, 0.8 * needed) - 0.1).astype(np.int64).clip(1)
        even = (np.bincount(strip, even) > 0)[strip]
        even[strips.end_indices] = True
        counts += even * (counts % 2)

        before, after = strips.preceding, strips.following
        diagonal = (before >= 0) & (after >= 0) & (strips.base != strips.base[before])
        diagonal &= (strips.reach > strips.reach[before]) & (strips.reach >= strips.reach[after])
        counts[np.flatnonzero(diagonal & ~boundary.corners[strips.spans].all(axis=1))] = 0
        return cls(boundary, strips, counts, first)

    @cached_property
    def spans(self) -> np.ndarray:
        return self.strips.all_spans(self.boundary)

    @cached_property
    def starts(self) -> np.ndarray:
        """The offsets of each span's inner points among all of them."""
        return offsets((self.counts - 1).clip(0))

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The span of each inner point, and how far along it the point is."""
        span, step = enumerate_runs(np.diff(self.starts))
        return span, (step + 1) / self.counts[span]

    def points(self) -> np.ndarray:
        """The (m, 3) inner points, if the spans are straight."""
        span, share = self.shares
        start, end = self.boundary.vertices.take(self.spans.take(span, axis=0).T, axis=0)
        return start + share[:, None] * (end - start)

    def faces(self, plain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (m, 3) faces of all cells, and the (m, 3) spans of each one's cell, with repeats.

        The `plain` spans are as in `Strips.faces`: whole, or halved if they end an arc.
        """
        strips, counts = self.strips, np.where(plain, 1, self.counts)
        numbers = self.first + np.arange(self.starts[-1])
        halved = np.flatnonzero(plain[strips.end_indices])
        counts[strips.end_indices[halved]] = 2
        numbers[self.starts[strips.end_indices[halved]]] = len(self.boundary.points) + halved

        onward = strips.onward
        left = np.flatnonzero(counts[: len(onward)])
        right = onward[left]
        right[counts[right] == 0] = onward[right[counts[right] == 0]]
        cells = np.column_stack([left, right, onward[left]])
        faces = np.empty((counts[left].sum() + counts[right].sum(), 3), np.int64)
        owner = np.empty(len(faces), np.int64)
        made = _zip(self.spans, counts, self.starts, numbers, cells, faces, owner)
        return faces[:made], cells.take(owner[:made], axis=0)


@kernel()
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
