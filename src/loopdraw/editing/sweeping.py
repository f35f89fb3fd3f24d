"""Swept solids: rings carried along a curve, with ends that are blended into a wall.

A *ring* is (n, 3) points. The rings of a sweep run anticlockwise about its direction.
"""

import numpy as np

from loopdraw.editing.patching import flattened
from loopdraw.editing.places import nearest_planes
from loopdraw.editing.shapes import Editable, Solid
from loopdraw.editing.values import Tube
from loopdraw.errors import InputError, warn
from loopdraw.geometry.polygons import circle, winding_number
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import norms

RING_POINTS = 24
MAX_RINGS = 1_000
# A quarter circle between the tube and the wall, in radii: its widths, and heights above the wall.
FILLET = (1.0, 0.5), (1.03, 0.33), (1.12, 0.18), (1.25, 0.07), (1.42, 0.01)
LANDING = 1.05  # radii from the wall at which a sweep hands over to its fillet
SINK = 0.4  # radii that an end goes into the wall, but at most half way through it
BORE = 0.7  # of a hollow tube's radius


def strips(rings: np.ndarray) -> np.ndarray:
    """The triangles between consecutive (r, n) `rings` of vertex numbers."""
    a, d = rings[:-1], rings[1:]
    b, c = np.roll(a, -1, axis=1), np.roll(d, -1, axis=1)
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def swept_solid(rings: np.ndarray) -> Solid:
    """The solid through (r, n, 3) `rings`, with a cap on the first and on the last."""
    from manifold3d import triangulate

    numbers = np.arange(rings.size // 3).reshape(rings.shape[:2])
    faces = [strips(numbers)]
    for end, turn in ((0, -1), (-1, 1)):
        faces.append(numbers[end, ::turn][triangulate([flattened(rings[end, ::turn])])])
    return rings.reshape(-1, 3), np.vstack(faces)


def carried(ring: np.ndarray, path: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """`ring`, which is at `path[0]`, at every point of the path, by parallel transport."""
    tangents = tangents / (norms(tangents)[:, None] + 1e-300)
    arms = [ring - path[0]]
    for before, after in zip(tangents, tangents[1:]):  # noqa: RUF007
        axis, arm = np.cross(before, after), arms[-1]
        swing = np.cross(axis, arm)  # Rodrigues' rotation formula
        arms.append(arm + swing + np.cross(axis, swing) / max(1 + before @ after, 1e-9))
    return np.array(arms) + path[:, None]


def depths(
    wall: Solid, origins: np.ndarray, way: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far parallel rays go to enter `wall`, and to leave it; infinite past `limit`."""
    frame = np.linalg.svd(way[None])[2]
    frame[0] = way
    points, origins = (wall[0] - origins[0]) @ frame.T, (origins - origins[0]) @ frame.T
    low, high = origins.min(axis=0), origins.max(axis=0) + np.array([limit, 0, 0])
    codes = np.hstack([points < low, points > high]) @ (1 << np.arange(6))
    triangles = points[wall[1][np.bitwise_and.reduce(codes[wall[1]], axis=1) == 0]]
    u, v = (triangles[None, :, :, i] - origins[:, None, None, i] for i in (1, 2))
    shares = np.roll(u, -1, 2) * np.roll(v, -2, 2) - np.roll(v, -1, 2) * np.roll(u, -2, 2)
    with np.errstate(all="ignore"):
        shares /= shares.sum(axis=2, keepdims=True)
        hits = (shares * triangles[:, :, 0]).sum(axis=2) - origins[:, :1]
        hits[~((shares >= -1e-9).all(axis=2) & (hits > 0) & (hits < limit))] = np.inf
    enters = hits.min(axis=1, initial=np.inf)
    hits[hits <= enters[:, None] + 1e-6 * limit] = np.inf
    return enters, hits.min(axis=1, initial=np.inf)


def fillet(
    wall: Solid, ring: np.ndarray, way: np.ndarray, radius: float, limit: float
) -> np.ndarray:
    """Rings that flare from `ring` along `way` into the wall; none if it is not within `limit`."""
    centre = ring.mean(axis=0)
    arms = ring - centre
    outwards = np.cross(np.roll(ring, -1, axis=0) - np.roll(ring, 1, axis=0), way)
    outwards *= (radius / (norms(outwards) + 1e-300))[:, None]
    widths, heights = np.array([*FILLET, (FILLET[-1][0] + 0.05, 0.0)]).T
    starts = centre + arms + (widths[:, None, None] - 1) * outwards
    back = 2 * radius  # the ring may already touch the wall
    origins = np.vstack([centre, *starts]) - back * way
    enters, leaves = (x - back for x in depths(wall, origins, way, limit + back + 6 * radius))
    if enters[0] > limit:
        return np.empty((0, len(ring), 3))
    # A ray that passes the wall by, as at a rim, stops level with those that meet it.
    met = np.abs(enters - enters[0]) < 2.5 * radius
    sinks = np.minimum(
        (np.where(met, leaves, np.inf) - np.where(met, enters, 0)) / 2, SINK * radius
    )
    enters, sinks = np.where(met, enters, enters[0]), np.where(met, sinks, sinks[0])
    along = enters[1:].reshape(len(widths), -1) - radius * heights[:, None]
    along[-1] += sinks[-len(ring) :]
    least = 0.01 * radius * np.arange(1, len(widths) + 1)[:, None]
    along = np.maximum.accumulate((along - least).clip(0), axis=0) + least
    flare = np.where(met[1:].reshape(along.shape).all(axis=0), 1.0, 0.2)[:, None]
    rings = ring + flare * (starts - ring) + along[..., None] * way
    # The cap is flat, so it is kept small, and within the wall however that curves.
    middle = centre + way * max(enters[0] + sinks[0], along[-1].min())
    origins = centre + 0.6 * arms - back * way
    enters, leaves = (x - back for x in depths(wall, origins, way, limit + back + 6 * radius))
    met = np.abs(enters - (middle - centre) @ way) < 2.5 * radius
    inner = np.where(met, np.minimum((enters + leaves) / 2, enters + SINK * radius), along[-1])
    return np.array([*rings, centre + 0.6 * arms + inner[:, None] * way, middle + 0.05 * arms])


def dome(ring: np.ndarray, way: np.ndarray, radius: float) -> np.ndarray:
    """Rings that round off a free end."""
    angles, centre = np.linspace(0, 1.45, 6)[1:, None, None], ring.mean(axis=0)
    return centre + np.cos(angles) * (ring - centre) + np.sin(angles) * radius * way


def is_inside(stack: LoopStack, points: np.ndarray, cavities: bool) -> np.ndarray:
    """Whether (n, 3) `points` are in the solid; with `cavities`, whether in any outline."""
    inside = np.zeros(len(points), bool)
    for i, (k, (u, v, height)) in enumerate(zip(nearest_planes(stack, points[:, 2]), points)):
        if stack.extent[0] <= height <= stack.extent[1]:
            turns = [winding_number(loop, u, v) for loop in stack.loops[k]]
            inside[i] = any(turns) if cavities else sum(turns) > 0
    return inside


def with_tube(shape: Editable, tube: Tube, points: np.ndarray) -> Editable:
    """`shape` with a `tube` through the (u, v, height) `points` of its path."""
    path, tangents, radii = _centre_line(points, np.atleast_1d(tube.radius))
    reach = radii * np.hypot(tangents[:, 0], tangents[:, 1])
    if any((path[:, 2] - reach).min() < pin < (path[:, 2] + reach).max() for pin in shape.pins):
        raise InputError("the tube crosses a pinned plane")
    frame = np.linalg.svd(tangents[:1])[2][1]
    disc = circle((0, 0), 1, RING_POINTS) @ [frame, np.cross(tangents[0], frame)]
    arms = (carried(path[0] + disc, path, tangents) - path[:, None]) * radii[:, None, None]

    # What lies within the body at either end is left out, so that it stays out of the cavity.
    stack = shape.parts(float(np.mean(shape.planes.extent)))[0].stack
    free = np.flatnonzero(~is_inside(stack, path, cavities=True))
    if len(free) < 3:
        free = np.flatnonzero(~is_inside(stack, path, cavities=False))
    if len(free) < 3:
        if not tube.hollow:
            raise InputError("the tube's path lies wholly inside the solid")
        return shape.joined(swept_solid(path[:, None] + BORE * arms), subtract=True)
    spacing, middle = np.linalg.norm(path[1] - path[0]), (free[0] + free[-1]) // 2
    outer, inner, meets = [], [], len(free) < len(path)
    for end, turn in ((free[0], -1), (free[-1], 1)):
        radius, steps = radii[end], int(2 * radii[end] / spacing) + 1
        last = middle + turn * max(abs(end - middle) - steps, 1)
        way, ring = turn * tangents[last], (path[last] + arms[last])[::turn]
        limit = abs(end - last) * spacing + 2 * radius + shape.slab
        tip = fillet(shape.triangles, ring, way, radius, limit)
        if len(tip):
            meets = True
            bored = _bore_depth(shape.triangles, stack, path[last] + BORE * arms[last], way, limit)
        else:
            last = 0 if turn < 0 else len(path) - 1
            way, ring, bored = (
                turn * tangents[last],
                (path[last] + arms[last])[::turn],
                0.2 * radius,
            )
            tip = tip if tube.hollow else dome(ring, way, radii[last])
        rows = np.arange(middle + (turn > 0), last + turn, turn)
        outer.append([*(path[rows, None] + arms[rows]), *tip[:, ::turn]][::turn])
        bore = path[rows, None] + BORE * arms[rows]
        inner.append([*bore, bore[-1] + bored * way][::turn])
    if not meets:
        warn("neither end of the tube reaches the shape")
    shape = shape.joined(swept_solid(np.array(outer[0] + outer[1])))
    return shape.joined(swept_solid(np.array(inner[0] + inner[1])), True) if tube.hollow else shape


def _bore_depth(
    wall: Solid, stack: LoopStack, ring: np.ndarray, way: np.ndarray, limit: float
) -> float:
    """How far a bore goes on from `ring`: into the cavity behind the wall, if there is one."""
    enters, leaves = depths(wall, ring, way, 4 * limit)
    behind = leaves[through := np.isfinite(leaves)] + 0.05 * limit
    opens = is_inside(stack, ring[through] + behind[:, None] * way, cavities=True)
    if opens.sum() > len(ring) / 2:
        return float(behind[opens].max())
    met = np.isfinite(enters)
    return float(min(enters[met].max(initial=0) + 0.1 * limit, 0.9 * leaves.min()))


def _centre_line(
    points: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Close points on the natural cubic spline through `points`, with unit tangents and radii."""
    from scipy.interpolate import CubicSpline, PchipInterpolator

    along = np.r_[0, norms(np.diff(points, axis=0)).cumsum()]
    knots, firsts = np.unique(along, return_index=True)
    curve = CubicSpline(knots, points[firsts], bc_type="natural")
    at = np.linspace(0, along[-1], int(np.clip(3 * along[-1] / radii.min(), 16, MAX_RINGS)))
    if len(radii) == len(points):
        radii = radii[firsts]
    else:
        radii = np.resize(radii, max(len(radii), 2))
        knots = np.linspace(0, along[-1], len(radii))
    tangents = curve(at, 1)
    tangents /= norms(tangents)[:, None] + 1e-300
    return curve(at), tangents, PchipInterpolator(knots, radii)(at)
