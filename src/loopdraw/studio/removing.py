"""Take a step out of the list, and carry the later ones over to the shape without it.

A later edit named places on the shape as it then was. Each loop there is matched with one on the
shape as it now is, and the edit goes where its loop went. If that loop is gone, so is the edit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from loopdraw import InputError, Insert, LoopStack, Replace, Stretch, Tube, edit
from loopdraw.editing import Edit, edits_from_document
from loopdraw.editing.places import loop_at
from loopdraw.studio.buffers import plane_columns
from loopdraw.studio.results import Workshop
from loopdraw.studio.work import all_edits

Loops = Sequence[np.ndarray]
RULER_MARKS = 2_000


def without_step(
    workshop: Workshop, work: Mapping[str, Any], index: int
) -> tuple[list[dict[str, Any]], list[int]]:
    """The steps that remain without the one at `index`, and the indices of those that went too."""
    kept, lost = work["steps"][:index], []
    for count, step in enumerate(work["steps"][index + 1 :], index + 1):
        old, new = {**work, "steps": work["steps"][:count]}, {**work, "steps": kept}
        change = _Change(workshop, old, new)
        carried = [change.carried(each) for each in edits_from_document(step["edits"])]
        edits = [each.to_document() for each in carried if each is not None]
        longer = [*kept, {**step, "edits": edits}]
        if edits and _applies(workshop, {**work, "steps": longer}):
            kept = longer
        else:
            lost.append(count)
    return kept, lost


def _applies(workshop: Workshop, work: Mapping[str, Any]) -> bool:
    try:
        workshop.result(work)
    except InputError:
        return False
    return True


class _Change:
    """From the shape of the `old` work to that of the `new`."""

    def __init__(self, workshop: Workshop, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        self.old, self.new = workshop.result(old).stack, workshop.result(new).stack
        base = workshop.result(old, 0).stack
        self.rulers = [_ruler(base, work) for work in (old, new)]

    def height(self, height: Any) -> Any:
        old, new = self.rulers
        return height + np.interp(height, old, new - old)

    def planes(self, height: float) -> tuple[int, int]:
        """The old plane at `height`, and the new one."""
        return _nearest(self.old, height), _nearest(self.new, self.height(height))

    def sections(self, old: int, new: int) -> "_Sections":
        return _Sections.of(self.old.loops[old], self.new.loops[min(new, len(self.new.loops) - 1)])

    def carried(self, given: Any) -> Edit | None:
        if isinstance(given, Stretch):
            return replace(given, height=self.height(np.array(given.height)))
        if isinstance(given, Tube):
            return self._tube(given)
        if not isinstance(given, Insert | Replace) and not hasattr(given, "at"):
            return given
        if given.height is None:
            old = new = min(given.plane, len(self.old.loops) - 1)
        else:
            old, new = self.planes(given.height)
            given = replace(given, height=float(self.new.heights[new]))
        sections = self.sections(old, new)
        if isinstance(given, Insert):
            return replace(given, outline=given.outline + sections.move(given.outline.mean(axis=0)))
        if isinstance(given, Replace):
            loops = sections.redrawn(given.loops)
            return None if loops is None else replace(given, loops=loops)
        if given.at is None and given.loop is None:
            return given
        named = given.loop if given.at is None else sections.old_loop_at(given.at)
        if named not in sections.pairs:
            return None
        if given.at is None:
            return replace(given, loop=sections.pairs[named])
        return replace(given, at=sections.fitted(np.array(given.at), named))

    def _tube(self, tube: Tube) -> Tube | None:
        """Its ends go with the walls that they meet, and the rest goes with its ends."""
        columns = plane_columns(self.old.axis)
        path = tube.path[:, columns]
        start, end = (self.sections(*self.planes(point[2])) for point in path[[0, -1]])
        if start.old and start.old_loop_at(path[0, :2]) not in start.pairs:
            return None
        first = start.move(path[0, :2])
        path[:, :2] += np.linspace(
            first, first if tube.hollow else end.move(path[-1, :2]), len(path)
        )
        path[:, 2] = self.height(path[:, 2])
        return replace(tube, path=path[:, np.argsort(columns)])


@dataclass(frozen=True)
class _Sections:
    """The `old` and `new` loops of a plane, and for each old one that is left, the new one."""

    old: Loops
    new: Loops
    pairs: dict[int, int]

    @classmethod
    def of(cls, old: Loops, new: Loops) -> "_Sections":
        return cls(old, new, _paired(old, new))

    def old_loop_at(self, point: Any) -> int | None:
        return loop_at(self.old, point) if self.old else None

    def fitted(self, points: np.ndarray, index: int) -> np.ndarray:
        """`points`, moved and scaled as the old loop `index` was."""
        was, now = _measured(self.old[index]), _measured(self.new[self.pairs[index]])
        return points + now[:2] - was[:2] + (points - was[:2]) * (now[2] / was[2] - 1)

    def move(self, point: np.ndarray) -> np.ndarray:
        """How far the outer wall that is nearest to `point` has moved."""
        walls = {
            i: self.old[i][np.hypot(*(self.old[i] - point).T).argmin()]
            for i in self.pairs
            if _measured(self.old[i])[2] > 0
        }
        if not walls:
            return np.zeros(2)
        index = min(walls, key=lambda i: np.hypot(*(walls[i] - point)))
        return self.fitted(walls[index], index) - walls[index]

    def redrawn(self, drawn: Loops) -> list[np.ndarray] | None:
        """The new loops, changed as `drawn` changed the old; None if that changes none of them."""
        sources = _paired(drawn, self.old)
        loops = dict(enumerate(self.new))
        for i in self.pairs.keys() - sources.values():
            del loops[self.pairs[i]]
        added = [loop for k, loop in enumerate(drawn) if k not in sources]
        changed = bool(added) or len(loops) < len(self.new)
        for k, i in sources.items():
            if i in self.pairs and not np.array_equal(drawn[k], self.old[i]):
                loops[self.pairs[i]], changed = self._reshaped(i, drawn[k]), True
        return [*loops.values(), *added] if changed else None

    def _reshaped(self, index: int, drawn: np.ndarray) -> np.ndarray:
        from scipy.spatial import KDTree

        was, now = self.fitted(self.old[index], index), self.new[self.pairs[index]]
        drawn = self.fitted(drawn, index)
        if len(drawn) != len(was) or np.array_equal(was, now):
            return drawn
        return now + (drawn - was)[KDTree(was).query(now)[1]]


def _measured(loop: np.ndarray) -> np.ndarray:
    """A loop's centre (u, v), and its radius, which is negative for a hole."""
    polygon = shapely.Polygon(loop)
    radius = max(np.sqrt(polygon.area / np.pi), 1e-12) * (1 if polygon.exterior.is_ccw else -1)
    return np.array([*polygon.centroid.coords[0], radius])


