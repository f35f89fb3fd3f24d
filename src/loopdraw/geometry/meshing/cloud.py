"""The oriented points that Poisson reconstruction starts from."""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.loft import loft
from loopdraw.geometry.section_graph import DOWN, UP

GOLDEN_SHARE = 0.618034  # steps of this spread points evenly over a triangle


class Cloud(NamedTuple):
    """Surface samples, each with the patch of surface that it stands for."""

    points: np.ndarray  # (n, 3)
    areas: np.ndarray  # (n, 2, 3): the outward area vector of the surface below and above each
    reaches: np.ndarray  # (n, 2, 3): from each to the middle of the slab below and above

    @property
    def normals(self) -> np.ndarray:
        normals = self.areas.sum(axis=1)
        return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def oriented_cloud(boundary: Boundary, spacing: float) -> Cloud:
    """Points about `spacing` apart on the loops and caps, with the normals of the lofted mesh."""
    vertices, faces = loft(boundary)
    on_loops = _loop_points(boundary, vertices, faces, spacing)
    return Cloud(*map(np.concatenate, zip(on_loops, _cap_points(vertices[faces], spacing))))


def _loop_points(
    boundary: Boundary, vertices: np.ndarray, faces: np.ndarray, spacing: float
) -> Cloud:
    first, second, tip = np.vstack([np.roll(faces, turn, axis=1) for turn in range(3)]).T
    height = vertices[:, 2]
    based = (height[first] == height[second]) & np.isin(height[first], boundary.heights)
    reaches = []
    for side, start, end in ((DOWN, second, first), (UP, first, second)):
        # Each edge of a loop has one face on each side; sorting by its start pairs them up.
        own = np.flatnonzero(based & ((height[tip] > height[first]) == side))
        own = own[np.argsort(start[own])]
        origin = vertices[start[own]]
        edge, reach = vertices[end[own]] - origin, vertices[tip[own]] - origin
        reach -= edge * ((reach * edge).sum(axis=1) / (edge**2).sum(axis=1))[:, None]
        middle = boundary.middles[np.searchsorted(boundary.heights, origin[:, 2]) + side]
        reaches.append(reach * ((middle - origin[:, 2]) / reach[:, 2])[:, None])
    counts = np.ceil(np.linalg.norm(edge, axis=1) / spacing).astype(int)
    owner, rank = enumerate_runs(counts)
    step, reach = (edge / counts[:, None])[owner], np.stack(reaches, axis=1)[owner]
    areas = np.cross(step[:, None], reach) * [[-1], [1]]
    return Cloud(origin[owner] + step * (rank[:, None] + 0.5), areas, reach)


def _cap_points(triangles: np.ndarray, spacing: float) -> Cloud:
    triangles = triangles[np.ptp(triangles[..., 2], axis=1) < 1e-12]
    sides = triangles[:, 1:] - triangles[:, :1]
    areas = np.cross(sides[:, 0], sides[:, 1]) / 2
    counts = np.ceil(2 * np.abs(areas[:, 2]) / spacing**2).astype(int)
    owner, rank = enumerate_runs(counts)
    depth, turn = np.sqrt((rank + 0.5) / counts[owner]), (0.5 + rank * GOLDEN_SHARE) % 1
    weights = np.column_stack([depth * turn, depth * (1 - turn)])
    points = triangles[owner, 0] + np.einsum("ns,nsk->nk", weights, sides[owner])
    halves = np.repeat((areas[owner] / (2 * counts[owner, None]))[:, None], 2, axis=1)
    return Cloud(points, halves, np.zeros_like(halves))
