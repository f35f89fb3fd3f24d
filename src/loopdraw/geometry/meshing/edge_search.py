"""Nearest-edge queries, restricted to edges that face a given way."""

import math
from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.polygons import project_onto_segment

MIN_NORMAL_COSINE = 0.55  # the cosine between normals that face the same way
# Of nodes, for one query. Nearer nodes come first, so the result is then still nearly the nearest.
MAX_VISITS = 300


class NearestEdges(NamedTuple):
    """For each point searched from, the nearest edge."""

    edge: np.ndarray  # -1 where none was found
    share: np.ndarray  # how far along the edge its nearest point is
    distance: np.ndarray  # infinite where none was found


class Scope(NamedTuple):
    """For each section, where the points on it look for edges."""

    spans: np.ndarray  # (sections, 2) the first and the end index of the edges to search
    wanted: np.ndarray  # the label of the sections whose edges count
    labels: np.ndarray  # its own label, when it is looked at
    shifts: np.ndarray  # (sections, 2) how far its points are moved first


class EdgeSearch:
    """An implicit bounding volume hierarchy over the edges, in their order along the loops."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary, self._boxes = boundary, np.empty((2 * len(boundary.points), 4))
        self._lines = boundary.points.take(boundary.edge_ends, axis=0).reshape(-1, 4)
        _bound(self._lines, self._boxes)

    def nearest(
        self,
        edge: np.ndarray,
        share: np.ndarray,
        scope: Scope,
        reach: np.ndarray | float = np.inf,
        toward: float = 0.0,
    ) -> NearestEdges:
        """For the point a `share` along each `edge`, the nearest edge that faces the same way.

        Args:
            scope: Which edges may be found.
            reach: The greatest distance, for all points or for each.
            toward: 1 or -1 to find instead an edge that faces the other way, and lies along the
                point's normal or against it.
        """
        found = NearestEdges(np.full(len(edge), -1), np.zeros(len(edge)), np.full(len(edge), reach))
        tree = self._boxes, self._lines, self._boundary.normals, self._boundary.section
        _search(*tree, *scope, edge, share, toward, np.empty(192, np.int64), *found)
        return found


@kernel()
def _bound(lines: np.ndarray, boxes: np.ndarray) -> None:
    """Node i has children 2i and 2i + 1. Upper corners are negated, so a minimum joins boxes."""
    for node in range(len(boxes) - 1, 0, -1):
        for x in range(4):
            if node < len(lines):
                a, b = boxes[2 * node, x], boxes[2 * node + 1, x]
            else:
                sign, e = 1 - (x & 2), node - len(lines)
                a, b = sign * lines[e, x & 1], sign * lines[e, x | 2]
            boxes[node, x] = min(a, b)


@kernel()
def _search(
    boxes: np.ndarray,
    lines: np.ndarray,
    normals: np.ndarray,
    sections: np.ndarray,
    spans: np.ndarray,
    wanted: np.ndarray,
    labels: np.ndarray,
    shifts: np.ndarray,
    asked: np.ndarray,
    asked_shares: np.ndarray,
    toward: float,
    stack: np.ndarray,
    found: np.ndarray,
    shares: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`distances` hold each query's reach at first."""
    count, facing = len(lines), -1.0 if toward else 1.0
    for q in range(len(asked)):
        e, own = asked[q], sections[asked[q]]
        x = lines[e, 0] + (lines[e, 2] - lines[e, 0]) * asked_shares[q] + shifts[own, 0]
        y = lines[e, 1] + (lines[e, 3] - lines[e, 1]) * asked_shares[q] + shifts[own, 1]
        nx, ny = facing * normals[e, 0], facing * normals[e, 1]
        best, distances[q], top = distances[q] * distances[q], np.inf, 0
        low, high = spans[own, 0] + count, spans[own, 1] + count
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
            cosine = normals[e, 0] * nx + normals[e, 1] * ny
            if cosine < MIN_NORMAL_COSINE or labels[sections[e]] != wanted[own]:
                continue
            x0, y0, x1, y1 = lines[e, 0], lines[e, 1], lines[e, 2], lines[e, 3]
            along, squared = project_onto_segment(x, y, x0, y0, x1, y1)
            ahead = (x0 + along * (x1 - x0) - x) * nx + (y0 + along * (y1 - y0) - y) * ny
            if squared < best and toward * ahead <= 0:
                best = squared
                found[q], shares[q], distances[q] = e, along, math.sqrt(best)
