"""A closed surface round a set of grid nodes that keeps sharp edges and does not cross itself.

This is cubical marching squares (Ho et al. 2005) on a uniform grid. Each vertex stays on its own
edge, face or cell of the grid, so the triangles of one cell cannot meet those of another.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from loopdraw.geometry.indexing import cycles, enumerate_runs, label_rows, owners

_INSET = 0.01  # of a cell: how far a vertex keeps from the border of its edge, face or cell
_SHARP = 0.94  # normals with a smaller cosine have a crease between them
_DAMPING = 0.02  # pulls a corner towards its neighbours where their planes do not fix it

Locate = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
Allowed = Callable[[np.ndarray], np.ndarray]


def isosurface(
    inside: np.ndarray, locate: Locate, allowed: Allowed
) -> tuple[np.ndarray, np.ndarray]:
    """Vertices, in cells, and outward faces round the `inside` nodes of a grid.

    Args:
        inside: Booleans, false all along the grid's border. Only edges of the grid connect nodes.
        locate: Takes (n, 3) inside nodes and the unit steps to their outside neighbours. Gives the
            share of each step at which the surface lies, and its unit normal there, or zeros.
        allowed: Whether each of (n, 3) points may be added as a crease or a corner.
    """
    strides = np.array([inside.shape[1] * inside.shape[2], inside.shape[2], 1])
    flat = inside.ravel()
    keys = np.sort(
        np.concatenate(
            [3 * np.flatnonzero(flat[:-step] != flat[step:]) + a for a, step in enumerate(strides)]
        )
    )
    lower, axes = np.divmod(keys, 3)
    nodes, steps = (
        np.column_stack(np.unravel_index(lower, inside.shape)),
        np.eye(3, dtype=int)[axes],
    )
    starts_inside = flat[lower, None]
    nodes, steps = (
        np.where(starts_inside, nodes, nodes + steps),
        np.where(starts_inside, steps, -steps),
    )
    shares, normals = locate(nodes, steps)
    points = nodes + steps * shares.clip(_INSET, 1 - _INSET)[:, None]

    # Side 4e + i is crossing e in the i-th of the four cells round its edge.
    corners, edge_corners, following, simple = _tables()
    edges = (4 * axes[:, None] + np.arange(4)).ravel()
    cells = lower.repeat(4) - (corners @ strides)[edge_corners[edges]]
    cases = np.zeros(len(cells), np.uint8)
    for bit, offset in enumerate(corners @ strides):
        cases |= flat[cells + offset].view(np.uint8) << bit
    ahead = following[cases, edges]
    ahead_keys = 3 * (cells + (corners @ strides)[edge_corners[ahead]]) + ahead // 4
    order, starts = cycles(4 * keys.searchsorted(ahead_keys) + ahead % 4)
    first, second = order // 4, keys.searchsorted(ahead_keys[order])
    rings, sizes = owners(starts), np.diff(starts)
    ring_cells = np.column_stack(np.unravel_index(cells[order[starts[:-1]]], inside.shape))
    plain = simple[cases[order[starts[:-1]]]]

    creases, crease_of = _creases(points, normals, first, second, plain[rings], allowed)
    creased = crease_of >= 0
    fanned = ~plain | (np.bincount(rings, creased) > 0)
    centres = _centres(
        points, normals, first, rings, fanned, creases, crease_of, ring_cells, allowed
    )

    ring, step = enumerate_runs((sizes - 2) * ~fanned)
    apex = len(points) + len(creases) + (fanned.cumsum() - 1)[rings]
    middle = np.where(creased, len(points) + crease_of, second)
    faces = [
        first[np.column_stack([starts[ring], starts[ring] + step + 1, starts[ring] + step + 2])],
        np.column_stack([apex, first, middle])[fanned[rings]],
        np.column_stack([apex, middle, second])[creased],
    ]
    return np.concatenate([points, creases, centres]), np.concatenate(faces)


def _creases(
    points: np.ndarray,
    normals: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    plain: np.ndarray,
    allowed: Allowed,
) -> tuple[np.ndarray, np.ndarray]:
    """Where tangents meet on the grid's faces, and each side's index among those points, or -1."""
    cosines = np.einsum("ij,ij->i", normals[first], normals[second])
    known = np.abs(normals).sum(axis=1) > 0
    sides = np.flatnonzero((cosines < _SHARP) & known[first] & known[second])
    pairs = np.sort(np.column_stack([first[sides], second[sides]]), axis=1)
    labels, firsts = label_rows(pairs)
    (a, b), (m, n) = points[pairs[firsts].T], normals[pairs[firsts].T]
    across = (a == b) & (a == np.floor(a))  # the normal of the face that both lie on
    tangent = np.cross(m, across)
    approach = np.einsum("ij,ij->i", tangent, n)
    usable = np.abs(approach) > 0.1
    along = np.einsum("ij,ij->i", b - a, n) / np.where(usable, approach, np.inf)
    meeting, low = a + along[:, None] * tangent, np.floor((a + b) / 2)
    usable &= (np.abs(meeting - low - 0.5) < 1).all(axis=1) & (
        np.bincount(labels, ~plain[sides]) == 0
    )
    meeting = np.where(across, a, meeting.clip(low + _INSET, low + 1 - _INSET))
    # A point in line with its neighbours adds nothing but a sliver.
    usable &= (np.cross(meeting - a, meeting - b) ** 2).sum(axis=1) > _INSET**2
    usable[usable] = allowed(meeting[usable])
    crease_of = np.full(len(first), -1)
    crease_of[sides] = np.where(usable, usable.cumsum() - 1, -1)[labels]
    return meeting[usable], crease_of


def _centres(
    points: np.ndarray,
    normals: np.ndarray,
    first: np.ndarray,
    rings: np.ndarray,
    fanned: np.ndarray,
    creases: np.ndarray,
    crease_of: np.ndarray,
    cells: np.ndarray,
    allowed: Allowed,
) -> np.ndarray:
    """A point in the cell of each `fanned` ring: on its crease or corner, or else at its mean."""
    sides = np.flatnonzero(fanned[rings])
    if not len(sides):
        return np.empty((0, 3))
    starts = np.flatnonzero(np.diff(rings[sides], prepend=-1))
    ring = owners(np.append(starts, len(sides)))
    places, planes, creased = points[first[sides]], normals[first[sides]], crease_of[sides] >= 0
    low = cells[fanned] + _INSET
    means = np.add.reduceat(places, starts) / np.bincount(ring)[:, None]
    counts = np.bincount(ring, creased)
    anchors = np.zeros_like(means)
    np.add.at(anchors, ring[creased], creases[crease_of[sides[creased]]])
    anchors = np.where(counts[:, None] > 1, anchors / counts.clip(1)[:, None], means)
    # The least-squares meeting of the tangent planes (Kobbelt et al. 2001).
    misses = np.einsum("ij,ij->i", places - anchors[ring], planes)
    matrices = np.add.reduceat(planes[:, :, None] * planes[:, None], starts) + _DAMPING * np.eye(3)
    moves = np.linalg.solve(matrices, np.add.reduceat(planes * misses[:, None], starts)[..., None])
    corners = (anchors + moves[..., 0]).clip(low, low + 1 - 2 * _INSET)
    sharp = counts > 0
    sharp[sharp] = allowed(corners[sharp])
    return np.where(sharp[:, None], corners, means)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A cell's corners; the lower corner of its edges, four to an axis; and for each of its 256
    cases, the crossed edge that follows each, and whether they form one unambiguous ring.
    """
    corners = np.arange(8)[:, None] >> np.arange(3) & 1
    edges = [(c, axis) for axis in range(3) for c in range(8) if not c >> axis & 1]
    edge_between = {frozenset((c, c | 1 << axis)): i for i, (c, axis) in enumerate(edges)}
    inside = np.arange(256)[:, None] >> np.arange(8) & 1 == 1
    following, ambiguous = np.full((256, 12), -1), np.zeros(256, bool)
    for axis, far in np.ndindex(3, 2):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        square = np.array([0, u, u + v, v] if far else [0, v, u + v, u]) + (far << axis)
        sides = [edge_between[frozenset((square[i], square[(i + 1) % 4]))] for i in range(4)]
        held = inside[:, square]
        enters, leaves = ~held & np.roll(held, -1, 1), held & ~np.roll(held, -1, 1)
        ambiguous |= enters.sum(axis=1) == 2
        for i, skip in np.ndindex(4, 3):  # the nearest exit is written last
            j = (i + 3 - skip) % 4
            following[enters[:, i] & leaves[:, j], sides[i]] = sides[j]
    opposite = np.isin(np.arange(256), [c for i in range(4) for c in _with_opposite(i)])
    return corners, np.array([c for c, _ in edges]), following, ~ambiguous & ~opposite


def _with_opposite(corner: int) -> tuple[int, int]:
    """The two cases in which a corner and the one opposite differ from all the rest."""
    case = 1 << corner | 1 << 7 - corner
    return case, 255 - case
