"""Which points follow an edited loop, and how much: `follow="near"` and `follow="part"`."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from loopdraw.editing.deformations import Falloff, Influence, ease
from loopdraw.editing.distances import Slabs
from loopdraw.editing.outlines import enclosed
from loopdraw.editing.parts import Part, thickness
from loopdraw.editing.shapes import Editable, Place
from loopdraw.editing.surface import meets
from loopdraw.geometry.polygons import centroid, is_hole
from loopdraw.geometry.stack import LoopStack

if TYPE_CHECKING:
    from loopdraw.editing.roots import Depths

# Shares of the shape's length along the axis.
REACH = 0.25  # the default
PAST_PART = 0.12  # how far beyond its ends a whole body's edit fades out
CARRIED = 0.25  # the farthest from a shifted part that what is attached to it comes along
TOUCHING = 0.02  # what is nearer to a shifted loop comes along too, since their joint would tear

Membership = Callable[[np.ndarray], np.ndarray]
ARM = 1.8  # times a part's usual reach from its spine: how much of it is scaled in full
WALL_CLEARANCE = 0.15  # of a handle's gap: what is nearer to the wall counts as the wall


def near(shape: Editable, place: Place, centre: np.ndarray, reach: float | None) -> Influence:
    """Everything within `reach` of the plane, about one `centre`."""
    height, reach = place.height, reach or REACH * shape.length
    # The plane that a height is nearest to gets the edit in full as well.
    low, high = np.clip(sorted([height, place.snapped]), height - reach / 2, height + reach / 2)
    falloff = Falloff(height - reach, low, high, height + reach)
    return Influence(height, falloff.stopped(height, place.pins), np.array([[*centre, height]]))


def of_part(
    shape: Editable,
    place: Place,
    stack: LoopStack,
    part: Part,
    reach: float | None,
    whole: bool,
    shifts: bool,
) -> Influence:
    """A `part` of `stack`, and what hangs on it.

    Args:
        reach: As for `near`; with `whole`, how far past the part's ends.
        whole: Whether all of the part follows in full.
        shifts: Whether the part leaves its place, so that what it is attached to must come along.
    """
    centre, height = centroid(part.loop), place.height
    falloff = near(shape, place, centre, reach).falloff
    if whole and part.is_rooted:  # it fades towards its roots instead
        falloff = over(shape, place, *shape.planes.extent, reach)
    elif whole:
        gap = shape.length / len(stack.heights)
        if not (part.is_body or shifts):  # it ends at the seat, and leaves that be
            reach = reach or gap
        # A free tip lies somewhere before the next plane.
        low, high = (
            stack.heights[k] + way * gap * (not is_met(stack, part, k, way))
            for k, way in ends_of(part)
        )
        falloff = over(shape, place, low, high, reach)
    if part.is_body and not whole:
        return Influence(height, falloff, np.array([[*centre, height]]))
    spine = _spine(stack, part, smoothing=0.15 if part.is_body else 0.015)
    if part.is_body:
        return Influence(height, falloff, spine)
    carried, touching = np.multiply((CARRIED, TOUCHING), shape.length * shifts)
    depths = shape.depths(stack, part) if part.is_rooted else None
    edited = np.column_stack([part.loop, np.full(len(part.loop), height)])
    # Half of it, so that a handle that lies close to its wall can still be pulled out.
    if depths and (clear := max(depths(edited).min(), 0.0)) >= touching / 2:
        membership = _from_roots(depths, part, clear, shifts)
    elif is_hole(part.loop):
        membership = _within_walls(stack, part, edited)
    else:
        membership = _around(stack, part, carried, touching)
    influence = Influence(height, falloff, spine, membership)
    return influence if shifts or is_hole(part.loop) else _thickening(influence, part)


def _thickening(influence: Influence, part: Part) -> Influence:
    """So that a rail or an arch, which is far from the spine, moves no more than the part does."""
    arms = [
        np.hypot(*(x - centroid(x)).T).max()
        for own in [[part.loop], *part.loops.values()]
        for x in own
    ]
    reach, within = ARM * np.clip(np.median(arms), arms[0], 2.5 * arms[0]), influence.membership
    assert within is not None

    def membership(points: np.ndarray) -> np.ndarray:
        away = np.hypot(*(points[:, :2] - influence.centres(points)).T)
        return within(points) * reach / np.maximum(away, reach)

    return replace(influence, membership=membership)


def over(shape: Editable, place: Place, low: float, high: float, reach: float | None) -> Falloff:
    """In full from `low` to `high`, and fading out within `reach` beyond them."""
    fade, (start, end) = reach or PAST_PART * shape.length, shape.planes.extent
    low = start if low < start + shape.slab else min(low, place.height)
    high = end if high > end - shape.slab else max(high, place.height)
    return Falloff(low - fade, low, high, high + fade).stopped(place.height, place.pins)


def ends_of(part: Part) -> list[tuple[int, int]]:
    """A part's lowest and highest plane, each with the way that leads out of it."""
    return [(min(part.loops), -1), (max(part.loops), 1)]


