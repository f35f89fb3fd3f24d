"""The general path of slicing, for overlapping shells and triangle soups."""

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.slicing.arrangement import LOOSE, SOLID, Segments, arrange
from loopdraw.geometry.slicing.bridges import bridges
from loopdraw.geometry.slicing.cells import Cells, unite
from loopdraw.geometry.slicing.classify import Ground, solid_cells
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.cutting import Cuts, cut
from loopdraw.geometry.slicing.loop_table import LoopTable, join_loops
from loopdraw.geometry.slicing.plates import with_plates
from loopdraw.geometry.slicing.repair import RepairedMesh, repair_mesh
from loopdraw.geometry.slicing.walls import WALL, close_slits, crossed_walls, sheet_walls
from loopdraw.geometry.spatial.visibility import Occluder
from loopdraw.geometry.surface.triangles import area_vectors, norms

_SNAP = 1e-4  # of the shape's size: in a true soup, points this close are one
_LOST_FACE_EDGES = 10  # open edges
_BODY_SHARE = 0.7  # of the surface: a shell so large that touches the ground has no legs, as a scan
_MAX_TIDIED = 300_000  # corners; outlines as detailed as this are left as they are


def soup_sections(
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    size: float,
    up: np.ndarray,
    *,
    balanced: bool,
    exact: bool,
    whole: bool,
) -> LoopTable:
    """Repair a mesh, cut it at `heights`, and trace the solid cells of each plane's arrangement.

    Args:
        up: The unit vector that points up, as (u, v, height).
        balanced: From `inspect_mesh`.
        exact: Leave slits between loose pieces open, and self-crossing walls as they are.
        whole: The planes stand for the whole shape, so thin pieces that fall between them are
            projected on the nearest.
    """
    mesh = repair_mesh(vertices, faces, size, balanced, up)
    if not mesh.windings.any() and _is_flat(mesh.vertices, size):
        raise InputError("is flat, so it encloses no volume")
    tidy = mesh.assembled and not exact
    occluder = Occluder(mesh.vertices, mesh.faces)
    ground = None if mesh.windings.all() else _ground(mesh, up)
    batches = cut(mesh.vertices, mesh.faces, heights)
    loops = join_loops(
        [_loops(cuts, mesh, heights, occluder, ground, size, exact) for cuts in batches]
    )
    if (tidy or not mesh.mostly_closed) and len(loops.points) <= _MAX_TIDIED:
        if whole:
            loops = with_plates(loops, mesh.vertices, mesh.faces, heights, size, closed=False)
        loops = _without_slivers(close_slits(loops, size) if tidy else loops, size)
    elif whole:
        outward = np.where(mesh.windings[:, None] < 0, mesh.faces[:, ::-1], mesh.faces)
        loops = with_plates(loops, mesh.vertices, outward, heights, size, closed=True)
    return loops


def _ground(mesh: RepairedMesh, up: np.ndarray) -> Ground | None:
    """None for a lone polyhedron that lacks a face or two, which is damaged rather than a bowl."""
    if not mesh.shells.any() and mesh.open_edges <= _LOST_FACE_EDGES:
        return None
    levels = (mesh.vertices @ up)[mesh.faces].min(axis=1)
    areas = np.bincount(mesh.shells, norms(area_vectors(mesh.vertices, mesh.faces)))
    on_legs = areas[mesh.shells[levels.argmin()]] < _BODY_SHARE * areas.sum()
    return Ground(up, float(levels.min()) if on_legs else None)


def _is_flat(vertices: np.ndarray, size: float) -> bool:
    centred = (vertices - vertices.mean(axis=0)) / size
    thinnest = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    return bool(np.ptp(centred @ thinnest) < 1e-5)


def _loops(
    cuts: Cuts,
    mesh: RepairedMesh,
    heights: np.ndarray,
    occluder: Occluder,
    ground: Ground | None,
    size: float,
    exact: bool,
) -> LoopTable:
    tolerance = (TOUCHING if mesh.mostly_closed else _SNAP) * size
    windings = mesh.windings[cuts.faces].astype(np.int64)
    kinds = np.where(windings, SOLID, LOOSE)
    open_windings, shells = mesh.open_windings[cuts.faces].astype(np.int64), mesh.shells[cuts.faces]
    segments = Segments(cuts.lines, cuts.planes, windings, open_windings, kinds, shells)
    arrangement = arrange(segments, tolerance)
    if not windings.all() and len((across := bridges(arrangement, size)).lines):
        arrangement = arrange(arrangement.segments.join(across), tolerance)
    cells = Cells(arrangement, size)
    solid = solid_cells(
        cells, heights, occluder, mesh.mostly_closed and (exact or not mesh.assembled), ground
    )
    if exact and mesh.mostly_closed:
        solid &= cells.windings >= 0
    loops = cells.outlines(solid)
    walls = sheet_walls(cells, solid, loops, mesh.mostly_closed)
    if not exact and not mesh.assembled and cells.windings.min() < 0:
        walls = walls.join(crossed_walls(cells))
    if len(walls.lines):
        loops = unite(loops, walls, size)
    return loops.pick(np.flatnonzero(np.abs(loops.areas) > tolerance * loops.lengths / 4))


def _without_slivers(loops: LoopTable, size: float) -> LoopTable:
    """`loops`, less slivers, tiny loops, and holes thinner than half a wall."""
    widths = 2 * loops.areas / loops.lengths / size
    wide = (widths > _SNAP / 2) | (widths < -WALL / 2)
    return loops.pick(np.flatnonzero(wide & (loops.lengths > WALL * size)))
