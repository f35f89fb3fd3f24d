"""Polygon offsetting, to give sheets a thickness and to close slits between shells.

A raw offset curve may cross itself, and winding numbers pick out its valid region (Chen and
McMains, "Polygon offsetting by computing winding numbers", 2005).
"""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import offsets, owners, successors
from loopdraw.geometry.slicing.arrangement import BRIDGE, LOOSE, SOLID, Segments, arrange
from loopdraw.geometry.slicing.cells import Cells
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.loop_table import LoopTable
from loopdraw.geometry.spatial.segments import near_pairs, project_onto_row
from loopdraw.geometry.surface.triangles import norms

WALL = 0.005  # of the shape's size: how thick a sheet becomes
_SLIT = 0.008  # of the shape's size
_SEAM, _LONG = 0.0015, 0.06  # likewise: a slit that is wider and longer than these stays open
_SNAP = 1e-5  # likewise
_CROSSED = 0.03  # likewise: a wider inside-out cell is no wall
_DENSE = 200  # points in a loop


def crossed_walls(cells: Cells) -> Segments:
    """Outlines along thin walls whose two sides have crossed, to hold them in one piece."""
    narrow = 2 * cells.areas < _CROSSED * cells.size * cells.total(cells.lengths)
    crossed = (cells.windings < 0) & narrow
    return _along(cells, crossed[cells.left[::2]] | crossed[cells.left[1::2]], shortest=0.0)


def sheet_walls(
    cells: Cells, solid: np.ndarray, outlines: LoopTable, mostly_closed: bool
) -> Segments:
    """Outlines round the sheets: segments with no `solid` cell beside them, nor `outlines` near."""
    segments, wall = cells.segments, WALL * cells.size
    real = segments.kinds & LOOSE != 0 if mostly_closed else segments.kinds != BRIDGE
    bare = real & ~solid[cells.left[::2]] & ~solid[cells.left[1::2]]
    if not bare.any():
        return segments.pick(np.empty(0, np.int64))
    rows = np.flatnonzero(bare)
    lines, owner = outlines.lines()
    lines = np.concatenate([segments.lines[rows], lines])
    pairs = near_pairs(lines, np.concatenate([segments.planes[rows], outlines.planes[owner]]), wall)
    near = np.zeros((len(rows), 3), bool)
    _mark_near(lines, pairs, wall**2, near)
    bare[rows[near.all(axis=1)]] = False
    return _along(cells, bare, shortest=wall)


def _along(cells: Cells, chosen: np.ndarray, shortest: float) -> Segments:
    """The outlines of walls along the `chosen` segments."""
    both_sides = cells.trace(chosen.repeat(2), chosen.repeat(2))
    long = np.flatnonzero(both_sides.lengths > 2 * shortest)
    return _offset(both_sides.pick(long), WALL * cells.size / 2)


def close_slits(loops: LoopTable, size: float) -> LoopTable:
    """Fill gaps narrower than `_SLIT` by morphological closing: dilate, then erode.

    A long gap that is wide enough to see into, as between two cushions, stays open.
    """
    inside_out = loops.pick(np.arange(len(loops.areas)), reverse=True)
    cells = Cells(arrange(_offset(inside_out, _SLIT * size / 2), TOUCHING * size), size)
    grown = cells.outlines(cells.windings > 0)
    cells = Cells(arrange(_offset(grown, _SLIT * size / 2), TOUCHING * size), size)
    closed = cells.outlines(cells.windings < 0)
    areas = [np.bincount(some.planes, some.areas) for some in (closed, loops)]
    if len(areas[0]) != len(areas[1]) or (areas[0] - areas[1] < _SEAM * _LONG * size**2).all():
        return closed
    before = Segments.around(loops)
    before = before._replace(windings=2 * before.windings)
    cells = Cells(arrange(before.join(Segments.around(closed)), _SNAP * size), size)
    lengths = cells.total(cells.lengths) / 2
    seen = (lengths > _LONG * size) & (cells.areas > _SEAM * size * lengths)
    return cells.outlines((cells.windings > 0) & ~(seen & (cells.windings == 1)))


def _decimated(loops: LoopTable, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Points and starts with about one point per `step` left in dense loops, as scans have.

    Otherwise the offsets of all the points within a step would cross each other.
    """
    gaps = norms(loops.points.take(successors(loops.starts), axis=0) - loops.points)
    keep = (np.diff(loops.starts) < _DENSE)[owners(loops.starts)] | (gaps > step)
    keep[1:] |= np.diff(gaps.cumsum() // step, prepend=0)[:-1] > 0
    keep[loops.starts[:-1]] = True
    return loops.points.compress(keep, axis=0), offsets(keep)[loops.starts]


def _offset(loops: LoopTable, distance: float) -> Segments:
    """Lines `distance` to the left of `loops`, wound so that what they sweep counts as solid."""
    points, starts = _decimated(loops, distance)
    ahead = successors(starts)
    leaving = points.take(ahead, axis=0) - points
    leaving *= distance / np.maximum(norms(leaving), 1e-300)[:, None]
    arriving = np.empty_like(leaving)
    arriving.view(complex)[ahead] = leaving.view(complex)
    cosine = np.einsum("ij,ij->i", arriving, leaving) / distance**2
    sine = (arriving[:, 0] * leaving[:, 1] - arriving[:, 1] * leaving[:, 0]) / distance**2
    outer = ((sine <= 0) | (cosine < -0.9999))[:, None]
    # An outer corner is mitred, or squared off if sharp. An inner one goes by way of the vertex,
    # so that no winding number drops below zero.
    mitre = outer * np.sqrt(np.abs(1 - cosine) / np.maximum(1 + cosine, 1 - cosine))[:, None]
    point, arriving, leaving = (pairs.view(complex) for pairs in (points, arriving, leaving))
    before, after = point + 1j * arriving + mitre * arriving, point + 1j * leaving - mitre * leaving
    path = np.hstack([before, np.where(outer, before, point), after]).ravel()
    ends = path[successors(3 * starts)]
    long = np.flatnonzero(ends != path)
    lines = np.column_stack([ends[long], path[long]]).view(float)
    return Segments.of_kind(lines, loops.planes[owners(3 * starts)[long]], SOLID)


@kernel()
def _mark_near(lines: np.ndarray, pairs: np.ndarray, slack: float, near: np.ndarray) -> None:
    """Mark the ends and middles of the first lines that are near one of the later lines."""
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        if i > j:
            i, j = j, i
        if i < len(near) <= j:
            for step in range(3):
                u = lines[i, 0] + step / 2 * (lines[i, 2] - lines[i, 0])
                v = lines[i, 1] + step / 2 * (lines[i, 3] - lines[i, 1])
                if project_onto_row(lines, j, u, v)[1] < slack:
                    near[i, step] = True
