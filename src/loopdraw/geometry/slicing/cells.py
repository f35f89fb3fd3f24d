"""The cells (faces) of a planar arrangement, and their winding numbers.

They are traced through half-edges, as in a doubly connected edge list (Muller and Preparata 1978).
"""

import numpy as np

from loopdraw.geometry.indexing import connect, cycles, equal_runs, label_rows, owners, successors
from loopdraw.geometry.slicing.arrangement import Arrangement, Segments, arrange
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.loop_table import LoopTable, gather_loops
from loopdraw.geometry.spatial.segments import lines_below


class Cells:
    """The cells of `arrangement`, for a shape whose longest side is `size`.

    Segment i has two half-edges, or *sides*: 2i runs with it and 2i + 1 against it. `left` and
    `right` give the cells beside each side; `areas` and `windings` describe each cell. Cell 0 is
    the unbounded one, on all planes.
    """

    def __init__(self, arrangement: Arrangement, size: float) -> None:
        self.segments, self.size = arrangement.segments, size
        start, end = self.segments.lines.view(complex).T
        self.lines = np.column_stack([start, end, end, start]).view(float).reshape(-1, 4)
        self.planes = self.segments.planes.repeat(2)
        self._origins = arrangement.ends.ravel()
        du, dv = self.lines[:, 2] - self.lines[:, 0], self.lines[:, 3] - self.lines[:, 1]
        self.lengths = np.sqrt(du * du + dv * dv)
        self._by_angle = np.argsort(self._origins * 8 + np.arctan2(dv, du))

        order, starts = cycles(self._following(self._by_angle))
        rings = np.empty_like(order)
        rings[order] = owners(starts)
        origin = self.lines.take(order[starts[:-1]][rings], axis=0)
        swept = (
            (self.lines[:, 0] - origin[:, 0]) * dv - (self.lines[:, 1] - origin[:, 1]) * du
        ) / 2
        self.left = self._nest(rings, np.bincount(rings, swept))[rings]
        self.right = self.left[np.arange(len(self.left)) ^ 1]
        self.count = int(self.left.max(initial=0)) + 1
        self.areas = self.total(swept)
        rises = self.segments.windings
        self.windings = connect(self.count, self.left[1::2], self.left[::2], rises)[1]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum of `values` over the sides around it."""
        return np.bincount(self.left, values, self.count)

    def outlines(self, inside: np.ndarray) -> LoopTable:
        """The loops around the `inside` cells; those that share just a point stay apart."""
        inside_left = inside[self.left]
        border = inside_left != inside[self.right]
        return self.trace(border, inside_left & border)

    def trace(self, kept: np.ndarray, wanted: np.ndarray) -> LoopTable:
        """The loops that the `wanted` sides would make if only the `kept` sides were there."""
        following = self._following(self._by_angle[kept[self._by_angle]])
        following[~wanted] = -1
        return gather_loops(self.lines, self.planes, *cycles(following), self.size)

    def _following(self, by_angle: np.ndarray) -> np.ndarray:
        """For each side, the next of those in `by_angle` round its left cell; -1 if not in it."""
        following = np.full(len(self.lines), -1)
        anticlockwise = by_angle[successors(equal_runs(self._origins[by_angle]))]
        following[anticlockwise ^ 1] = by_angle
        return following

    def _nest(self, rings: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """The cell of each ring. A connected component's outer ring gets the cell around it."""
        roots, _ = connect(len(areas), rings[::2], rings[1::2])
        components, firsts = label_rows(roots[:, None])
        ranked = np.lexsort((areas, components))
        outer = ranked[components[ranked].searchsorted(np.arange(len(firsts)))]
        met, from_left = lines_below(
            self.segments.lines,
            self.segments.planes,
            components[rings[::2]],
            len(firsts),
            self.size,
        )
        around = np.where(met < 0, 0, rings[2 * met + 1 - from_left] + 1)
        return label_rows(connect(len(areas) + 1, outer + 1, around)[0][:, None])[0][1:]


def unite(loops: LoopTable, more: Segments, size: float) -> LoopTable:
    """The outlines of what `loops` or the `more` segments enclose."""
    cells = Cells(arrange(Segments.around(loops).join(more), TOUCHING * size), size)
    return cells.outlines(cells.windings > 0)
