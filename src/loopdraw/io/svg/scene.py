"""Resolve an SVG document to a flat list of shapes: clones, viewports, clips and masks."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely import Geometry

from loopdraw.errors import InputError
from loopdraw.geometry.regions import overlay
from loopdraw.io.svg import values
from loopdraw.io.svg.painting import Pen, Shape, bright_region, moved, within
from loopdraw.io.svg.paths import BASIC_SHAPES, basic_shape, path_data
from loopdraw.io.svg.styles import Cascade, Style, tag_of
from loopdraw.io.svg.values import FONT_SIZE, IDENTITY, Box, Colour
from loopdraw.limits import MAX_SVG_ELEMENTS, MAX_SVG_POINTS

_URL = re.compile(r"url\(\s*['\"]?#?(.*?)['\"]?\s*\)\s*(.*)", re.DOTALL)
_XLINK = "{http://www.w3.org/1999/xlink}href"
_IN_CLIP = (
    "--in clip"  # set in the styles of a clipPath's content; it is inherited as variables are
)
_BLACK = (0.0, 0.0, 0.0, 1.0)
_CAPS, _JOINS = {"round": "round", "square": "square"}, {"round": "round", "bevel": "bevel"}
_ACROSS, _DOWN = ("x", "cx", "rx", "x1", "x2", "width"), ("y", "cy", "ry", "y1", "y2", "height")


def box_region(box: Box) -> Geometry:
    """The rectangle `box` as a region."""
    return shapely.box(box[0], box[1], box[0] + box[2], box[1] + box[3])


class Drawing:
    """Draws the document under `root`. Each step gives shapes in its parent's user units."""

    def __init__(self, root: Element) -> None:
        self.left_out: set[str] = set()  # kinds of content that a browser would draw
        self._root, self._cascade = root, Cascade(root)
        self._by_id = {each.get("id"): each for each in reversed(list(root.iter()))}
        self._open: set[Element] = set()  # being drawn, so that none can refer to itself
        self._elements = self._points = 0
        self._path_data = cache(path_data)
        self._clips: dict[tuple[Element, Box], Geometry] = {}
        self._check_clones()

    def page_style(self) -> Style:
        """The attributes and properties of the root."""
        return self._cascade.in_place(self._root)

    def shapes(self, view: Box) -> list[Shape]:
        """All the visible shapes in the order of painting, for a page that shows `view`."""
        style = self.page_style()
        if style.get("display") == "none":
            return []
        shapes = self._draw_all(self._root, style, view)
        return self._finish(shapes, {"transform-origin": "center", **style}, view)

    def _check_clones(self) -> None:
        """Clones of clones multiply, so count them before they are expanded."""
        counts: dict[Element, int] = {}

        def count(element: Element) -> int:
            if element not in counts:
                counts[element] = 0
                source = self._linked(element) if tag_of(element) == "use" else None
                inner = [*element] if source is None else [source]
                counts[element] = 1 + sum(map(count, inner))
            return counts[element]

        self._count(elements=count(self._root), points=0)
        self._elements = 0

    def _count(self, elements: int, points: int) -> None:
        self._elements += elements
        self._points += points
        if self._elements > MAX_SVG_ELEMENTS or self._points > MAX_SVG_POINTS:
            raise InputError(
                f"is past the limit of {MAX_SVG_ELEMENTS:,} elements or {MAX_SVG_POINTS:,} points, "
                "clones included"
            )

    def _linked(self, element: Element) -> Element | None:
        link = element.get("href", element.get(_XLINK, "")).strip()
        return self._by_id.get(link[1:]) if link.startswith("#") else None

    def _named(self, value: str | None, tag: str) -> Element | None:
        """The element of kind `tag` that a value such as url(#a) names."""
        found = self._by_id.get(url[1]) if (url := _URL.match(value or "")) else None
        usable = found is not None and tag_of(found) == tag and found not in self._open
        return found if usable else None

    def _draw_all(self, elements: Iterable[Element], parent: Style, view: Box) -> list[Shape]:
        return [shape for element in elements for shape in self._draw(element, parent, view)]

    def _draw(
        self, element: Element, parent: Style, view: Box, clone: Style | None = None
    ) -> list[Shape]:
        """`clone` is the style of the `<use>` that draws the element, if one does."""
        self._count(elements=1, points=0)
        tag, style = tag_of(element), self._cascade.style(element, parent)
        hidden = style.get("display") == "none" and tag != "symbol"
        if hidden or element in self._open or not _meets_conditions(element):
            return []
        self._open.add(element)
        shapes = []
        if tag == "path" or tag in BASIC_SHAPES:
            shapes = self._shape(tag, style, view)
        elif tag in ("g", "a"):
            shapes = self._draw_all(element, style, view)
        elif tag == "switch":
            drawable = [each for each in element if tag_of(each) not in ("title", "desc")]
            shapes = self._draw_all(list(filter(_meets_conditions, drawable))[:1], style, view)
        elif tag == "svg" or (tag == "symbol" and clone is not None):
            sizes = {side: clone[side] for side in ("width", "height") if clone and side in clone}
            shapes = self._viewport(element, style | sizes, view)
        elif tag == "use" and (source := self._linked(element)) is not None:
            shapes = self._draw(source, style, view, clone=style)
        elif tag in ("text", "image"):
            self.left_out.add("text" if tag == "text" else "pictures")
        shapes = self._finish(shapes, style, view, is_clone=tag == "use")
        self._open.remove(element)
        return shapes

    def _shape(self, tag: str, style: Style, view: Box) -> list[Shape]:
        if style.get("visibility") in ("hidden", "collapse"):
            return []
        size = _sizes(style, view)
        subpaths = (
            self._path_data(style.get("d", "")) if tag == "path" else basic_shape(tag, style, size)
        )
        self._count(elements=0, points=sum(len(each.points) for each in subpaths))
        fill, stroke, pen = self._paint(style, "fill"), self._paint(style, "stroke"), None
        if stroke:
            order = [*style.get("paint-order", "").split(), "fill", "stroke"]
            pen = Pen(
                width=max(size("stroke-width") if "stroke-width" in style else 1.0, 0.0),
                cap=_CAPS.get(style.get("stroke-linecap", ""), "flat"),
                join=_JOINS.get(style.get("stroke-linejoin", ""), "mitre"),
                mitre_limit=max(values.parse_length(style.get("stroke-miterlimit"), 0, 4), 1),
                fixed=style.get("vector-effect") == "non-scaling-stroke",
                under_fill=order.index("stroke") < order.index("fill"),
            )
        even_odd = style.get("clip-rule" if _IN_CLIP in style else "fill-rule") == "evenodd"
        shape = Shape(subpaths, fill, stroke, pen, even_odd, style.get("data-height"))
        return [shape] if subpaths else []

    def _paint(self, style: Style, kind: str) -> Colour | None:
        """The colour of the "fill" or the "stroke". A gradient counts as its mean."""
        default = _BLACK if kind == "fill" else None
        text = style.get(kind, "")
        if url := _URL.match(text):
            server = self._by_id.get(url[1])
            paint = _colour(url[2], style, None) if server is None else self._mean_colour(server)
        else:
            paint = _colour(text, style, default)
        return paint and (*paint[:3], paint[3] * values.fraction(style.get(f"{kind}-opacity")))

    def _mean_colour(self, server: Element | None) -> Colour | None:
        if server is not None and tag_of(server) == "pattern":
            return _BLACK
        seen = set()
        while server is not None and server not in seen:
            seen.add(server)
            if stops := [self._cascade.in_place(e) for e in server if tag_of(e) == "stop"]:
                colours = np.array(
                    [_colour(s.get("stop-color", ""), s, _BLACK) or _BLACK for s in stops]
                )
                colours[:, 3] *= [values.fraction(stop.get("stop-opacity")) for stop in stops]
                return tuple(colours.mean(axis=0).tolist())
            server = self._linked(server)
        return None

    def _viewport(self, element: Element, style: Style, view: Box) -> list[Shape]:
        size = _sizes({"width": "100%", "height": "100%", **style}, view)
        port = size("x"), size("y"), size("width"), size("height")
        if not min(port[2:]) > 0:
            return []
        inner = values.view_box(style.get("viewBox")) or (0, 0, *port[2:])
        shapes = self._draw_all(element, style, inner)
        _move(shapes, values.fit_view(inner, port, style.get("preserveAspectRatio", "")))
        if style.get("overflow") not in ("visible", "auto"):
            _clip(shapes, box_region(port))
        return shapes

    def _finish(
        self, shapes: list[Shape], style: Style, view: Box, is_clone: bool = False
    ) -> list[Shape]:
        """Apply an element's opacity, clip, mask and transform to what it has drawn."""
        if not shapes:
            return []
        if (opacity := values.fraction(style.get("opacity"))) < 1:
            for shape in shapes:
                shape.opacity *= opacity
        if (clip := self._named(style.get("clip-path"), "clipPath")) is not None:
            _clip(shapes, self._clip_region(clip, shapes, view))
        elif not style.get("clip-path", "none").startswith(("none", "url")):
            self.left_out.add("clipping by CSS shapes")
        if (mask := self._named(style.get("mask", style.get("mask-image")), "mask")) is not None:
            _clip(shapes, self._mask_region(mask, shapes, view))
        if is_clone and ("x" in style or "y" in style):
            _move(shapes, values.translation(*map(_sizes(style, view), "xy")))
        if "transform" in style:
            own_box = style.get("transform-box", "view-box") != "view-box"
            box = _bounding_box(shapes) if own_box else (0, 0, *view[2:])
            _move(shapes, values.transform(style["transform"], style.get("transform-origin"), box))
        return shapes

    @contextmanager
    def _drawing(self, element: Element) -> Iterator[None]:
        self._open.add(element)
        yield
        self._open.remove(element)

    def _clip_region(self, clip: Element, target: list[Shape], view: Box) -> Geometry:
        style = self._cascade.in_place(clip)
        if (clip, view) not in self._clips:
            drawn = [each for each in clip if tag_of(each) != "g"]
            with self._drawing(clip):
                shapes = self._draw_all(drawn, style | {_IN_CLIP: ""}, view)
            self._clips[clip, view] = overlay([(s.clipped(s.filled()), True) for s in shapes])
        region = self._clips[clip, view]
        if style.get("clipPathUnits") == "objectBoundingBox":
            region = moved(region, values.onto_box(_bounding_box(target)))
        if "transform" in style:
            origin = style.get("transform-origin")
            region = moved(region, values.transform(style["transform"], origin, (0, 0, *view[2:])))
        with self._drawing(clip):
            if (outer := self._named(style.get("clip-path"), "clipPath")) is not None:
                region = within(region, self._clip_region(outer, target, view))
        return region

    def _mask_region(self, mask: Element, target: list[Shape], view: Box) -> Geometry:
        style, to_target = self._cascade.in_place(mask), values.onto_box(_bounding_box(target))
        with self._drawing(mask):
            shapes = self._draw_all(mask, style, view)
        region = bright_region(shapes, by_alpha=style.get("mask-type") == "alpha")
        if style.get("maskContentUnits") == "objectBoundingBox":
            region = moved(region, to_target)
        relative = style.get("maskUnits") != "userSpaceOnUse"
        usual = {"x": "-10%", "y": "-10%", "width": "120%", "height": "120%"}
        size = _sizes(usual | style, (0, 0, 1, 1) if relative else view)
        frame = box_region((size("x"), size("y"), size("width"), size("height")))
        return within(region, moved(frame, to_target if relative else IDENTITY))


