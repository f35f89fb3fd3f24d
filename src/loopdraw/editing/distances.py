"""Distances from points in space to loops on planes, compiled."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from loopdraw.compiling import kernel, subroutine
from loopdraw.editing.outlines import PlaneLoops
from loopdraw.geometry.indexing import offsets
from loopdraw.geometry.polygons import signed_distance


@dataclass(frozen=True)
class Slabs:
    """Filled loops on the planes at `heights`, each as thick as the gap between planes."""

    heights: np.ndarray
    points: np.ndarray
    loop_starts: np.ndarray
    plane_starts: np.ndarray

    @classmethod
    def of(cls, heights: np.ndarray, planes: Mapping[int, PlaneLoops], tolerance: float) -> "Slabs":
        """The slabs of some `planes`, whose loops are simplified to within `tolerance`."""
        rings = [
            shapely.linestrings(np.vstack([x, x[0]])) for k in sorted(planes) for x in planes[k]
        ]
        simple = shapely.simplify(rings, tolerance, preserve_topology=False)
        loops = [shapely.get_coordinates(ring)[:-1] for ring in simple]
        counts = np.array([len(planes.get(k, ())) for k in range(len(heights))])
        points, sizes = np.vstack([np.empty((0, 2)), *loops]), np.array([*map(len, loops)], int)
        return cls(np.array(heights), points, offsets(sizes), offsets(counts))

    @property
    def gap(self) -> float:
        """The usual distance between planes."""
        return float(np.median(np.diff(self.heights))) if len(self.heights) > 1 else 0.0

    def box(self, margin: float) -> np.ndarray:
        """The (2, 3) corners of all that is within `margin` of the slabs."""
        levels = self.heights[np.diff(self.plane_starts) > 0][[0, -1]] + (-self.gap, self.gap)
        corners = np.c_[[self.points.min(axis=0), self.points.max(axis=0)], levels]
        return corners + np.c_[[-margin, margin]]

    def distance(self, points: np.ndarray, limit: float) -> np.ndarray:
        """(n,) the distance in space to the slabs: 0 inside them, and at most `limit`."""
        low, high = self.box(limit)
        found = np.full(len(points), float(limit))
        near = np.flatnonzero(((points >= low) & (points <= high)).all(axis=1))
        middles = (self.heights[1:] + self.heights[:-1]) / 2
        ends = np.r_[self.heights[0] - self.gap / 2, middles, self.heights[-1] + self.gap / 2]
        planes = np.searchsorted(middles, points[near, 2])
        packed = self.points, self.loop_starts, self.plane_starts
        found[near] = _to_slabs(points[near], planes, ends, *packed, found[near])
        return found

    def level_distance(self, points: np.ndarray, limit: float) -> np.ndarray:
        """(n,) the signed distance within the plane, at most `limit`, smooth along the axis."""
        places = np.interp(points[:, 2], self.heights, np.arange(len(self.heights)))
        packed = self.points, self.loop_starts, self.plane_starts
        return _within_planes(
            np.array(points), places, *packed, float(limit), np.zeros(len(points))
        )


@kernel()
def _to_slabs(
    queries: np.ndarray,
    planes: np.ndarray,
    ends: np.ndarray,
    points: np.ndarray,
    loop_starts: np.ndarray,
    plane_starts: np.ndarray,
    least: np.ndarray,
) -> np.ndarray:
    for i in range(len(queries)):
        u, v, height = queries[i, 0], queries[i, 1], queries[i, 2]
        for way in range(-1, 2, 2):
            k = planes[i] + max(way, 0)
            while 0 <= k < len(ends) - 1:
                rise = max(ends[k] - height, height - ends[k + 1], 0.0)
                if rise >= least[i]:
                    break
                for loop in range(plane_starts[k], plane_starts[k + 1]):
                    ring = points[loop_starts[loop] : loop_starts[loop + 1]]
                    gap = max(signed_distance(ring, u, v)[0], 0.0)
                    least[i] = min(least[i], np.sqrt(gap * gap + rise * rise))
                k += way
    return least


@kernel()
def _within_planes(
    queries: np.ndarray,
    places: np.ndarray,
    points: np.ndarray,
    loop_starts: np.ndarray,
    plane_starts: np.ndarray,
    limit: float,
    found: np.ndarray,
) -> np.ndarray:
    for i in range(len(queries)):
        nearest = int(places[i] + 0.5)
        for step in range(-1, 2):
            k, least = min(max(nearest + step, 0), len(plane_starts) - 2), limit
            for loop in range(plane_starts[k], plane_starts[k + 1]):
                ring = points[loop_starts[loop] : loop_starts[loop + 1]]
                least = min(least, signed_distance(ring, queries[i, 0], queries[i, 1])[0])
            found[i] += spline_weight(places[i] - nearest, step) * least
    return found


@subroutine
def spline_weight(offset: float, step: int) -> float:
    """The quadratic B-spline's weight for the knot `step` (-1, 0 or 1) from the nearest one."""
    return 0.75 - offset * offset if step == 0 else 0.5 * (0.5 + step * offset) ** 2
