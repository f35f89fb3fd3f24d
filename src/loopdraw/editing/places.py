"""Find the planes and loops that an edit names, or say which ones there are."""

from collections.abc import Sequence, Sized

import numpy as np

from loopdraw.editing.outlines import PlaneLoops
from loopdraw.editing.values import Delete, Move
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import equivalent_radius, is_hole, signed_distance
from loopdraw.geometry.stack import LoopStack


def check_plane(stack: LoopStack, plane: int, owner: str = "the shape") -> int:
    """`plane`, if `stack` has it. The message calls the stack `owner`."""
    if not 0 <= plane < len(stack.heights):
        last = len(stack.heights) - 1
        raise InputError(f"plane {plane} does not exist: {owner} has planes 0 to {last}")
    return plane


def check_loop(loops: Sized, loop: int, owner: str) -> int:
    """`loop`, if it is the number of one of the `loops` of `owner`."""
    if not 0 <= loop < len(loops):
        present = {0: "no loops", 1: "only loop 0"}.get(len(loops), f"loops 0 to {len(loops) - 1}")
        raise InputError(f"loop {loop} does not exist: {owner} has {present}")
    return loop


def named_loop(loops: PlaneLoops, edit: Move | Delete) -> int | None:
    """The index of the loop that `edit` names among its plane's `loops`; None for all of them."""
    owner = f"the plane at {edit.height:g}" if edit.plane is None else f"plane {edit.plane}"
    if edit.loop is not None:
        return check_loop(loops, edit.loop, owner)
    if not loops:
        raise InputError(f"{owner} has no loops to {type(edit).__name__.lower()}")
    return None if edit.at is None else loop_at(loops, edit.at)


def loop_at(loops: PlaneLoops, point: Sequence[float] | np.ndarray) -> int:
    """The smallest outline that contains `point`, or else the nearest loop.

    The middle of a cup so names the cup, and its hole needs `loop=`.
    """
    gaps = [signed_distance(np.array(loop), point[0], point[1])[0] for loop in loops]
    around = [i for i, gap in enumerate(gaps) if gap <= 0 and not is_hole(loops[i])]
    if around:
        return min(around, key=lambda i: equivalent_radius(loops[i]))
    return int(np.argmin(gaps))


def nearest_planes(stack: LoopStack, heights: np.ndarray) -> np.ndarray:
    """For each of the `heights`, the number of the nearest plane."""
    return np.searchsorted((stack.heights[1:] + stack.heights[:-1]) / 2, heights)


def plane_at(stack: LoopStack, height: float) -> int:
    """The number of the plane nearest to `height`, which must be within the shape."""
    low, high = stack.extent
    slack = 1e-3 * (high - low)  # the ends as a message rounds them
    if not low - slack <= height <= high + slack:
        raise InputError(
            f"height {height:g} is outside the shape, which runs from {low:g} to {high:g} "
            f"along {stack.axis}"
        )
    return int(nearest_planes(stack, np.array(height)))


def heights_alongside(stack: LoopStack, other: LoopStack) -> np.ndarray:
    """For each plane of `stack`, the height that is as far along `other`."""
    return np.interp(stack.heights, stack.extent, other.extent)


def loops_alongside(stack: LoopStack, other: LoopStack) -> Sequence[Sequence[np.ndarray]]:
    """The loops of `other` as far along it as each plane of `stack`, cut anew if need be."""
    heights = heights_alongside(stack, other)
    planes = nearest_planes(other, heights)
    slab = (other.extent[1] - other.extent[0]) / len(other.heights)
    if len(other.heights) == 1 or np.abs(other.heights[planes] - heights).max() <= 0.05 * slab:
        return [other.loops[k] for k in planes]
    from loopdraw.geometry.slicing import slice_mesh

    return slice_mesh(other.to_mesh(), other.axis, heights=heights, points=None).loops
