"""Small facts about the loops of one plane."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from loopdraw.geometry.polygons import (
    as_polygon,
    centroid,
    find_holes,
    is_hole,
    lies_inside,
    made_valid,
    oriented,
    signed_area,
)

PlaneLoops = Sequence[np.ndarray]


def placed(drawing: PlaneLoops, centre: Any = None, width: float | None = None) -> list[np.ndarray]:
    """A drawing with the middle of its box at `centre`, and `width` along u; None keeps either."""
    points = np.concatenate(drawing)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    scale = 1.0 if width is None else width / max(np.ptp(points[:, 0]), 1e-300)
    return [(loop - middle) * scale + (middle if centre is None else centre) for loop in drawing]


def turn_matrix(radians: float) -> np.ndarray:
    """The (2, 2) matrix that turns a column vector from u towards v."""
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin], [sin, cos]])


def main_outline(loops: PlaneLoops) -> int | None:
    """The body's loop: the outline that is clearly larger than any other."""
    areas = np.array([0, 0, *(signed_area(loop) for loop in loops)])
    second, first = np.sort(areas)[-2:]
    return int(areas.argmax()) - 2 if first > 1.6 * second else None


def body_of(loops: PlaneLoops) -> list[np.ndarray]:
    """The main outline and what it surrounds; nothing, if no outline is the main one."""
    main = main_outline(loops)
    return [] if main is None else [loops[main], *(x for x in loops if surrounds(loops[main], x))]


def joint_centroid(loops: PlaneLoops) -> np.ndarray:
    """The centre of all that the outlines enclose; of the holes, if there are only holes."""
    areas = np.array([signed_area(loop) for loop in loops])
    weights = areas.clip(min=0) if (areas > 0).any() else np.ones(len(loops))
    return np.average([centroid(loop) for loop in loops], axis=0, weights=weights)


def enclosed(loop: np.ndarray) -> Any:
    """What a loop of either winding encloses, as a shapely shape; it may cross itself."""
    return _enclosed(np.asarray(loop, dtype=np.float64).tobytes())


@lru_cache(maxsize=256)  # following a part asks about the same loops again and again
def _enclosed(points: bytes) -> Any:
    return as_polygon(np.frombuffer(points).reshape(-1, 2))


def footprint(loops: PlaneLoops) -> Any:
    """All that a plane's outlines enclose, cavities included."""
    return shapely.union_all([enclosed(loop) for loop in loops if not is_hole(loop)])


def offset(region: Any, distance: float) -> Any:
    """`region` grown or shrunk with its corners kept. Its mitres may cross."""
    return made_valid(region.buffer(distance, join_style="mitre"))


def surrounds(outer: np.ndarray, inner: np.ndarray) -> bool:
    """Whether the loop `inner` is nested in `outer`."""
    return bool(lies_inside(enclosed(inner), enclosed(outer)))


def outermost_loops(loops: PlaneLoops) -> list[np.ndarray]:
    """Those of `loops` that no other surrounds."""
    shapes = np.array([enclosed(loop) for loop in loops], dtype=object)
    pairs = shapely.STRtree(shapes).query(shapes)
    inner = set(pairs[0, lies_inside(*shapes[pairs])].tolist())
    return [loop for i, loop in enumerate(loops) if i not in inner]


def wound_among(loop: np.ndarray, others: PlaneLoops) -> np.ndarray:
    """`loop` as a hole if it lies in the solid that the `others` bound, or else as an outline."""
    depth = sum(np.sign(signed_area(other)) for other in others if surrounds(other, loop))
    return oriented(loop, hole=depth > 0)


def wound_as_drawn(loops: PlaneLoops) -> list[np.ndarray]:
    """Loops as outlines and holes. Unless their winding tells them apart, their nesting does."""
    areas = np.array([signed_area(loop) for loop in loops])
    shapes = np.array([enclosed(loop) for loop in loops], dtype=object)
    if (areas < 0).any() and areas.max() > -areas.min():
        met = shapely.STRtree(shapes).query(shapes[areas > 0], predicate="intersects")[1]
        holes = (areas < 0) & np.isin(np.arange(len(loops)), met)
    else:
        holes = find_holes(list(shapes))
    return [oriented(loop, hole) for loop, hole in zip(loops, holes)]
