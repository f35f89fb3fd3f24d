"""Recover thin, nearly horizontal shells that fall between the planes, such as a one-sheet seat.

Their faces are clipped to each half slab (Sutherland and Hodgman 1974) and projected on its plane.
"""

import numpy as np
from numba import njit

from loopdraw.geometry.indexing import connect, offsets
from loopdraw.geometry.slicing.arrangement import SOLID, Segments, arrange, without_cancelled
from loopdraw.geometry.slicing.cells import Cells
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.loop_table import LoopTable
from loopdraw.geometry.slicing.repair import RepairedMesh
from loopdraw.geometry.surface.triangles import area_vectors, norms

_FLAT = 0.85  # the cosine of a face's slope
_NARROW, _SHORT = 0.003, 0.08  # of the shape's size: a plate's least width and perimeter
_MAX_PIECES = 200_000  # past this, only the largest faces are looked at
_SECTION = 1 << 32  # the winding number of a section, far above any sum of projections


def missed_plates(
    mesh: RepairedMesh, heights: np.ndarray, sections: LoopTable, size: float
) -> LoopTable:
    """Loops to add to `sections`: projected plates, where neither plane beside them is solid."""
    # Half slabs 2k and 2k + 1 lie just below and just above plane k.
    borders = np.interp(np.arange(2 * len(heights) - 1) / 2, np.arange(len(heights)), heights)
    projections = without_cancelled(
        _projections(mesh, np.concatenate([[-np.inf], borders, [np.inf]]))
    )
    covered = np.zeros(2 * len(heights) + 2, bool)
    covered[projections.planes + 1] = True
    lines, owner = sections.lines()
    halves = (2 * sections.planes[owner, None] + np.arange(-1, 3)).ravel()
    rows = np.flatnonzero(covered[halves + 1])
    beside = Segments.of_kind(lines.take(rows // 4, axis=0), halves[rows], SOLID)
    beside = beside._replace(windings=beside.windings * _SECTION)
    cells = Cells(arrange(projections.join(beside), TOUCHING * size), size)
    missed = (cells.windings > 0) & (cells.windings < _SECTION // 2)
    # Overlapping projections divide a plate into cells, so size is judged for each group of them.
    joined = np.flatnonzero(missed[cells.left] & missed[cells.right])
    groups, _ = connect(cells.count, cells.left[joined], cells.right[joined])
    areas = np.bincount(groups, cells.areas)
    perimeters = np.bincount(groups, cells.total(cells.lengths * ~missed[cells.right]))
    large = (areas > _NARROW * size * perimeters / 2) & (perimeters > _SHORT * size)
    plates = cells.outlines(missed & large[groups])
    return plates._replace(planes=plates.planes // 2)


def _projections(mesh: RepairedMesh, borders: np.ndarray) -> Segments:
    """The outlines, all wound one way, of the flat faces' pieces between each two `borders`."""
    flat = []
    for some in np.array_split(mesh.faces, 1 + len(mesh.faces) // _MAX_PIECES):
        normals = area_vectors(mesh.vertices, some)
        rows = np.flatnonzero(np.abs(normals[:, 2]) > _FLAT * norms(normals))
        flat.append((some[rows], normals[rows, 2]))
    faces, areas = map(np.concatenate, zip(*flat))
    order = np.argsort(-np.abs(areas), kind="stable")[:_MAX_PIECES]
    corners = mesh.vertices[np.where(areas[order, None] > 0, faces[order], faces[order, ::-1])]
    first = borders.searchsorted(corners[:, :, 2].min(axis=1), side="right") - 1
    stop = borders.searchsorted(corners[:, :, 2].max(axis=1), side="right")
    starts = offsets(stop - first)
    count = int(starts.searchsorted(_MAX_PIECES, side="right")) - 1
    lines, halves = np.empty((6 * starts[count], 4)), np.empty(6 * starts[count], np.int64)
    count = _clip(corners[:count], borders, first, stop, lines, halves)
    return Segments.of_kind(lines[:count], halves[:count], SOLID)


@njit(cache=True, nogil=True, error_model="numpy")
def _clip(
    corners: np.ndarray,
    borders: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    lines: np.ndarray,
    halves: np.ndarray,
) -> int:
    count = 0
    for face in range(len(corners)):
        for half in range(first[face], stop[face]):
            begin, low, high = count, borders[half], borders[half + 1]
            for side in range(3):
                a, b = side, (side + 1) % 3
                under, over = (a, b) if corners[face, a, 2] < corners[face, b, 2] else (b, a)
                bottom, top = corners[face, under, 2], corners[face, over, 2]
                if top < low or bottom >= high:
                    continue
                for end in (a, b):
                    at = corners[face, end, 2]
                    for axis in range(2):
                        lines[count, axis] = corners[face, end, axis]
                        if not low <= at < high:
                            share = (top - (low if at < low else high)) / (top - bottom)
                            step = corners[face, under, axis] - corners[face, over, axis]
                            lines[count, axis] = corners[face, over, axis] + share * step
                    halves[count] = half
                    count += 1
            for row in range(begin, count):
                ahead = row + 1 if row + 1 < count else begin
                lines[row, 2], lines[row, 3] = lines[ahead, 0], lines[ahead, 1]
    return count
