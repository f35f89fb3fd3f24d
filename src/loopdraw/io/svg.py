"""Outlines from SVG drawings, and stacks from the SVG planes that `svg_writing` makes."""

import io
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
import svgelements

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable
from loopdraw.geometry.polygons import lies_inside
from loopdraw.geometry.regions import fill_region, nested_region, region_loops
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.contours import reading
from loopdraw.limits import MAX_SVG_BYTES, MAX_SVG_ELEMENTS

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6}
_NEVER_DRAWN = ("mask", "marker", "pattern", "symbol")
_CURVE_ERROR = 2e-4  # of the size of the shape that the curve belongs to
_NO_SHAPES_MESSAGE = "has no closed shapes; convert any text or strokes to paths first"


def load_outlines(path: PathLike) -> list[np.ndarray]:
    """The (n, 2) loops around all that the SVG drawing at `path` fills, with (u, v) = (x, -y).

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
    if "data-axis" not in page and not any(planes.values()):
        raise InputError(_NO_SHAPES_MESSAGE)
    heights = sorted(planes)
    whole = page.get("data-planes") == str(len(heights)) and "data-extent" in page
    extent = as_numbers(page["data-extent"].split(), "data-extent") if whole else None
    axis, up = page.get("data-axis", "z"), page.get("data-up", "y")
    return LoopStack(axis, heights, [planes[height] for height in heights], extent, up)


def _read(path: Path) -> tuple[dict[str, str], dict[float | None, list[np.ndarray]]]:
    """The page's attributes, and the loops of each layer's height."""
    check_readable(path, MAX_SVG_BYTES)
    with reading("SVG"):
        root = ElementTree.parse(path).getroot()
        if _tag(root) != "svg":
            raise InputError(f"is not an SVG drawing: it begins with <{_tag(root)}>")
        _check_clones(root)
        page = dict(root.attrib)
        scale, view = _take_page(root)
        _prepare(root)
        drawing = svgelements.SVG.parse(
            io.BytesIO(ElementTree.tostring(root)),
            reify=False,
            width=view[2],
            height=view[3],
            on_error="raise",
        )
        layers: dict[float | None, list[Any]] = defaultdict(list)
        for element in root.iterfind(".//*[@data-height]"):
            layers[float(element.attrib["data-height"])] = []
        for shape in _visible(drawing):
            height = shape.values.get("data-height")  # inherited from its layer
            layers[None if height is None else float(height)].append(shape)
        regions = {height: _painted(shapes, view) for height, shapes in layers.items()}
    return page, {
        height: region_loops(shapely.transform(region, lambda xy: xy * [scale, -scale]))
        for height, region in regions.items()
    }


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _check_clones(root: ElementTree.Element) -> None:
    """Clones of clones multiply, so count them before they are expanded."""
    by_id = {f"#{element.get('id')}": element for element in root.iterfind(".//*[@id]")}

    @cache
    def count(element: ElementTree.Element) -> int:
        links = [value for key, value in element.items() if key.endswith("href")]
        clones = [by_id[link] for link in links if link in by_id and _tag(element) == "use"]
        return 1 + sum(map(count, [*element, *clones]))

    if count(root) > MAX_SVG_ELEMENTS:
        raise InputError(f"is past the limit of {MAX_SVG_ELEMENTS:,} elements, clones included")


def _take_page(root: ElementTree.Element) -> tuple[float, list[float]]:
    """Remove the page's size from `root`; give the length of a user unit, and the view box."""
    lengths = [svgelements.Length(root.attrib.pop(side, "100%")) for side in ("width", "height")]
    box = root.attrib.pop("viewBox", "").replace(",", " ").split()
    millimetres = [
        n.amount * _MILLIMETRES[n.units] if n.units in _MILLIMETRES else None for n in lengths
    ]
    if not box:
        view = [0.0, 0.0, *(float(n.value(ppi=96, relative_length=1000)) for n in lengths)]
    else:
        view = [float(number) for number in box]
    scales = [mm / side for mm, side in zip(millimetres, view[2:]) if mm]
    return (min(scales) if scales and "data-axis" not in root.attrib else 1.0), view


