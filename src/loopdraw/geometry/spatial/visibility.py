"""How much of the sky a point can see past a mesh.

Rays go through a bounding volume hierarchy (BVH) with skip links, so the walk needs no stack
(Smits, "Efficiency issues for ray tracing", 1998). The face that last stopped a ray in each
direction is tried first, as in the shadow cache of Haines and Greenberg (1986).
"""

from functools import cached_property

import numpy as np
from numba import njit

_LEAF_FACES = 4
_SKY_RAYS = 64


def _spread_directions(count: int) -> np.ndarray:
    """Unit vectors from the R2 sequence (Roberts 2018), so that any prefix covers the sphere."""
    steps = np.arange(count) + 0.5
    up, turn = 2 * (steps * 0.7548776662 % 1) - 1, 2 * np.pi * (steps * 0.5698402910 % 1)
    out = np.sqrt(1 - up**2)
    return np.column_stack([out * np.cos(turn), out * np.sin(turn), up])


_DIRECTIONS = _spread_directions(_SKY_RAYS)


class Occluder:
    """(n, 3) `vertices` and (m, 3) `faces` that stop rays. The BVH is built when first needed."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._vertices, self._faces = vertices, faces

    @cached_property
    def _tree(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        faces = self._faces.copy()
        boxes, links = np.empty((2 * len(faces), 6)), np.empty((2 * len(faces), 3), np.int32)
        _build(self._vertices, faces, np.empty((len(faces), 3), np.float32), boxes, links)
        return faces, boxes, links

    def sees_sky(
        self, origins: np.ndarray, shares: np.ndarray | float = 0.0, clearance: float = 0.0
    ) -> np.ndarray:
        """Whether enough of the rays from each set of origins get away from the mesh.

        Args:
            origins: (n, k, 3) sets of points. A set's points take turns to cast 64 rays. It is
                quickest when sets that are close in space are close in the array.
            shares: The share of its rays that each set needs; never less than one ray.
            clearance: Faces nearer than this along a ray do not stop it.

        Returns:
            (n,) booleans.
        """
        free = np.zeros(len(origins), bool)
        if len(origins):
            enough = np.ceil(np.full(len(origins), _SKY_RAYS) * shares).clip(1).astype(np.int64)
            rays = np.ascontiguousarray(origins), _DIRECTIONS, float(clearance)
            _cast(self._vertices, *self._tree, *rays, enough, np.zeros(_SKY_RAYS, np.int64), free)
        return free


@njit(cache=True, nogil=True)
def _build(
    vertices: np.ndarray,
    faces: np.ndarray,
    centres: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
) -> None:
    """Sort `faces` into a tree. A link is (first face, end of faces, the node to go on with).

    An inner node's link is (its first child, 0, the node to go on with).
    """
    for face in range(len(faces)):
        for axis in range(3):
            total = 0.0
            for corner in range(3):
                total += vertices[faces[face, corner], axis] - vertices[0, axis]
            centres[face, axis] = total
    links[0, 0], links[0, 1], links[0, 2] = 0, len(faces), -1
    node, count = 0, 1
    while node < count:
        begin, end = np.int64(links[node, 0]), np.int64(links[node, 1])
        if end - begin > _LEAF_FACES:
            widest, width, middle = 0, -1.0, 0.0
            for axis in range(3):
                low = high = centres[begin, axis]
                for face in range(begin, end):
                    value = centres[face, axis]
                    low, high = value if value < low else low, value if value > high else high
                if high - low > width:
                    widest, width, middle = axis, high - low, (low + high) / 2
            split = begin
            for face in range(begin, end):
                if centres[face, widest] < middle:
                    for i in range(3):
                        centres[face, i], centres[split, i] = centres[split, i], centres[face, i]
                        faces[face, i], faces[split, i] = faces[split, i], faces[face, i]
                    split += 1
            if not begin < split < end:
                split = (begin + end) // 2
            links[count, 0], links[count, 1], links[count, 2] = begin, split, count + 1
            links[count + 1, 0], links[count + 1, 1] = split, end
            links[count + 1, 2] = links[node, 2]
            links[node, 0], links[node, 1] = count, 0
            count += 2
        node += 1
    for node in range(count - 1, -1, -1):
        first = links[node, 0]
        for axis in range(3):
            bottom, top = np.inf, -np.inf
            for i in range(3 * (links[node, 1] - first) if links[node, 1] else 4):
                if links[node, 1]:
                    at = vertices[faces[first + i // 3, i % 3], axis]
                else:
                    at = boxes[first + i // 2, axis + 3 * (i % 2)]
                bottom, top = at if at < bottom else bottom, at if at > top else top
            boxes[node, axis], boxes[node, axis + 3] = bottom, top


@njit(cache=True, nogil=True, error_model="numpy")
def _cast(
    vertices: np.ndarray,
    faces: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
    origins: np.ndarray,
    directions: np.ndarray,
    clearance: float,
    enough: np.ndarray,
    blockers: np.ndarray,
    free: np.ndarray,
) -> None:
    for query in range(len(origins)):
        needed = enough[query]
        for ray in range(len(directions)):
            if needed <= 0 or needed > len(directions) - ray:
                break
            turn = ray % origins.shape[1]
            way = directions[ray, 0], directions[ray, 1], directions[ray, 2]
            at = (
                origins[query, turn, 0] + clearance * way[0],
                origins[query, turn, 1] + clearance * way[1],
                origins[query, turn, 2] + clearance * way[2],
            )
            if _hits(vertices, faces, blockers[ray], at, way):
                continue
            pace = 1 / way[0], 1 / way[1], 1 / way[2]
            node, blocked = 0, False
            while node >= 0 and not blocked:
                near, far = 0.0, np.inf
                for axis in range(3):
                    a = (boxes[node, axis] - at[axis]) * pace[axis]
                    b = (boxes[node, axis + 3] - at[axis]) * pace[axis]
                    a, b = a if a < b else b, b if a < b else a
                    near, far = a if a > near else near, b if b < far else far
                if near <= far and not links[node, 1]:
                    node = links[node, 0]
                    continue
                if near <= far:
                    for face in range(links[node, 0], links[node, 1]):
                        if _hits(vertices, faces, face, at, way):
                            blocked, blockers[ray] = True, face
                node = links[node, 2]
            needed -= not blocked
        free[query] = needed <= 0


Vector = tuple[float, float, float]


@njit(inline="always")
def _corner(vertices: np.ndarray, i: int, at: Vector) -> Vector:
    return vertices[i, 0] - at[0], vertices[i, 1] - at[1], vertices[i, 2] - at[2]


@njit(cache=True, nogil=True)
def _triple(a: Vector, b: Vector, c: Vector) -> float:
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


@njit(inline="always")
def _hits(vertices: np.ndarray, faces: np.ndarray, face: int, at: Vector, way: Vector) -> bool:
    """Whether the ray from `at` along `way` meets a face, by the signs of triple products."""
    a = _corner(vertices, faces[face, 0], at)
    b = _corner(vertices, faces[face, 1], at)
    c = _corner(vertices, faces[face, 2], at)
    side = _triple(way, a, b) > 0
    return (
        side == (_triple(way, b, c) > 0)
        and side == (_triple(way, c, a) > 0)
        and side == (_triple(a, b, c) > 0)
    )
