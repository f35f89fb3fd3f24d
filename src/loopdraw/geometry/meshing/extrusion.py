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

from loopdraw.geometry.meshing.boundary import Boundary, dot
from loopdraw.geometry.meshing.crossings import crossings, side_by_side
from loopdraw.geometry.meshing.edge_search import EdgeSearch
from loopdraw.geometry.section_graph import DOWN, UP

MAX_TAPER, MAX_FLARE = 8.0, 1.5  # the steepest slopes of an extrusion, inwards and outwards
MAX_CLOSING = 0.9  # of the distance between two walls that run towards each other
STIFFNESS = 0.01  # the weight against stretching a border; keeping the slope has weight 1
UNCROSS_FACTORS = (0.5, 0.4, 0.0, 0.0)  # applied in turn to moves that make borders cross


class CapBorders(NamedTuple):
    """The far edges of the extruded walls. In each slab they form the closed borders of caps."""

    vertices: np.ndarray  # (n, 3), numbered after the plane vertices and the arcs' middles
    edges: np.ndarray  # (n, 2), with upward faces on their left and downward ones on their right
    bases: np.ndarray  # (n, 2): the edge of a plane that each was extruded from
    slab: np.ndarray


def extrude_walls(boundary: Boundary, strips: np.ndarray, ends: np.ndarray) -> CapBorders:
    """Extrude each edge on each side where none of the (m, 3) tiled faces `strips` uses it.

    `ends` are the (n, 2) lower and upper vertices at which the strips of arcs stop.
    """
    count = len(boundary.points)
    growth = _strip_offsets(boundary, strips, ends)
    search, first_new = EdgeSearch(boundary), count + len(ends)
    pieces = []
    for side in (DOWN, UP):
        free = np.isnan(growth[side])
        slab = boundary.plane + side
        height = boundary.middles[slab]
        rise = np.abs(height - boundary.heights[boundary.plane])
        slope = -np.nan_to_num(growth[1 - side]) / boundary.gaps[boundary.plane + 1 - side]
        offsets = np.where(free, slope.clip(-MAX_TAPER, MAX_FLARE) * rise, growth[side] / 2)
        _keep_clear(boundary, search, offsets, free)

        own, other = ends[:, 1 - side], ends[:, side]
        moves = np.zeros((count, 2))
        moves[own] = (boundary.points[other] - boundary.points[own]) / 2
        movable = np.flatnonzero(free & free[boundary.before])
        _move_vertices(boundary, offsets, free, movable, moves)
        _uncross(boundary, free, movable, moves)

        border = np.empty(count, dtype=int)
        border[own], border[movable] = (
            count + np.arange(len(ends)),
            first_new + np.arange(len(movable)),
        )
        first_new += len(movable)
        bases = np.column_stack([np.flatnonzero(free), boundary.after[free]])[:, :: 2 * side - 1]
        vertices = np.column_stack([boundary.points + moves, height])[movable]
        pieces.append((vertices, border[bases], bases, slab[free]))
    return CapBorders(*map(np.concatenate, zip(*pieces)))


def _strip_offsets(boundary: Boundary, strips: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[side, edge]: how far outwards its strip moves across the slab, or NaN if it has none."""
    count = len(boundary.points)
    growth = np.full((2, count), np.nan)
    for turn in range(3):
        first, second, tip = np.roll(strips, turn, axis=1).T
        for side, edge, end in ((UP, first, second), (DOWN, second, first)):
            based = np.append(boundary.after, np.full(len(ends), -1))[edge] == end
            edge, across = edge[based], tip[based]
            halved = across >= count
            across[halved] = ends[across[halved] - count, side]
            offset = boundary.points[across] - boundary.points[edge]
            growth[side, edge] = dot(offset, boundary.normals[edge])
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


def _uncross(boundary: Boundary, free: np.ndarray, movable: np.ndarray, moves: np.ndarray) -> None:
    """Shorten the `moves` of `movable` vertices where they would make one plane's borders cross."""
    edges = np.column_stack([np.flatnonzero(free), boundary.after[free]])
    for keep in UNCROSS_FACTORS:
        plane = boundary.plane[edges[:, 0]]
        crossed = crossings(side_by_side(boundary.points + moves, edges, plane), edges)[0]
        if not crossed.size:
            return
        moves[np.intersect1d(edges[crossed], movable)] *= keep
        edges = edges[np.isin(plane, plane[crossed])]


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
