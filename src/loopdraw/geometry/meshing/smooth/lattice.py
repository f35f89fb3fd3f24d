"""Recognise loops that marching squares traced round voxels, and recover the voxels."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.vectors import cross
from loopdraw.limits import MAX_LABEL_VOXELS

PADDING = 4  # empty voxels round the mask
ROUNDING = 0.02  # of a step: how far a point may lie from the lattice
MIN_NOTCHES = 24  # this many concave vertices make a staircase, in loops of unknown origin


class Voxels(NamedTuple):
    """The label volume whose voxels a stack's loops outline."""

    mask: np.ndarray  # [i, j, plane], with `PADDING` on all sides
    origin: np.ndarray  # the (u, v) of i = j = 0
    steps: np.ndarray  # (2, 2) rows: the (u, v) steps of i and j, which turn anticlockwise
    heights: np.ndarray  # of each layer of the mask


def traced_voxels(boundary: Boundary, expected: bool) -> Voxels | None:
    """The voxels that the loops run round, or None if they are no such loops.

    The edges of such loops run along the two axes of the grid and its two diagonals, and their
    points are the middles of the voxels' sides. A box with bevelled edges may pass for a few
    large voxels, so a staircase is needed too, unless voxels are `expected`.
    """
    rest = boundary.edges / boundary.lengths[:, None]
    directions: list[np.ndarray] = []
    while len(rest) and len(directions) < 4:
        directions.append(rest[0])
        rest = rest[np.abs(cross(rest, rest[0])) > ROUNDING / 4]
    staircase = np.count_nonzero(boundary.turns < -0.1) >= MIN_NOTCHES
    if len(rest) or not (staircase or (expected and len(directions) > 2)):
        return None
    for diagonals in combinations(directions, 2):
        basis = np.array(diagonals if cross(*diagonals) < 0 else diagonals[::-1])
        along = (boundary.points - boundary.points[0]) @ np.linalg.inv(basis)
        gaps = np.diff(np.sort(along, axis=0), axis=0)
        unit = np.where(gaps > boundary.lengths.min() / 20, gaps, np.inf).min(axis=0)
        unit = np.ptp(along, axis=0) / np.rint(np.ptp(along, axis=0) / unit).clip(1)
        along /= unit
        if np.abs(along - np.rint(along)).max() > ROUNDING:
            continue
        steps = [[1, 1], [1, -1]] @ (basis * unit[:, None])
        for first in ([0.5, 0], [0, 0.5]):
            points = np.rint(along) @ [[0.5, 0.5], [0.5, -0.5]] + first
            points += PADDING - np.ceil(points.min(axis=0))
            if (mask := _fill(boundary, points, float(cross(*steps)))) is not None:
                origin = boundary.points[0] - points[0] @ steps
                return Voxels(mask, origin, steps, _layer_heights(boundary))
    return None


def _fill(boundary: Boundary, points: np.ndarray, pixel_area: float) -> np.ndarray | None:
    """The mask inside the loops through `points`, if they are what tracing it would give."""
    start, along = points, points[boundary.after] - points
    shape = [*points.max(axis=0).astype(int) + PADDING + 1, len(boundary.heights) + 2 * PADDING]
    between = np.where(along == 0, start % 1 == 0.5, True).all(axis=1)
    regular = (along == 0).any(axis=1) | (np.abs(along[:, 0]) == np.abs(along[:, 1]))
    if not (between & regular).all() or np.prod(shape, dtype=float) > MAX_LABEL_VOXELS:
        return None
    low, high = np.ceil(np.sort([start[:, 1], start[:, 1] + along[:, 1]], axis=0)).astype(int)
    edge, row = enumerate_runs(high - low)
    row += low[edge]
    column = start[edge, 0] + (row - start[edge, 1]) * along[edge, 0] / along[edge, 1]
    mask = np.zeros(shape, bool)
    mask[np.ceil(column).astype(int), row, boundary.plane[edge] + PADDING] = True
    np.logical_xor.accumulate(mask, axis=0, out=mask)
    # Tracing cuts half a pixel off each outline's corners, and adds as much in each hole's.
    euler = 2 * len(boundary.polygons) - (boundary.loop[-1] + 1)
    pixels = shapely.area(boundary.polygons).sum() / pixel_area + euler / 2
    return mask if abs(np.count_nonzero(mask) - pixels) < 0.1 + 1e-3 * pixels else None


def _layer_heights(boundary: Boundary) -> np.ndarray:
    heights, beyond = boundary.heights, 2 * np.arange(1, PADDING + 1)
    below = heights[0] + (boundary.middles[0] - heights[0]) * beyond[::-1]
    return np.r_[below, heights, heights[-1] + (boundary.middles[-1] - heights[-1]) * beyond]
