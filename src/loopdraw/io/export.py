"""Write a stack or a mesh as a mesh file: as it is, or scaled and hollowed for printing."""

from typing import Any

from loopdraw.files import PathLike, check_free
from loopdraw.geometry.stack import LoopStack, check_stack
from loopdraw.io.meshes.writing import format_of, mesh_bytes, save_mesh

_PRINTER_FORMATS = ("stl", "3mf")


def shape_bytes(
    shape: Any,
    format: str,
    *,
    method: str | None = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
) -> bytes:
    """The file that `export_shape` would write, in a `format` such as "stl"."""
    format = format.lower().removeprefix(".")
    mesh, up = _prepared(shape, format, method, height_mm, wall_mm)
    return mesh_bytes(mesh, format, up)


def export_shape(
    shape: Any,
    path: PathLike,
    *,
    method: str | None = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    force: bool = False,
) -> None:
    """Write a mesh, or the watertight solid of a stack, ready to print.

    Args:
        shape: A stack, or a mesh with Y up. A mesh keeps its own faces, and its colours where the
            format holds them. Without `height_mm`, the solid keeps its position and size.
        path: Its suffix picks the format: .obj, .stl, .ply, .glb or .3mf.
        method: How to mesh a stack, as for `LoopStack.to_mesh`. By default "smooth" with
            `height_mm` and for label volumes, and otherwise "loft".
        height_mm: Scale the solid to this height. STL and 3MF then stand on a Z-up print bed.
        wall_mm: Make a vessel, open at the top, with walls and a floor this thick.
        force: Replace a file that exists.
    """
    format = format_of(path)
    check_free(path, force=force)
    mesh, up = _prepared(shape, format, method, height_mm, wall_mm)
    save_mesh(mesh, path, up=up, force=force)


def _prepared(
    shape: Any, format: str, method: str | None, height_mm: float | None, wall_mm: float | None
) -> tuple[Any, str | None]:
    """The mesh to write, and its up axis in the file if that is not the shape's own."""
    from loopdraw.io.printing import printable

    on_bed = height_mm is not None and format in _PRINTER_FORMATS
    return printable(shape, height_mm, wall_mm, method, closed=on_bed), "z" if on_bed else None


def export_stack(
    stack: LoopStack,
    path: PathLike,
    *,
    method: str | None = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    force: bool = False,
) -> None:
    """`export_shape` for a stack, with the same arguments."""
    check_stack(stack)
    export_shape(stack, path, method=method, height_mm=height_mm, wall_mm=wall_mm, force=force)
