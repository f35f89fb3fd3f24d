"""Edits that change which loops a plane has: `Insert`, `Delete` and `Replace`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import shapely

from loopdraw.editing import influences
from loopdraw.editing.deformations import Amount, Falloff, Motion
from loopdraw.editing.growing import grown, handle_near, outermost
from loopdraw.editing.outlines import (
    PlaneLoops,
    enclosed,
    main_outline,
    offset,
    outermost_loops,
    wound_among,
)
from loopdraw.editing.parts import Part, Proportions, merged, thickness
from loopdraw.editing.places import loop_at
from loopdraw.editing.shapes import Editable, Place, Solid, Span
from loopdraw.editing.sweeping import swept_solid
from loopdraw.editing.values import Scale
from loopdraw.editing.warping import Cage, Warp, matches
from loopdraw.geometry.polygons import (
    centroid,
    equivalent_radius,
    is_hole,
    oriented,
    signed_area,
    signed_distance,
)
from loopdraw.geometry.regions import polygons_of, region_loops
from loopdraw.geometry.stack import LoopStack

STUB = 0.2  # the size that a body narrows to at a plane that it is deleted from
WAIST = 0.55  # of the girth above and below: a body this narrow can become a handle
MAX_HANDLE_SLANT = 2.0  # between a handle's old loop and a new ring; more would be a kink
NEAR_HANDLE = 2.0  # of a ring's radius: a handle this near to it is bent through it
CONVEX = 0.8  # of its hull's area: an outline with less has bays
UNLIKE = 0.15  # of its area: a greater change of such an outline is spliced in
PROFILE_STEPS = 8  # sections taken between two replaced planes, to find the kinks of the wall
WING = 0.15  # a one-sided growth by this share of a loop's area is a part of its own
WING_LENGTH = 0.14  # of the shape's length, to each side


def inserted(
    shape: Editable, place: Place, outline: np.ndarray, proportions: Proportions
) -> Editable:
    """`shape` with a part through `outline`. A handle that is near it is led through it instead."""
    loops = shape.section(place.height)
    ring, drawn = wound_among(outline, loops), enclosed(outline)
    for i, loop in enumerate(loops):
        if is_hole(loop) or (drawn & enclosed(loop)).area < 0.5 * enclosed(loop).area:
            continue
        if i != main_outline(loops):  # most of a handle's section is no hole in it
            ring = oriented(outline, hole=False)
        elif not is_hole(ring):  # drawn over most of the body, it makes that swell
            swollen = region_loops(enclosed(loop) | drawn)[0]
            return replaced(shape, {place: [*loops[:i], swollen, *loops[i + 1 :]]})
    rings = {place.height: ring}
    parts, plane = shape.parts(place.height)
    part = handle_near(parts, plane, centroid(ring), thickness(drawn))
    limits = place.limits(place.height, place.height)
    if (
        part
        and not is_hole(ring)
        and len(_within(parts.stack, part, limits).loops) == len(part.loops)
    ):
        kept = outermost(parts, part, place)
        kept = {h: loop for h, loop in kept.items() if abs(h - place.height) > 0.9 * shape.slab}
        if kept and all(
            np.hypot(*(centroid(loop) - centroid(ring))) < MAX_HANDLE_SLANT * abs(h - place.height)
            for h, loop in kept.items()
        ):
            rings |= kept
            shape = shape.without(parts.stack, [part], limits)
            loops = shape.section(place.height)
        elif plane in part.loops and drawn.distance(
            enclosed(part.loops[plane][0])
        ) < NEAR_HANDLE * thickness(drawn):
            i = loop_at(loops, centroid(part.loops[plane][0]))
            shape = _part_warped(shape, place, loops[i], ring, None)
            return shape_with(shape, place, [*loops[:i], ring, *loops[i + 1 :]])
    return shape_with(grown(shape, place, rings, proportions), place, [*loops, ring])


def shape_with(shape: Editable, place: Place, loops: PlaneLoops) -> Editable:
    """With exactly `loops` at a place, whose plane a new part may have renumbered."""
    return shape.with_loops(int(np.abs(shape.planes.heights - place.height).argmin()), loops)


def deleted(shape: Editable, place: Place, doomed: PlaneLoops, at: Any = None) -> Editable:
    """Without the parts of some loops of a plane. The body narrows and is cut through.

    A thin body beside other loops, such as a neck between its handles, goes as they would.
    Where a handle has merged with the body, a point `at` its root still names the handle.
    """
    if not len(doomed):
        return shape
    parts, plane = shape.parts(place.height)
    limits = shape.short_of(place.limits(place.height, place.height))
    present = shape.section(place.height)
    doomed = outermost_loops(doomed)
    empties = len(doomed) == len(outermost_loops(present))
    bodies, outlines, cavities = [], [], defaultdict(list)
    for loop in doomed:
        part = parts.through(plane, loop)
        if part.is_body and at is not None:
            part = handle_near(parts, plane, np.array(at)) or part
        if part.is_body and (empties or not parts.is_thin(loop)):
            bodies.append(loop)
        elif is_hole(loop):  # those of one size are filled in one pass over the mesh
            cavities[round(np.log2(equivalent_radius(loop)))].append(
                _within(parts.stack, part, limits)
            )
        else:
            outlines.append(_within(parts.stack, part, limits))
    if outlines:
        shape = shape.without(parts.stack, outlines, limits)
    for group in cavities.values():
        shape = shape.without_cavity(parts.stack, merged(group), limits)
    for loop in bodies:
        others = [
            x for x in shape.section(place.height) if not enclosed(x).intersects(enclosed(loop))
        ]
        stub = centroid(loop) + STUB * (loop - centroid(loop))
        if not others:  # or what hangs on the body would be pulled in with it
            influence = influences.near(shape, place, centroid(loop), None)
            shape = shape.deformed(Motion(influence, Amount.of(Scale(0, STUB))))
        cut = enclosed(loop if others else stub).buffer(shape.slab * (0.5 if others else 4))
        half = shape.slab / 2
        shape = shape.joined(extruded(cut, place.height - half, place.height + half), subtract=True)
    return shape


def _within(stack: LoopStack, part: Part, limits: Span) -> Part:
    """As much of `part` as lies between two heights."""
    slack = np.diff(stack.heights).min(initial=np.ptp(stack.extent)) / 2
    free = (stack.heights > limits[0] + slack) & (stack.heights < limits[1] - slack)
    free[part.plane] = True
    loops, rest = ({k: x for k, x in own.items() if free[k]} for own in (part.loops, part.rest))
    return replace(part, loops=loops, rest=rest)


def extruded(region: shapely.Geometry, low: float, high: float) -> Solid:
    """The solid with the outline of `region` from `low` to `high`."""
    outline = region_loops(region)[0]
    return swept_solid(np.array([np.c_[outline, np.full(len(outline), h)] for h in (low, high)]))


def replaced(
    shape: Editable, planes: Mapping[Place, PlaneLoops], reach: float | None = None
) -> Editable:
    """With new loops on some rising `planes`: like ones deform, missing ones go, others grow."""
    for place, new in planes.items():
        for i, j in matches(old := shape.section(place.height), new).items():
            for wing in _wings(old[i], new[j]):
                shape = shape.joined(extruded(wing, *_wing_span(shape, place)))
    if _is_other_body(shape, planes):
        return _spliced(shape, planes)
    moves: dict[Place, tuple[list[np.ndarray], list[np.ndarray]]] = {}
    for place, new in planes.items():
        found = matches(old := shape.section(place.height), new)
        shape = deleted(shape, place, [loop for i, loop in enumerate(old) if i not in found])
    for place, new in planes.items():
        if found := matches(old := shape.section(place.height), new):
            moves[place] = [old[i] for i in found], [new[j] for j in found.values()]
    for run in _runs(list(moves)):
        # Each run fades out before the planes of the others, which are to be exact too.
        others = tuple(place.height for place in moves if place not in run)
        shape = _warped(shape, {x._replace(pins=x.pins + others): moves[x] for x in run}, reach)
    for place, new in planes.items():
        found = matches(shape.section(place.height), new)
        for j in sorted(set(range(len(new))) - {*found.values()}, key=lambda j: is_hole(new[j])):
            shape = grown(shape, place, {place.height: new[j]}, Proportions())
    for place, new in planes.items():
        shape = shape_with(shape, place, new)
    return shape


def _runs(places: list[Place]) -> list[list[Place]]:
    """Some rising `places`, parted wherever they skip a plane."""
    runs = groupby(enumerate(places), lambda pair: pair[1].plane - pair[0])
    return [[place for _, place in run] for _, run in runs]


def _is_other_body(shape: Editable, planes: Mapping[Place, PlaneLoops]) -> bool:
    """Whether a run of `planes` gives the body bays that differ too much to be bent into it."""
    if len(planes) < 2 or len(_runs(list(planes))) > 1:
        return False
    unlike = 0
    for place, new in planes.items():
        sides = shape.section(place.height), new
        was, now = (enclosed(max(x, key=signed_area)) if x else shapely.Polygon() for x in sides)
        if not was.intersects(now):
            return False
        bays = min(x.area / x.convex_hull.area for x in (was, now)) < CONVEX
        unlike += bays and (was ^ now).area > UNLIKE * was.area
    return unlike > len(planes) / 2


def _spliced(shape: Editable, planes: Mapping[Place, PlaneLoops]) -> Editable:
    """With the slabs of a run of `planes` cut out, and their loft put in."""
    from loopdraw.geometry.meshing import mesh_triangles

    heights, half = [place.height for place in planes], shape.slab / 2
    low, high = heights[0] - half, heights[-1] + half
    piece = LoopStack("z", heights, planes.values(), (low, high))
    # The cut is a little short of the piece, except at the shape's own ends.
    low += half / 50 * (1 if low > shape.planes.extent[0] + half else -1)
    high -= half / 50 * (1 if high < shape.planes.extent[1] - half else -1)
    shape = cut_across(shape, low, high).joined(mesh_triangles(piece, "loft")[:2])
    for place, loops in planes.items():
        shape = shape_with(shape, place, loops)
    return shape


def cut_across(shape: Editable, low: float, high: float) -> Editable:
    """Without all that lies between two heights."""
    points = shape.triangles[0][:, :2]
    box = shapely.box(*(points.min(axis=0) - shape.slab), *(points.max(axis=0) + shape.slab))
    return shape.joined(extruded(box, low, high), subtract=True)


def _warped(
    shape: Editable, moves: Mapping[Place, tuple[PlaneLoops, PlaneLoops]], reach: float | None
) -> Editable:
    """With the first loops of each of the consecutive planes in `moves` taken to the second."""
    changes = [
        (place, old, new)
        for place, pair in moves.items()
        for old, new in zip(*pair)
        if not _same(old, new)
    ]
    if not changes:
        return shape
    places, olds = list(moves), moves[changes[0][0]][0]
    body = None if (main := main_outline(olds)) is None else olds[main]
    if len(places) == 1 and not any(old is body or is_hole(old) for _, old, _ in changes):
        for change in changes:
            shape = _part_warped(shape, *change, reach)
        return shape
    first, last = (influences.near(shape, places[i], np.zeros(2), reach) for i in (0, -1))
    influence = replace(first, falloff=Falloff(*first.falloff[:2], *last.falloff[2:]))
    cages = {place.height: Cage.between(*pair) for place, pair in moves.items()}
    return shape.deformed(Warp(influence, cages, _profile(shape, list(cages))))


def _profile(shape: Editable, heights: list[float]) -> np.ndarray | None:
    """The body's rows for a `Warp`, at and between some rising `heights`."""
    steps = np.arange(0, len(heights) - 1 + 0.5 / PROFILE_STEPS, 1 / PROFILE_STEPS)
    rows = []
    for height in np.interp(steps, range(len(heights)), heights):
        if (main := main_outline(loops := shape.section(height))) is None:
            return None
        hull = enclosed(loops[main]).convex_hull  # a hairline gap in a wall does not change it
        rows.append([height, *hull.centroid.coords[0], np.sqrt(hull.area / np.pi)])
    return np.array(rows)


