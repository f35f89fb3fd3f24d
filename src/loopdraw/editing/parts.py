"""Find the part that a loop belongs to, such as a handle, a leg or a cavity."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from loopdraw.editing.outlines import Loops, enclosed, main_outline, mended, surrounds
from loopdraw.geometry.polygons import equivalent_radius, is_hole
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops

MAX_GROWTH = 2.2  # a loop this many times as wide as a part's last section is something else


@dataclass
class Part:
    """By plane: a part's own loops, its roots where it runs into a wall, and the other loops."""

    loops: dict[int, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    roots: dict[int, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    rest: dict[int, list[np.ndarray]] = field(default_factory=dict)


def filled(loops: Loops) -> Any:
    """All that a plane's outlines enclose, cavities included."""
    shapes = [enclosed(loop) for loop in loops if not is_hole(loop)]
    return shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)


def outer_loop(region: Any) -> np.ndarray:
    """The outline of a region's largest piece."""
    return region_loops(region)[0]


def _offset(region: Any, distance: float) -> Any:
    """`region` grown or shrunk with its corners kept. Mitres can cross, which is mended."""
    return mended(region.buffer(distance, join_style="mitre"))


def protrusions(region: Any, body: Any, least_area: float) -> list[Any]:
    """The large pieces of `region` outside `body`, without slivers, each rooted a little in it."""
    sliver = 0.12 * np.sqrt(least_area)
    cores = polygons_of(_offset(region.difference(body), -sliver))
    pieces = [_offset(core, 2 * sliver).intersection(region) for core in cores]
    return [piece for piece in pieces if piece.difference(body).area > least_area]


def find_part(
    planes: Sequence[Loops],
    plane: int,
    loops: Loops,
    index: int,
    ways: Sequence[int] = (1, -1),
    barred: Container[int] = (),
) -> Part:
    """The part through loop `index` of `loops`, on `plane`, as far as any `barred` plane."""
    part = Part()
    part.loops[plane].append(loops[index])
    part.rest[plane] = [loop for i, loop in enumerate(loops) if i != index]
    pending = [(plane, loops[index], False)]
    ends: list[tuple[int, int, np.ndarray]] = []
    widest = 1.5 * MAX_GROWTH * equivalent_radius(loops[index])
    while pending or ends:
        if not pending:  # an arch may go on from its root as a loop of its own
            pending = [(k, root, True) for k, root in _cut_roots(part, planes, *ends.pop(), barred)]
            continue
        here, loop, rooted = pending.pop()
        for k in (here + way for way in ways):
            if not 0 <= k < len(planes) or k in barred or k == plane:
                continue
            rest = part.rest.get(k, planes[k])
            met = _met(loop, rest)
            largest = min(widest, equivalent_radius(loop) * (1 if rooted else MAX_GROWTH))
            if rooted and (main := main_outline(rest)) is not None:
                met = [x for x in met if x is not rest[main]]
            own = [x for x in met if is_hole(x) or _goes_on(x, largest, loop, part.rest[here])]
            if own:
                part.rest[k] = [x for x in rest if not any(x is o or surrounds(o, x) for o in own)]
                part.loops[k] += own
                pending += [(k, other, False) for other in own]
            elif met and not rooted:
                bodiless = main_outline(part.rest[here]) is None
                if bodiless and (past := _past_rail(part, planes, k, k - here, loop, barred)):
                    pending.append((*past, False))
                ends.append((here, k - here, loop))
    return part


def _past_rail(
    part: Part,
    planes: Sequence[Loops],
    start: int,
    way: int,
    loop: np.ndarray,
    barred: Container[int],
) -> tuple[int, np.ndarray] | None:
    """Take up a leg again beyond a thin rail that crosses it; the rail stays."""
    section = enclosed(loop)
    for k in range(start, start + way * max(4, len(planes) // 10), way):
        rest = part.rest.get(k, planes[k]) if 0 <= k < len(planes) and k not in barred else []
        if len(met := _met(loop, rest)) != 1:
            return None
        shape = enclosed(met[0])
        if shape.intersection(section).area > 0.4 * shape.union(section).area:
            part.rest[k] = [x for x in rest if x is not met[0]]
            part.loops[k].append(met[0])
            return k, met[0]
        shape = plane_region([met[0], *(x for x in rest if is_hole(x) and surrounds(met[0], x))])
        if shape.area / shape.length > 3 * section.area / section.length:
            return None
    return None


def _met(loop: np.ndarray, others: Loops) -> list[np.ndarray]:
    """Those of the next plane's loops that `loop` may run on into."""
    hole, shape = is_hole(loop), enclosed(loop)
    alike = [other for other in others if is_hole(other) == hole]
    gaps = shapely.distance(shape, [enclosed(other) for other in alike])
    slack = 0 if hole or (gaps == 0).any() else equivalent_radius(loop)
    return [other for other, gap in zip(alike, gaps) if gap <= slack]


def _goes_on(loop: np.ndarray, largest: float, last: np.ndarray, beside_last: Loops) -> bool:
    """Whether `loop` is a part's next section after `last`, and not a body that it runs into."""
    if equivalent_radius(loop) > largest:
        return False
    shape = enclosed(loop)
    larger = (
        x
        for x in beside_last
        if not is_hole(x) and equivalent_radius(x) > 1.1 * equivalent_radius(last)
    )
    return not any(
        shape.intersection(x).area > 0.3 * min(x.area, shape.area) for x in map(enclosed, larger)
    )


def _cut_roots(
    part: Part,
    planes: Sequence[Loops],
    here: int,
    way: int,
    loop: np.ndarray,
    barred: Container[int],
) -> Iterator[tuple[int, np.ndarray]]:
    """Take the stump off the wall that a part runs into, by carrying the wall on beneath it."""
    section = enclosed(loop)
    radius = 2 * section.area / section.length
    if (main := main_outline(part.rest[here])) is None:
        return
    wall = enclosed(part.rest[here][main])
    span = shapely.union(section, shapely.shortest_line(section, wall)).convex_hull
    window, areas = span.buffer(1.2 * radius, quad_segs=3), []
    for k in range(here + way, len(planes) if way > 0 else -1, way):
        rest = list(part.rest.get(k, planes[k]))
        shapes = [shapely.Polygon() if is_hole(x) else enclosed(x) for x in rest]
        overlaps = shapely.area(shapely.intersection(wall, shapes))
        if k in barred or not overlaps.any():
            return
        body = shapes[overlaps.argmax()]
        marks = shapely.line_interpolate_point(
            wall.boundary, np.linspace(0, 1, 25), normalized=True
        )
        gaps = shapely.distance(marks, body.boundary) * np.where(shapely.within(marks, body), 1, -1)
        wall = _offset(wall, np.median(gaps))
        stump = body.difference(wall).intersection(window)
        around = body.difference(wall).intersection(window.buffer(radius, quad_segs=2))
        if (
            stump.buffer(-0.15 * radius).is_empty
            or around.area > 1.6 * stump.area
            or stump.area > 0.8 * body.area
        ):
            return
        areas.append(stump.area)
        if len(areas) > 2 and 0.85 * areas[-2] < areas[-1] < 1.5 * radius**2:
            return  # a faint ridge that does not dwindle is the wall's own
        root = max(polygons_of(stump), key=shapely.area)
        cleaned = outer_loop(body.difference(stump.buffer(1e-6 * radius, quad_segs=1)))
        rest[overlaps.argmax()] = cleaned
        part.rest[k] = rest
        part.roots[k].append(outer_loop(root.buffer(0.7 * radius, quad_segs=2).intersection(body)))
        yield k, part.roots[k][-1]
        wall = enclosed(cleaned)
