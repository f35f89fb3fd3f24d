"""`loopdraw mesh`"""

from pathlib import Path

from loopdraw.cli.options import Force, Method, Output
from loopdraw.errors import InputError, about
from loopdraw.files import check_free


def run(
    loops: Path,
    /,
    *,
    out: Output,
    method: Method = "loft",
    height_mm: float | None = None,
    wall_mm: float | None = None,
    name: str | None = None,
    cloud: Path | None = None,
    force: Force = False,
) -> None:
    """Turn loops or contours into a watertight OBJ, STL, PLY, GLB or 3MF solid.

    Example: `loopdraw mesh vase.loops.json -o vase.stl --height-mm 120 --wall-mm 2`

    Args:
        loops: A stack, a DICOM RTSTRUCT, a label volume or an SVG.
        method: loft passes through the loops and keeps corners; poisson is the paper's way.
        height_mm: Scale to this height; STL and 3MF then stand upright on a print bed.
        wall_mm: Make a vessel: hollow, open at the top, with walls and a floor this thick.
        name: The structure or label to take from a contour file.
        cloud: Also write the loops' oriented points, in the stack's own units, as PLY, OBJ or XYZ.
    """
    from loopdraw.geometry.meshing import oriented_points
    from loopdraw.io.export import export_stack
    from loopdraw.io.meshes.writing import POINT_FORMATS, format_of, save_points
    from loopdraw.io.stacks import load_stack

    format_of(out)
    check_free(out, force=force)
    if cloud:
        format_of(cloud, POINT_FORMATS)
        check_free(cloud, force=force)
        if cloud.resolve() == out.resolve():
            raise InputError(f"{cloud}: the points and the mesh need different files")
    stack = load_stack(loops, name=name)
    with about(loops):
        export_stack(stack, out, method=method, height_mm=height_mm, wall_mm=wall_mm, force=force)
        if cloud:
            points, normals = oriented_points(stack)
            save_points(points, cloud, normals=normals, up=stack.up, force=force)
