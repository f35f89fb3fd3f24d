"""The base shape, as a walk sees it: in units of its own size, at any height."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopdraw.editing.outlines import Loops, main_outline
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.editing.kernels import nearest_on_loops

FAR = 0.6  # nothing is seen beyond this distance


def unit_of(stack: LoopStack) -> float:
    """The length that walks measure in: the longest side, or less for a flat shape."""
    length, points = stack.extent[1] - stack.extent[0], stack.packed.points
    width = float(np.ptp(points, axis=0).max()) if len(points) else 0.0
    return min(max(length, width), 2 * length) or width or 1.0


class Sight(NamedTuple):
    gap: np.ndarray  # (n,) the distance to the nearest wall, negative inside the solid
    way: np.ndarray  # (n, 2) from the query to that wall
    radius: np.ndarray  # (n,) of the loop that it belongs to
    centre: np.ndarray  # (n, 2) from the query to that loop's centre


class Scenery:
    """The `planes` of loops at the heights of `stack`."""

    def __init__(self, stack: LoopStack, planes: Sequence[Loops], unit: float) -> None:
        self.heights, self.extent, self.unit = stack.heights, stack.extent, unit
        self.planes, self.upright = planes, stack.axis == "y"
        loops = [loop for plane in planes for loop in plane]
        owners = np.repeat(np.arange(len(planes)), [len(plane) for plane in planes])
        areas, centres = _areas_and_centres(loops)
        # Each plane's outlines go first, so that a search can stop before the holes.
        order = np.lexsort((areas < 0, owners))
        self.points = np.concatenate([np.empty((0, 2)), *(loops[i] for i in order)])
        self.starts = np.cumsum([0, *(len(loops[i]) for i in order)], dtype=np.int64)
        self.first = np.searchsorted(owners, np.arange(len(planes) + 1)).astype(np.int64)
        self.outlines = np.bincount(owners[areas >= 0], minlength=len(planes))
        self.girths = np.sqrt(np.bincount(owners, areas.clip(min=0), len(planes)) / np.pi) / unit
        self.radii = np.append(np.sqrt(np.abs(areas[order]) / np.pi) / unit, 0)
        self.centres = np.vstack([centres[order], [0, 0]])

    def has_body(self, height: float) -> bool:
        """Whether one outline is the main one on the nearest plane."""
        return main_outline(self.planes[np.abs(self.heights - height).argmin()]) is not None

    def girth(self, heights: np.ndarray) -> np.ndarray:
        """The radius of a disc as large as all that the outlines enclose."""
        return np.interp(heights, self.heights, self.girths)

    def look(self, places: np.ndarray, heights: np.ndarray, hollow: bool) -> Sight:
        """What is seen from (n, 2) `places`. Unless `hollow`, cavities count as solid."""
        level = np.interp(heights, self.heights, np.arange(len(self.heights)))
        planes = np.concatenate([np.floor(level), np.ceil(level)]).astype(np.int64)
        queries, first = np.concatenate([places, places]), self.first[planes]
        last = self.first[planes + 1] if hollow else first + self.outlines[planes]
        found = nearest_on_loops(self.points, self.starts, queries, first, last)
        loop, way = found[:, 3].astype(np.int64), found[:, :2] / self.unit
        distance = np.where(loop < 0, FAR, np.minimum(np.hypot(way[:, 0], way[:, 1]), FAR))
        gap = np.where(found[:, 2] > 0, -distance, distance)
        centre = (self.centres[loop] - queries) * ((loop >= 0) / self.unit)[:, None]
        below, above = np.concatenate(
            [gap[:, None], way, self.radii[loop, None], centre], axis=1
        ).reshape(2, -1, 6)
        seen = below + (above - below) * (level % 1)[:, None]
        return Sight(seen[:, 0], seen[:, 1:3], seen[:, 3], seen[:, 4:])


def _areas_and_centres(loops: Loops) -> tuple[np.ndarray, np.ndarray]:
    """Of many loops at once; a centre is the middle of the loop's box."""
    if not loops:
        return np.empty(0), np.empty((0, 2))
    counts = np.array([len(loop) for loop in loops])
    starts, points = np.cumsum(counts) - counts, np.concatenate(loops)
    u, v = (points - np.repeat(points[starts], counts, axis=0)).T
    areas = np.add.reduceat(u * np.roll(v, -1) - v * np.roll(u, -1), starts) / 2
    return areas, (np.minimum.reduceat(points, starts) + np.maximum.reduceat(points, starts)) / 2
