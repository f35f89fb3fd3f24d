"""The loops of many planes in flat arrays, as the slicer passes them on."""

from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import offsets, owners, successors
from loopdraw.geometry.polygons import project_onto_segment

STRAIGHT = 2e-7  # of the shape's size: a point this near its neighbours' line is dropped


class LoopTable(NamedTuple):
    """Loops in any order: (n, 2) `points`, offsets, and each loop's plane, area and perimeter."""

    points: np.ndarray
    starts: np.ndarray
    planes: np.ndarray  # of each loop
    areas: np.ndarray
    lengths: np.ndarray

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """Every edge as (u0, v0, u1, v1), and its loop."""
        points = self.points.view(complex)[:, 0]  # rows of two would be slow
        lines = np.column_stack([points, points[successors(self.starts)]]).view(float)
        return lines, owners(self.starts)

    def pick(self, chosen: np.ndarray, reverse: bool = False) -> "LoopTable":
        """The loops with the indices `chosen`, in that order."""
        sizes = (self.starts[1:] - self.starts[:-1])[chosen]
        starts = offsets(sizes)
        step = np.arange(starts[-1])
        if reverse:
            rows = (self.starts[chosen + 1] - 1 + starts[:-1]).repeat(sizes) - step
        else:
            rows = (self.starts[chosen] - starts[:-1]).repeat(sizes) + step
        areas = -self.areas[chosen] if reverse else self.areas[chosen]
        points = self.points.take(rows, axis=0)
        return LoopTable(points, starts, self.planes[chosen], areas, self.lengths[chosen])


def join_loops(tables: list[LoopTable]) -> LoopTable:
    """One table with the loops of all `tables`, in order."""
    if len(tables) == 1:
        return tables[0]
    points, _, planes, areas, lengths = map(np.concatenate, zip(*tables))
    starts = offsets(np.concatenate([np.diff(table.starts) for table in tables]))
    return LoopTable(points, starts, planes, areas, lengths)


def gather_loops(
    lines: np.ndarray, planes: np.ndarray, order: np.ndarray, starts: np.ndarray, size: float
) -> LoopTable:
    """Chain (n, 4) `lines` on (n,) `planes` into loops, without their collinear points.

    `order` lists the lines loop by loop, with the offsets `starts`. `size` is the shape's longest
    side. Loops that shrink to a point are left out; those that shrink to a line have no area.
    """
    points, kept = np.empty((len(order), 2)), np.zeros_like(starts)
    measures, firsts = np.zeros((2, len(starts))), np.empty_like(starts)
    count = _gather(lines, order, starts, (STRAIGHT * size) ** 2, points, kept, firsts, measures)
    areas, lengths = measures[0, :count], measures[1, :count]
    return LoopTable(
        points[: kept[count]], kept[: count + 1], planes[firsts[:count]], areas, lengths
    )


@kernel()
def _gather(
    lines: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    slack: float,
    points: np.ndarray,
    kept: np.ndarray,
    firsts: np.ndarray,
    measures: np.ndarray,
) -> int:
    count = 0
    for loop in range(len(starts) - 1):
        begin, end = starts[loop], starts[loop + 1]
        corner, farthest = begin, -np.inf  # an extreme point in an oblique direction is a corner
        for i in range(begin, end):
            reach = lines[order[i], 0] + 0.37 * lines[order[i], 1]
            if reach > farthest:
                corner, farthest = i, reach
        first = last = kept[count]
        u0, v0 = lines[order[corner], 0], lines[order[corner], 1]
        points[first, 0], points[first, 1] = u, v = u0, v0
        area = length = 0.0
        for step in range(corner + 1, corner + end - begin):
            i = order[step if step < end else step - end + begin]
            off = project_onto_segment(lines[i, 0], lines[i, 1], u, v, lines[i, 2], lines[i, 3])[1]
            if off > slack:
                du, dv = lines[i, 0] - u, lines[i, 1] - v
                area += (u - u0) * dv - (v - v0) * du
                length += np.sqrt(du * du + dv * dv)
                last += 1
                points[last, 0], points[last, 1] = u, v = lines[i, 0], lines[i, 1]
        if last > first:
            measures[0, count] = area / 2
            measures[1, count] = length + np.sqrt((u - u0) * (u - u0) + (v - v0) * (v - v0))
            firsts[count] = order[begin]
            count += 1
            kept[count] = last + 1
    return count
