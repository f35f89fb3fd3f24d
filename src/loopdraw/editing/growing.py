"""Grow a part through loops that were drawn on planes: a handle, a leg or a cavity.

Here `rings` are (u, v) loops by their heights.
"""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.interpolate import PchipInterpolator

from loopdraw.editing.outlines import enclosed, filled
from loopdraw.editing.parts import Part, Parts, thickness
from loopdraw.editing.shapes import Editable, Place, Solid
from loopdraw.editing.sweeping import LANDING, RING_POINTS, carried, closed, fillet
from loopdraw.geometry.polygons import centroid, is_hole, oriented, points_along, signed_distance
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.geometry.stack import LoopStack

Rings = dict[float, np.ndarray]
HANDLE_GAP = 0.3  # of the shape's length: a ring farther from the wall is a leg, if it can be
ARC_RINGS = 20
MAX_RING_POINTS = 128
JOIN_ANGLE = np.radians(35)  # round the body, between a ring and a handle that takes it up


class Proportions(NamedTuple):
    """How far a handle runs below and above its ring, for each unit that its outside stands off."""

    below: float = 1.5
    above: float = 1.5


def grown(shape: Editable, place: Place, rings: Rings, proportions: Proportions) -> Editable:
    """`shape` with a part through `rings`, one of which is at the `place`."""
    parts, plane = shape.parts(place.height)
    ring, (low, high) = rings[place.height], shape.planes.extent
    limits = (
        max((pin for pin in place.barriers if pin < min(rings)), default=low - shape.length),
        min((pin for pin in place.barriers if pin > max(rings)), default=high + shape.length),
    )
    if is_hole(ring):
        return shape.joined(_cavity(parts.stack, plane, rings, limits), subtract=True)
    middle = _through(rings)
    radius, wall = thickness(enclosed(ring)), _wall_beside(parts, plane, ring)
    posts = [_post_end(shape, _last(middle, way), way, radius, limits) for way in (-1, 1)]
    if wall is not None:
        gap = signed_distance(np.array(wall), *centroid(ring))[0]
        stands_apart = gap > HANDLE_GAP * shape.length or not parts.is_body(plane, wall)
        if gap > -radius and not (stands_apart and any(met for _, met in posts)):
            body = parts.body_beside(plane, wall)
            outlines = {parts.stack.heights[k]: body[k] for k in sorted(body)}
            ends = [
                _handle_end(shape, outlines, middle, way, radius, limits[way > 0], share)
                for way, share in zip((-1, 1), proportions)
            ]
            return shape.joined(_solid(ends[0], middle, ends[1]))
    return shape.joined(_solid(posts[0][0], middle, posts[1][0]))


def _last(middle: np.ndarray, way: int) -> np.ndarray:
    """The outermost ring on one side, running anticlockwise about that `way`."""
    return middle[-1] if way > 0 else middle[0, ::-1]


def _solid(below: np.ndarray, middle: np.ndarray, above: np.ndarray) -> Solid:
    return closed(np.concatenate([below[::-1, ::-1], middle, above]))


def _wall_beside(parts: Parts, plane: int, ring: np.ndarray) -> np.ndarray | None:
    outlines = [loop for loop in parts.stack.loops[plane] if not is_hole(loop)]
    bodies = [loop for loop in outlines if parts.is_body(plane, loop)]
    return min(bodies or outlines, key=lambda x: enclosed(x).distance(enclosed(ring)), default=None)


