"""A shape before and after its edits, with the edited loops in colour."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from loopdraw.editing.applying import edit_plane, edits_by_plane
from loopdraw.editing.values import Edit, Switch
from loopdraw.geometry.polygons import centroid
from loopdraw.geometry.rendering import contact_sheet, render
from loopdraw.geometry.stack import LoopStack

Marks = list[tuple[int, int | None]]


def edited_loops(stack: LoopStack, edits: Sequence[Edit]) -> tuple[Marks, Marks]:
    """The (plane, loop) pairs that `edits` change: as they were, and as they become."""
    before: Marks = []
    after: Marks = []
    switched = False
    for k, own in edits_by_plane(edits, stack).items():
        switched = switched or any(isinstance(edit, Switch) for edit in own)
        if switched:  # the loops are another shape's from here on
            before.append((k, None))
            after.append((k, None))
            continue
        plane = edit_plane(stack.loops[k], own)
        free = {source for source, held in zip(plane.sources, plane.held) if not held}
        before += [(k, i) for i in range(len(stack.loops[k])) if i not in free]
        after += [(k, i) for i, held in enumerate(plane.held) if held]
    return before, after


def side_on(stack: LoopStack, marks: Marks) -> float:
    """An azimuth that shows the marked loop farthest from the middle standing clear of the body."""
    centres = [centroid(stack.loops[k][i]) for k, i in marks if i is not None]
    if stack.axis != "y" or not centres:
        return 30.0
    points = stack.packed.points
    z, x = max(np.array(centres) - np.median(points, axis=0), key=lambda way: np.hypot(*way))
    if np.hypot(z, x) < 0.15 * np.ptp(points, axis=0).max():
        return 30.0
    return float(np.degrees(np.arctan2(x, z))) - 70


def before_and_after(
    before: LoopStack, after: LoopStack, edits: Sequence[Edit], size: int = 512
) -> Image.Image:
    """The two shapes side by side, at one scale."""
    marks = edited_loops(before, edits)
    corners = np.concatenate([before.bounds, after.bounds])
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    azimuth = side_on(after, marks[1]) if marks[1] else side_on(before, marks[0])
    tiles = [
        render(stack, size, azimuth, 20, highlight=marked, bounds=bounds)
        for stack, marked in zip((before, after), marks)
    ]
    return contact_sheet(tiles, size=size, labels=["before", "after"])
