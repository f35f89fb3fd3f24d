"""`loopdraw render`"""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Force, Method, Output, Up
from loopdraw.files import check_free

STILL_SIZE, TURNTABLE_SIZE, SHEET_SIZE = 512, 384, 256  # pixels, for each shape
GIF_FRAMES = 36


def run(
    *shapes: Path,
    out: Output,
    size: int | None = None,
    azimuth: float = 30,
    elevation: float = 25,
    show: Literal["both", "loops", "solid"] = "both",
    method: Method = "smooth",
    shading: Literal["smooth", "flat"] | None = None,
    colour: Annotated[str | None, Parameter(name=["--colour", "--color"])] = None,
    background: str | None = None,
    frames: int | None = None,
    name: str | None = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Draw a shape as a picture or a turntable, or several on one sheet.

    Example: `loopdraw render vase.obj -o vase.gif`

    Args:
        shapes: Meshes, stacks or contour files, or folders of them.
        size: Pixels along each side of a shape's picture: 512 for one still, less otherwise.
        azimuth: Degrees round the up axis.
        elevation: Degrees above the horizon.
        show: What to draw of a stack.
        method: How a stack is meshed; smooth is the surface that is printed.
        shading: flat shows every facet, as a print does; it is the default for a stack.
        colour: The solid's colour, such as teal or '#d08c60', in place of a mesh's own.
        background: A colour, or 'none' for a transparent picture.
        frames: Frames in a turntable: 36 for a .gif; .webp and .png can hold them too.
        name: The structure or label to draw, in a contour file that holds several.
    """
    from loopdraw.cli.failures import Failures
    from loopdraw.geometry.rendering import contact_sheet, make_scene, render, turntable
    from loopdraw.io.meshes import load_to_draw
    from loopdraw.io.pictures import picture_format, save_picture
    from loopdraw.io.shapes import expand_folders, is_stack_file, load_shape
    from loopdraw.progress import track

    if picture_format(out, animated=frames is not None) == "GIF" and frames is None:
        frames = GIF_FRAMES
    check_free(out, force=force)
    paths = expand_folders(shapes)
    if size is None:
        size = SHEET_SIZE if len(paths) > 1 else TURNTABLE_SIZE if frames else STILL_SIZE
    options: dict[str, Any] = {"size": size, "azimuth": azimuth, "elevation": elevation}
    options |= {"shading": shading, "colour": colour}
    backdrop: dict[str, Any] = {}
    if background is not None:
        backdrop["background"] = None if background.lower() == "none" else background

    drawn, failures = {}, Failures(len(paths))
    for path in track(paths, "Drawing"):
        scene = None
        with failures.of(path):
            shape = load_shape(path, name=name) if is_stack_file(path) else load_to_draw(path, up)
            scene = make_scene(shape, show, method=method)
        if scene is None:
            continue
        if frames is None:
            drawn[path] = [render(scene, **options, **backdrop)]
        else:
            drawn[path] = turntable(scene, frames, **options, **backdrop)

    if drawn and len(paths) == 1:
        save_picture(drawn[paths[0]], out, force)
    elif drawn:
        labels = [path.name for path in drawn]
        sheets = [
            contact_sheet(row, None, size, labels, **backdrop) for row in zip(*drawn.values())
        ]
        save_picture(sheets, out, force)
    failures.check()