def _prepare(root: ElementTree.Element) -> None:
    """svgelements draws masks and symbols where they stand, and applies styles only forwards."""
    definitions = ElementTree.Element("defs")
    for parent in list(root.iter()):
        moved = [child for child in parent if _tag(child) in (*_NEVER_DRAWN, "style")]
        for child in moved:
            parent.remove(child)
        definitions.extend(moved)
    root.insert(0, definitions)


def _visible(drawing: Any) -> Iterator[Any]:
    for element in drawing.elements():
        if isinstance(element, svgelements.Shape):
            hidden = element.values.get("visibility") in ("hidden", "collapse")
            if not hidden and element.values.get("opacity") not in ("0", "0.0"):
                yield element


def _painted(shapes: list[Any], view: list[float]) -> shapely.Geometry:
    """Filled shapes add up, white ones on top of them erase, and bare outlines nest."""
    page = shapely.box(view[0], view[1], view[0] + view[2], view[1] + view[3])
    region, outlines = shapely.Polygon(), []
    pending: list[shapely.Geometry] = []  # joined all at once, which is far faster
    for i, shape in enumerate(shapes):
        bare = shape.fill is None or not shape.fill.alpha
        if bare and (shape.stroke is None or not shape.stroke.alpha):
            continue
        area = fill_region(
            _rings(shape, closed_only=bare), bare or shape.values.get("fill-rule") == "evenodd"
        )
        if area.is_empty or (
            i == 0 and len(shapes) > 1 and _is_backdrop(shape, area, page, shapes[1])
        ):
            continue
        if bare:
            outlines.append(area)
        elif shape.fill.hexrgb == "#ffffff":
            region, pending = shapely.union_all([region, *pending]), []
            region = region.difference(area) if lies_inside(area, region) else region.union(area)
        else:
            pending.append(area)
    parts = [part for part in (region, *pending, nested_region(outlines)) if not part.is_empty]
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def _is_backdrop(shape: Any, area: shapely.Geometry, page: shapely.Geometry, above: Any) -> bool:
    """A coloured rectangle that fills the page, as Figma's frames do; not a plate with a hole."""
    if shape.fill is None or not shape.fill.alpha or not isinstance(shape, svgelements.Rect):
        return False
    return area.intersection(page).area > 0.999 * page.area and above.fill != "white"


def _rings(shape: Any, closed_only: bool) -> list[np.ndarray]:
    """The shape's subpaths as points. Transforms come last, as they can shear an arc."""
    runs: list[list[Any]] = []
    ended = True
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move):
            ended = True
        elif segment.start is not None:
            if ended:
                runs.append([])
            runs[-1].append(segment)
            ended = isinstance(segment, svgelements.Close)
    m, rings = shape.transform, []
    for run in runs:
        coarse = [
            _along(segment, 1 if isinstance(segment, svgelements.Linear) else 8) for segment in run
        ]
        size = np.ptp(np.concatenate(coarse), axis=0).max()
        if not size or (closed_only and np.abs(coarse[0][0] - coarse[-1][-1]).max() > 0.01 * size):
            continue
        pieces = [coarse[0][:1]]
        for segment, points in zip(run, coarse):
            if len(points) > 2:  # a chord's error is an eighth of the second difference
                error = np.abs(np.diff(points, 2, axis=0)).max() / 8
                points = _along(
                    segment, max(1, int(np.ceil(8 * np.sqrt(error / (_CURVE_ERROR * size)))))
                )
            pieces.append(points[1:])
        ring = as_numbers(np.concatenate(pieces), "coordinates")
        ring = ring[np.abs(ring - np.roll(ring, -1, axis=0)).max(axis=1) > 1e-9 * size]
        rings.append(ring @ [[m.a, m.b], [m.c, m.d]] + [m.e, m.f])
    return rings


def _along(segment: Any, steps: int) -> np.ndarray:
    if steps == 1:
        return np.array([(point.x, point.y) for point in (segment.start, segment.end)])
    return np.asarray(segment.npoint(np.linspace(0, 1, steps + 1)), dtype=float)