def _through(rings: Rings) -> np.ndarray:
    """(r, n, 3) level rings that pass through the given ones, by monotone cubics."""
    heights = np.array(sorted(rings))
    loops = [oriented(rings[height], hole=False) for height in heights]
    if len(sizes := {len(loop) for loop in loops}) > 1 or max(sizes) > MAX_RING_POINTS:
        shares = np.linspace(0, 1, 2 * RING_POINTS, endpoint=False)
        loops = [points_along(np.array(loop), shares) for loop in loops]
    for i in range(1, len(loops)):
        arms, last = loops[i] - loops[i].mean(axis=0), loops[i - 1]
        likeness = [(np.roll(arms, turn, axis=0) * last).sum() for turn in range(len(arms))]
        loops[i] = np.roll(loops[i], np.argmax(likeness), axis=0)
    points = np.array(loops)
    shares = np.linspace(0, 1, -(-RING_POINTS // len(loops[0])), endpoint=False)[:, None]
    edges = np.roll(points, -1, axis=1) - points  # a square gets enough points to meet a wall
    points = (points[:, :, None] + shares * edges[:, :, None]).reshape(len(loops), -1, 2)
    if len(heights) > 1:
        count = int(min(2 * np.ptp(heights) / thickness(enclosed(loops[0])), 200))
        between = np.linspace(heights[0], heights[-1], count)
        between = between[
            np.abs(between[:, None] - heights).min(axis=1) > np.ptp(heights) / (3 * count + 1)
        ]
        curves, heights = PchipInterpolator(heights, points), np.union1d(heights, between)
        points = curves(heights)
    return np.dstack([points, np.broadcast_to(heights[:, None], points.shape[:2])])


def _post_end(
    shape: Editable, ring: np.ndarray, way: int, radius: float, limits: tuple[float, float]
) -> tuple[np.ndarray, bool]:
    """Straight on from `ring` into what it meets, or to the shape's end; and whether it met any."""
    axis, height = np.array([0, 0, way]), ring[0, 2]
    room = min(
        way * (shape.planes.extent[way > 0] - height),
        abs(limits[way > 0] - height) - shape.slab / 2,
    )
    rings = fillet(shape.triangles, ring, axis, min(radius, 2 * shape.slab), room)
    if len(rings):
        return rings, True
    # A leg stands on the floor, but nothing holds up what would rise beside the shape.
    length = room if way < 0 else min(room, max(4 * radius, 0.15 * shape.length))
    return (ring + max(length, shape.slab / 4) * axis)[None], False


def _handle_end(
    shape: Editable,
    body: Rings,
    middle: np.ndarray,
    way: int,
    radius: float,
    limit: float,
    proportion: float,
) -> np.ndarray:
    """From the outermost ring of `middle` along a cubic Bézier curve into the wall of `body`."""
    ring, axis = _last(middle, way), np.array([0.0, 0.0, way])
    start = np.r_[centroid(ring[:, :2]), ring[0, 2]]
    heading = axis
    if len(middle) > 1:
        heading = ring.mean(axis=0) - middle[-2 if way > 0 else 1].mean(axis=0)
        heading /= np.linalg.norm(heading)
    heights = np.array(list(body))
    gaps, *nearest = np.array([signed_distance(np.array(x), *start[:2]) for x in body.values()]).T
    rises = way * (heights - start[2])
    gap = max(gaps[np.abs(rises).argmin()], 0.0)
    pinned = way * (limit - start[2])
    if pinned < 2.5 * radius + shape.slab / 2:
        return (ring + pinned / 2 * axis)[None]

    # It lands about as far along as its proportions say, where the wall is near and upright.
    beside = [np.interp(heights + side * radius, heights, gaps) for side in (1, -1)]
    slopes = way * (beside[0] - beside[1]) / (2 * radius)
    room = min(rises.max(), pinned) - 1.7 * radius
    blocked = rises[(rises > radius) & (gaps < min(radius, gap - radius / 2))]
    room = min(room, blocked.min(initial=np.inf))
    costs = np.abs(rises - proportion * (gap + radius)) + 0.4 * (gaps - gap).clip(0)
    costs += 2 * radius * (slopes - 0.5).clip(0, 4) + 1e3 * (rises - room).clip(0)
    k = costs.argmin()

    landing = np.array([nearest[0][k], nearest[1][k], heights[k]])
    outwards = np.r_[start[:2] - landing[:2], 0] * np.sign(gaps[k])
    outwards /= np.linalg.norm(outwards) + 1e-300
    # A long, close handle comes in at a slant, where a square corner would look like a pipe's.
    slant = np.clip(0.25 * (rises[k] - 2 * radius) / max(gaps[k] - radius, radius), 0, 0.9)
    tilt = np.clip(-slopes[k], 0, 4) + slant
    normal = (outwards - tilt * axis) / np.hypot(1, tilt)
    end = landing + 1.3 * LANDING * radius * normal
    rise, across = way * (end[2] - start[2]), (start - end) @ outwards
    if gap < 1.5 * radius and across < 0.5 * radius:  # too near for a handle, it is a rib
        path = np.linspace(start, landing - 0.2 * radius * outwards, ARC_RINGS)[1:, None]
        path[..., 2] = start[2] + way * np.linspace(0, max(rises[k], radius), ARC_RINGS)[1:, None]
        return path + np.cos(np.linspace(0, 1.5, ARC_RINGS))[1:, None, None] * (ring - start)
    lead = max(0.6 * (rise - tilt * max(across, 0)), 0.3 * rise, 1.2 * radius)
    trail = max(min(0.6 * across * np.hypot(1, tilt), 0.7 * np.hypot(rise, across)), 0.4 * radius)
    controls = np.array([start, start + lead * heading, end + trail * normal, end])
    t = np.linspace(0, 1, ARC_RINGS)[:, None]
    path = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ controls
    tangents = np.hstack([(1 - t) ** 2, 2 * t * (1 - t), t**2]) @ np.diff(controls, axis=0)
    tangents[0] = axis  # the first ring is level
    tangents[1:4] += np.c_[[1.0, 0.5, 0.2]] * axis * np.linalg.norm(tangents[1])
    rings = carried(ring, path, tangents)[1:]
    root = fillet(shape.triangles, rings[-1], -normal, radius, 4 * radius)
    return np.concatenate([rings, root if len(root) else [rings[-1] - 2 * radius * normal]])


def _cavity(stack: LoopStack, plane: int, rings: Rings, limits: tuple[float, float]) -> Solid:
    """A bore through `rings` that keeps a wall round it, leaves a floor, and opens at the top."""
    from loopdraw.geometry.meshing import mesh_triangles

    heights, levels = stack.heights, np.array(list(rings))
    drawn = [enclosed(rings[levels[np.abs(levels - height).argmin()]]) for height in heights]
    gap = np.ptp(stack.extent) / len(heights)
    wall = plane_region(stack.loops[plane]).boundary.distance(drawn[plane])
    wall = float(np.clip(0.9 * wall, 0.002 * np.ptp(stack.extent), 0.02 * np.ptp(stack.extent)))
    bores = {plane: drawn[plane]}
    for way in (1, -1):
        k = plane + way
        while 0 <= k < len(heights) and limits[0] + gap < heights[k] < limits[1] - gap:
            # The planes on either side keep the wall as thick where it slopes.
            near = np.flatnonzero(np.abs(heights - heights[k]) <= max(wall, 1.01 * gap))
            room = shapely.intersection_all([plane_region(stack.loops[j]) for j in near])
            pieces = polygons_of(
                room.buffer(-wall, quad_segs=4) & drawn[k] & filled(stack.loops[k])
            )
            bore = max(pieces, key=shapely.area, default=shapely.Polygon())
            if not bore.intersects(bores[k - way]) or heights[k] - gap < stack.extent[0] + wall:
                break
            bores[k] = bore.simplify(wall / 50)
            k += way
    planes = sorted(bores)
    levels, loops = heights[planes], [region_loops(bores[k]) for k in planes]
    top = stack.extent[1] + gap if planes[-1] == len(heights) - 1 else levels[-1] + gap / 2
    return mesh_triangles(LoopStack("z", levels, loops, (levels[0] - gap / 2, top)), "loft")[:2]


def handle_near(
    shape: Editable, place: Place, ring: np.ndarray
) -> tuple[Parts, Part, Rings] | None:
    """A handle that a new `ring` should become part of, and those of its loops that are to stay.

    They are the ones that stand farthest from the wall, and any that are pinned.
    """
    parts, plane = shape.parts(place.height)
    stack, wall = parts.stack, _wall_beside(parts, plane, ring)
    if wall is None or not parts.is_body(plane, wall):
        return None
    body, centre, radius = parts.body_beside(plane, wall), centroid(ring), thickness(enclosed(ring))
    way = centre - centroid(wall)
    for k in sorted(body, key=lambda k: abs(k - plane)):
        rise = abs(stack.heights[k] - place.height)
        for loop in stack.loops[k] if rise < 0.12 * shape.length else ():
            other = centroid(loop) - centroid(body[k])
            if loop is body[k] or is_hole(loop) or enclosed(body[k]).intersects(enclosed(loop)):
                continue
            aligned = way @ other > np.cos(JOIN_ANGLE) * np.hypot(*way) * np.hypot(*other)
            aside = abs(way[0] * other[1] - way[1] * other[0]) / np.hypot(*way)
            alike = 0.4 < thickness(enclosed(loop)) / radius < 2.5
            if aligned and alike and aside < 2.5 * radius + 0.3 * rise:
                part = parts.through(k, loop)
                if part.stumps:
                    return parts, part, _outermost(stack, part, body, place)
    return None


def _outermost(stack: LoopStack, part: Part, body: dict[int, np.ndarray], place: Place) -> Rings:
    loops = {k: found[0] for k, found in part.loops.items() if k in body}
    heights, gap = stack.heights[list(loops)], np.ptp(stack.extent) / len(stack.heights)
    centres = np.array([centroid(loop) for loop in loops.values()])
    outwards = centres.mean(axis=0) - centroid(body[part.plane])
    reaches = centres @ outwards / np.hypot(*outwards)
    kept = reaches > reaches.max() - 0.01 * thickness(enclosed(part.loop))
    for pin in place.pins:
        kept |= np.abs(heights - pin) <= gap / 2
    return {float(h): loop for h, loop, keep in zip(heights, loops.values(), kept) if keep}
