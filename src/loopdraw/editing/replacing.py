"""Edits that change which loops a plane has: `Insert`, `Delete` and `Replace`."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from loopdraw.editing import influences
from loopdraw.editing.deformations import Amount, Motion
from loopdraw.editing.growing import grown, handle_near, outermost
from loopdraw.editing.outlines import (
    Loops,
    enclosed,
    main_outline,
    offset,
    outermost_loops,
    wound_among,
)
from loopdraw.editing.parts import Part, Proportions, merged, thickness
from loopdraw.editing.places import loop_at
from loopdraw.editing.shapes import Editable, Place, Solid
from loopdraw.editing.sweeping import closed
from loopdraw.editing.values import Scale
from loopdraw.editing.warping import Warp, matches
from loopdraw.geometry.polygons import (
    centroid,
    equivalent_radius,
    is_hole,
    oriented,
    signed_distance,
)
from loopdraw.geometry.regions import polygons_of, region_loops
from loopdraw.geometry.stack import LoopStack

STUB = 0.2  # the size that a body narrows to at a plane that it is deleted from
WAIST = 0.55  # of the girth above and below: a body this narrow can become a handle
MAX_HANDLE_SLANT = 2.0  # between a handle's old loop and a new ring; more would be a kink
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
            return replaced(shape, place, [*loops[:i], swollen, *loops[i + 1 :]], None)
    rings = {place.height: ring}
    parts, plane = shape.parts(place.height)
    part = handle_near(parts, plane, centroid(ring), thickness(enclosed(ring)))
    if part and not is_hole(ring) and len(_within(parts.stack, part, place).rest) == len(part.rest):
        for height, loop in outermost(parts, part, place).items():
            rise = abs(height - place.height)
            gentle = enclosed(loop).hausdorff_distance(drawn) < MAX_HANDLE_SLANT * rise
            pinned = any(abs(height - pin) < shape.slab / 2 for pin in place.pins)
            if rise > 0.9 * shape.slab and (gentle or pinned):
                rings[height] = loop
        shape = shape.without(parts.stack, part)
        loops = shape.section(place.height)
    return shape_with(grown(shape, place, rings, proportions), place, [*loops, ring])


def shape_with(shape: Editable, place: Place, loops: Loops) -> Editable:
    """With exactly `loops` at a place, whose plane a new part may have renumbered."""
    return shape.with_loops(int(np.abs(shape.planes.heights - place.height).argmin()), loops)


def deleted(shape: Editable, place: Place, doomed: Loops, at: Any = None) -> Editable:
    """Without the parts of some loops of a plane. The body narrows and is cut through.

    Where a handle has merged with the body, a point `at` its stump still names the handle.
    """
    if not len(doomed):
        return shape
    stack, found = _parts_of(shape, place, outermost_loops(doomed), at)
    bodies = [loop for loop, part in found if part.is_body]
    rooted = [pair for pair in found if pair[1].stumps]
    # Parts that begin and end alike, such as slats, are cut away in one pass over the mesh.
    groups = defaultdict(list)
    for loop, part in found:
        if not (part.is_body or part.stumps):
            ends = [(k, influences.is_met(stack, part, k, x)) for k, x in influences.ends_of(part)]
            groups[is_hole(loop), round(np.log2(equivalent_radius(loop))), *ends].append(part)
    for group in groups.values():
        shape = shape.without(stack, merged(group))
    for number, pair in enumerate(rooted):
        own = [pair]
        if number or groups:  # the wall that its stumps are on may have changed
            stack, own = _parts_of(shape, place, [pair[0]], at)
        if own and not own[0][1].is_body:
            shape = shape.without(stack, own[0][1])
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
        shape = shape.joined(prism(cut, place.height - half, place.height + half), subtract=True)
    return shape


def _parts_of(
    shape: Editable, place: Place, loops: Loops, at: Any
) -> tuple[LoopStack, list[tuple[np.ndarray, Part]]]:
    """The planes that parts are traced on, and each of `loops` still there, with its part."""
    parts, plane = shape.parts(place.height)
    present, found = parts.stack.loops[plane], []
    shapes, holes = [enclosed(x) for x in present], np.array([is_hole(x) for x in present])
    for loop in loops:
        if (shapely.intersects(enclosed(loop), shapes) & (holes == is_hole(loop))).any():
            part = parts.through(plane, loop)
            if part.is_body and at is not None:
                part = handle_near(parts, plane, np.array(at)) or part
            found.append((loop, _within(parts.stack, part, place)))
    return parts.stack, found


def _within(stack: LoopStack, part: Part, place: Place) -> Part:
    """As much of `part` as lies between the pins on either side of the place."""
    slack = (
        1e-6 * np.ptp(stack.extent) if len(stack.heights) < 2 else np.diff(stack.heights).min() / 2
    )
    low = max((pin for pin in place.barriers if pin < place.height), default=-np.inf)
    high = min((pin for pin in place.barriers if pin > place.height), default=np.inf)
    free = (stack.heights > low + slack) & (stack.heights < high - slack)
    free[part.plane] = True
    names = "loops", "stumps", "rest"
    kept = {name: {k: x for k, x in getattr(part, name).items() if free[k]} for name in names}
    return replace(part, **kept)  # type: ignore[arg-type]


def prism(region: shapely.Geometry, low: float, high: float) -> Solid:
    """The solid with the outline of `region` from `low` to `high`."""
    outline = region_loops(region)[0]
    return closed(np.array([np.c_[outline, np.full(len(outline), h)] for h in (low, high)]))


def replaced(shape: Editable, place: Place, new: Loops, reach: float | None) -> Editable:
    """With the loops `new` on a plane: like ones deform, missing ones go, and others grow."""
    old = shape.section(place.height)
    found = matches(old, new)
    shape = deleted(shape, place, [loop for i, loop in enumerate(old) if i not in found])
    targets, wings = {i: new[j] for i, j in found.items()}, []
    for i in found:
        targets[i], own = _without_wings(old[i], targets[i])
        wings += own
    changed = [i for i in found if not _same(old[i], targets[i])]
    body = main_outline(old)
    if any(i == body or is_hole(old[i]) for i in changed):
        influence = influences.near(shape, place, centroid(old[changed[0]]), reach)
        shape = shape.deformed(
            Warp.between(influence, [old[i] for i in found], [*targets.values()])
        )
    else:
        for i in changed:
            parts, plane = shape.parts(place.height)
            part = parts.through(plane, old[i])
            influence = influences.of_part(shape, place, parts.stack, part, reach, False, True)
            shape = shape.deformed(Warp.between(influence, [old[i]], [targets[i]]))
    for wing in wings:
        shape = shape.joined(prism(wing, *_wing_span(shape, place)))
    for j in sorted(set(range(len(new))) - {*found.values()}, key=lambda j: is_hole(new[j])):
        shape = grown(shape, place, {place.height: new[j]}, Proportions())
    return shape_with(shape, place, new)


def _same(old: np.ndarray, new: np.ndarray) -> bool:
    return bool((enclosed(old) ^ enclosed(new)).area <= 1e-9 * enclosed(old).area)


def _without_wings(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, list[shapely.Geometry]]:
    """If `new` is mostly `old` with large pieces added: the rest of it, and those pieces."""
    was, now = enclosed(old), enclosed(new)
    if is_hole(old) or now.area < (1 + WING) * was.area:
        return new, []
    shared = was.boundary & now.boundary.buffer(0.01 * equivalent_radius(old), quad_segs=1)
    sliver = 0.12 * np.sqrt(WING * was.area)
    pieces = [offset(core, 3 * sliver) & now for core in polygons_of(offset(now - was, -sliver))]
    wings = [piece for piece in pieces if (piece - was).area > WING * was.area]
    return (old, wings) if wings and shared.length > 0.5 * was.length else (new, [])


def _wing_span(shape: Editable, place: Place) -> tuple[float, float]:
    """A wing ends in a step, or at the shape's end if that is near."""
    length, (start, end) = WING_LENGTH * shape.length, shape.planes.extent
    low = start if place.height - 1.6 * length < start else place.height - length
    high = end if place.height + 1.6 * length > end else place.height + length
    low = max([low, *(pin + shape.slab / 2 for pin in place.barriers if pin < place.height)])
    return low, min([high, *(pin - shape.slab / 2 for pin in place.barriers if pin > place.height)])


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
