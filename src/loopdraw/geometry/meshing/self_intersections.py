"""Find the faces of a mesh that pass through one another, slab by slab.

The broad phase is sweep and prune, as in `spatial.segments`. Two faces cross if an edge of one
pierces the other.
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.geometry.spatial.segments import COS, SIN

TOUCHING = 1e-6  # in the unit frame: faces this near may cross once rounded to 32 bits
FOLDED_COSINE = -0.999999
NUDGE = 3e-7  # in the unit frame: a few steps of a 32-bit coordinate
# Keeps the time linear. A slab whose faces overlap more boxes than this is passed over.
TESTS_PER_SLAB, TESTS_PER_FACE = 20_000_000, 600
EXACT_TEST_COST = 16  # in tests of boxes


def crossing_faces(vertices: np.ndarray, faces: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The (m, 2) pairs of `faces` that cross or touch, other than at the vertices they share.

    Args:
        vertices: (n, 3) points as (u, v, height), in the unit frame.
        faces: (k, 3) triangles, none of which reaches across one of the `heights`.
        heights: The rising heights of the planes.
    """
    turned = vertices @ np.array([[COS, -SIN, 0], [SIN, COS, 0], [0, 0, 1]])
    faces = np.ascontiguousarray(faces, np.int64)
    rows = np.empty((len(faces), 9))
    _describe(turned, faces, rows)
    slab = np.searchsorted(heights, (rows[:, 2] + rows[:, 5]) / 2)
    order = np.argsort(rows[:, 0] + slab * (np.ptp(turned[:, 0]) + 1))
    starts = np.searchsorted(slab[order], np.arange(len(heights) + 2))
    pairs = np.empty((len(faces), 2), np.int64)
    count = _sweep(turned, faces.take(order, axis=0), rows.take(order, axis=0), starts, pairs)
    return order[pairs[:count]]