def _part_warped(
    shape: Editable, place: Place, old: np.ndarray, new: np.ndarray, reach: float | None
) -> Editable:
    parts, plane = shape.parts(place.height)
    part = parts.through(plane, old)
    influence = influences.of_part(shape, place, parts.stack, part, reach, False, True)
    return shape.deformed(Warp(influence, {place.height: Cage.between([old], [new])}))


def _same(old: np.ndarray, new: np.ndarray) -> bool:
    return bool((enclosed(old) ^ enclosed(new)).area <= 1e-9 * enclosed(old).area)


def _wings(old: np.ndarray, new: np.ndarray) -> list[shapely.Geometry]:
    """If `new` is mostly `old` with large pieces added, those pieces."""
    was, now = enclosed(old), enclosed(new)
    if is_hole(old) or now.area < (1 + WING) * was.area:
        return []
    shared = was.boundary & now.boundary.buffer(0.01 * equivalent_radius(old), quad_segs=1)
    sliver = 0.12 * np.sqrt(WING * was.area)
    pieces = [offset(core, 3 * sliver) & now for core in polygons_of(offset(now - was, -sliver))]
    wings = [piece for piece in pieces if (piece - was).area > WING * was.area]
    return wings if shared.length > 0.5 * was.length else []


def _wing_span(shape: Editable, place: Place) -> tuple[float, float]:
    """A wing ends in a step, or at the shape's end if that is near."""
    length, (start, end) = WING_LENGTH * shape.length, shape.planes.extent
    low = start if place.height - 1.6 * length < start else place.height - length
    high = end if place.height + 1.6 * length > end else place.height + length
    below, above = shape.short_of(place.limits(place.height, place.height))
    return max(low, below), min(high, above)


