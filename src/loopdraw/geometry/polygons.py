"""Closed polygons in a plane: area, centroid, distance, arc length and nesting.

A loop is an (n, 2) array whose first vertex is not repeated. It is an outline if it runs
anticlockwise, and a hole if it runs clockwise. `regions` says what several loops enclose.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from loopdraw.compiling import kernel, subroutine
from loopdraw.geometry.indexing import owners, successors

# A loop lies inside another if this share of its area does. Traced and decoded holes often
# cross their wall a little, while outlines that are meant to overlap stick out further.
NESTED_SHARE = 0.9


def circle(centre: ArrayLike, radius: float, points: int = 32) -> np.ndarray:
    """An anticlockwise loop of `points` vertices at `radius` from the (u, v) `centre`."""
    angles = np.arange(points) * (2 * np.pi / points)
    return np.asarray(centre) + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def signed_area(loop: np.ndarray) -> Any:
    """The shoelace area of (..., n, 2) loops: positive for an outline, negative for a hole."""
    local = loop - loop[..., :1, :]  # keeps precision far from the origin
    u, v = local[..., 0], local[..., 1]
    return 0.5 * (u[..., :-1] * v[..., 1:] - u[..., 1:] * v[..., :-1]).sum(axis=-1)


def signed_areas(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`signed_area` of each of the loops that have the offsets `starts` among (n, 2) `points`."""
    u, v = (points - points.take(starts[owners(starts)], axis=0)).T
    ahead = successors(starts)
    return np.add.reduceat(u * v[ahead] - u[ahead] * v, starts[:-1]) / 2


def is_hole(loop: np.ndarray) -> bool:
    """Whether `loop` runs clockwise."""
    return bool(signed_area(loop) < 0)


def oriented(loop: np.ndarray, hole: bool) -> np.ndarray:
    """`loop` running clockwise if it is to be a `hole`, and otherwise anticlockwise."""
    return loop[::-1] if is_hole(loop) != hole else loop


def equivalent_radius(loop: np.ndarray) -> float:
    """The radius of the disc with the area of `loop`. It is never zero, so it can divide."""
    return max(float(np.sqrt(abs(signed_area(loop)) / np.pi)), 1e-100)


def centroid(loop: np.ndarray) -> np.ndarray:
    """The (u, v) centre of the area in `loop`; of its vertices, if it encloses none."""
    local = loop - loop[0]
    cross = local[:-1, 0] * local[1:, 1] - local[1:, 0] * local[:-1, 1]
    if abs(cross.sum()) <= 1e-6 * np.abs(cross).sum():
        return loop.mean(axis=0)
    return loop[0] + cross @ (local[:-1] + local[1:]) / (3 * cross.sum())


def as_polygon(loop: np.ndarray) -> shapely.Geometry:
    """What `loop` encloses, as a valid shapely geometry. It may run either way, or cross itself."""
    return made_valid(shapely.polygons(loop))


def made_valid(region: shapely.Geometry) -> shapely.Geometry:
    """`region`, or if its rings cross or touch, a valid geometry with the same inside."""
    if region.is_valid:
        return region
    return shapely.make_valid(region, method="structure", keep_collapsed=False)


@subroutine
def project_onto_segment(
    u: float, v: float, u0: float, v0: float, u1: float, v1: float
) -> tuple[float, float]:
    """The point of the segment from (u0, v0) to (u1, v1) that is nearest to (u, v).

    Returns:
        How far along the segment it is, from 0 to 1, and its squared distance from (u, v).
    """
    du, dv = u1 - u0, v1 - v0
    along = ((u - u0) * du + (v - v0) * dv) / (du * du + dv * dv + 1e-300)
    along = 0.0 if along < 0 else 1.0 if along > 1 else along
    u, v = u - u0 - along * du, v - v0 - along * dv
    return along, u * u + v * v


@kernel()
def winding_number(loop: np.ndarray, u: float, v: float) -> int:
    """How many times `loop` goes anticlockwise round (u, v), by counting signed crossings."""
    winding, u0, v0 = 0, loop[-1, 0], loop[-1, 1]
    for i in range(len(loop)):
        u1, v1 = loop[i, 0], loop[i, 1]
        if (v0 > v) != (v1 > v) and ((u - u0) * (v1 - v0) < (v - v0) * (u1 - u0)) == (v1 > v):
            winding += 1 if v1 > v else -1
        u0, v0 = u1, v1
    return winding


