"""Grow a part through loops that were drawn on planes: a handle, a leg or a cavity.

Here `rings` are (u, v) loops by their heights.
"""

import numpy as np
import shapely

from loopdraw.editing.outlines import enclosed, footprint
from loopdraw.editing.parts import Part, PartFinder, Proportions, thickness
from loopdraw.editing.shapes import Editable, Place, Solid, Span
from loopdraw.editing.sweeping import LANDING, RING_POINTS, carried, fillet, swept_solid
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import (
    centroid,
    circle,
    is_hole,
    oriented,
    points_along,
    signed_distance,
)
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.geometry.stack import LoopStack

LoopsByHeight = dict[float, np.ndarray]
HANDLE_GAP = 0.3  # of the shape's length: a ring farther from the wall is a leg, if it can be
OTHER_LENGTHS = (1, 1), (0.5, 1), (1, 0.5), (0.1, 0.1), (1.8, 1.8), (0.1, 2.5), (2.5, 0.1)
ARC_RINGS = 20
_T = np.linspace(0, 1, ARC_RINGS)[:, None]
BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])
BEZIER_SLOPES = np.hstack([(1 - _T) ** 2, 2 * _T * (1 - _T), _T**2])
MAX_RING_POINTS = 128
# Beside a pin, a handle turns to the wall within so many radii, and takes this share of the room.
STRAP_RISE, STRAP_ROOM = 1.5, 0.75
JOIN_ANGLE = np.radians(35)  # round the body, between a ring and a handle that takes it up
JOIN_RISE = 0.12  # of the shape's length, between the two


def grown(
    shape: Editable, place: Place, rings: LoopsByHeight, proportions: Proportions
) -> Editable:
    """`shape` with a part through `rings`, one of which is at the `place`."""
    if any(min(rings) < pin < max(rings) for pin in shape.pins):
        raise InputError("the new part crosses a pinned plane")
    parts, plane = shape.parts(place.height)
    ring, limits = rings[place.height], place.limits(min(rings), max(rings))
    if is_hole(ring):
        return shape.joined(_cavity(parts.stack, plane, rings, limits), subtract=True)
    middle = _through(rings)
    radius, wall = thickness(enclosed(ring)), _wall_beside(parts, plane, ring)
    gap = np.inf if wall is None else signed_distance(np.array(wall), *centroid(ring))[0]

    def handle(wall: np.ndarray) -> Editable:
        body = parts.body_beside(plane, wall)
        outlines = {parts.stack.heights[k]: body[k] for k in sorted(body)}
        return _with_handle(shape, outlines, middle, radius, limits, proportions)

    if (
        wall is not None
        and -radius < gap <= HANDLE_GAP * shape.length
        and parts.is_body(plane, wall)
    ):
        return handle(wall)
    (below, stands), (above, carries) = (
        _post_end(shape, _last(middle, way), way, radius, limits) for way in (-1, 1)
    )
    if wall is not None and gap > -radius and not (stands or carries):
        return handle(wall)
    return shape.joined(_solid(below, middle, above, shape.short_of(limits)))


def _with_handle(
    shape: Editable,
    body: LoopsByHeight,
    middle: np.ndarray,
    radius: float,
    limits: tuple[float, float],
    proportions: Proportions,
) -> Editable:
    """The first of several handles that makes exactly one hole; else the one that came nearest.

    On a lobed or flat wall, the usual one may touch it on the way, or leave no gap.
    """
    tried, before = [], shape.euler_number()
    for factors in OTHER_LENGTHS:
        below, above = (
            _handle_end(shape, body, middle, way, radius, limits[way > 0], share * factor)
            for way, share, factor in zip((-1, 1), proportions, factors)
        )
        joined = shape.joined(_solid(below, middle, above, shape.short_of(limits)))
        holes = (before - joined.euler_number()) / 2
        if holes in (1, -1):  # beside a soup, it is one more shell
            return joined
        tried.append((abs(holes - 1), joined))
    return min(tried, key=lambda pair: pair[0])[1]


def _last(middle: np.ndarray, way: int) -> np.ndarray:
    """The outermost ring on one side, running anticlockwise about that `way`."""
    return middle[-1] if way > 0 else middle[0, ::-1]


def _solid(below: np.ndarray, middle: np.ndarray, above: np.ndarray, span: Span) -> Solid:
    """The solid through three runs of rings. A root that would flare past `span` is flattened."""
    rings = np.concatenate([below[::-1, ::-1], middle, above])
    rings[..., 2] = rings[..., 2].clip(*span)
    return swept_solid(rings)


def _wall_beside(parts: PartFinder, plane: int, ring: np.ndarray) -> np.ndarray | None:
    outlines = [loop for loop in parts.stack.loops[plane] if not is_hole(loop)]
    bodies = [loop for loop in outlines if parts.is_body(plane, loop)]
    return min(bodies or outlines, key=lambda x: enclosed(x).distance(enclosed(ring)), default=None)


