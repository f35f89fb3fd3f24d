"""The region that shapes leave dark on white paper, when painted in order."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from loopdraw.errors import warn
from loopdraw.geometry.polygons import made_valid
from loopdraw.geometry.regions import (
    OverlayStep,
    fill_region,
    nested_region,
    overlay,
    polygons_of,
    union_of,
)
from loopdraw.geometry.stack import as_numbers
from loopdraw.io.svg.paths import Subpath
from loopdraw.io.svg.values import IDENTITY, Colour, apply

PALE = 0.8  # a colour with no channel below this is paper
WHITE = 0.95
FAINT = 0.5  # paint that is less opaque than this leaves what is under it
_CLOSING_GAP = 0.01  # of its size: a stroke whose ends are this near is closed


class Pen(NamedTuple):
    """How a stroke is drawn. Its `width` is in the shape's own units, unless it is `fixed`."""

    width: float
    cap: str
    join: str
    mitre_limit: float
    fixed: bool
    under_fill: bool


@dataclass(eq=False)
class Shape:
    """A drawn element. `matrix` places its `subpaths`; `clip` is placed already."""

    subpaths: list[Subpath]
    fill: Colour | None
    stroke: Colour | None
    pen: Pen | None
    even_odd: bool
    layer: str | None  # the data-height of its layer
    opacity: float = 1.0
    clip: Geometry | None = None
    matrix: np.ndarray = field(default_factory=lambda: IDENTITY)

    def filled(self) -> Geometry:
        """What its fill covers, before clipping."""
        return self._enclosed(self.subpaths, self.even_odd)

    def outlined(self) -> Geometry:
        """What its closed subpaths enclose, where one inside another is a hole."""
        return self._enclosed([each for each in self.subpaths if _is_loop(each)], even_odd=True)

    def stroked(self, loops_only: bool) -> Geometry:
        """What its stroke covers, before clipping."""
        assert self.pen is not None
        before, after = (self.matrix, IDENTITY) if self.pen.fixed else (IDENTITY, self.matrix)
        lines = [
            shapely.linestrings(_placed(before, np.vstack([points, points[: int(closed)]])))
            for points, closed in filter(_is_loop if loops_only else None, self.subpaths)
        ]
        width, cap, join, limit, *_ = self.pen
        bands = shapely.buffer(
            lines, width / 2, quad_segs=16, cap_style=cap, join_style=join, mitre_limit=limit
        )
        return moved(union_of(list(bands)), after)

    def clipped(self, region: Geometry) -> Geometry:
        """The part of `region` inside its clip."""
        return within(region, self.clip)

    def _enclosed(self, subpaths: list[Subpath], even_odd: bool) -> Geometry:
        return fill_region([_placed(self.matrix, each.points) for each in subpaths], even_odd)


def moved(region: Geometry, matrix: np.ndarray) -> Geometry:
    """`region` moved by `matrix`, and mended if rounding or a flat matrix has spoiled it."""
    if matrix is IDENTITY:
        return region
    return made_valid(shapely.transform(region, partial(_placed, matrix)))


def within(region: Geometry, clip: Geometry | None) -> Geometry:
    """The part of `region` inside `clip`; all of it if there is none."""
    if clip is None:
        return region
    shapely.prepare(clip)
    if clip.covers(region):
        return region
    return shapely.multipolygons(polygons_of(region.intersection(clip)))


def dark_region(shapes: list[Shape], page: Geometry | None) -> Geometry:
    """What `shapes` paint on the `page`; docs/svg.md has the rules."""
    # A drawing with nothing dark in it is of its pale shapes, or else of its white ones.
    for pale, faint in (PALE, FAINT), (WHITE, 1e-6), (np.inf, 1e-6):
        steps, outlines, pale_shapes = _sort_paints(shapes, page, pale, faint)
        if outlines or any(adds for _, adds in steps):
            break
    if pale_shapes:
        warn(f"pale or faint shapes count as paper ({pale_shapes:,} of them); darken any to keep")
    strokes = (s for s in shapes if s.stroke and s.stroke[3] * s.opacity and not s.fill)
    if (steps or outlines) and not all(_is_loop(each) for s in strokes for each in s.subpaths):
        warn("open strokes are left out; convert them to paths to keep them")
    regions = [overlay(steps)]
    for clipped_alike in outlines.values():
        areas, clips = zip(*clipped_alike)
        regions.append(within(nested_region(areas), clips[0]))
    return within(union_of(regions), page)


