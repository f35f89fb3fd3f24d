"""How much of the sky a point can see past a mesh.

Rays go through a bounding volume hierarchy (BVH). The face that last stopped a ray in each
direction is tried first, as in the shadow cache of Haines and Greenberg (1986).
"""

from functools import cached_property

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.geometry.spatial.hierarchy import Vector, build_hierarchy, seen_from

_SKY_RAYS = 64


def _spread_directions(count: int) -> np.ndarray:
    """Unit vectors from the R2 sequence (Roberts 2018), so that any prefix covers the sphere."""
    steps = np.arange(count) + 0.5
    up, turn = 2 * (steps * 0.7548776662 % 1) - 1, 2 * np.pi * (steps * 0.5698402910 % 1)
    out = np.sqrt(1 - up**2)
    return np.column_stack([out * np.cos(turn), out * np.sin(turn), up])


_DIRECTIONS = _spread_directions(_SKY_RAYS)


def cone_directions(axis: np.ndarray, degrees: float) -> np.ndarray:
    """Directions for `sees_sky`, spread evenly within an angle of the unit vector `axis`."""
    along = 1 - (1 - np.cos(np.radians(degrees))) * (1 - _DIRECTIONS[:, 2:]) / 2
    across = _DIRECTIONS[:, :2] * np.sqrt((1 - along**2) / (1 - _DIRECTIONS[:, 2:] ** 2))
    return along * axis + across @ np.linalg.svd(axis[None])[2][1:]


class Occluder:
    """(n, 3) `vertices` and (m, 3) `faces` that stop rays. The BVH is built when first needed."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._vertices, self._faces = vertices, faces

    @cached_property
    def _tree(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return build_hierarchy(self._vertices, self._faces)[:3]

    def sees_sky(
        self,
        origins: np.ndarray,
        shares: np.ndarray | float = 0.0,
        clearance: float = 0.0,
        directions: np.ndarray = _DIRECTIONS,
    ) -> np.ndarray:
        """Whether enough of the rays from each set of origins get away from the mesh.

        Args:
            origins: (n, k, 3) sets of points. A set's points take turns to cast 64 rays. It is
                quickest when sets that are close in space are close in the array.
            shares: The share of its rays that each set needs; never less than one ray.
            clearance: Faces nearer than this along a ray do not stop it.
            directions: Those of the rays, from `cone_directions`. By default they go all round.

        Returns:
            (n,) booleans.
        """
        free = np.zeros(len(origins), bool)
        if len(origins):
            enough = np.ceil(np.full(len(origins), _SKY_RAYS) * shares).clip(1).astype(np.int64)
            rays = np.ascontiguousarray(origins), directions, float(clearance)
            _cast(self._vertices, *self._tree, *rays, enough, np.zeros(_SKY_RAYS, np.int64), free)
        return free


@kernel()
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


@subroutine
def _triple(a: Vector, b: Vector, c: Vector) -> float:
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


@subroutine
def _hits(vertices: np.ndarray, faces: np.ndarray, face: int, at: Vector, way: Vector) -> bool:
    """Whether the ray from `at` along `way` meets a face, by the signs of triple products."""
    a = seen_from(vertices, faces[face, 0], at)
    b = seen_from(vertices, faces[face, 1], at)
    c = seen_from(vertices, faces[face, 2], at)
    side = _triple(way, a, b) > 0
    return (
        side == (_triple(way, b, c) > 0)
        and side == (_triple(way, c, a) > 0)
        and side == (_triple(a, b, c) > 0)
    )