def in_general_position(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """`vertices`, with those between two coplanar, slanted faces moved by a rounding error.

    Floating-point tests, such as MeshLab's, take faces that lie exactly in one slanted plane for
    faces that cross. Heights stay as they are, and so do faces square to an axis.
    """
    crowded = np.zeros(len(vertices), np.int64)
    rows = np.empty((len(faces), 9))
    _describe(vertices, np.ascontiguousarray(faces, np.int64), rows)
    _count_coplanar(np.ascontiguousarray(faces, np.int64), rows, np.zeros_like(vertices), crowded)
    moved, chosen = vertices.copy(), np.flatnonzero(crowded > 1)
    moved[chosen, :2] += np.random.default_rng(0).uniform(-NUDGE, NUDGE, (len(chosen), 2))
    return moved


@kernel()
def _count_coplanar(
    faces: np.ndarray, rows: np.ndarray, last: np.ndarray, counts: np.ndarray
) -> None:
    """At each vertex, count the slanted faces that have the normal of the one met before."""
    for f in range(len(faces)):
        if max(abs(rows[f, 6]), abs(rows[f, 7]), abs(rows[f, 8])) < 1 - 1e-14:
            for corner in range(3):
                vertex, change = faces[f, corner], 0.0
                for x in range(3):
                    change += abs(rows[f, 6 + x] - last[vertex, x])
                    last[vertex, x] = rows[f, 6 + x]
                counts[vertex] += change < 1e-5


@kernel()
def _describe(vertices: np.ndarray, faces: np.ndarray, rows: np.ndarray) -> None:
    """A row for each face: its box's low and high corners, and its unit normal."""
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        size = 1e-300
        for x in range(3):
            y, z = (x + 1) % 3, (x + 2) % 3
            rows[f, x] = min(vertices[a, x], vertices[b, x], vertices[c, x])
            rows[f, 3 + x] = max(vertices[a, x], vertices[b, x], vertices[c, x])
            rows[f, 6 + x] = (vertices[b, y] - vertices[a, y]) * (
                vertices[c, z] - vertices[a, z]
            ) - (vertices[b, z] - vertices[a, z]) * (vertices[c, y] - vertices[a, y])
            size += rows[f, 6 + x] ** 2
        for x in range(3):
            rows[f, 6 + x] /= np.sqrt(size)


@kernel()
def _sweep(
    vertices: np.ndarray, faces: np.ndarray, rows: np.ndarray, starts: np.ndarray, pairs: np.ndarray
) -> int:
    count = 0
    for slab in range(len(starts) - 1):
        earlier = count
        tests = TESTS_PER_SLAB + TESTS_PER_FACE * (starts[slab + 1] - starts[slab])
        for f in range(starts[slab], starts[slab + 1]):
            for g in range(f + 1, starts[slab + 1]):
                if rows[g, 0] > rows[f, 3] + TOUCHING or tests < 0:
                    break
                tests -= 1
                # Faces that meet only at one height, as walls do at a cap, do not cross.
                if not (
                    (rows[g, 1] <= rows[f, 4] + TOUCHING)
                    & (rows[f, 1] <= rows[g, 4] + TOUCHING)
                    & (rows[g, 2] < rows[f, 5])
                    & (rows[f, 2] < rows[g, 5])
                ):
                    continue
                tests -= EXACT_TEST_COST
                shared = in_f = in_g = 0
                for i in range(3):
                    for j in range(3):
                        if faces[f, i] == faces[g, j]:
                            shared, in_f, in_g = shared + 1, i, j
                crosses = False
                if shared > 1:  # neighbours overlap only if one is folded flat onto the other
                    cosine = rows[f, 6] * rows[g, 6] + rows[f, 7] * rows[g, 7]
                    crosses = cosine + rows[f, 8] * rows[g, 8] < FOLDED_COSINE
                for test in range(0 if shared > 1 else 2 if shared else 6):
                    own, other = (g, f) if test & 1 else (f, g)
                    opposite = (in_g if test & 1 else in_f) if shared else test >> 1
                    p, q = faces[own, (opposite + 1) % 3], faces[own, (opposite + 2) % 3]
                    crosses = crosses or _pierces(vertices, p, q, faces, rows, other)
                if crosses and count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = f, g
                    count += 1
        if tests < 0:
            count = earlier
    return count


@subroutine
def _pierces(
    vertices: np.ndarray, p: int, q: int, faces: np.ndarray, rows: np.ndarray, face: int
) -> bool:
    """Whether the segment from vertex `p` to vertex `q` meets the `face`."""
    a, nx, ny, nz = faces[face, 0], rows[face, 6], rows[face, 7], rows[face, 8]
    level = nx * vertices[a, 0] + ny * vertices[a, 1] + nz * vertices[a, 2]
    start = nx * vertices[p, 0] + ny * vertices[p, 1] + nz * vertices[p, 2] - level
    end = nx * vertices[q, 0] + ny * vertices[q, 1] + nz * vertices[q, 2] - level
    if min(start, end) > TOUCHING or max(start, end) < -TOUCHING:
        return False
    # Clip the segment to where it is within `TOUCHING` of the plane, and then to each side.
    low, high = 0.0, 1.0
    if abs(start - end) > 1e-12:
        middle, half = start / (start - end), TOUCHING / abs(start - end)
        low, high = max(middle - half, 0.0), min(middle + half, 1.0)
    for corner in range(3):
        a, b = faces[face, corner], faces[face, (corner + 1) % 3]
        ex, ey = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1]
        ez = vertices[b, 2] - vertices[a, 2]
        x, y, z = ny * ez - nz * ey, nz * ex - nx * ez, nx * ey - ny * ex
        level = x * vertices[a, 0] + y * vertices[a, 1] + z * vertices[a, 2] + 1e-14
        start = x * vertices[p, 0] + y * vertices[p, 1] + z * vertices[p, 2] - level
        end = x * vertices[q, 0] + y * vertices[q, 1] + z * vertices[q, 2] - level
        if start <= 0 and end <= 0:
            return False
        if start < 0:
            low = max(low, start / (start - end))
        elif end < 0:
            high = min(high, start / (start - end))
    return low < high