def _through(rings: LoopsByHeight) -> np.ndarray:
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
        from scipy.interpolate import PchipInterpolator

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
    body: LoopsByHeight,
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
    own = np.abs(rises).argmin()
    gap = max(gaps[own], 0.0)
    pinned = way * (limit - start[2])
    if pinned < 1.5 * shape.slab:
        if limit in shape.pins:
            raise InputError("a pinned plane is so near that this handle cannot reach the wall")
        return (ring + pinned / 2 * axis)[None]  # as in the paper, it only goes forward
    if pinned < 2.5 * radius + shape.slab / 2:
        wall = np.array([nearest[0][own], nearest[1][own], start[2]])
        return _strap(shape, ring, start, wall, axis, radius, pinned)

    # Where a shoulder comes squarely into its way, it goes straight on into that.
    reach = min(1.3 * proportion * (gap + radius) + radius, pinned - radius)
    ahead = rises > 0
    near, under = (rises[ahead & (gaps < x * radius)].min(initial=np.inf) for x in (1, -1))
    if gap > radius and under < reach and under - near < 2.5 * radius:
        root = fillet(shape.triangles, ring, axis, radius, under + radius)
        if len(root):
            return root

    k, tilt, lead, trail = _landing(rises, gaps, radius, proportion, pinned)
    landing = np.array([nearest[0][k], nearest[1][k], heights[k]])
    outwards = np.r_[start[:2] - landing[:2], 0] * np.sign(gaps[k])
    outwards /= np.linalg.norm(outwards) + 1e-300
    normal = (outwards - tilt * axis) / np.hypot(1, tilt)
    end = landing + LANDING * radius * normal
    if gap < 1.5 * radius and gaps[k] < 1.5 * radius:  # too near for a handle, it is a rib
        path = np.linspace(start, landing - 0.2 * radius * outwards, ARC_RINGS)[1:, None]
        path[..., 2] = start[2] + way * np.linspace(0, max(rises[k], radius), ARC_RINGS)[1:, None]
        return path + np.cos(np.linspace(0, 1.5, ARC_RINGS))[1:, None, None] * (ring - start)
    controls = np.array([start, start + lead * heading, end + trail * normal, end])
    path, tangents = BEZIER @ controls, BEZIER_SLOPES @ np.diff(controls, axis=0)
    # The first ring is level, and the next few ease from that to square with the curve.
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    tangents += (axis - heading) * (1 - 2 * _T).clip(0) ** 2
    rings = carried(ring, path, tangents)[1:]
    root = fillet(shape.triangles, rings[-1], -normal, radius, 4 * radius)
    return np.concatenate([rings, root if len(root) else [rings[-1] - 2 * radius * normal]])


def _strap(
    shape: Editable,
    ring: np.ndarray,
    start: np.ndarray,
    wall: np.ndarray,
    axis: np.ndarray,
    radius: float,
    room: float,
) -> np.ndarray:
    """A tight elbow from `ring`, centred on `start`, to the `wall`, flattened to fit in `room`."""
    gap = np.linalg.norm(start - wall)
    if gap < 1.5 * radius:  # a rib, which lies along the wall
        return (ring + room / 2 * axis)[None]
    inwards, rise = (wall - start) / gap, STRAP_RISE * radius * axis
    end = wall + rise - min(LANDING * radius, gap - 1.2 * radius) * inwards
    controls = np.array([start, start + 0.8 * rise, (start + rise + end) / 2, end])
    rings = carried(ring, BEZIER @ controls, BEZIER_SLOPES @ np.diff(controls, axis=0))[1:]
    flatness = min(1, STRAP_ROOM * room / np.abs(rings[..., 2] - start[2]).max())
    rings[..., 2] = start[2] + flatness * (rings[..., 2] - start[2])
    root = fillet(shape.triangles, rings[-1], inwards, flatness * radius, 4 * radius)
    return np.concatenate([rings, root if len(root) else [rings[-1] + 2 * radius * inwards]])