@kernel()
def signed_distance(loop: np.ndarray, u: float, v: float) -> tuple[float, float, float]:
    """The distance from (u, v) to `loop`, negative inside it, and its nearest point's u and v."""
    least, near_u, near_v = np.inf, u, v
    u0, v0 = loop[-1, 0], loop[-1, 1]
    for i in range(len(loop)):
        u1, v1 = loop[i, 0], loop[i, 1]
        along, squared = project_onto_segment(u, v, u0, v0, u1, v1)
        if squared < least:
            least, near_u, near_v = squared, u0 + along * (u1 - u0), v0 + along * (v1 - v0)
        u0, v0 = u1, v1
    return np.sqrt(least) * (-1 if winding_number(loop, u, v) else 1), near_u, near_v


@kernel(allocates=True)
def arc_lengths(loop: np.ndarray) -> np.ndarray:
    """The (n + 1,) lengths along `loop` from its first vertex to each, and back to the first."""
    lengths = np.zeros(len(loop) + 1)
    for i in range(len(loop)):
        j = i + 1 if i + 1 < len(loop) else 0
        du, dv = loop[j, 0] - loop[i, 0], loop[j, 1] - loop[i, 1]
        lengths[i + 1] = lengths[i] + np.sqrt(du * du + dv * dv)
    return lengths


@kernel(allocates=True)
def points_along(loop: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Resample `loop` by arc length.

    Args:
        loop: (n, 2) vertices.
        shares: (m,) fractions of the perimeter from the first vertex; they wrap round at 1.
            The time is linear if they rise.

    Returns:
        The (m, 2) points there.
    """
    lengths, points, edge = arc_lengths(loop), np.empty((len(shares), 2)), 0
    for i in range(len(shares)):
        at = (shares[i] - np.floor(shares[i])) * lengths[-1]
        if at < lengths[edge]:
            edge = 0
        while edge < len(loop) - 1 and lengths[edge + 1] <= at:
            edge += 1
        along = (at - lengths[edge]) / (lengths[edge + 1] - lengths[edge] + 1e-300)
        end = edge + 1 if edge + 1 < len(loop) else 0
        for axis in range(2):
            points[i, axis] = loop[edge, axis] + along * (loop[end, axis] - loop[edge, axis])
    return points


def lies_inside(inner: Any, outer: Any) -> Any:
    """Whether the shapely geometry `inner` is nested in the larger `outer`. Arrays broadcast."""
    area = shapely.area(inner)
    shared = shapely.area(shapely.intersection(inner, outer))
    return (area < shapely.area(outer)) & (shared > NESTED_SHARE * area)


def find_holes(shapes: Sequence[shapely.Geometry]) -> np.ndarray:
    """Which of a plane's filled `shapes` are holes, as booleans, judged by nesting alone.

    A shape is a hole if the smallest one that it lies inside is not.
    """
    filled, holes = np.array(shapes, dtype=object), np.zeros(len(shapes), bool)
    areas = shapely.area(filled)
    pairs = shapely.STRtree(filled).query(filled)
    pairs = pairs[:, areas[pairs[0]] < areas[pairs[1]]]
    inner, outer = pairs[:, np.lexsort((areas[pairs[1]], pairs[0]))]
    # Each shape tries those around it from the smallest up, and stops at the first that holds it.
    every = np.arange(len(shapes))
    places, ends = inner.searchsorted(every), inner.searchsorted(every, "right")
    parents = np.full(len(shapes), -1)
    while len(waiting := np.flatnonzero((parents < 0) & (places < ends))):
        tried = outer[places[waiting]]
        parents[waiting] = np.where(lies_inside(filled[waiting], filled[tried]), tried, -1)
        places[waiting] += 1
    for shape in np.argsort(-areas):
        holes[shape] = parents[shape] >= 0 and not holes[parents[shape]]
    return holes


def orient_by_nesting(loops: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A plane's `loops` in the same order, each wound as the outline or hole that it is."""
    holes = find_holes([as_polygon(loop) for loop in loops]) if len(loops) > 1 else [False]
    return [oriented(loop, hole) for loop, hole in zip(loops, holes)]
