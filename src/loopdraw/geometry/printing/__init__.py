"""Solids for printing: scaled to a height, stood on the bed, and hollowed into vessels.

To hollow a mesh, `solids` closes it, `grid` samples it, `parts` tells its necks from its handles,
`mouths` finds where it opens, and `hollowing` subtracts the `cavity` and its `channels`.
"""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.frames import conventions, turn_to_y_up, unit_scale
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles, check_triangles
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

TOLERANCE_MM = 0.03  # between a printed face and the smooth surface
_FINEST = 2e-5  # of the shape's size: the least tolerance, however large the print


def hollow(
    shape: Any, wall_mm: float, *, height_mm: float | None = None, method: str | None = None
) -> "trimesh.Trimesh":
    """`shape` as a vessel: one piece, open at every mouth, with its handles left solid.

    A mesh keeps its outside faces and its colours. An `InputWarning` says where a narrow neck
    gets a thinner wall.

    Args:
        shape: A stack, or any mesh with Y up.
        wall_mm: The thickness of the walls and the floor. Unknown units count as mm.
        height_mm: First scale it to this height, centred and standing on y = 0.
        method: How to mesh a stack; by default "smooth" with `height_mm`.
    """
    import trimesh

    _check_length("wall_mm", wall_mm)
    mesh = printable(shape, height_mm, wall_mm, method)
    if isinstance(mesh, Triangles):
        return trimesh.Trimesh(mesh.vertices, mesh.faces, metadata=mesh.metadata, process=False)
    return mesh


def printable(
    shape: Any,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    method: str | None = None,
    *,
    closed: bool = False,
) -> "Triangles | trimesh.Trimesh":
    """A stack or a mesh as it is to be written, with the arguments of `hollow`.

    Args:
        closed: Make a solid of a mesh that is not one, even with no `wall_mm`.

    Returns:
        A `Trimesh` if `shape` has colours or a texture, and otherwise plain arrays.
    """
    for name, value in (("height_mm", height_mm), ("wall_mm", wall_mm)):
        if value is not None:
            _check_length(name, value)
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
    source = None
    if getattr(getattr(shape, "visual", None), "kind", None):
        source = shape.copy()
        source.vertices, source.metadata = vertices, metadata
    if wall_mm is not None:
        from loopdraw.geometry.printing.hollowing import hollow_triangles

        metadata["units"] = metadata["units"] or "mm"
        scale, up = unit_scale(metadata["units"], "mm"), "z" if metadata["patient"] else "y"
        vessel, faces = hollow_triangles(vertices * scale, faces, wall_mm, up)
        vertices = vessel / scale
    elif closed and not isinstance(shape, LoopStack):
        from loopdraw.geometry.printing.solids import closed_triangles

        vertices, faces = closed_triangles(vertices, faces)
    elif not isinstance(shape, LoopStack):
        return Triangles(vertices, faces, metadata) if source is None else source
    if source is None:
        return Triangles(keep_apart(vertices), faces, metadata)
    from loopdraw.geometry.printing.appearance import with_appearance_of

    mesh = with_appearance_of(source, keep_apart(vertices), faces)
    mesh.metadata = metadata
    return mesh


def _check_length(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1e9):
        raise InputError(f"{name} must be a length above 0, not {value!r}")


def _meshed(
    stack: LoopStack, height_mm: float | None, method: str | None
) -> tuple[np.ndarray, np.ndarray]:
    from loopdraw.geometry.meshing import mesh_triangles

    if method is None:
        method = (stack.method or "loft") if height_mm is None else "smooth"
    options = {}
    if method == "smooth" and height_mm is not None:
        sides = np.ptp(stack.bounds, axis=0)
        tolerance = TOLERANCE_MM * sides[2 if stack.patient else 1] / height_mm
        options["tolerance"] = max(tolerance, _FINEST * sides.max())
    return mesh_triangles(stack, method, **options)[:2]


def _standing(vertices: np.ndarray, faces: np.ndarray, height: float) -> np.ndarray:
    """`vertices` scaled so that `faces` are `height` tall, centred, with their foot at y = 0."""
    used = vertices[np.bincount(faces.ravel(), minlength=len(vertices)) > 0]
    low, high = used.min(axis=0), used.max(axis=0)
    if not high[1] > low[1]:
        raise InputError("is flat, so it has no height to scale")
    foot = np.where([False, True, False], low, (low + high) / 2)
    return (vertices - foot) * (height / (high - low)[1])