def _paired(first: Loops, second: Loops) -> dict[int, int]:
    """The pairs of most alike outlines, and of most alike holes, as indices."""
    from scipy.optimize import linear_sum_assignment

    a, b = (np.array([*map(_measured, loops)]).reshape(-1, 3) for loops in (first, second))
    pairs: dict[int, int] = {}
    for sign in (1, -1):
        i, j = np.flatnonzero(a[:, 2] * sign > 0), np.flatnonzero(b[:, 2] * sign > 0)
        rows, columns = linear_sum_assignment(np.linalg.norm(a[i, None] - b[j], axis=2))
        pairs |= dict(zip(i[rows].tolist(), j[columns].tolist()))
    return pairs


def _nearest(stack: LoopStack, height: float) -> int:
    return int(np.abs(stack.heights - height).argmin())


def _ruler(base: LoopStack, work: Mapping[str, Any]) -> np.ndarray:
    """Where the stretches of `work` take evenly spread heights in and around its base."""
    (low, high), length = base.extent, np.ptp(base.extent)
    heights = np.linspace(low - length, high + length, RULER_MARKS)
    marks = LoopStack(base.axis, heights, [()] * RULER_MARKS)
    return edit(marks, [each for each in all_edits(work) if isinstance(each, Stretch)]).heights
