"""The smooth surface of a label volume: no terraces, and the volume of its voxels.

Marching cubes puts a vertex half way between each voxel and each empty neighbour. The true surface
passes anywhere between the two, so the vertices move within that range to where the surface bends
least (as in Gibson's constrained elastic surface nets, 1998, with a thin-plate energy). Each body
is then offset to its voxels' volume. All of this is done in voxels, as the terraces are.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array
from skimage.measure import marching_cubes

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.meshing.self_intersections import crossing_faces
from loopdraw.geometry.meshing.smooth.fairing import neighbour_means, vertex_normals
from loopdraw.geometry.meshing.smooth.fineness import DEFAULT_TOLERANCE
from loopdraw.geometry.meshing.smooth.lattice import Voxels
from loopdraw.geometry.surface.triangles import area_vectors, norms

FAIRING_STEPS = 8, 24, 24  # between one estimate of the normals and the next
# In voxels: how far a vertex moves along each axis; and how far where a wall or a gap is one voxel
# thick, or beyond the voxels' bounds.
REACH, THIN_REACH = 0.6, 0.15
CREASE_DEPTH = 3  # two faces this many voxels wide meet at a crease, as no smooth surface's do
CREASE_SHIFT = 0.48  # in voxels: how far the vertices beside a crease move up to it
MAX_SUBDIVIDED_FACES = 60_000  # at the default tolerance
RETREATS = 0.5, 0.5, 0.0, 0.0, 0.0, 0.0  # factors on the moves of vertices whose faces cross


def voxel_surface(voxels: Voxels, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices in the unit frame and (m, 3) faces."""
    mask = voxels.mask
    start, faces, _, _ = marching_cubes(mask, 0.5, gradient_direction="ascent", method="lorensen")
    start, faces = start.astype(np.float64), faces.astype(np.int64)
    inner, outer = np.floor(start).astype(int), np.ceil(start).astype(int)
    swapped = ~_at(mask, inner)
    inner[swapped], outer[swapped] = outer[swapped], inner[swapped]
    outward = outer - inner
    body = connect(len(start), faces[:, :2].ravel(), faces[:, 1:].ravel())[0]
    volumes = np.bincount(body, outward[:, 2] * start[:, 2])

    shifts, free = _creases(mask, inner, outward, faces)
    thin = ~_at(mask, inner - outward) | _at(mask, outer + outward)
    reach, points = np.where(thin, THIN_REACH, REACH)[:, None] * free, start + shifts
    bounds = np.array([start.min(axis=0) - THIN_REACH, start.max(axis=0) + THIN_REACH])
    points = _faired(points, faces, reach, bounds, outward / 2)
    while 4 * len(faces) * tolerance <= MAX_SUBDIVIDED_FACES * DEFAULT_TOLERANCE:
        faces, ends = _subdivided(faces)
        points, start, free = (a[ends].mean(axis=1) for a in (points, start, free))
        free, body = free > 0, body[ends[:, 0]]
        points = _faired(points, faces, THIN_REACH * free, bounds)
    for _ in range(3):
        loose = free & (points > bounds[0] + 1e-4) & (points < bounds[1] - 1e-4)
        points = _with_volumes(points, faces, loose, body, volumes).clip(*bounds)
    points = _uncrossed(points, start, faces)

    heights = np.interp(points[:, 2], np.arange(len(voxels.heights)), voxels.heights)
    return np.column_stack([points[:, :2] @ voxels.steps + voxels.origin, heights]), faces


