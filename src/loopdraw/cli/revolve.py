"""`loopdraw revolve`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loopdraw.cli.options import Force, Output
from loopdraw.errors import InputError, about
from loopdraw.files import check_apart, check_free


def run(
    profile: Path,
    /,
    *,
    out: Output,
    half: Annotated[bool | None, Parameter(negative="--whole")] = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    planes: int | None = None,
    points: int = 96,
    force: Force = False,
) -> None:
    """Turn a drawn side profile into a round shape, such as a vase.

    Example: `loopdraw revolve profile.svg -o vase.loops.json`

    Args:
        profile: Half or all of the outline: an SVG, a CSV of radius and height, or a photo or scan
            of a dark drawing on paper.
        out: A stack (.loops.json), or a mesh (.stl, .3mf, .obj, .ply, .glb).
        half: Whether the profile shows one side of the axis or both; by default its shape tells.
        height_mm: Scale to this height; STL and 3MF then stand upright on a print bed.
        wall_mm: For a mesh, make a vessel: hollow, open at the top, with walls this thick.
        planes: Evenly spaced planes; by default 80, and more at corners.
        points: Points in each loop.
    """
    from loopdraw.io.export import export_shape
    from loopdraw.io.meshes.writing import MESH_FORMATS, format_of
    from loopdraw.io.profiles import revolve

    as_stack = format_of(out, ("json", *MESH_FORMATS)) == "json"
    if as_stack and wall_mm is not None:
        raise InputError("--wall-mm hollows a mesh: give -o a name such as vase.stl")
    check_apart([out], [profile])
    check_free(out, force=force)
    stack = revolve(profile, half=half, height_mm=height_mm, planes=planes, points=points)
    with about(profile):
        if as_stack:
            stack.save(out, force=force)
        else:
            export_shape(stack, out, height_mm=height_mm, wall_mm=wall_mm, force=force)
    width, height, _ = stack.bounds[1] - stack.bounds[0]
    unit = f" {stack.units}" if stack.units else ""
    print(f"Wrote {out}: {height:.4g}{unit} high and {width:.4g}{unit} wide")
