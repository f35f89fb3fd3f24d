"""Slice any triangle mesh into a `LoopStack`.

A closed mesh whose loops keep apart takes the fast path in `clean`, and any other goes through
`soups`. Throughout, vertices are (u, v, height), and `size` is the shape's longest side.
"""

from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, about, check_count
from loopdraw.geometry.frames import AXIS_COLUMNS, check_axis, conventions, to_planes
from loopdraw.geometry.resample import check_points, resample_packed
from loopdraw.geometry.slicing.clean import clean_loops
from loopdraw.geometry.slicing.cutting import cut, inspect_mesh
from loopdraw.geometry.slicing.heights import check_heights, even_heights, with_flats
from loopdraw.geometry.slicing.loop_table import LoopTable, join_loops
from loopdraw.geometry.slicing.plates import with_plates
from loopdraw.geometry.slicing.soups import soup_sections
from loopdraw.geometry.stack import LoopStack, PackedLoops
from loopdraw.geometry.surface.triangles import check_triangles
from loopdraw.limits import MAX_PLANES


def slice_mesh(
    mesh: Any,
    axis: str = "y",
    planes: int = 40,
    points: int | None = 32,
    heights: ArrayLike | None = None,
    flats: bool = False,
) -> LoopStack:
    """The cross-sections of the solid that `mesh` bounds, however broken its triangles are.

    Args:
        mesh: Anything with `vertices` and `faces`, or that pair.
        axis: "x", "y" or "z", to which the planes are perpendicular.
        planes: The planes are at the centres of this many equal slabs. A floor or a shelf that
            is thin enough to fall between them is drawn on the nearest.
        points: Points in each loop; None keeps the exact outline.
        heights: Coordinates along `axis`, in any order, to use in place of `planes`.
        flats: Add a plane just below and just above each large face that is parallel to them.

    Returns:
        A stack in the mesh's coordinates, with each plane's largest loop first.
    """
    axis = check_axis(axis)
    planes = check_count("planes", planes, 1, MAX_PLANES)
    points = None if points is None else check_points(points)
    given = None if heights is None else check_heights(heights)
    metadata = getattr(mesh, "metadata", {})
    with about(metadata["source"]) if "source" in metadata else nullcontext():
        vertices, faces = check_triangles(mesh)
        vertices = vertices.take(AXIS_COLUMNS[axis], axis=1)
        bounds, balanced = inspect_mesh(vertices, faces)
        size = float((bounds[1] - bounds[0]).max())
        if not (bounds[1] - bounds[0]).min() > 0:
            raise InputError("is flat, so it encloses no volume")
        low, high = bounds[:, 2]
        levels = even_heights(low, high, planes) if given is None else given
        if flats:
            levels = with_flats(levels, vertices, faces, bounds)
        # Cuts are taken just below a plane, but at the very bottom that would be nothing.
        cutting = np.where(levels == low, np.nextafter(low + 1e-14 * size, high), levels)
        loops = _clean(vertices, faces, cutting, size) if balanced else None
        if loops is None:
            up = to_planes(np.eye(3)[2 if metadata.get("patient") else 1], axis)
            exact, whole = points is None, given is None
            loops = soup_sections(
                vertices, faces, cutting, size, up, balanced=balanced, exact=exact, whole=whole
            )
        elif given is None:
            loops = with_plates(loops, vertices, faces, cutting, size, closed=True)
        packed = _pack(loops, len(levels), points)
        if given is None and not len(packed.points):
            raise InputError("the planes meet no closed outline: it encloses no volume there")
        extent = _extent(levels, low, high, given is not None)
        return LoopStack(axis, levels, packed, extent, **conventions(mesh))


def _clean(
    vertices: np.ndarray, faces: np.ndarray, heights: np.ndarray, size: float
) -> LoopTable | None:
    """The fast path; None if any plane needs repair."""
    batches = []
    for cuts in cut(vertices, faces, heights):
        if (loops := clean_loops(cuts, size)) is None:
            return None
        batches.append(loops)
    return join_loops(batches)


def _pack(loops: LoopTable, planes: int, points: int | None) -> PackedLoops:
    """The loops plane by plane, each plane's largest first."""
    loops = loops.pick(np.lexsort((-np.abs(loops.areas), loops.planes)))
    packed = PackedLoops(
        loops.points, loops.starts, loops.planes.searchsorted(np.arange(planes + 1))
    )
    return packed if points is None else resample_packed(packed, points)


def _extent(levels: np.ndarray, low: float, high: float, chosen: bool) -> tuple[float, float]:
    """The mesh's own ends, but at most one gap beyond planes that the user has `chosen`."""
    if chosen:
        gaps = np.diff(levels) if len(levels) > 1 else [(high - low) / 80]
        low, high = max(low, levels[0] - gaps[0]), min(high, levels[-1] + gaps[-1])
    return min(low, levels[0]), max(high, levels[-1])
