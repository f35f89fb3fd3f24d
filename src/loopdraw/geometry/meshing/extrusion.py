"""Extrude the walls that have no partner, at their own slope, to the middle of the slab.

Edge e, with unit normal n, should move outwards by an offset d. The moves m of its ends i and j
minimise, summed over the edges and up to small regularising terms,

    (n · m_i - d)² + (n · m_j - d)² + stiffness (t · (m_i - m_j))²

where t is its unit tangent. So corners stay sharp, and the points between them slide to make room.
With each loop numbered from its first vertex both ways round at once, the equations are banded.
"""

from statistics import median
from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import marked
from loopdraw.geometry.meshing.boundary import VERY_DENSE, Boundary
from loopdraw.geometry.meshing.edge_search import EdgeSearch, Scope
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import dot
from loopdraw.geometry.section_graph import DOWN, UP

MAX_TAPER, MAX_FLARE = 8.0, 1.5  # the steepest slopes of an extrusion, inwards and outwards
MAX_CLOSING = 0.9  # of the distance between two walls that run towards each other
STIFFNESS = 0.01  # the weight against stretching a border; keeping the slope has weight 1
_BAND = 5  # the matrix's diagonals on each side of the main one


class CapBorders(NamedTuple):
    """The far edges of the extruded walls. In each slab they form the closed borders of caps."""

    vertices: np.ndarray  # (n, 3): the boundary's, the middles of the arcs' ends, and the borders'
    edges: np.ndarray  # (n, 2), with upward faces on their left and downward ones on their right
    bases: np.ndarray  # (n, 2): the edge of a plane that each was extruded from
    slab: np.ndarray

    @property
    def walls(self) -> np.ndarray:
        """The (2n, 3) faces between the edges and their bases: one for each, and then another."""
        first = np.column_stack([self.bases, self.edges[:, 1]])
        return np.vstack([first, np.column_stack([self.bases[:, 0], self.edges[:, ::-1]])])


def wall_moves(boundary: Boundary, strips: Strips, slopes: np.ndarray | None = None) -> np.ndarray:
    """[side, vertex]: its (u, v) move to the middle of the slab; on a strip, half of a span.

    `slopes[side, edge]` is how far a wall moves outwards for a unit of height away from its plane.
    By default a wall goes on as the strip on its other side arrives.
    """
    growth, ends = _strip_offsets(boundary, strips), strips.end_spans(boundary)
    search, moves = EdgeSearch(boundary), np.zeros((2, len(boundary.points), 2))
    # A loop that keeps so many points has detail far finer than its moves, and would only tangle.
    jagged = np.diff(boundary.loop_starts)[boundary.loop] > 4 * VERY_DENSE
    for side in (DOWN, UP):
        free = np.isnan(growth[side])
        rise = np.abs(boundary.middles[boundary.plane + side] - boundary.heights[boundary.plane])
        slope = -growth[1 - side] / boundary.gaps[boundary.plane + 1 - side]
        slope = slope if slopes is None else slopes[side]
        slope = np.where(jagged | np.isnan(slope), 0, slope)
        offsets = np.where(free, slope.clip(-MAX_TAPER, MAX_FLARE) * rise, growth[side] / 2)
        _keep_clear(boundary, search, offsets, free)
        for spans in (strips.spans, ends):
            own, other = (boundary.points.take(spans[:, k], axis=0) for k in (1 - side, side))
            moves[side].view(complex)[spans[:, 1 - side]] = ((other - own) / 2).view(complex)
        _move_vertices(boundary, offsets, free, moves[side])
    return moves


def extrude_walls(boundary: Boundary, strips: Strips, moves: np.ndarray) -> CapBorders:
    """Extrude each edge on each side where none of the `strips` uses it, by its `wall_moves`."""
    count, ends = len(boundary.points), strips.end_spans(boundary)
    unused = ~marked(2 * count, (1 - strips.base) * count + strips.edge).reshape(2, count)
    lower, upper = boundary.points.take(ends.T, axis=0)
    middles = np.column_stack([(lower + upper) / 2, boundary.middles[boundary.plane[ends[:, 1]]]])
    vertices, pieces = [boundary.vertices, middles], []
    for side, free in enumerate(unused):
        edge = free.nonzero()[0]
        movable = edge[free[boundary.before[edge]]]
        border = np.empty(count, dtype=int)
        border[ends[:, 1 - side]] = count + np.arange(len(ends))
        border[movable] = sum(map(len, vertices)) + np.arange(len(movable))
        moved = boundary.points.take(movable, axis=0) + moves[side].take(movable, axis=0)
        vertices.append(np.column_stack([moved, boundary.middles[boundary.plane[movable] + side]]))
        bases = boundary.edge_ends.take(edge, axis=0)[:, :: 2 * side - 1]
        pieces.append((border[bases], bases, boundary.plane[edge] + side))
    return CapBorders(np.concatenate(vertices), *map(np.concatenate, zip(*pieces)))


