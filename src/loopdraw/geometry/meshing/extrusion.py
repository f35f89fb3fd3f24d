"""Extrude the walls that have no partner, at their own slope, to the middle of the slab.

Edge e, with unit normal n, should move outwards by an offset d. The moves m of its ends i and j
minimise, summed over the edges and up to small regularising terms,

    (n · m_i - d)² + (n · m_j - d)² + stiffness (t · (m_i - m_j))²

where t is its unit tangent. So corners stay sharp, and the points between them slide to make room.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import spsolve

from loopdraw.geometry.meshing.boundary import VERY_DENSE, Boundary
from loopdraw.geometry.meshing.edge_search import EdgeSearch
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import dot
from loopdraw.geometry.section_graph import DOWN, UP

MAX_TAPER, MAX_FLARE = 8.0, 1.5  # the steepest slopes of an extrusion, inwards and outwards
MAX_CLOSING = 0.9  # of the distance between two walls that run towards each other
STIFFNESS = 0.01  # the weight against stretching a border; keeping the slope has weight 1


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
        slope = -np.nan_to_num(growth[1 - side]) / boundary.gaps[boundary.plane + 1 - side]
        slope = slope if slopes is None else slopes[side]
        slope = np.where(jagged, 0, slope)
        offsets = np.where(free, slope.clip(-MAX_TAPER, MAX_FLARE) * rise, growth[side] / 2)
        _keep_clear(boundary, search, offsets, free)
        for spans in (strips.spans, ends):
            own, other = (boundary.points.take(spans[:, k], axis=0) for k in (1 - side, side))
            moves[side, spans[:, 1 - side]] = (other - own) / 2
        movable = np.flatnonzero(free & free[boundary.before])
        _move_vertices(boundary, offsets, free, movable, moves[side])
    return moves


def extrude_walls(boundary: Boundary, strips: Strips, moves: np.ndarray) -> CapBorders:
    """Extrude each edge on each side where none of the `strips` uses it, by its `wall_moves`."""
    count, ends = len(boundary.points), strips.end_spans(boundary)
    unused = np.ones((2, count), bool)
    unused[1 - strips.base, strips.edge] = False
    middles = np.column_stack(
        [boundary.points[ends].mean(axis=1), boundary.middles[boundary.plane[ends[:, 1]]]]
    )
    vertices, pieces = [boundary.vertices, middles], []
    for side, free in enumerate(unused):
        movable = np.flatnonzero(free & free[boundary.before])
        slab = boundary.plane + side
        border = np.empty(count, dtype=int)
        border[ends[:, 1 - side]] = count + np.arange(len(ends))
        border[movable] = sum(map(len, vertices)) + np.arange(len(movable))
        moved = boundary.points[movable] + moves[side, movable]
        vertices.append(np.column_stack([moved, boundary.middles[slab[movable]]]))
        bases = np.column_stack([np.flatnonzero(free), boundary.after[free]])[:, :: 2 * side - 1]
        pieces.append((border[bases], bases, slab[free]))
    return CapBorders(np.vstack(vertices), *map(np.concatenate, zip(*pieces)))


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
    spans = np.searchsorted(boundary.plane, boundary.plane[edge, None] + [0, 1])
    reach = 2 * float(np.abs(offsets).max()) / MAX_CLOSING
    probes = boundary.at(edge, 0.5), -boundary.normals[edge], spans
    walls = {way: search.nearest(*probes, toward=-way, reach=reach) for way in (1.0, -1.0)}
    for way in (1.0, -1.0, 1.0, -1.0):  # across empty space, then solid, which takes priority
        wall, _, distance = walls[way]
        own, other = way * offsets[edge], way * offsets[wall]
        excess = (own + other - MAX_CLOSING * distance).clip(0)
        share = own.clip(0) / (own.clip(0) + other.clip(0) + 1e-300)
        offsets[edge] -= way * excess * np.where(free[wall], share, 1)


def _move_vertices(
    boundary: Boundary,
    offsets: np.ndarray,
    free: np.ndarray,
    movable: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Solve the least-squares problem above for the `moves` of the `movable` vertices."""
    if not len(movable):
        return
    start = np.flatnonzero(free)
    ends = np.column_stack([start, boundary.after[start]])
    normal, lengths = boundary.normals[start], boundary.lengths[start]
    spring = STIFFNESS * np.sqrt(np.median(lengths) / lengths).clip(0.1, 30)[:, None, None]
    across = normal[:, :, None] * normal[:, None, :]
    along = spring * (np.eye(2) - across) + spring**2 * across
    own = across + along + 1e-7 * np.eye(2)

    unknown = np.full(len(moves), -1)
    unknown[movable] = np.arange(len(movable))
    row, column = unknown[ends.T.ravel()], unknown[ends.T[::-1].ravel()]
    own, along = np.tile(own, (2, 1, 1)), np.tile(along, (2, 1, 1))
    pulls = np.tile(normal * offsets[start, None], (2, 1))
    pulls += np.einsum("eij,ej->ei", along, moves[ends.T[::-1].ravel()])
    forces = np.zeros((len(movable), 2))
    np.add.at(forces, row[row >= 0], pulls[row >= 0])
    rows, columns, blocks = np.r_[row, row], np.r_[row, column], np.vstack([own, -along])
    kept = (rows >= 0) & (columns >= 0)
    cells = (2 * rows[kept, None] + [0, 0, 1, 1]), (2 * columns[kept, None] + [0, 1, 0, 1])
    matrix = coo_array((blocks[kept].ravel(), (cells[0].ravel(), cells[1].ravel()))).tocsc()
    moves[movable] = spsolve(matrix, forces.ravel(), permc_spec="NATURAL").reshape(-1, 2)
