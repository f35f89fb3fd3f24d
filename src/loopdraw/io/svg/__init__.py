"""Outlines from SVG drawings, and stacks from the SVG planes that `svg_writing` makes.

`styles` applies the CSS, `scene` resolves the document to shapes, and `painting` finds what they
leave dark. docs/svg.md says why no SVG library does all this.
"""

from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import shapely

from loopdraw.errors import InputError, about, warn
from loopdraw.files import PathLike, check_readable
from loopdraw.geometry.regions import region_loops
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.contours import reading
from loopdraw.io.svg import values
from loopdraw.io.svg.painting import PALE, WHITE, Shape, dark_region
from loopdraw.io.svg.scene import Drawing, box_region
from loopdraw.io.svg.styles import Style, tag_of
from loopdraw.io.svg.values import Box
from loopdraw.limits import MAX_SVG_BYTES

_NO_SHAPES_MESSAGE = "has no closed shapes on its page; convert any text or strokes to paths first"
_BACKDROP_SHARE = 0.97  # of the page, that a background or a frame encloses
_WINDOW = 1000.0  # the side, in pixels, that percentages refer to if the page has no size


class _Page(NamedTuple):
    view: Box  # the view box
    visible: Box | None  # in user units; None if the page has no edge
    scales: np.ndarray  # the lengths of a user unit in x and y
    units: str | None


def load_outlines(path: PathLike) -> list[np.ndarray]:
    """The (n, 2) loops around what the SVG drawing at `path` paints dark, with (u, v) = (x, -y).

    They are in mm if the page has a physical size, and otherwise in the drawing's own units.
    """
    with about(path):
        planes = _read(Path(path))[1]
        if len(planes) > 1:
            raise InputError(f"holds {len(planes)} planes, but one drawing is needed")
        if not any(planes.values()):
            raise InputError(_NO_SHAPES_MESSAGE)
        return next(iter(planes.values()))


def load_planes(path: Path) -> LoopStack:
    """A stack from a layered SVG or a folder of planes. Any other drawing is one plane at z = 0."""
    files = sorted(path.glob("[!.]*.[sS][vV][gG]")) if path.is_dir() else [path]
    if not files:
        raise InputError("is a folder with no SVG planes in it")
    planes: dict[float, list[np.ndarray]] = {}
    for file in files:
        with about(file):
            page, found = _read(file)
            if None in found and (len(files) > 1 or len(found) > 1):
                raise InputError("has shapes outside any layer with a data-height")
            for height, loops in found.items():
                if height in planes:
                    raise InputError(f"repeats the plane at height {height}")
                planes[height or 0.0] = loops
    if "axis" not in page and not any(planes.values()):
        raise InputError(_NO_SHAPES_MESSAGE)
    heights = sorted(planes)
    whole = page.get("planes") == str(len(heights)) and "extent" in page
    extent = as_numbers(page["extent"].split(), "data-extent") if whole else None
    remembered = {key: page[key] for key in page.keys() & {"up", "units", "method", "name"}}
    loops_by_height = [planes[height] for height in heights]
    axis, patient = page.get("axis", "z"), "patient" in page
    return LoopStack(axis, heights, loops_by_height, extent, patient=patient, **remembered)


def load_curves(path: Path) -> tuple[list[np.ndarray], float, str | None]:
    """The centre lines of the paths on an SVG page, with (u, v) = (x, -y).

    Returns:
        The (n, 2) curves, of which a closed or filled one repeats its first point; the u of the
        page's left edge; and their units. A background, a frame and white shapes are left out.
    """
    check_readable(path, MAX_SVG_BYTES)
    with reading("SVG"), np.errstate(all="ignore"):
        _, _, page, shapes = _open(path)
    sheet = box_region(page.visible) if page.visible else None
    found: list[tuple[float, np.ndarray]] = []
    for shape in shapes:
        paints = [each for each in (shape.fill, shape.stroke) if each and each[3] * shape.opacity]
        for points, closed in shape.subpaths if paints else ():
            placed = as_numbers(values.apply(shape.matrix, points), "coordinates")
            if closed or not shape.stroke:
                placed = np.vstack([placed, placed[:1]])
            hull = shapely.multipoints(placed).convex_hull
            if sheet and not sheet.intersects(hull):
                continue
            backdrop = sheet and (hull & sheet).area > _BACKDROP_SHARE * sheet.area
            lightness = np.inf if backdrop else min(min(each[:3]) for each in paints)
            found.append((lightness, placed * page.scales * [1, -1]))
    for limit in PALE, WHITE, 2, np.inf:  # paler paths count only if there is nothing darker
        if curves := [curve for lightness, curve in found if lightness <= limit]:
            return curves, (page.visible or page.view)[0] * page.scales[0], page.units
    raise InputError("has no paths on its page; convert any text or pictures to paths first")


