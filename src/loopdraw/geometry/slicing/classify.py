"""Classify the cells of a soup's cross-sections as solid or empty.

A cell with a non-zero winding number is solid. Others are judged by ray casting, much as in
Nooruddin and Turk (2003): a cell is solid if almost no rays from it reach the sky, or if it lies
just behind a loose surface and too few do, as in a box with no bottom. The exceptions are spaces
that are meant to be seen: a bowl, which is open above, and an underside that is raised on legs.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.slicing.arrangement import BRIDGE, LOOSE
from loopdraw.geometry.slicing.cells import Cells
from loopdraw.geometry.spatial.segments import crossing
from loopdraw.geometry.spatial.visibility import Occluder, cone_directions

_PROBES = 4
# The share of the sky that a cell must see to be empty:
_SKY = 0.03
_SKY_IN_A_SLIT = 0.2
_SKY_BEHIND_SURFACE = 0.6
_SKY_BEHIND_PIECES = 0.3
_SLIT_WIDTH = 0.004  # of the shape's size
_MIN_WIDTH = 0.0005  # of the shape's size: a narrower cell is solid, with no rays cast
_MIN_BORDER = 0.1  # of a cell's perimeter: a shorter stretch of loose surface or gap is ignored
_OPEN_WIDTH = 0.02  # of the shape's size: a narrower cell is no bowl or underside
_PLUMB_DEGREES = 5  # rays this near to straight up or down
_ZENITH = 0.4  # the share of those that get out of a bowl
_SKY_UNDER_LEGS = 0.03  # of the upper half of the sky, seen from the ground


class Ground(NamedTuple):
    """What a shape stands on: the unit vector `up`, and its lowest `level` along that.

    `level` is None if it has no legs.
    """

    up: np.ndarray
    level: float | None


def solid_cells(
    cells: Cells,
    heights: np.ndarray,
    occluder: Occluder,
    mostly_closed: bool,
    ground: Ground | None,
) -> np.ndarray:
    """One boolean for each of `cells`, which lie on planes at `heights`.

    `occluder` holds the mesh. If it is `mostly_closed`, rays are cast only from cells that
    border a loose face or a bridge. With no `ground`, nothing counts as a bowl or an underside.
    """
    kinds = cells.segments.kinds.repeat(2)
    perimeters = cells.total(cells.lengths)
    loose = cells.lengths * (kinds & LOOSE != 0) * (cells.left != cells.right)
    gaps = cells.total(cells.lengths * (kinds == BRIDGE))
    solid = cells.windings != 0
    among_shells = _among_shells(cells)
    unsure = ~solid & ((cells.total(loose) + gaps > 0) | (among_shells & (not mostly_closed)))
    unsure[0] = False

    widths = 2 * cells.areas / np.maximum(perimeters, 1e-300) / cells.size
    solid |= unsure & (widths < _MIN_WIDTH)
    unsure &= ~solid
    origins = _probes(cells, unsure, heights)
    inner = cells.total(
        cells.lengths * (np.outer(cells.segments.open_windings, [1, -1]).ravel() > 0)
    )
    one_surface = (inner > perimeters / 2) | (~among_shells & (gaps <= _MIN_BORDER * perimeters))
    sky_needed = np.where(one_surface, _SKY_BEHIND_SURFACE, _SKY_BEHIND_PIECES)
    if ground is not None and ground.level is not None:  # an assembly, with rooms among its parts
        sky_needed[~one_surface & among_shells & (widths > _OPEN_WIDTH)] = _SKY

    def sees(asked: np.ndarray, shares: np.ndarray) -> np.ndarray:
        answer = np.zeros(cells.count, bool)
        answer[asked] = occluder.sees_sky(origins[asked], shares[asked])
        return answer

    visible = sees(unsure, np.where(widths < _SLIT_WIDTH, _SKY_IN_A_SLIT, _SKY))
    wide = unsure & (widths > _OPEN_WIDTH) & (cells.total(loose) > _MIN_BORDER * perimeters)
    exposed = np.zeros(cells.count, bool)
    if ground is not None:
        exposed[wide] = _exposed(origins[wide], visible[wide], occluder, ground)
    visible &= ~exposed
    solid |= unsure & ~visible & ~exposed
    # Where open shells overlap, a cell has their inner sides all round.
    solid |= visible & among_shells & (inner > (1 - _MIN_BORDER) * perimeters)
    visible &= ~solid
    # Work inwards, since a cell is just behind a surface only if the next one out is empty.
    empty = ~solid & ~visible
    while visible.any():
        asked = visible & (cells.total(loose * empty[cells.right]) > _MIN_BORDER * perimeters)
        if not asked.any():
            asked = visible & (cells.total(solid[cells.right] | empty[cells.right]) > 0)
            empty |= asked
        else:
            open_ = sees(asked, sky_needed)
            empty |= open_
            solid |= asked & ~open_
        if not asked.any():
            break
        visible &= ~asked
    return solid


def _exposed(
    origins: np.ndarray, visible: np.ndarray, occluder: Occluder, ground: Ground
) -> np.ndarray:
    """Whether each set of `origins` is open above, or is `visible` and over open ground."""
    down = cone_directions(-ground.up, _PLUMB_DEGREES)
    exposed = occluder.sees_sky(origins, _ZENITH, directions=-down)
    if ground.level is None:
        return exposed
    under = visible & ~exposed
    under[under] = occluder.sees_sky(origins[under], directions=down)
    feet = origins[under] - (origins[under] @ ground.up - ground.level)[..., None] * ground.up
    exposed[under] = occluder.sees_sky(feet, _SKY_UNDER_LEGS, 0, cone_directions(ground.up, 90))
    return exposed


def _among_shells(cells: Cells) -> np.ndarray:
    """The cells that more than one shell borders. A bridge belongs to no shell."""
    shells = cells.segments.shells.repeat(2)
    some = np.full(cells.count, -1)
    some[cells.left[shells >= 0]] = shells[shells >= 0]
    return cells.total((shells >= 0) & (shells != some[cells.left])) > 0


def _probes(cells: Cells, wanted: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Some points well inside each `wanted` cell, as (u, v, height)."""
    sides = np.flatnonzero(wanted[cells.left])
    sides = sides[np.argsort(cells.left[sides], kind="stable")]
    starts = cells.left[sides].searchsorted(np.arange(cells.count + 1))
    lines, ray = cells.lines.take(sides, axis=0), np.empty((1, 4))
    origins = np.zeros((cells.count, _PROBES, 3))
    origins[wanted, :, 2] = heights[cells.planes[sides[starts[:-1][wanted]]], None]
    _probe(lines, cells.lengths[sides], starts, 2.0 * cells.size, ray, origins)
    origins[:, :, 2] -= 1e-7 * cells.size  # cuts are just below their planes
    return origins


