"""Mesh a stack for export: as it is, or scaled and hollowed for printing."""

from loopdraw.files import PathLike, check_free, write_bytes
from loopdraw.geometry.stack import LoopStack, check_stack
from loopdraw.io.meshes.writing import format_of, mesh_bytes


def stack_bytes(
    stack: LoopStack,
    format: str,
    *,
    method: str = "loft",
    height_mm: float | None = None,
    wall_mm: float | None = None,
) -> bytes:
    """The file that `export_stack` would write, in a `format` such as "stl"."""
    from loopdraw.geometry.meshing.printing import printable

    check_stack(stack)
    mesh = printable(stack, height_mm, wall_mm, method)
    for_printer = height_mm is not None and format.lower().removeprefix(".") == "stl"
    return mesh_bytes(mesh, format, "z" if for_printer else None)


def export_stack(
    stack: LoopStack,
    path: PathLike,
    *,
    method: str = "loft",
    height_mm: float | None = None,
    wall_mm: float | None = None,
    force: bool = False,
) -> None:
    """Mesh a stack, and write the watertight solid.

    Args:
        stack: The loops. Without `height_mm`, the solid keeps their position and units.
        path: Its suffix picks the format: .obj, .stl, .ply, .glb or .3mf.
        method: "loft" or "poisson", as for `LoopStack.to_mesh`.
        height_mm: Scale the solid to this height. STL and 3MF then stand on a Z-up print bed.
        wall_mm: Make a vessel, open at the top, with walls and a floor this thick.
        force: Replace a file that exists.
    """
    format = format_of(path)
    check_free(path, force=force)
    data = stack_bytes(stack, format, method=method, height_mm=height_mm, wall_mm=wall_mm)
    write_bytes(path, data, force=force)