def _strip_offsets(boundary: Boundary, strips: Strips) -> np.ndarray:
    """[side, edge]: how far outwards its strip moves across the slab, or NaN if it has none."""
    growth = np.full((2, len(boundary.points)), np.nan)
    offset = boundary.points.take(strips.tip, axis=0) - boundary.points.take(strips.edge, axis=0)
    growth[1 - strips.base, strips.edge] = dot(offset, boundary.normals.take(strips.edge, axis=0))
    return growth


def _keep_clear(
    boundary: Boundary, search: EdgeSearch, offsets: np.ndarray, free: np.ndarray
) -> None:
    """Change the free edges' outward `offsets` so that none runs through a wall that faces it."""
    edge = np.flatnonzero(free)
    spans = np.searchsorted(boundary.plane, boundary.section_plane[:, None] + [0, 1])
    labels, middles = np.zeros(len(spans), np.int64), np.full(len(edge), 0.5)
    own_plane = Scope(spans, labels, labels, np.zeros(spans.shape))
    reach = 2 * float(np.abs(offsets).max()) / MAX_CLOSING
    walls = {way: search.nearest(edge, middles, own_plane, reach, way) for way in (1.0, -1.0)}
    for way in (1.0, -1.0, 1.0, -1.0):  # across empty space, then solid, which takes priority
        wall, _, distance = walls[way]
        own, other = way * offsets[edge], way * offsets[wall]
        excess = np.maximum(own + other - MAX_CLOSING * distance, 0)
        own, other = np.maximum(own, 0), np.maximum(other, 0)
        offsets[edge] -= way * excess * np.where(free[wall], own / (own + other + 1e-300), 1)


def _move_vertices(
    boundary: Boundary, offsets: np.ndarray, free: np.ndarray, moves: np.ndarray
) -> None:
    """Solve the least-squares problem above for the `moves` of vertices between `free` edges."""
    edge = np.flatnonzero(free)
    if not len(movable := edge[free[boundary.before[edge]]]):
        return
    start, end = boundary.loop_starts[boundary.loop[movable] + [[0], [1]]]
    movable = movable[np.argsort(np.minimum(2 * movable - start, start + 2 * (end - movable) - 1))]
    rows = np.full(len(moves), -1)
    rows[movable] = 2 * np.arange(len(movable))
    lengths = boundary.lengths[edge]
    springs = STIFFNESS * np.sqrt(median(lengths.tolist()) / lengths).clip(0.1, 30)
    matrix, forces = np.zeros((2 * len(movable), 2 * _BAND + 1)), np.zeros(2 * len(movable))
    ends, normals = boundary.edge_ends.take(edge, axis=0), boundary.normals.take(edge, axis=0)
    _solve(ends, normals, offsets[edge], springs, rows, moves, matrix, forces)
    moves[movable] = forces.reshape(-1, 2)


@kernel()
def _solve(
    ends: np.ndarray,
    normals: np.ndarray,
    offsets: np.ndarray,
    springs: np.ndarray,
    rows: np.ndarray,
    moves: np.ndarray,
    matrix: np.ndarray,
    forces: np.ndarray,
) -> None:
    """Sum the normal equations into a banded `matrix`, and turn the `forces` into their solution.

    `rows` has each vertex's first equation, or -1 if its move is fixed. The matrix is positive
    definite, so Gaussian elimination needs no pivoting.
    """
    for e in range(len(ends)):
        for entry in range(8):
            end, x, y = entry >> 2, entry >> 1 & 1, entry & 1
            row, other = rows[ends[e, end]], ends[e, 1 - end]
            if row >= 0:
                across, diagonal = normals[e, x] * normals[e, y], 1.0 if x == y else 0.0
                along = springs[e] * (diagonal - across + springs[e] * across)
                matrix[row + x, _BAND + y - x] += across + along + 1e-7 * diagonal
                forces[row + x] += diagonal * normals[e, x] * offsets[e] + along * moves[other, y]
                if rows[other] >= 0:
                    matrix[row + x, _BAND + y - x + rows[other] - row] -= along
    for row in range(len(forces)):
        for below in range(1, min(_BAND + 1, len(forces) - row)):
            factor = matrix[row + below, _BAND - below] / matrix[row, _BAND]
            forces[row + below] -= factor * forces[row]
            for column in range(_BAND + 1, 2 * _BAND + 1):
                matrix[row + below, column - below] -= factor * matrix[row, column]
    for row in range(len(forces) - 1, -1, -1):
        for ahead in range(1, min(_BAND + 1, len(forces) - row)):
            forces[row] -= matrix[row, _BAND + ahead] * forces[row + ahead]
        forces[row] /= matrix[row, _BAND]