def is_met(stack: LoopStack, part: Part, plane: int, way: int) -> bool:
    """Whether the part runs into something at one of its ends."""
    shape = enclosed(part.loops[plane][0])
    ahead = stack.loops[plane + way] if 0 <= plane + way < len(stack.loops) else ()
    return any(shape.intersects(enclosed(loop)) for loop in ahead)


def _spine(stack: LoopStack, part: Part, smoothing: float) -> np.ndarray:
    """The part's centres, smoothed over a share of the planes, through the edited loop's own."""
    from scipy.ndimage import gaussian_filter1d

    centres = {part.plane: centroid(part.loop)}
    for way in (1, -1):  # an arch has two loops on a plane, and the nearer one continues
        last, k = centres[part.plane], part.plane + way
        while loops := part.loops.get(k) or part.crossings.get(k):
            found = np.array([centroid(loop) for loop in loops])
            last = centres[k] = found[np.hypot(*(found - last).T).argmin()]
            k += way
    planes = sorted(centres)
    spine, width = np.array([centres[k] for k in planes]), smoothing * len(stack.heights)
    margin = int(4 * width) + 1  # odd reflection keeps a slanted part's ends in line
    padded = np.pad(spine, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    spine = gaussian_filter1d(padded, width, axis=0)[margin:-margin]
    # A thin part's spine must stay within it, so it is moved only near the edited loop.
    shares = np.exp(
        -(((np.c_[planes] - part.plane) / (np.inf if part.is_body else 2 * width)) ** 2)
    )
    spine += shares * (centres[part.plane] - spine[planes.index(part.plane)])
    return np.column_stack([spine, stack.heights[planes]])


def slabs_of(stack: LoopStack, part: Part) -> Slabs:
    """The space that a part takes up."""
    planes = {**part.crossings, **part.loops}
    return Slabs.of(stack.heights, planes, 0.03 * thickness(enclosed(part.loop)))


def walls_of(stack: LoopStack, part: Part, tolerance: float) -> Slabs:
    """The outlines that are left without a part."""
    planes = {k: part.rest.get(k, loops) for k, loops in enumerate(stack.loops)}
    outlines = {k: [x for x in loops if not is_hole(x)] for k, loops in planes.items()}
    return Slabs.of(stack.heights, outlines, tolerance)


def _around(stack: LoopStack, part: Part, farthest: float, touching: float) -> Membership:
    """1 in a part, fading to 0 before the other loops of its plane, or `farthest` from it.

    Loops that are nearer than `touching` do not stop it.
    """
    shape, own = enclosed(part.loop), slabs_of(stack, part)
    radius = thickness(shape)
    full = 0.5 * radius + own.gap
    others = [enclosed(x) for x in part.rest.get(part.plane, ()) if not is_hole(x)]
    gaps = [shape.boundary.distance(other.boundary) for other in others]
    gap = min((each for each in gaps if each >= touching), default=np.inf)
    limit = min(max(farthest, full + 2 * radius), max(0.9 * gap, 0.2 * radius))
    full = min(full, 0.4 * limit)
    return lambda points: ease((limit - own.distance(points, limit)) / (limit - full))


def _from_roots(depths: "Depths", part: Part, clear: float, shifts: bool) -> Membership:
    """1 on the edited loop, which is `clear` of the wall, and fading to 0 at the part's roots."""
    radius = thickness(enclosed(part.loop))
    clear = max(clear, 0.05 * radius)
    clear, box = clear if shifts else min(clear, 1.5 * radius), depths.box + np.c_[[-1, 1]] * radius

    def membership(points: np.ndarray) -> np.ndarray:
        shares, near = np.zeros(len(points)), meets(box, points, points)
        shares[near] = _off_wall(depths(points[near]) / clear)
        return shares

    return membership


def _within_walls(stack: LoopStack, part: Part, edited: np.ndarray) -> Membership:
    """1 on a cavity and its (n, 3) `edited` loop, fading to 0 at the outlines round it."""
    own, radius = slabs_of(stack, part), thickness(enclosed(part.loop))
    size, limit = float(np.ptp(stack.packed.points, axis=0).max()), 2.5 * radius + own.gap
    walls = walls_of(stack, part, 1e-3 * size)
    clear = max(-walls.level_distance(edited, size).max(), 1e-3 * size)

    def membership(points: np.ndarray) -> np.ndarray:
        shares = ease((limit - own.distance(points, limit)) / (2 * radius))
        near = np.flatnonzero(shares)
        shares[near] *= _off_wall(-walls.level_distance(points[near], 0.0) / clear)
        return shares

    return membership


def _off_wall(gaps: np.ndarray) -> np.ndarray:
    return ease((gaps - WALL_CLEARANCE) / (1 - WALL_CLEARANCE))
