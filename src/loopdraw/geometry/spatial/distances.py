"""Exact distances: from points to a triangle mesh, and between the nodes of a grid."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.geometry.spatial.hierarchy import Vector, build_hierarchy, seen_from
from loopdraw.geometry.surface.triangles import norms
from loopdraw.parallel import cores

FAR = 1e12  # stands for infinity in `lower_envelope`
_CHUNK = 4_096  # queries for one thread at a time


class Nearest(NamedTuple):
    """For each query, the nearest point of a surface."""

    distances: np.ndarray
    away: np.ndarray  # (n, 3) unit vectors from that point to the query: the distance's gradient
    faces: np.ndarray


class FaceSearch:
    """(n, 3) `vertices` and (m, 3) `faces`, ready for distance queries.

    Queries are quickest when points that are close in space are close in the array.
    """

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        if not len(faces):
            raise ValueError("a surface needs faces")
        self._vertices = np.array(vertices, np.float64, order="C")
        tree = build_hierarchy(self._vertices, np.asarray(faces, np.int64))
        self._tree, self._order = tree[:3], tree[3]

    def nearest(self, points: np.ndarray) -> Nearest:
        """The nearest point of the surface to each of (n, 3) `points`."""
        offsets, faces = self._search(points, np.inf, 0.0)
        distances = norms(offsets)
        away = offsets / -np.maximum(distances, 1e-300)[:, None]
        return Nearest(distances, away, self._order[faces])

    def within(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Whether each of (n, 3) `points` is nearer than `reach` to the surface."""
        return self._search(points, reach**2, reach**2)[1] >= 0

    def _search(self, points: np.ndarray, limit: float, enough: float) -> tuple[np.ndarray, ...]:
        offsets, faces = np.zeros((len(points), 3)), np.empty(len(points), np.int64)
        queries = np.ascontiguousarray(points, np.float64)
        limits = float(limit), float(enough)

        def search(start: int) -> None:
            some = slice(start, start + _CHUNK)
            _search(self._vertices, *self._tree, queries[some], *limits, offsets[some], faces[some])

        if len(points) <= _CHUNK:
            search(0)
        else:
            with ThreadPoolExecutor(cores()) as pool:
                list(pool.map(search, range(0, len(points), _CHUNK)))
        return offsets, faces


def lower_envelope(costs: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """At each node p of a grid, the least of `costs[q] + |p - q|²` over q along `axes`.

    With costs of 0 and `FAR` this is the squared Euclidean distance transform, in cells. It takes
    linear time (Felzenszwalb and Huttenlocher, "Distance transforms of sampled functions", 2012).
    """
    values = np.array(costs, np.float32, order="C")
    for axis in axes:
        count = values.shape[axis]
        lines = values.reshape(int(np.prod(values.shape[:axis])), count, -1)
        _envelope(lines, np.empty((3, count + 1)))
    return values


def squared_distances(mask: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """Each node's squared distance, in cells and along `axes`, to the nearest node of `mask`."""
    return lower_envelope(np.where(mask, np.float32(0), np.float32(FAR)), axes)


@kernel()
def _envelope(lines: np.ndarray, scratch: np.ndarray) -> None:
    places, heights, begins = scratch[0], scratch[1], scratch[2]  # of the lowest parabolas
    count = lines.shape[1]
    for a in range(lines.shape[0]):
        for b in range(lines.shape[2]):
            last = -1
            for q in range(count):
                height = np.float64(lines[a, q, b])
                if height > FAR / 2:
                    continue
                begin = -np.inf
                while last >= 0:
                    begin = (q + places[last] + (height - heights[last]) / (q - places[last])) / 2
                    if begin > begins[last]:
                        break
                    last -= 1
                last += 1
                places[last], heights[last], begins[last] = q, height, begin
            if last >= 0:
                for p in range(count - 1, -1, -1):
                    while begins[last] > p:
                        last -= 1
                    lines[a, p, b] = heights[last] + (p - places[last]) ** 2


@kernel()
def _search(
    vertices: np.ndarray,
    faces: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
    points: np.ndarray,
    limit: float,
    enough: float,
    offsets: np.ndarray,
    found: np.ndarray,
) -> None:
    """Find faces at a squared distance under `limit`; one under `enough` ends the search."""
    recent = 0
    for query in range(len(points)):
        at = points[query, 0], points[query, 1], points[query, 2]
        best, winner, offset = limit, -1, (0.0, 0.0, 0.0)
        # The last query's face comes first, since it gives a tight bound.
        node, begin, end = 0, recent, recent + 1
        while True:
            for face in range(begin, end):
                point = _nearest_to_origin(
                    seen_from(vertices, faces[face, 0], at),
                    seen_from(vertices, faces[face, 1], at),
                    seen_from(vertices, faces[face, 2], at),
                )
                if _dot(point, point) < best:
                    best, winner, offset = _dot(point, point), face, point
            if node < 0 or best < enough:
                break
            gap, begin, end = 0.0, 0, 0
            for axis in range(3):
                gap += max(boxes[node, axis] - at[axis], at[axis] - boxes[node, axis + 3], 0.0) ** 2
            if gap < best and not links[node, 1]:
                node = links[node, 0]
                continue
            if gap < best:
                begin, end = links[node, 0], links[node, 1]
            node = links[node, 2]
        found[query] = winner
        offsets[query, 0], offsets[query, 1], offsets[query, 2] = offset
        if winner >= 0:
            recent = winner


@subroutine
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def _nearest_to_origin(a: Vector, b: Vector, c: Vector) -> Vector:
    """By the triangle's Voronoi regions (Ericson, "Real-Time Collision Detection", 2005)."""
    ab, ac = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
    d1, d2, d3, d4 = -_dot(ab, a), -_dot(ac, a), -_dot(ab, b), -_dot(ac, b)
    d5, d6 = -_dot(ab, c), -_dot(ac, c)
    va, vb, vc = d3 * d6 - d5 * d4, d5 * d2 - d1 * d6, d1 * d4 - d3 * d2
    if d1 <= 0 and d2 <= 0:
        return a
    if d3 >= 0 and d4 <= d3:
        return b
    if d6 >= 0 and d5 <= d6:
        return c
    if vc <= 0 and d1 >= 0 and d3 <= 0 and d1 > d3:
        s, t = d1 / (d1 - d3), 0.0
    elif vb <= 0 and d2 >= 0 and d6 <= 0 and d2 > d6:
        s, t = 0.0, d2 / (d2 - d6)
    elif va <= 0 and d4 >= d3 and d5 >= d6 and d4 - d3 + d5 - d6 > 0:
        t = (d4 - d3) / (d4 - d3 + d5 - d6)
        s = 1 - t
    elif va >= 0 and vb >= 0 and vc >= 0 and va + vb + vc > 0:
        s, t = vb / (va + vb + vc), vc / (va + vb + vc)
    else:  # the triangle has no area
        return a
    return a[0] + s * ab[0] + t * ac[0], a[1] + s * ab[1] + t * ac[1], a[2] + s * ab[2] + t * ac[2]
