"""Decide which cells of a soup's cross-sections are solid.

Closed parts say so by their winding. Any other cell is solid if it is hidden from the sky, or if
it lies just behind a loose surface and is more shut in than not, as in a box with no bottom.
"""

import numpy as np
from numba import njit

from loopdraw.geometry.slicing.cells import Cells
from loopdraw.geometry.slicing.drawing import BRIDGE, LOOSE
from loopdraw.geometry.spatial.segments import crossing
from loopdraw.geometry.spatial.visibility import Occluder

_PROBES = 4
# The share of the sky that a cell must see to be empty:
_SKY = 0.03
_SKY_IN_A_SLIT = 0.2
_SKY_BEHIND_SKIN = 0.6
_SKY_BEHIND_PIECES = 0.3
_SLIT = 0.004  # of the shape's size
_SPECK = 0.0005  # of the shape's size: a narrower cell is solid, with no rays cast
_SKIN = 0.1  # of a cell's rim


def solid_cells(cells: Cells, heights: np.ndarray, occluder: Occluder, sound: bool) -> np.ndarray:
    kinds = cells.strokes.kinds.repeat(2)
    rims = cells.total(cells.lengths)
    loose = cells.lengths * (kinds & LOOSE != 0) * (cells.left != cells.right)
    gaps = cells.total(cells.lengths * (kinds == BRIDGE))
    solid = cells.windings != 0
    among_parts = _among_parts(cells)
    unsure = ~solid & ((cells.total(loose) + gaps > 0) | (among_parts & (not sound)))
    unsure[0] = False

    widths = 2 * cells.areas / np.maximum(rims, 1e-300) / cells.size
    solid |= unsure & (widths < _SPECK)
    unsure &= ~solid
    origins = _probes(cells, unsure, heights)
    inner = cells.total(cells.lengths * (np.outer(cells.strokes.leanings, [1, -1]).ravel() > 0))
    one_skin = (inner > rims / 2) | (~among_parts & (gaps <= _SKIN * rims))
    behind_skin = np.where(one_skin, _SKY_BEHIND_SKIN, _SKY_BEHIND_PIECES)

    def sees(asked: np.ndarray, shares: np.ndarray) -> np.ndarray:
        answer = np.zeros(cells.count, bool)
        answer[asked] = occluder.sees_sky(origins[asked], shares[asked])
        return answer

    visible = sees(unsure, np.where(widths < _SLIT, _SKY_IN_A_SLIT, _SKY))
    solid |= unsure & ~visible
    # Where open parts overlap, a cell has their inner sides all round.
    solid |= visible & among_parts & (inner > (1 - _SKIN) * rims)
    visible &= ~solid
    # From the outside inwards, since a cell is behind a skin only if the next one out is empty.
    empty = ~solid & ~visible
    while visible.any():
        asked = visible & (cells.total(loose * empty[cells.right]) > _SKIN * rims)
        if not asked.any():
            asked = visible & (cells.total(solid[cells.right] | empty[cells.right]) > 0)
            empty |= asked
        else:
            open_ = sees(asked, behind_skin)
            empty |= open_
            solid |= asked & ~open_
        if not asked.any():
            break
        visible &= ~asked
    return solid


def _among_parts(cells: Cells) -> np.ndarray:
    """The cells that more than one part borders. A bridge belongs to no part."""
    parts = cells.strokes.parts.repeat(2)
    some = np.full(cells.count, -1)
    some[cells.left[parts >= 0]] = parts[parts >= 0]
    return cells.total((parts >= 0) & (parts != some[cells.left])) > 0


def _probes(cells: Cells, wanted: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Some points well inside each `wanted` cell, as (u, v, height)."""
    sides = np.flatnonzero(wanted[cells.left])
    sides = sides[np.argsort(cells.left[sides], kind="stable")]
    starts = cells.left[sides].searchsorted(np.arange(cells.count + 1))
    lines = np.concatenate([cells.lines.take(sides, axis=0), np.empty((1, 4))])
    origins = np.zeros((cells.count, _PROBES, 3))
    origins[wanted, :, 2] = heights[cells.planes[sides[starts[:-1][wanted]]], None]
    _probe(lines, cells.lengths[sides], starts, 2.0 * cells.size, origins)
    origins[:, :, 2] -= 1e-7 * cells.size  # cuts are just below their planes
    return origins


@njit(cache=True, nogil=True, error_model="numpy")
def _probe(
    lines: np.ndarray, lengths: np.ndarray, starts: np.ndarray, far: float, origins: np.ndarray
) -> None:
    """Go half way across each cell from places spread along its rim. The last line is spare."""
    ray, probes = len(lines) - 1, origins.shape[1]
    for cell in range(len(starts) - 1):
        rim = 0.0
        for side in range(starts[cell], starts[cell + 1]):
            rim += lengths[side]
        side, passed = starts[cell], 0.0
        for probe in range(probes if rim > 0 else 0):
            while passed + lengths[side] < rim * (probe + 0.43) / probes:
                passed += lengths[side]
                side += 1
            du, dv = lines[side, 2] - lines[side, 0], lines[side, 3] - lines[side, 1]
            u, v = lines[side, 0] + 0.47 * du, lines[side, 1] + 0.47 * dv
            du, dv = -dv * far / lengths[side], du * far / lengths[side]
            lines[ray, 0], lines[ray, 1], lines[ray, 2], lines[ray, 3] = u, v, u + du, v + dv
            nearest = 1.0
            for other in range(starts[cell], starts[cell + 1]):
                along = crossing(lines, ray, other)
                if 1e-8 < along < nearest:
                    nearest = along
            part = nearest / 2 if nearest < 1 else 0.0
            origins[cell, probe, 0], origins[cell, probe, 1] = u + part * du, v + part * dv
