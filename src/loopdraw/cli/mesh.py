"""`loopdraw mesh`"""

from pathlib import Path
from typing import Any

from loopdraw.cli.options import Flag, Force, Method, Output, Up
from loopdraw.errors import InputError, about, warn
from loopdraw.files import check_free


def run(
    source: Path,
    /,
    *,
    out: Output,
    method: Method | None = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    name: str | None = None,
    fill: Flag = False,
    up: Up = None,
    cloud: Path | None = None,
    force: Force = False,
) -> None:
    """Turn loops, contours or a mesh into an OBJ, STL, PLY, GLB or 3MF solid to print.

    Example: `loopdraw mesh vase.loops.json -o vase.stl --height-mm 120 --wall-mm 2`

    Args:
        source: A stack, a contour file or an SVG; or a mesh, which keeps its own faces.
        method: How to join loops. loft finds steps, ruled uses straight lines, smooth curves
            through them, radial fits a few far apart, and poisson is the paper's way. By default
            smooth with --height-mm or --fill and for label volumes, and otherwise loft.
        height_mm: Scale to this height; STL and 3MF then stand upright on a print bed.
        wall_mm: Make a vessel: hollow, open at the top, with walls and a floor this thick.
        name: The structure or label to take from a contour file.
        fill: The drawn sections are of one body: fill in those between.
        cloud: Also write the loops' oriented points, in the stack's own units, as PLY, OBJ or XYZ.
    """
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.export import export_shape
    from loopdraw.io.meshes.writing import POINT_FORMATS, format_of, save_points
    from loopdraw.io.shapes import is_stack_file, load_shape

    format = format_of(out)
    check_free(out, force=force)
    if cloud:
        format_of(cloud, POINT_FORMATS)
        check_free(cloud, force=force)
        if cloud.resolve() == out.resolve():
            raise InputError(f"{cloud}: the points and the mesh need different files")
    if is_stack_file(source):
        shape, method = _load_contours(source, name, fill, method, cloud is not None)
    elif name is not None:
        raise InputError(f"{source}: --name picks from a contour file, but this is a mesh")
    else:
        shape = load_shape(source, up, fill=fill, appearance=format not in ("stl", "3mf"))
    with about(source):
        if cloud and not isinstance(shape, LoopStack):
            raise InputError("--cloud writes the points of loops, but this is a mesh")
        if up is None and (height_mm or wall_mm) and source.suffix.lower() == ".stl":
            shape = _upright(shape)
        export_shape(shape, out, method=method, height_mm=height_mm, wall_mm=wall_mm, force=force)
        if cloud and isinstance(shape, LoopStack):
            from loopdraw.geometry.meshing import oriented_points

            points, normals = oriented_points(shape)
            save_points(points, cloud, normals=normals, up=shape.up, force=force)


def _load_contours(
    source: Path, name: str | None, fill: bool, method: Method | None, as_loops: bool
) -> tuple[Any, Method | None]:
    """A stack and `method`; or, for sections that lie in other directions, their solid and None.

    With `as_loops`, those are sliced again into a stack.
    """
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.stacks import load_body

    if isinstance(body := load_body(source, name, fill, level=as_loops), LoopStack):
        return body, method
    from loopdraw.geometry.filling.curves import TiltedStack, as_level_stack, as_triangles
    from loopdraw.geometry.surface.triangles import Triangles
    from loopdraw.geometry.surface.welding import keep_apart

    if as_loops:
        with about(source):
            return as_level_stack(body), method
    if method and isinstance(body, TiltedStack):
        body = body._replace(stack=body.stack.replace(method=method))
    elif method not in (None, "smooth"):
        raise InputError(f"{source}: its sections are not parallel, so only smooth can join them")
    with about(source):
        vertices, faces, metadata = as_triangles(body)
        return Triangles(keep_apart(vertices), faces, metadata), None


def _upright(mesh: Any) -> Any:
    """An STL does not say which way is up, and one made for a print bed has Z up."""
    from loopdraw.geometry.frames import turn_to_y_up
    from loopdraw.geometry.printing.standing import stands_on_z

    if (
        mesh.metadata["up"] == "y"
        and not mesh.metadata["units"]
        and stands_on_z(mesh.vertices, mesh.faces)
    ):
        warn("its flat foot is at the lowest z, so z is taken to be up; --up chooses the axis")
        mesh.vertices, mesh.metadata["up"] = turn_to_y_up(mesh.vertices, "z"), "z"
    return mesh
