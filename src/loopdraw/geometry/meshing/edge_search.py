"""Nearest-edge queries, restricted to edges that face a given way."""

from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.polygons import project_onto_segment

MIN_NORMAL_COSINE = 0.55  # the cosine between normals that face the same way
# Of nodes, for one query. Nearer nodes come first, so the result is then still nearly the nearest.
MAX_VISITS = 300


class NearestEdges(NamedTuple):
    edge: np.ndarray  # -1 where none was found
    share: np.ndarray  # how far along the edge its nearest point is
    distance: np.ndarray  # infinite where none was found


class EdgeSearch:
    """An implicit bounding volume hierarchy over the edges, in their order along the loops."""

    def __init__(self, boundary: Boundary) -> None:
        count = len(boundary.points)
        ends = boundary.points, boundary.points[boundary.after]
        self._edges = np.column_stack([*ends, boundary.normals])
        # Node i has children 2i and 2i + 1. Upper corners are negated, so one minimum joins boxes.
        self._boxes = boxes = np.zeros((2 * count, 4))
        boxes[count:] = np.column_stack([np.minimum(*ends), -np.maximum(*ends)])
        while count > 1:
            low = (count + 1) // 2
            children = boxes[2 * low : 2 * count]
            boxes[low:count] = np.minimum(children[::2], children[1::2])
            count = low

    def nearest(
        self,
        points: np.ndarray,
        normals: np.ndarray,
        spans: np.ndarray,
        labels: tuple[np.ndarray, np.ndarray] | None = None,
        toward: float = 0.0,
        reach: float = np.inf,
    ) -> NearestEdges:
        """The nearest edge to each point whose normal is like the point's own.

        Args:
            points: (n, 2) query points.
            normals: (n, 2) their unit normals.
            spans: (n, 2) the first and the end index of the edges to search.
            labels: One for each point and one for each edge; only equal ones are paired.
            toward: 1 to look only along the point's normal, -1 only against it, 0 both ways.
            reach: The greatest distance.
        """
        wanted, held = labels or (np.zeros(len(points), int), np.zeros(len(self._edges), int))
        found = NearestEdges(
            np.full(len(points), -1), np.zeros(len(points)), np.full(len(points), np.inf)
        )
        queries, filters = np.column_stack([points, normals]), np.column_stack([spans, wanted])
        stack = np.empty(192, dtype=np.int64)
        _search(self._boxes, self._edges, held, queries, filters, toward, reach, stack, *found)
        return found


@kernel()
def _search(
    boxes: np.ndarray,
    edges: np.ndarray,
    labels: np.ndarray,
    queries: np.ndarray,
    filters: np.ndarray,
    toward: float,
    reach: float,
    stack: np.ndarray,
    found: np.ndarray,
    shares: np.ndarray,
    distances: np.ndarray,
) -> None:
    count = len(edges)
    for q in range(len(queries)):
        x, y, nx, ny = queries[q, 0], queries[q, 1], queries[q, 2], queries[q, 3]
        best, top = reach * reach, 0
        low, high = filters[q, 0] + count, filters[q, 1] + count
        while low < high:  # the subtrees that make up the span
            if low & 1:
                stack[top] = low
                top += 1
            if high & 1:
                stack[top] = high - 1
                top += 1
            low, high = (low + 1) >> 1, high >> 1
        for _ in range(MAX_VISITS):
            if not top:
                break
            top -= 1
            node = stack[top]
            dx = max(max(boxes[node, 0] - x, x + boxes[node, 2]), 0.0)
            dy = max(max(boxes[node, 1] - y, y + boxes[node, 3]), 0.0)
            if dx * dx + dy * dy >= best:
                continue
            if node < count:
                left, lead = 2 * node, 0.0
                for child in range(2):
                    dx = boxes[left + child, 0] - boxes[left + child, 2] - 2 * x
                    dy = boxes[left + child, 1] - boxes[left + child, 3] - 2 * y
                    lead = dx * dx + dy * dy - lead
                nearer = left + (lead < 0)
                stack[top], stack[top + 1] = nearer ^ 1, nearer
                top += 2
                continue
            e = node - count
            if (
                labels[e] != filters[q, 2]
                or edges[e, 4] * nx + edges[e, 5] * ny < MIN_NORMAL_COSINE
            ):
                continue
            x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
            along, squared = project_onto_segment(x, y, x0, y0, x1, y1)
            ahead = (x0 + along * (x1 - x0) - x) * nx + (y0 + along * (y1 - y0) - y) * ny
            if squared < best and toward * ahead >= 0:
                best = squared
                found[q], shares[q], distances[q] = e, along, best**0.5
