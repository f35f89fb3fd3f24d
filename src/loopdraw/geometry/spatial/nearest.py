"""Exact nearest neighbours in 3D. Every call releases the GIL, so threads share the cores.

Both sets go into k-d trees (Bentley 1975), split at the middle of the longest side. Each leaf of
queries then traverses the other tree as one packet, with a query in each SIMD lane, as rays do in
Wald et al., "Interactive rendering with coherent ray tracing" (2001).
"""

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.compiling import kernel, subroutine
from loopdraw.errors import InputError
from loopdraw.geometry.spatial.simd import (
    LANES,
    any_less,
    load,
    minus,
    splat,
    squared_length,
    store,
    where_less,
)

NearestPoints = tuple[np.ndarray, np.ndarray]  # their squared distances and indices


def as_points(points: ArrayLike) -> np.ndarray:
    """`points` as a non-empty (n, 3) array of their own type."""
    array = np.asarray(points)
    if array.ndim != 2 or array.shape[1] != 3 or not len(array):
        raise InputError(f"points must be one or more (x, y, z), but have shape {array.shape}")
    return array


class PointTree:
    """(n, 3) points in float32, sorted for searching. Build it once to search many times."""

    def __init__(self, points: ArrayLike) -> None:
        array = as_points(points)
        # A row is x, y, z and the bits of the point's index, so they travel together.
        self._rows = np.empty((len(array), 4), np.float32)
        self._rows[:, :3] = array
        self._rows.view(np.int32)[:, 3] = np.arange(len(array), dtype=np.int32)
        boxes = np.empty((2 * len(array), 6), np.float32)
        nodes = np.empty((2 * len(array), 3), np.int32)
        count = _build(self._rows, self._rows.view(np.int64), boxes, nodes)
        self._boxes, self._nodes = boxes[:count].copy(), nodes[:count].copy()

    def nearest_in(self, other: "PointTree") -> NearestPoints:
        """For each of these points, the squared distance to and index of its nearest in `other`."""
        squared = np.empty(len(self._rows), np.float32)
        indices = np.empty(len(self._rows), np.int64)
        _search(self._rows, self._nodes, other._rows, other._boxes, other._nodes, squared, indices)
        return squared, indices

    def mean_squared_to(self, other: "PointTree") -> float:
        """One direction of the Chamfer distance."""
        return float(self.nearest_in(other)[0].sum()) / len(self._rows)


def nearest(queries: ArrayLike, points: ArrayLike) -> NearestPoints:
    """The nearest of the (m, 3) `points` to each of the (n, 3) `queries`.

    Returns:
        (n,) squared distances, infinite or NaN for a query with NaN, and (n,) indices of `points`.
    """
    return _find_neighbours(queries, points, both=False)[0]


def nearest_both(a: ArrayLike, b: ArrayLike) -> tuple[NearestPoints, NearestPoints]:
    """`nearest(a, b)` and `nearest(b, a)`, sharing the work."""
    forward, backward = _find_neighbours(a, b, both=True)
    return forward, backward


def _find_neighbours(first: ArrayLike, second: ArrayLike, both: bool) -> list[NearestPoints]:
    sets = as_points(first), as_points(second)
    directions = [(0, 1), (1, 0)][: 1 + both]
    if all(points.dtype == np.float32 for points in sets):
        trees = [PointTree(points) for points in sets]
        return [trees[i].nearest_in(trees[j]) for i, j in directions]
    # Search about a local origin, where float32 is precise enough, and measure in float64.
    origin = np.nan_to_num(sets[1][0].astype(np.float64), posinf=0, neginf=0)
    local = [points - origin for points in sets]
    trees = [PointTree(points) for points in local]
    found = []
    for i, j in directions:
        indices = trees[i].nearest_in(trees[j])[1]
        gaps = local[i] - local[j].take(indices, axis=0)
        found.append((np.einsum("ij,ij->i", gaps, gaps), indices))
    return found