def _landing(
    rises: np.ndarray, gaps: np.ndarray, radius: float, proportion: float, room: float
) -> tuple[int, float, float, float]:
    """Try a handle's end on every plane, in the profile of a wall that is `gaps` from the ring.

    Returns:
        The best plane, the slope at which the handle comes in, and its two tangents' lengths.
    """
    order = np.argsort(rises)
    ahead, behind = (np.interp(rises + x * radius, rises[order], gaps[order]) for x in (1, -1))
    slopes, gap = (ahead - behind) / (2 * radius), max(gaps[np.abs(rises).argmin()], 0.0)
    # A long, close handle comes in at a slant, where a square corner would look like a pipe's.
    slants = np.clip(0.25 * (rises - 2 * radius) / np.maximum(gaps - radius, radius), 0, 0.9)
    tilts = np.maximum(np.clip(-slopes, 0, 4), slants - slopes.clip(0)).clip(0)
    normals = -np.c_[np.ones(len(tilts)), tilts] / np.hypot(1, tilts)[:, None]
    across, rise = (ends := np.c_[gaps, rises] + LANDING * radius * normals).T
    leads = np.maximum(0.6 * (rise - tilts * across.clip(0)), np.maximum(0.3 * rise, 1.2 * radius))
    trails = 0.6 * np.minimum(across * np.hypot(1, tilts), np.hypot(rise, across))
    trails = trails.clip(0.4 * radius)
    controls = [0 * ends, leads[:, None] * (0, 1), ends + trails[:, None] * normals, ends]
    x, y = np.einsum("tc,ckd->dkt", BEZIER[: 3 * ARC_RINGS // 4], np.array(controls))
    beside = np.linspace(-1.2, 1.2, 7)[:, None, None] * radius
    walls = np.interp(y + beside, rises[order], gaps[order]) - x
    intrusion = (np.sqrt(((1.2 * radius) ** 2 - beside**2).clip(0)) - walls).max(axis=(0, 2))

    room = min(rises.max(), room) - 1.7 * radius
    room = min(room, rises[(rises > radius) & (gaps < min(0, gap - radius))].min(initial=np.inf))
    costs = np.abs(rises - proportion * (gap + radius)) + 0.5 * (gaps - gap).clip(0)
    costs += 2 * radius * (slopes - 0.5).clip(0, 4)  # a wall that slopes away is only grazed
    costs += 3 * np.abs(ahead + behind - 2 * gaps)  # an edge is no place for a root
    costs += 30 * intrusion.clip(0) + 1e3 * (rises - room).clip(0) + 10 * (radius - rises).clip(0)
    k = int(costs.argmin())
    return k, tilts[k], leads[k], trails[k]


def _cavity(
    stack: LoopStack, plane: int, rings: LoopsByHeight, limits: tuple[float, float]
) -> Solid:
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
                room.buffer(-wall, quad_segs=4) & drawn[k] & footprint(stack.loops[k])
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
    parts: PartFinder, plane: int, point: np.ndarray, radius: float | None = None
) -> Part | None:
    """The handle in line with a (u, v) `point`, on or near a plane; if given, of about `radius`."""
    stack, wall = parts.stack, _wall_beside(parts, plane, circle(point, 1e-9))
    if wall is None or not parts.is_body(plane, wall):
        return None
    body = parts.body_beside(plane, wall)
    for k in sorted(body, key=lambda k: abs(k - plane)):
        rise, middle = abs(stack.heights[k] - stack.heights[plane]), centroid(body[k])
        for loop in stack.loops[k] if rise < JOIN_RISE * np.ptp(stack.extent) else ():
            if is_hole(loop) or enclosed(body[k]).intersects(enclosed(loop)):
                continue
            own = thickness(enclosed(loop))
            # The handle's place, in lengths of the way from the body's middle to the point.
            way = (point - middle) @ [1, 1j]
            if abs(way) < 0.5 * np.hypot(*(centroid(loop) - middle)):
                continue
            place = (centroid(loop) - middle) @ [1, 1j] / way
            in_line = abs(np.angle(place)) < JOIN_ANGLE
            in_line &= abs(place.imag * way) < 2.5 * own + 0.3 * rise
            alike = 0.4 < own / (radius or own) < 2.5
            if in_line and alike:
                part = parts.through(k, loop)
                if part.is_handle if radius else part.is_rooted:  # a ring takes up no spout
                    return part
    return None


def outermost(parts: PartFinder, part: Part, place: Place) -> LoopsByHeight:
    """The loops of a handle that stand farthest from the body, and any that are pinned."""
    stack, wall = parts.stack, _wall_beside(parts, part.plane, part.loop)
    body = parts.body_beside(part.plane, part.loop if wall is None else wall)
    loops = {k: found[0] for k, found in part.loops.items() if k in body}
    heights, gap = stack.heights[list(loops)], np.ptp(stack.extent) / len(stack.heights)
    centres = np.array([centroid(loop) for loop in loops.values()])
    outwards = centres.mean(axis=0) - centroid(body[part.plane])
    reaches = centres @ outwards / np.hypot(*outwards)
    kept = reaches > reaches.max() - 0.01 * thickness(enclosed(part.loop))
    for pin in place.pins:
        kept |= np.abs(heights - pin) <= gap / 2
    return {float(h): loop for h, loop, keep in zip(heights, loops.values(), kept) if keep}
