"""The cells into which a drawing divides its planes."""

import numpy as np

from loopdraw.geometry.indexing import connect, cycles, label_rows, owners
from loopdraw.geometry.slicing.drawing import Drawing
from loopdraw.geometry.slicing.loops import Loops, gather_loops
from loopdraw.geometry.spatial.segments import lines_below


class Cells:
    """Stroke i has two sides: 2i runs with it and 2i + 1 against it, each with a cell on its left.

    Cell 0 is the space around everything, on all planes.
    """

    def __init__(self, drawing: Drawing, size: float) -> None:
        self.strokes, self.size = drawing.strokes, size
        lines = self.strokes.lines
        self.lines = np.concatenate([lines, lines[:, [2, 3, 0, 1]]], axis=1).reshape(-1, 4)
        self.planes = self.strokes.planes.repeat(2)
        self._origins = drawing.ends.ravel()
        du, dv = self.lines[:, 2] - self.lines[:, 0], self.lines[:, 3] - self.lines[:, 1]
        self.lengths = np.sqrt(du * du + dv * dv)
        self._fanned = np.argsort(self._origins * 8 + np.arctan2(dv, du))

        order, starts = cycles(self._following(self._fanned)[1])
        rings = np.empty_like(order)
        rings[order] = owners(starts)
        home = self.lines[:, :2].take(order[starts[:-1]][rings], axis=0)
        swept = ((self.lines[:, 0] - home[:, 0]) * dv - (self.lines[:, 1] - home[:, 1]) * du) / 2
        self.left = self._nest(rings, np.bincount(rings, swept))[rings]
        self.right = self.left.reshape(-1, 2)[:, ::-1].ravel()
        self.count = int(self.left.max(initial=0)) + 1
        self.areas = self.total(swept)
        self.windings = connect(self.count, self.left[1::2], self.left[::2], self.strokes.windings)[
            1
        ]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum of `values` over the sides around it."""
        return np.bincount(self.left, values, self.count)

    def outlines(self, inside: np.ndarray) -> Loops:
        """The loops around the `inside` cells; those that share just a point stay apart."""
        inside_left = inside[self.left]
        border = inside_left != inside[self.right]
        return self.trace(border, inside_left & border)

    def trace(self, drawn: np.ndarray, wanted: np.ndarray) -> Loops:
        """The loops that the `wanted` sides would make if only the `drawn` sides were there."""
        sides, following = self._following(self._fanned[drawn[self._fanned]])
        order, starts = cycles(following)
        sizes = np.diff(starts)
        keep = wanted[sides[order[starts[:-1]]]]
        starts = np.concatenate([[0], sizes[keep].cumsum()])
        order = sides[order[keep.repeat(sizes)]]
        return gather_loops(self.lines, self.planes, order, starts, self.size)

    def _following(self, fanned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sides in `fanned`, in order, and which of them comes next around the left cell."""
        present = np.zeros(len(self.lines), bool)
        present[fanned] = True
        ranks = (present.cumsum() - 1)[fanned]
        firsts = np.flatnonzero(np.diff(self._origins[fanned], prepend=-1))
        clockwise = np.arange(-1, len(fanned) - 1)
        clockwise[firsts] = np.append(firsts[1:], len(fanned))[: len(firsts)] - 1
        following = np.empty_like(ranks)
        following[ranks ^ 1] = ranks[clockwise]
        return np.flatnonzero(present), following

    def _nest(self, rings: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """The cell of each ring: that of a separate figure's outer ring is the one it lies in."""
        roots, _ = connect(len(areas), rings[::2], rings[1::2])
        figures, firsts = label_rows(roots[:, None])
        ranked = np.lexsort((areas, figures))
        outer = ranked[figures[ranked].searchsorted(np.arange(len(firsts)))]
        met, from_left = lines_below(
            self.strokes.lines, self.strokes.planes, figures[rings[::2]], len(firsts), self.size
        )
        around = np.where(met < 0, 0, rings[2 * met + 1 - from_left] + 1)
        return label_rows(connect(len(areas) + 1, outer + 1, around)[0][:, None])[0][1:]