def _at(mask: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return mask[tuple(cells.T)]


def _creases(
    mask: np.ndarray, inner: np.ndarray, outward: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the flat faces that creases surround, such as a block's, or a cylinder's ends.

    Returns:
        The (n, 3) moves that take vertices up to those creases, and which coordinates stay free.
    """
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    facing = outward @ [1, 2, 3]
    level = facing[start] == facing[end]
    level &= np.einsum("ij,ij->i", inner[start] - inner[end], outward[start]) == 0
    flat = connect(len(inner), start[level], end[level])[0]
    sides, creases = np.zeros(len(inner), int), []
    for way in np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
        vertex = np.flatnonzero(outward @ way == 0)
        for depth in range(CREASE_DEPTH):
            cell, out = inner[vertex], outward[vertex]
            own, other = cell - depth * way, cell - depth * out
            solid = _at(mask, own) & _at(mask, other)
            vertex = vertex[solid & ~_at(mask, own + out) & ~_at(mask, other + way)]
        sides[np.unique(flat[vertex])] += 1
        creases.append((way, vertex))
    fixed = sides[flat] > 2
    shifts, free = np.zeros(inner.shape), ~(fixed[:, None] & (outward != 0))
    doubled = 2 * np.array(mask.shape)
    planes = np.ravel_multi_index((2 * inner + outward)[fixed].T, doubled)
    for way, vertex in creases:
        vertex = vertex[np.isin(np.ravel_multi_index((2 * inner[vertex] + way).T, doubled), planes)]
        shifts[vertex] += CREASE_SHIFT * way
        free[vertex] &= way == 0
    return shifts, free


def _faired(
    start: np.ndarray,
    faces: np.ndarray,
    reach: np.ndarray,
    bounds: np.ndarray,
    slack: np.ndarray | None = None,
) -> np.ndarray:
    """Lower Σ |L x|² by accelerated projected gradient steps (Beck and Teboulle 2009).

    Each coordinate moves by up to its `reach`, within the (2, 3) `bounds`. Given `slack` vectors,
    the fairing is thorough, and no vertex moves further along its normal than its vector goes.
    """
    low, high = np.maximum(-reach, bounds[0] - start), np.minimum(reach, bounds[1] - start)
    operator = csr_array(neighbour_means(faces) - eye_array(len(start)), dtype=np.float32)
    pull, low, high = (values.astype(np.float32) for values in (operator @ start, low, high))
    moves, normals = np.zeros((2, *start.shape), np.float32)
    limit = np.zeros(len(start), np.float32)
    for stage, count in enumerate(FAIRING_STEPS):
        if stage:  # at first there are only the normals of the terraces, which would mislead
            if slack is None:
                break
            normals[:] = vertex_normals(start + moves, faces)
            limit[:] = np.abs(np.einsum("ij,ij->i", normals, slack)).clip(THIN_REACH)
        ahead = moves
        for step in range(count):
            last, moves = moves, ahead - 0.4 * (operator @ (operator @ ahead + pull))
            out = np.einsum("ij,ij->i", moves, normals)
            moves = (moves - normals * (out - out.clip(-limit, limit))[:, None]).clip(low, high)
            ahead = moves + step / (step + 3) * (moves - last)
    return start + moves


def _subdivided(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Four faces for each, and for each vertex the two old ones that it lies between."""
    count, ahead = faces.max() + 1, np.roll(faces, -1, axis=1)
    keys, edge = np.unique(
        np.minimum(faces, ahead) * count + np.maximum(faces, ahead), return_inverse=True
    )
    middles = count + edge.reshape(-1, 3)
    corners = np.stack([faces, middles, np.roll(middles, 1, axis=1)], axis=2).reshape(-1, 3)
    ends = np.vstack([np.arange(count).repeat(2).reshape(-1, 2), np.c_[np.divmod(keys, count)]])
    return np.vstack([corners, middles]), ends


def _with_volumes(
    points: np.ndarray, faces: np.ndarray, free: np.ndarray, body: np.ndarray, volumes: np.ndarray
) -> np.ndarray:
    """`points`, with each closed `body` offset by one Newton step towards its volume."""
    areas, normals = area_vectors(points, faces), vertex_normals(points, faces) * free
    owner = body[faces[:, 0]]
    now = np.bincount(owner, areas[:, 2] * points[faces, 2].mean(axis=1), len(volumes))
    moving = norms(areas) * (norms(normals) ** 2)[faces].mean(axis=1)
    offset = (volumes - now) / (np.bincount(owner, moving, len(volumes)) + 1e-9)
    return points + normals * offset.clip(-0.5, 0.5)[body, None]


def _uncrossed(points: np.ndarray, start: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """`points`, taken back towards the marching cubes' `start` wherever faces cross."""
    scale, near = np.ptp(start, axis=0).max(), np.arange(len(faces))
    for factor in RETREATS:
        # Faces are small, so any two that cross share a slab in one of two staggered sets.
        levels = (np.arange(first, start[:, 2].max(), 6) / scale for first in (0, 3))
        crossed = np.vstack([crossing_faces(points / scale, faces[near], at) for at in levels])
        if not len(crossed):
            break
        vertex = np.unique(faces[np.isin(faces, faces[near[crossed]]).any(axis=1)])
        points[vertex] = start[vertex] + factor * (points[vertex] - start[vertex])
        layers = np.rint(start[vertex, 2]).astype(int)[:, None] + np.arange(-3, 4)
        near = np.flatnonzero(np.isin(np.rint(start[faces[:, 0], 2]).astype(int), layers))
    return points