@kernel()
def _build(rows: np.ndarray, pairs: np.ndarray, boxes: np.ndarray, nodes: np.ndarray) -> int:
    """Sort `rows` (also seen as `pairs`) into a tree, and count its nodes.

    A node is (start, end, first child or 0), and its box is (lowest, highest).
    """
    nodes[0, 0], nodes[0, 1] = 0, len(rows)
    node, count = 0, 1
    while node < count:
        start, end = nodes[node, 0], nodes[node, 1]
        x0 = y0 = z0 = np.float32(np.inf)
        x1 = y1 = z1 = np.float32(-np.inf)
        for i in range(np.uint64(start), np.uint64(end)):
            x, y, z = rows[i, 0], rows[i, 1], rows[i, 2]
            x0, x1 = x if x < x0 else x0, x if x > x1 else x1
            y0, y1 = y if y < y0 else y0, y if y > y1 else y1
            z0, z1 = z if z < z0 else z0, z if z > z1 else z1
        boxes[node, 0], boxes[node, 1], boxes[node, 2] = x0, y0, z0
        boxes[node, 3], boxes[node, 4], boxes[node, 5] = x1, y1, z1
        nodes[node, 2] = 0
        if end - start > LANES:
            axis = 0 if x1 - x0 >= max(y1 - y0, z1 - z0) else 1 if y1 - y0 >= z1 - z0 else 2
            cut = np.float32(0.5) * (boxes[node, axis] + boxes[node, axis + 3])
            low = np.uint64(start)
            for i in range(np.uint64(start), np.uint64(end)):  # a partition with no branch
                below = rows[i, axis] < cut
                pairs[i, 0], pairs[low, 0] = pairs[low, 0], pairs[i, 0]
                pairs[i, 1], pairs[low, 1] = pairs[low, 1], pairs[i, 1]
                low += np.uint64(below)
            middle = np.int64(low)
            if not start < middle < end:  # equal or infinite points
                middle = start + (end - start) // 2
            nodes[node, 2] = count
            nodes[count, 0], nodes[count, 1] = start, middle
            nodes[count + 1, 0], nodes[count + 1, 1] = middle, end
            count += 2
        node += 1
    return count


@kernel(allocates=True)
def _search(
    queries: np.ndarray,
    packets: np.ndarray,
    rows: np.ndarray,
    boxes: np.ndarray,
    nodes: np.ndarray,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    lanes = np.empty((4, LANES), np.float32)
    lane_bits, query_bits = lanes.view(np.int32), queries.view(np.int32)
    first, second, third, fourth = lanes[0], lanes[1], lanes[2], lanes[3]
    pending = np.empty(len(nodes) + 1, np.int32)
    for packet in range(len(packets)):
        if packets[packet, 2]:
            continue
        start, size = packets[packet, 0], packets[packet, 1] - packets[packet, 0]
        for lane in range(LANES):
            row = start + min(lane, size - 1)
            first[lane], second[lane] = queries[row, 0], queries[row, 1]
            third[lane] = queries[row, 2]
        x, y, z = load(first), load(second), load(third)
        leader = first[0], second[0], third[0]
        best, found = splat(np.inf), splat(0.0)
        pending[0], depth = 0, 1
        while depth:
            depth -= 1
            node = np.uint32(pending[depth])
            gap = squared_length(
                _beyond(x, boxes[node, 0], boxes[node, 3]),
                _beyond(y, boxes[node, 1], boxes[node, 4]),
                _beyond(z, boxes[node, 2], boxes[node, 5]),
            )
            if not any_less(gap, best):
                continue
            child = np.uint32(nodes[node, 2])
            if child:
                nearer = np.float32(0)  # positive if the second child is nearer to the first query
                for axis in range(3):
                    at = leader[axis]
                    a = at - min(max(at, boxes[child, axis]), boxes[child, axis + 3])
                    b = at - min(max(at, boxes[child + 1, axis]), boxes[child + 1, axis + 3])
                    nearer += a * a - b * b
                pending[depth], pending[depth + 1] = child + (not nearer > 0), child + (nearer > 0)
                depth += 2
                continue
            for i in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                distance = squared_length(
                    minus(x, splat(rows[i, 0])),
                    minus(y, splat(rows[i, 1])),
                    minus(z, splat(rows[i, 2])),
                )
                found = where_less(distance, best, splat(rows[i, 3]), found)
                best = where_less(distance, best, distance, best)
        store(first, best)
        store(fourth, found)
        for lane in range(size):
            query = query_bits[start + lane, 3]
            squared[query], indices[query] = first[lane], lane_bits[3, lane]


@subroutine
def _beyond(at: np.ndarray, low: float, high: float) -> np.ndarray:
    """How far each lane of `at` lies outside the range from `low` to `high`."""
    lows, highs = splat(low), splat(high)
    inside = where_less(lows, at, at, lows)
    return minus(at, where_less(inside, highs, inside, highs))