def bright_region(shapes: list[Shape], by_alpha: bool) -> Geometry:
    """Where a mask of these `shapes` lets at least half of the paint through."""
    steps = []
    for shape in shapes:
        for (red, green, blue, alpha), cover in _paints(shape, shape.filled, loops_only=False):
            brightness = 1 if by_alpha else 0.2125 * red + 0.7154 * green + 0.0721 * blue
            if alpha >= FAINT:
                steps.append((shape.clipped(cover()), brightness * alpha >= 0.5))
    return overlay(steps)


def _sort_paints(
    shapes: list[Shape], page: Geometry | None, pale: float, faint: float
) -> tuple[list[OverlayStep], dict[bytes | None, list[tuple[Geometry, Geometry | None]]], int]:
    """The steps of painting, the bare outlines under each clip, and a count of pale shapes."""
    steps: list[OverlayStep] = []
    outlines, colours, left_out = defaultdict(list), [], set()
    for shape in shapes:
        bare = shape.fill is None or not shape.fill[3]
        filled = cache(shape.filled)
        flat = bare or (shape.stroke is not None and filled().is_empty)
        for paint, cover in _paints(shape, filled, loops_only=flat):
            adds = min(paint[:3]) < pale
            if paint[3] >= faint and bare and adds:
                if not (area := shape.outlined()).is_empty:
                    outlines[shape.clip and shape.clip.wkb].append((area, shape.clip))
            elif paint[3] and not (region := shape.clipped(cover())).is_empty:
                is_backdrop = not steps and _fills_page(region, page)
                if paint[3] >= faint and (adds or steps):
                    steps.append((region, adds))
                    colours.append(paint)
                if (paint[3] < faint or not adds) and min(paint[:3]) < WHITE and not is_backdrop:
                    left_out.add(shape)
    if steps and _fills_page(steps[0][0], page):
        # A backdrop, as Figma's frames have, lies under other ink. A plate has holes in it.
        under_ink = steps[1][1] and colours[0] != colours[1] if steps[1:] else bool(outlines)
        if min(colours[0][:3]) >= WHITE:  # white shapes on it do not show
            steps.clear()
        elif under_ink or min(colours[0][:3]) >= PALE:
            del steps[0]
    return steps, outlines, len(left_out)


def _paints(
    shape: Shape, filled: Callable[[], Geometry], loops_only: bool
) -> Iterator[tuple[Colour, Callable[[], Geometry]]]:
    """The colours of a shape in the order of painting, each with a function for its region."""
    paints: list[tuple[Colour | None, Callable[[], Geometry]]] = [
        (shape.fill, filled),
        (shape.stroke, partial(shape.stroked, loops_only)),
    ]
    for paint, cover in paints[:: -1 if shape.pen and shape.pen.under_fill else 1]:
        if paint is not None:
            yield (*paint[:3], paint[3] * shape.opacity), cover


def _fills_page(region: Geometry, page: Geometry | None) -> bool:
    if page is None or region.area < 0.999 * page.area:
        return False
    return region.intersection(page).area > 0.999 * page.area


def _placed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return as_numbers(apply(matrix, points), "coordinates")


def _is_loop(subpath: Subpath) -> bool:
    points, closed = subpath
    gap = 0 if closed else np.abs(points[0] - points[-1]).max()
    return not gap or gap <= _CLOSING_GAP * np.ptp(points, axis=0).max()