def budded(shape: Editable, place: Place, loop: np.ndarray, moved: np.ndarray) -> Editable | None:
    """If `loop` is a waist that was `moved` right out of the body: the body closed, and a handle.

    This is figure 7 of the paper.
    """
    reach, (low, high) = influences.REACH * shape.length, shape.planes.extent
    radius, centre = equivalent_radius(loop), centroid(loop)
    if np.hypot(*(centroid(moved) - centre)) < radius / WAIST:
        return None
    girths = []
    for height in np.clip(
        place.height + np.array([-reach, reach]), low + shape.slab, high - shape.slab
    ):
        loops = shape.section(height)
        beside = loops[loop_at(loops, centre)] if loops else None
        if beside is None or signed_distance(np.array(beside), *centre)[0] > 0:
            return None
        girths.append(equivalent_radius(beside))
    factor = float(np.mean(girths) / radius)
    swollen = centre + factor * (loop - centre)
    if (
        factor < 1 / WAIST
        or min(girths) < radius
        or enclosed(swollen).contains(enclosed(moved).centroid)
    ):
        return None
    influence = influences.near(shape, place, centre, None)
    shape = shape.deformed(Motion(influence, Amount.of(Scale(0, factor))))
    loops = [moved, *shape.section(place.height)]
    return shape_with(grown(shape, place, {place.height: moved}, Proportions()), place, loops)