def _open(path: Path) -> tuple[ElementTree.Element, Drawing, _Page, list[Shape]]:
    root = ElementTree.parse(path).getroot()
    if tag_of(root) != "svg":
        raise InputError("is not an SVG drawing: its root is not <svg> in SVG's namespace")
    try:
        scene = Drawing(root)
        page = _page(scene.page_style())
        return root, scene, page, scene.shapes(page.view)
    except RecursionError as error:
        raise InputError("its elements are nested too deeply") from error


def _read(path: Path) -> tuple[dict[str, Any], dict[float | None, list[np.ndarray]]]:
    """What the root notes about its stack, and the loops at each layer's height."""
    check_readable(path, MAX_SVG_BYTES)
    with reading("SVG"), np.errstate(all="ignore"):
        root, scene, page, shapes = _open(path)
        noted: dict[str, Any] = {}
        if "data-axis" in root.attrib:  # our own planes, whose user units are the stack's
            noted = {k.removeprefix("data-"): v for k, v in root.items() if k.startswith("data-")}
            page = _Page(page.view, None, np.ones(2), None)
        layers: dict[float | None, list[Shape]] = {
            _height(each.attrib["data-height"]): [] for each in root.iterfind(".//*[@data-height]")
        }
        for shape in shapes:
            if shape.fill or shape.stroke:
                layers.setdefault(_height(shape.layer), []).append(shape)
        edge = page.visible and box_region(page.visible)
        regions = {height: dark_region(drawn, edge) for height, drawn in layers.items()}
    planes = {
        height: region_loops(shapely.transform(region, lambda xy: xy * page.scales * [1, -1]))
        for height, region in regions.items()
    }
    if scene.left_out and any(planes.values()):
        warn(f"left out: {', '.join(sorted(scene.left_out))}; convert to paths to keep them")
    return {"units": page.units, **noted}, planes


def _height(text: str | None) -> float | None:
    return None if text is None else float(as_numbers(text, f"the data-height {text[:20]!r}"))


def _page(style: Style) -> _Page:
    box = values.view_box(style.get("viewBox"))
    sides = [style.get(side) for side in ("width", "height")]
    width, height = (max(values.parse_length(side, whole=0), 0) for side in sides)  # 0 if not fixed
    physical = any((values.quantity(side) or (0, ""))[1] in values.MILLIMETRES for side in sides)
    units = "mm" if physical else None
    if box is None:
        view = 0.0, 0.0, width or _WINDOW, height or _WINDOW
        scales = np.full(2, values.MILLIMETRES_PER_PIXEL if physical else 1.0)
        return _Page(view, view if width and height else None, scales, units)
    scale = max(width / box[2], height / box[3]) or 1.0
    port = 0.0, 0.0, width or box[2] * scale, height or box[3] * scale
    matrix = values.fit_view(box, port, style.get("preserveAspectRatio", ""))
    scales = matrix.diagonal()[:2]
    visible = (*-matrix[:2, 2] / scales, *port[2:] / scales)
    if np.allclose(visible, box, rtol=1e-9, atol=1e-9 * max(box[2:])):
        visible = box  # so that rounding does not trim a shape that reaches the edge
    scales = scales * values.MILLIMETRES_PER_PIXEL if physical else scales / scales.min()
    return _Page(box, visible, np.array([float(f"{each:.14g}") for each in scales]), units)