def _meets_conditions(element: Element) -> bool:
    languages = re.split(r"[-,\s]+", element.get("systemLanguage", "en"))
    return "requiredExtensions" not in element.attrib and "en" in languages


def _colour(text: str, style: Style, default: Colour | None) -> Colour | None:
    if text.lower() == "currentcolor":
        return values.colour(style.get("color", "black")) or _BLACK
    return None if text == "none" else values.colour(text.partition(" icc-color")[0]) or default


def _sizes(style: Style, view: Box) -> Callable[[str], float]:
    """A function from the name of an attribute to its length in user units."""
    diagonal, font = math.hypot(*view[2:]) / math.sqrt(2), float(style.get("font-size", FONT_SIZE))

    def size(name: str) -> float:
        whole = view[2] if name in _ACROSS else view[3] if name in _DOWN else diagonal
        return values.parse_length(style.get(name), whole, font=font)

    return size


def _bounding_box(shapes: list[Shape]) -> Box:
    points = np.vstack([values.apply(s.matrix, each.points) for s in shapes for each in s.subpaths])
    (x, y), (width, height) = points.min(axis=0), np.ptp(points, axis=0)
    return x, y, width, height


def _move(shapes: list[Shape], matrix: np.ndarray) -> None:
    _change_clips(shapes, lambda clip: None if clip is None else moved(clip, matrix))
    for shape in shapes:
        shape.matrix = matrix @ shape.matrix


def _clip(shapes: list[Shape], region: Geometry) -> None:
    _change_clips(shapes, lambda clip: within(region, clip))


def _change_clips(
    shapes: list[Shape], change: Callable[[Geometry | None], Geometry | None]
) -> None:
    """Many shapes share one clip, which is changed once."""
    clips = {id(shape.clip): shape.clip for shape in shapes}
    changed = {key: change(clip) for key, clip in clips.items()}
    for shape in shapes:
        shape.clip = changed[id(shape.clip)]
