"""The stack of a solid of revolution, from its half section."""

import numpy as np
import shapely

from loopdraw.errors import InputError
from loopdraw.geometry.polygons import circle
from loopdraw.geometry.regions import region_loops
from loopdraw.geometry.stack import LoopStack

EVEN_PLANES = 80
MAX_CORNERS = 500  # a profile with more is a noisy curve, and gets the even planes only
CORNER_TURN = np.radians(25)
# These are shares of the section's height.
CORNER_DETAIL = 1e-3  # smaller bends are no corners
STEP_MARGIN = 2e-4  # from a level face to the planes that hold it
MIN_RADIUS = 1e-4  # a smaller one is on the axis


def revolve_section(section: shapely.Geometry, planes: int | None, points: int) -> LoopStack:
    """Turn a region of (radius, height) about the Y axis.

    Args:
        planes: How many, evenly spaced. None adds planes at corners and at level faces to
            `EVEN_PLANES`, so that steps and thin floors are kept.
        points: In each circle.
    """
    if not section.area > 0:
        raise InputError("the profile encloses nothing: it needs both a height and a width")
    _, low, _, high = section.bounds
    rings, height = region_loops(section), high - low
    count = planes or EVEN_PLANES
    heights = low + (np.arange(count) + 0.5) * height / count
    if planes is None and len(corners := _corner_heights(section, height)) <= MAX_CORNERS:
        clear = np.abs(heights[:, None] - corners).min(axis=1) > 0.3 * height / count
        heights = np.union1d(heights[clear], corners)
    starts, ends = np.vstack(rings), np.vstack([np.roll(ring, -1, axis=0) for ring in rings])
    loops = []
    for level in heights:
        radii = crossings_at_level(starts, ends, level)[::-1]  # outlines and holes by turns
        circles = [circle((0, 0), r, points) for r in radii[radii > MIN_RADIUS * height]]
        loops.append([each[:: -1 if i % 2 else 1] for i, each in enumerate(circles)])
    return LoopStack("y", heights, loops, (low, high))


def crossings_at_level(starts: np.ndarray, ends: np.ndarray, level: float) -> np.ndarray:
    """The rising x at which the (n, 2) segments from `starts` to `ends` cross y = `level`."""
    crossing = (starts[:, 1] <= level) != (ends[:, 1] <= level)
    (x0, y0), (x1, y1) = starts[crossing].T, ends[crossing].T
    return np.sort(x0 + (x1 - x0) * (level - y0) / (y1 - y0))


def _corner_heights(section: shapely.Geometry, height: float) -> np.ndarray:
    """Planes through the corners, and on either side of each level face and turning point."""
    _, low, _, high = section.bounds
    margin = STEP_MARGIN * height
    found = [np.array([low + margin, high - margin])]
    for ring in region_loops(section.simplify(CORNER_DETAIL * height)):
        before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
        sharp = np.abs(np.angle((after @ [1, 1j]) / (before @ [1, 1j]))) > CORNER_TURN
        level = (before[:, 1] * after[:, 1] <= 0) | (
            np.abs([before, after])[..., 1].min(0) < margin
        )
        found += [ring[sharp & ~level, 1], ring[level, 1] - margin, ring[level, 1] + margin]
    heights = np.sort(np.concatenate(found).clip(low + margin, high - margin))
    return heights[np.diff(heights, prepend=-np.inf) > margin / 2]
