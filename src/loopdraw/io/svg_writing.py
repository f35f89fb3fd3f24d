"""A stack as SVG: one layer a plane, or one file a plane, all on the same page."""

from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from loopdraw.errors import InputError, escape_controls
from loopdraw.files import PathLike, check_free, write_bytes
from loopdraw.geometry.frames import unit_scale
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.stack import LoopStack

_SMALLEST_IN_MM = 10  # a smaller shape of unknown units is not in mm, and would open as a speck


def save_layers(stack: LoopStack, path: PathLike, *, force: bool = False) -> None:
    """Write one SVG with an Inkscape layer for each plane."""
    write_bytes(path, _drawing(stack, _page(stack), range(len(stack.heights))), force=force)


def save_planes(stack: LoopStack, folder: PathLike, *, force: bool = False) -> None:
    """Write plane_0000.svg and so on; `force` replaces all the planes of an earlier export."""
    page = _page(stack)
    paths = [Path(folder) / f"plane_{k:04}.svg" for k in range(len(stack.heights))]
    stale = set(Path(folder).glob("plane_[0-9][0-9][0-9][0-9].svg")) - set(paths)
    check_free(*paths, *stale, force=force)
    for k, path in enumerate(paths):
        write_bytes(path, _drawing(stack, page, [k]), force=force)
    for path in stale:
        path.unlink()


def _page(stack: LoopStack) -> str:
    """The attributes of the root: user units are the stack's own, and y is -v."""
    if not any(stack.loops):
        raise InputError("the stack has no loops")
    points = stack.packed.points * [1, -1]
    size = np.ptp(points, axis=0).max() or 1.0
    (x, y), (width, height) = points.min(axis=0) - size / 50, np.ptp(points, axis=0) + size / 25
    in_mm = stack.units or size >= _SMALLEST_IN_MM
    scale, unit = (unit_scale(stack.units, "mm"), "mm") if in_mm else (512 / size, "px")
    remembered = {**stack.metadata, "method": stack.method, "name": stack.name}
    notes = " ".join(
        f"data-{k}={quoteattr(escape_controls(v))}" for k, v in remembered.items() if v
    )
    return (
        f'width="{width * scale}{unit}" height="{height * scale}{unit}" '
        f'viewBox="{x} {y} {width} {height}" fill="none" stroke="black" '
        f'stroke-width="{size / 500:.3g}" data-axis="{stack.axis}" {notes} '
        f'data-planes="{len(stack.heights)}" data-extent="{stack.extent[0]} {stack.extent[1]}"'
    )


def _drawing(stack: LoopStack, page: str, planes: Iterable[int]) -> bytes:
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" '
        f'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" {page}>'
    ]
    for k in planes:
        lines.append(
            f'<g id="plane-{k}" inkscape:groupmode="layer" data-height="{stack.heights[k]}">'
        )
        if stack.loops[k] and (loops := region_loops(plane_region(stack.loops[k]))):
            runs = (" ".join(f"{u},{-v}" for u, v in loop.tolist()) for loop in loops)
            path = " ".join(f"M {run} Z" for run in runs)
            lines.append(f'<path fill-rule="evenodd" d="{path}"/>')
        lines.append("</g>")
    return "\n".join([*lines, "</svg>\n"]).encode()
