"""Carry an edit over to a shape whose earlier edits have changed, as when one is removed.

The edit names places on the shape as it was. Each loop there is matched with one on the shape as it
now is, and the edit goes where its loop went. If that loop is gone, so is the edit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loopdraw.editing.deformations import Stretching
from loopdraw.editing.growing import handle_near
from loopdraw.editing.outlines import PlaneLoops
from loopdraw.editing.parts import PartFinder
from loopdraw.editing.places import check_plane, loop_at, nearest_planes
from loopdraw.editing.values import Delete, Edit, Insert, Move, Replace, Stretch, Transplant, Tube
from loopdraw.geometry.frames import from_planes, to_planes
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole
from loopdraw.geometry.stack import LoopStack

STRETCH_MARKS = 500  # heights in a stretched range, between which it is undone linearly


@dataclass(frozen=True)
class Rebase:
    """Takes edits from the shape that `old_edits` made to the one that `new_edits` make.

    Args:
        old, new: The loops of those two shapes, on the planes that edits count.
        old_edits, new_edits: Both begin from the same shape.
    """

    old: LoopStack
    new: LoopStack
    old_edits: Sequence[Edit]
    new_edits: Sequence[Edit]

    def carried(self, edit: Any) -> Edit | None:
        """An edit of the old shape as one of the new; None if what it acts on is gone."""
        if isinstance(edit, Stretch):
            return replace(edit, height=self._heights(edit.height))
        if isinstance(edit, Tube):
            return self._tube(edit)
        if isinstance(edit, Delete):
            edit = off_root(edit, self.old)
        if getattr(edit, "keep", ()):
            edit = replace(edit, keep=[self.carried(pin) for pin in edit.keep])
        if isinstance(edit, Transplant):
            return self._transplant(edit)
        old, new = self._planes(self.old.heights[_plane_of(edit, self.old)])
        if edit.height is None:
            edit = replace(edit, plane=new)
        else:
            edit = replace(edit, height=self.new.heights[new])
        return _on_new_loops(edit, self._sections(old, new))

    def _heights(self, heights: Any) -> np.ndarray:
        heights = unstretched(heights, self.old_edits)
        for stretching in _stretchings(self.new_edits):
            heights = stretching.heights(heights)
        return heights

    def _planes(self, heights: Any) -> tuple[Any, Any]:
        """The old planes at `heights`, and the new ones."""
        return nearest_planes(self.old, heights), nearest_planes(self.new, self._heights(heights))

    def _sections(self, old: int, new: int) -> "_Sections":
        return _Sections.of(self.old.loops[old], self.new.loops[new])

    def _transplant(self, edit: Transplant) -> Transplant:
        if edit.height is not None:
            return replace(edit, height=self._heights(edit.height)[()])
        # Both ways, since the new planes may lie closer together or farther apart.
        reached = self._planes(self.old.heights[list(edit.planes)])[1]
        backwards = Rebase(self.new, self.old, self.new_edits, self.old_edits)
        sources = backwards._planes(self.new.heights)[1]
        return replace(edit, planes=[*reached, *np.flatnonzero(np.isin(sources, edit.planes))])

    def _tube(self, tube: Tube) -> Tube | None:
        """Its ends go with the walls that they meet, and the rest goes with its ends."""
        path = to_planes(tube.path, self.old.axis)
        start, end = (self._sections(*self._planes(point[2])) for point in path[[0, -1]])
        if start.old and start.old_loop_at(path[0, :2]) not in start.pairs:
            return None
        first = start.move(path[0, :2])
        last = first if tube.hollow else end.move(path[-1, :2])
        path[:, :2] += np.linspace(first, last, len(path))
        path[:, 2] = self._heights(path[:, 2])
        return replace(tube, path=from_planes(path, self.old.axis))


def unstretched(heights: Any, edits: Sequence[Edit]) -> np.ndarray:
    """The heights that the stretches among `edits` took to `heights`."""
    heights = np.asarray(heights, float)
    for stretching in reversed(_stretchings(edits)):
        marks = np.linspace(*stretching.span, STRETCH_MARKS)
        moved = stretching.heights(marks)
        heights = heights + np.interp(heights, moved, marks - moved)
    return heights


def off_root(edit: Delete, stack: LoopStack) -> Delete:
    """A `Delete` that is `at` a handle's root, as one of a loop of the handle's own.

    It then cannot be mistaken for one of the body. Any other is returned as it is.
    """
    loops = stack.loops[plane := _plane_of(edit, stack)]
    if edit.at is None or not loops or is_hole(named := loops[loop_at(loops, edit.at)]):
        return edit
    parts = PartFinder(stack)
    part = handle_near(parts, plane, np.array(edit.at)) if parts.is_body(plane, named) else None
    if part is None:
        return edit
    return replace(edit, plane=None, height=stack.heights[part.plane], at=centroid(part.loop))


def _stretchings(edits: Sequence[Edit]) -> list[Stretching]:
    return [Stretching(edit.height, edit.factor) for edit in edits if isinstance(edit, Stretch)]


def _plane_of(edit: Any, stack: LoopStack) -> int:
    if edit.height is None:
        return check_plane(stack, edit.plane)
    return int(nearest_planes(stack, edit.height))


def _on_new_loops(edit: Any, sections: "_Sections") -> Edit | None:
    if isinstance(edit, Insert):
        return replace(edit, outline=edit.outline + sections.move(centroid(edit.outline)))
    if isinstance(edit, Replace):
        loops = sections.redrawn(edit.loops)
        return None if loops is None else replace(edit, loops=loops)
    if not isinstance(edit, Move | Delete) or (edit.at is None and edit.loop is None):
        return edit
    named = edit.loop if edit.at is None else sections.old_loop_at(edit.at)
    if named is None or named not in sections.pairs:
        return None
    if edit.at is None:
        return replace(edit, loop=sections.pairs[named])
    return replace(edit, at=sections.fitted(np.array(edit.at), named))


@dataclass(frozen=True)
class _Sections:
    """The `old` and `new` loops of a plane, and for each old one that is left, the new one."""

    old: PlaneLoops
    new: PlaneLoops
    pairs: dict[int, int]

    @classmethod
    def of(cls, old: PlaneLoops, new: PlaneLoops) -> "_Sections":
        return cls(old, new, _paired(old, new))

    def old_loop_at(self, point: Any) -> int | None:
        return loop_at(self.old, point) if self.old else None

    def fitted(self, points: np.ndarray, index: int) -> np.ndarray:
        """`points`, moved and scaled as the old loop `index` was."""
        was, now = self.old[index], self.new[self.pairs[index]]
        growth = equivalent_radius(now) / equivalent_radius(was) - 1
        return points + (centroid(now) - centroid(was)) + (points - centroid(was)) * growth

    def move(self, point: np.ndarray) -> np.ndarray:
        """How far the outer wall that is nearest to `point` has moved."""
        walls = {
            i: self.old[i][np.hypot(*(self.old[i] - point).T).argmin()]
            for i in self.pairs
            if not is_hole(self.old[i])
        }
        if not walls:
            return np.zeros(2)
        index = min(walls, key=lambda i: np.hypot(*(walls[i] - point)))
        return self.fitted(walls[index], index) - walls[index]

    def redrawn(self, drawn: PlaneLoops) -> list[np.ndarray] | None:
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


def _paired(first: PlaneLoops, second: PlaneLoops) -> dict[int, int]:
    """The pairs of outlines, and of holes, that are most alike in place and size, as indices."""
    from scipy.optimize import linear_sum_assignment

    a, b = (
        np.array([(*centroid(x), equivalent_radius(x), is_hole(x)) for x in loops]).reshape(-1, 4)
        for loops in (first, second)
    )
    pairs: dict[int, int] = {}
    for hole in (False, True):
        i, j = np.flatnonzero(a[:, 3] == hole), np.flatnonzero(b[:, 3] == hole)
        rows, columns = linear_sum_assignment(np.linalg.norm(a[i, None] - b[j], axis=2))
        pairs |= dict(zip(i[rows].tolist(), j[columns].tolist()))
    return pairs