@kernel()
def _probe(
    lines: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    far: float,
    ray: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Put `origins` half way across each cell from its border. `ray` is scratch space."""
    probes = origins.shape[1]
    for cell in range(len(starts) - 1):
        perimeter = 0.0
        for side in range(starts[cell], starts[cell + 1]):
            perimeter += lengths[side]
        side, passed = starts[cell], 0.0
        for probe in range(probes if perimeter > 0 else 0):
            while passed + lengths[side] < perimeter * (probe + 0.43) / probes:
                passed += lengths[side]
                side += 1
            du, dv = lines[side, 2] - lines[side, 0], lines[side, 3] - lines[side, 1]
            u, v = lines[side, 0] + 0.47 * du, lines[side, 1] + 0.47 * dv
            du, dv = -dv * far / lengths[side], du * far / lengths[side]
            ray[0, 0], ray[0, 1], ray[0, 2], ray[0, 3] = u, v, u + du, v + dv
            nearest = 1.0
            for other in range(starts[cell], starts[cell + 1]):
                along = crossing(ray, 0, lines, other)
                if 1e-8 < along < nearest:
                    nearest = along
            share = nearest / 2 if nearest < 1 else 0.0
            origins[cell, probe, 0], origins[cell, probe, 1] = u + share * du, v + share * dv
