"""Carry on the walls that no strip continues, as far as the middle of the slab."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import spsolve

from loopdraw.geometry.meshing.crossings import crossings, lay_out
from loopdraw.geometry.meshing.outlines import Outlines, dot
from loopdraw.geometry.meshing.search import EdgeSearch
from loopdraw.geometry.section_graph import DOWN, UP

MOST_TAPER, MOST_FLARE = 8.0, 1.5  # the slopes at which a wall may be carried in and out
MOST_CLOSING = 0.9  # of the distance between two walls that run towards each other
STIFFNESS = 0.01  # of a rim against stretching, beside 1 for keeping its slope


class Rims(NamedTuple):
    """The far edges of the carried walls. In each slab they form closed paths."""

    vertices: np.ndarray  # (n, 3), numbered after the plane vertices and the arcs' middles
    edges: np.ndarray  # (n, 2), with upward faces on their left and downward ones on their right
    bases: np.ndarray  # (n, 2): the edge of a plane that each was carried from
    slab: np.ndarray


def carry_walls(outlines: Outlines, strips: np.ndarray, ends: np.ndarray) -> Rims:
    """`ends` are the (n, 2) lower and upper vertices of the rungs at which strips stop."""
    count = len(outlines.points)
    growth = _growth(outlines, strips, ends)
    search, first_new = EdgeSearch(outlines), count + len(ends)
    pieces = []
    for side in (DOWN, UP):
        free = np.isnan(growth[side])
        slab = outlines.plane + side
        height = outlines.middles[slab]
        rise = np.abs(height - outlines.heights[outlines.plane])
        slope = -np.nan_to_num(growth[1 - side]) / outlines.gaps[outlines.plane + 1 - side]
        offsets = np.where(free, slope.clip(-MOST_TAPER, MOST_FLARE) * rise, growth[side] / 2)
        _keep_clear(outlines, search, offsets, free)

        own, other = ends[:, 1 - side], ends[:, side]
        moves = np.zeros((count, 2))
        moves[own] = (outlines.points[other] - outlines.points[own]) / 2
        loose = np.flatnonzero(free & free[outlines.before])
        _move_vertices(outlines, offsets, free, loose, moves)
        _hold_back(outlines, free, loose, moves)

        rim = np.empty(count, dtype=int)
        rim[own], rim[loose] = count + np.arange(len(ends)), first_new + np.arange(len(loose))
        first_new += len(loose)
        bases = np.column_stack([np.flatnonzero(free), outlines.after[free]])[:, :: 2 * side - 1]
        vertices = np.column_stack([outlines.points + moves, height])[loose]
        pieces.append((vertices, rim[bases], bases, slab[free]))
    return Rims(*map(np.concatenate, zip(*pieces)))


def _growth(outlines: Outlines, strips: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[side, edge]: how far out its strip is on reaching the next plane, or NaN if it has none."""
    count = len(outlines.points)
    growth = np.full((2, count), np.nan)
    for turn in range(3):
        first, second, tip = np.roll(strips, turn, axis=1).T
        for side, edge, end in ((UP, first, second), (DOWN, second, first)):
            based = np.append(outlines.after, np.full(len(ends), -1))[edge] == end
            edge, across = edge[based], tip[based]
            halved = across >= count
            across[halved] = ends[across[halved] - count, side]
            offset = outlines.points[across] - outlines.points[edge]
            growth[side, edge] = dot(offset, outlines.normals[edge])
    return growth


def _keep_clear(
    outlines: Outlines, search: EdgeSearch, offsets: np.ndarray, free: np.ndarray
) -> None:
    """Change the free edges' outward `offsets` so that none runs through a wall that faces it."""
    edge = np.flatnonzero(free)
    spans = np.searchsorted(outlines.plane, outlines.plane[edge, None] + [0, 1])
    reach = 2 * float(np.abs(offsets).max()) / MOST_CLOSING
    probes = outlines.at(edge, 0.5), -outlines.normals[edge], spans
    walls = {way: search.nearest(*probes, toward=-way, reach=reach) for way in (1.0, -1.0)}
    for way in (1.0, -1.0, 1.0, -1.0):  # across the air, then across the solid, which matters more
        wall, _, distance = walls[way]
        own, other = way * offsets[edge], way * offsets[wall]
        excess = (own + other - MOST_CLOSING * distance).clip(0)
        blame = own.clip(0) / (own.clip(0) + other.clip(0) + 1e-300)
        offsets[edge] -= way * excess * np.where(free[wall], blame, 1)


def _hold_back(outlines: Outlines, free: np.ndarray, loose: np.ndarray, moves: np.ndarray) -> None:
    """Shorten the `loose` vertices' `moves` where they would make one plane's rims cross."""
    edges = np.column_stack([np.flatnonzero(free), outlines.after[free]])
    for keep in (0.5, 0.4, 0.0, 0.0):
        plane = outlines.plane[edges[:, 0]]
        crossed = crossings(lay_out(outlines.points + moves, edges, plane), edges)[0]
        if not crossed.size:
            return
        moves[np.intersect1d(edges[crossed], loose)] *= keep
        edges = edges[np.isin(plane, plane[crossed])]


def _move_vertices(
    outlines: Outlines, offsets: np.ndarray, free: np.ndarray, loose: np.ndarray, moves: np.ndarray
) -> None:
    """Fill in the `loose` vertices' `moves`, so that each free edge moves out by its offset.

    By least squares: corners stay sharp, and the points between them slide to make room.
    """
    if not len(loose):
        return
    start = np.flatnonzero(free)
    ends = np.column_stack([start, outlines.after[start]])
    normal, lengths = outlines.normals[start], outlines.lengths[start]
    spring = STIFFNESS * np.sqrt(np.median(lengths) / lengths).clip(0.1, 30)[:, None, None]
    across = normal[:, :, None] * normal[:, None, :]
    along = spring * (np.eye(2) - across) + spring**2 * across
    own = across + along + 1e-7 * np.eye(2)

    unknown = np.full(len(moves), -1)
    unknown[loose] = np.arange(len(loose))
    row, column = unknown[ends.T.ravel()], unknown[ends.T[::-1].ravel()]
    own, along = np.tile(own, (2, 1, 1)), np.tile(along, (2, 1, 1))
    pulls = np.tile(normal * offsets[start, None], (2, 1))
    pulls += np.einsum("eij,ej->ei", along, moves[ends.T[::-1].ravel()])
    forces = np.zeros((len(loose), 2))
    np.add.at(forces, row[row >= 0], pulls[row >= 0])
    rows, columns, blocks = np.r_[row, row], np.r_[row, column], np.vstack([own, -along])
    kept = (rows >= 0) & (columns >= 0)
    cells = (2 * rows[kept, None] + [0, 0, 1, 1]), (2 * columns[kept, None] + [0, 1, 0, 1])
    matrix = coo_array((blocks[kept].ravel(), (cells[0].ravel(), cells[1].ravel()))).tocsc()
    moves[loose] = spsolve(matrix, forces.ravel(), permc_spec="NATURAL").reshape(-1, 2)
