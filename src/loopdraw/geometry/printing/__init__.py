"""Solids for printing: scaled to a height, stood on the bed, and hollowed into vessels.

To hollow a mesh, `solids` closes it, `grid` samples it, `parts` tells its necks from its handles,
`mouths` finds where it opens, and `hollowing` subtracts the `cavity` and its `channels`.
"""

from numbers import Real
from typing import Any

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.frames import conventions, turn_to_y_up, unit_scale
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles, check_triangles
from loopdraw.geometry.surface.welding import keep_apart

TOLERANCE_MM = 0.03  # between a printed face and the smooth surface
_MIN_HOLE = 0.15  # of its outline, and of all outlines: a smaller hole is no vessel's inside
_FINEST = 2e-5  # of the shape's size: the least tolerance, however large the print


def at_print_size(
    shape: Any, height_mm: float | None = None, method: str | None = None
) -> Triangles:
    """A stack's solid, or a mesh's own faces, at the size of the print.

    Args:
        shape: A stack, or any mesh with Y up.
        height_mm: Scale it to this height, centred and standing on y = 0. With None it stays put.
        method: How to mesh a stack; by default "smooth" with `height_mm`, or else the stack's own.
    """
    if height_mm is not None:
        check_length("height_mm", height_mm)
    metadata = {**getattr(shape, "metadata", {}), **conventions(shape)}
    if isinstance(shape, LoopStack):
        vertices, faces = _meshed(shape, height_mm, method)
    elif method is not None:
        raise InputError(
            "a method applies to loops, but this is a mesh, which keeps its own faces; "
            "slice it first to mesh it again"
        )
    else:
        vertices, faces = check_triangles(shape)
    if height_mm is not None:
        if metadata["patient"]:
            vertices, metadata["up"] = turn_to_y_up(vertices, "z"), "z"
        vertices = _standing(vertices, faces, height_mm)
        metadata.update(units="mm", patient=False)
    return Triangles(
        keep_apart(vertices) if isinstance(shape, LoopStack) else vertices, faces, metadata
    )


def without_inside(stack: LoopStack) -> LoopStack:
    """`stack`, less the holes that are a vessel's own inside. A thin old wall may mesh torn."""
    if stack.axis != ("z" if stack.patient else "y"):
        return stack
    import shapely

    from loopdraw.geometry.polygons import signed_area
    from loopdraw.geometry.regions import plane_region

    areas = [np.array([signed_area(loop) for loop in loops]) for loops in stack.loops]
    kept: list[list[np.ndarray]] = []
    capacity = 0.0
    for loops, own in zip(stack.loops, areas):
        inside = np.zeros(len(loops), bool)
        for i in np.flatnonzero(-own > _MIN_HOLE * own.max(initial=0)):
            hole = shapely.Polygon(loops[i])
            around = [shapely.Polygon(loop) for loop, area in zip(loops, own) if area > 0]
            middle = hole.point_on_surface()
            held = [other.area > hole.area for other in around if other.intersects(middle)]
            inside[i] = held == [True] and any(
                plane_region(k).intersects(middle) for k in kept[::-1] if k
            )
        capacity -= own[inside].sum()
        kept.append([loop for loop, gone in zip(loops, inside) if not gone])
    outside = sum(own.clip(0).sum() for own in areas)
    return stack.replace(loops=kept) if capacity > _MIN_HOLE * outside else stack


def hollowed(mesh: Triangles, wall_mm: float) -> Triangles:
    """`mesh` as a vessel with walls and a floor `wall_mm` thick. Unknown units count as mm."""
    from loopdraw.geometry.printing.hollowing import hollow_triangles

    metadata = {**mesh.metadata, "units": mesh.metadata.get("units") or "mm"}
    scale, up = unit_scale(metadata["units"], "mm"), "z" if metadata.get("patient") else "y"
    vertices, faces = hollow_triangles(mesh.vertices * scale, mesh.faces, wall_mm, up)
    return Triangles(keep_apart(vertices / scale), faces, metadata)


def check_length(name: str, value: object) -> None:
    """Raise `InputError` unless `value` is a length that a print can have, in mm."""
    if not (isinstance(value, Real) and 0 < float(value) < 1e9):
        raise InputError(f"{name} must be a length above 0, not {value!r}")


def _meshed(
    stack: LoopStack, height_mm: float | None, method: str | None
) -> tuple[np.ndarray, np.ndarray]:
    from loopdraw.geometry.meshing import mesh_triangles

    options = {}
    if height_mm is not None and method in (None, "smooth"):
        sides = np.ptp(stack.bounds, axis=0)
        tolerance = TOLERANCE_MM * sides[2 if stack.patient else 1] / height_mm
        method, options["tolerance"] = "smooth", max(tolerance, _FINEST * sides.max())
    return mesh_triangles(stack, method, **options)[:2]


def _standing(vertices: np.ndarray, faces: np.ndarray, height: float) -> np.ndarray:
    """`vertices` scaled so that `faces` are `height` tall, centred, with their foot at y = 0."""
    used = vertices[np.bincount(faces.ravel(), minlength=len(vertices)) > 0]
    low, high = used.min(axis=0), used.max(axis=0)
    if not high[1] > low[1]:
        raise InputError("is flat, so it has no height to scale")
    foot = np.where([False, True, False], low, (low + high) / 2)
    return (vertices - foot) * (height / (high - low)[1])
