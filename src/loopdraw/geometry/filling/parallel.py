"""Fill in the planes between the drawn ones of a stack."""

from itertools import pairwise

import numpy as np
import shapely

from loopdraw.errors import InputError, check_positive
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.stack import LoopStack, check_stack
from loopdraw.limits import MAX_PLANES

Loops = tuple[np.ndarray, ...]

PLANES_ALONG = 32  # the longest side, at least, where a stack does not say which planes it lacks
SKIPPED_WIDTHS = 1.5  # a gap wider than this many widths of its sections parts separate bodies


def fill_stack(stack: LoopStack, spacing: float | None = None) -> LoopStack:
    """A stack whose drawn sections are of one body, with the sections between them filled in.

    The drawn planes keep their loops exactly, and the stack keeps its extent.

    Args:
        stack: The drawn sections. Empty planes between them are the ones to fill.
        spacing: Also add planes, so that none are further apart than this, in the stack's units.
            If there are no empty planes to fill, it is 1/32 of the longest side by default.

    Returns:
        The filled stack. Its meshing method is "smooth".
    """
    from loopdraw.geometry.filling.gaps import Gap, sections_in

    check_stack(stack)
    regions, drawn = _drawn(stack)
    if not len(drawn):
        raise InputError("the stack has no loops")
    heights = stack.heights
    if spacing is None and drawn[-1] - drawn[0] + 1 == len(drawn):
        spacing = float(np.ptp(stack.bounds, axis=0).max()) / PLANES_ALONG
    if spacing is not None:
        added = _dividing(heights[drawn[0] : drawn[-1] + 1], check_positive("spacing", spacing))
        heights = np.union1d(heights, added)
    loops = dict(zip(stack.heights, stack.loops))
    levels = np.pad(stack.heights[drawn], 1, mode="reflect", reflect_type="odd")
    padded = (shapely.Polygon(), *regions, shapely.Polygon())
    for k, (low, high) in enumerate(pairwise(levels[1:-1])):
        if len(between := heights[(low < heights) & (heights < high)]):
            gap = Gap(padded[k : k + 4], levels[k : k + 4])
            sections = sections_in(gap, (between - low) / (high - low))
            loops.update(zip(between, (tuple(region_loops(region)) for region in sections)))
    if len(heights) > len(stack.heights):
        loops |= _end_planes(loops, heights, stack.heights, stack.extent[1])
        loops |= _end_planes(loops, heights[::-1], stack.heights[::-1], stack.extent[0])
        heights = np.array(sorted(loops))
    planes = [loops[height] for height in heights]
    return stack.replace(heights=heights, loops=planes, extent=stack.extent, method="smooth")


def _end_planes(
    loops: dict[float, Loops], heights: np.ndarray, drawn: np.ndarray, end: float
) -> dict[float, Loops]:
    """Planes past the last of `heights`, as close as those, up to the `end` of the solid.

    That lies half a gap of the `drawn` planes out, which is too far to mesh from close planes.
    """
    from loopdraw.geometry.filling.gaps import Gap, sections_beyond

    last, step, width = heights[-1], heights[-1] - heights[-2], drawn[-1] - drawn[-2]
    offsets = step * np.arange(1, min((end - last) / step - 0.25, width / step))
    if not (len(offsets) and loops[last] and loops[drawn[-2]]):
        return {}
    regions = *(plane_region(loops[z]) for z in drawn[-2:]), *[shapely.Polygon()] * 2
    if not regions[1].area:
        return {}
    sections = sections_beyond(Gap(regions, abs(width) * np.arange(4)), offsets / width)
    return {last + offset: tuple(region_loops(s)) for offset, s in zip(offsets, sections)}


def skips_planes(stack: LoopStack) -> bool:
    """Whether empty planes lie between sections that look like those of one body."""
    drawn = np.flatnonzero(np.diff(stack.packed.plane_starts))
    for low, high in pairwise(drawn):
        if high - low > 1:
            lower, upper = (plane_region(stack.loops[k]).convex_hull for k in (low, high))
            width = np.sqrt(min(lower.area, upper.area))
            near = stack.heights[high] - stack.heights[low] < SKIPPED_WIDTHS * width
            if near and lower.intersects(upper):
                return True
    return False


def _drawn(stack: LoopStack) -> tuple[list[shapely.Geometry], np.ndarray]:
    """The regions of the planes that enclose something, and the indices of those planes."""
    regions = {k: plane_region(loops) for k, loops in enumerate(stack.loops) if loops}
    regions = {k: region for k, region in regions.items() if region.area}
    return list(regions.values()), np.array(list(regions), dtype=int)


def _dividing(heights: np.ndarray, spacing: float) -> np.ndarray:
    """The heights that divide each step between `heights` evenly, to at most `spacing`."""
    pieces = np.ceil(np.diff(heights) / spacing - 1e-6).clip(1)
    if pieces.sum() >= MAX_PLANES:
        raise InputError(f"a spacing of {spacing:g} is past the limit of {MAX_PLANES:,} planes")
    between = [np.linspace(*ends, int(n) + 1)[1:-1] for ends, n in zip(pairwise(heights), pieces)]
    return np.concatenate([[], *between])
