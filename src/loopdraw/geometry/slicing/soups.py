"""The general way to loops, for parts that overlap and triangles that close nothing."""

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.slicing.cells import Cells
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.cutting import Cuts, cut
from loopdraw.geometry.slicing.drawing import LOOSE, SOLID, Strokes, draw
from loopdraw.geometry.slicing.gaps import bridges
from loopdraw.geometry.slicing.loops import Loops, join_loops
from loopdraw.geometry.slicing.plates import missed_plates
from loopdraw.geometry.slicing.repair import Parts, find_parts
from loopdraw.geometry.slicing.solid import solid_cells
from loopdraw.geometry.slicing.walls import WALL, close_slits, crossed_walls, sheet_walls
from loopdraw.geometry.spatial.visibility import Occluder

_SNAP = 1e-4  # of the shape's size: in a true soup, points this close are one
_MOST_TIDIED = 300_000  # corners; outlines as detailed as this are left as they are


def soup_sections(
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    size: float,
    *,
    balanced: bool,
    exact: bool,
    whole: bool,
) -> Loops:
    """The loops of a mesh whose vertices are (u, v, height).

    Unless they are to be `exact`, slits between loose pieces are closed and crossed walls are
    mended. If the planes stand for the `whole` shape, thin pieces that fall between them are
    drawn on the nearest.
    """
    mesh = find_parts(vertices, faces, size, balanced)
    if not mesh.windings.any() and _is_flat(mesh.vertices, size):
        raise InputError("is flat, so it encloses no volume")
    tidy = mesh.assembled and not exact
    occluder = Occluder(mesh.vertices, mesh.faces)
    batches = cut(mesh.vertices, mesh.faces, heights)
    loops = join_loops([_loops(cuts, mesh, heights, occluder, size, exact) for cuts in batches])
    if (tidy or not mesh.sound) and len(loops.points) <= _MOST_TIDIED:
        if whole and len((plates := missed_plates(mesh, heights, loops, size)).areas):
            loops = _unite(loops, Strokes.around(plates), size)
        loops = _without_specks(close_slits(loops, size) if tidy else loops, size)
    return loops


def _is_flat(vertices: np.ndarray, size: float) -> bool:
    centred = (vertices - vertices.mean(axis=0)) / size
    thinnest = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    return bool(np.ptp(centred @ thinnest) < 1e-5)


def _loops(
    cuts: Cuts, mesh: Parts, heights: np.ndarray, occluder: Occluder, size: float, exact: bool
) -> Loops:
    tolerance = (TOUCHING if mesh.sound else _SNAP) * size
    windings = mesh.windings[cuts.faces].astype(np.int64)
    kinds = np.where(windings, SOLID, LOOSE)
    leanings, parts = mesh.leanings[cuts.faces], mesh.parts[cuts.faces]
    strokes = Strokes(cuts.lines, cuts.planes, windings, leanings, kinds, parts)
    drawing = draw(strokes, tolerance)
    if not windings.all() and len((across := bridges(drawing, size)).lines):
        drawing = draw(drawing.strokes.join(across), tolerance)
    cells = Cells(drawing, size)
    solid = solid_cells(cells, heights, occluder, mesh.sound and (exact or not mesh.assembled))
    if exact and mesh.sound:
        solid &= cells.windings >= 0
    loops = cells.outlines(solid)
    walls = sheet_walls(cells, solid, loops, mesh.sound)
    if not exact and not mesh.assembled and cells.windings.min() < 0:
        walls = walls.join(crossed_walls(cells))
    if len(walls.lines):
        loops = _unite(loops, walls, size)
    return loops.pick(np.flatnonzero(np.abs(loops.areas) > tolerance * loops.lengths / 4))


def _unite(loops: Loops, more: Strokes, size: float) -> Loops:
    cells = Cells(draw(Strokes.around(loops).join(more), TOUCHING * size), size)
    return cells.outlines(cells.windings > 0)


def _without_specks(loops: Loops, size: float) -> Loops:
    """`loops` less crumbs and holes thinner than half a wall."""
    widths = 2 * loops.areas / loops.lengths / size
    wide = (widths > _SNAP / 2) | (widths < -WALL / 2)
    return loops.pick(np.flatnonzero(wide & (loops.lengths > WALL * size)))
