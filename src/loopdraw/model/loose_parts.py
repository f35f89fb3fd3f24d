"""Close or drop the loose parts of a generated stack, where it is known that it should have none.

`decode` leaves a spout as it is, since only the shapes that a user gave can say that it is wrong.
"""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from loopdraw.geometry.branches import longest_loose_branch, loose_branches
from loopdraw.geometry.polygons import is_hole, signed_area
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.inputs import Shape, as_stack, with_points
from loopdraw.model.planner.bridging import BRIDGE_OVERLAP, gap_between, swept

POINTS = 32  # in each loop of a bridge
# Shares of the stack's longest side:
KEPT_SPAN = 0.11  # a loose part that is shorter than this along the axis is dropped
MAX_GAP = 0.15  # as is one that ends further than this from the rest
MAX_ARC = 0.08  # along the axis, of the arc that closes a gap
ARC_SLANT = 1.5  # how far such an arc moves sideways for a unit of height
MAX_PARTS = 24
SPOUT_SPAN = 0.07  # of the planes; a user's shape with a loose part this long is meant to have it


def is_closed(shape: Shape, axis: str) -> bool:
    """Whether a user's shape is sliced upwards, and has no spout, legs or other loose part.

    Along any other axis a foot or a cushion looks like a stub, so nothing counts as closed.
    """
    if axis != "y":
        return False
    stack = shape if isinstance(shape, LoopStack) else as_stack(shape, axis, 120, None)
    return longest_loose_branch(stack) <= SPOUT_SPAN * len(stack.heights)


def join_loose_parts(
    stack: LoopStack, pinned: Collection[int] = (), close: bool = True, drop: bool = True
) -> LoopStack:
    """`stack` in one piece, as far as that can be done without changing the planes `pinned`.

    Args:
        close: Also close every loose branch into a handle, or drop it if it is a stub.
        drop: False only ever adds loops, for a stack whose loops are the user's own.
    """
    if not len(stack.packed.points):
        return stack
    joiner = _Joiner(stack, pinned, close, drop)
    for _ in range(MAX_PARTS):
        if not joiner.join_one():
            break
    return joiner.result()


class _Joiner:
    def __init__(self, stack: LoopStack, pinned: Collection[int], close: bool, drop: bool) -> None:
        self.stack, self.pinned, self.close, self.drop = stack, list(pinned), close, drop
        self.size = float(np.ptp(stack.bounds, axis=0).max())
        self.slab = (stack.extent[1] - stack.extent[0]) / len(stack.heights)
        self.exact = [loop for plane in stack.loops for loop in plane]
        self.planes = np.repeat(np.arange(len(stack.heights)), np.diff(stack.packed.plane_starts))
        self.outline = np.array([not is_hole(loop) for loop in self.exact])
        self.kept = np.ones(len(self.exact), bool)
        self.tried = np.zeros((2, len(self.exact)), bool)  # whether an arc leaves it down, or up
        even = with_points(stack, POINTS).packed
        self.loops = even.points.reshape(-1, POINTS, 2)

    def join_one(self) -> bool:
        """Join or drop one loose branch, and say whether there was one."""
        live = np.flatnonzero(self.kept & self.outline)
        if not len(live):
            return False
        live = live[np.argsort(self.planes[live], kind="stable")]
        planes, areas = self.planes[live], signed_area(self.loops[live])
        graph = SectionGraph.by_overlap(Sections.of_loops(self.loops[live], planes))
        pieces, labels = graph.components(), loose_branches(graph, areas)
        apart = pieces != pieces[areas.argmax()]
        labels = np.where(apart, len(live) + pieces, labels if self.close else -1)
        for label in np.unique(labels[labels >= 0]):
            branch = labels == label
            span = (np.ptp(planes[branch]) + 1) * self.slab / self.size
            held = np.isin(planes[branch], self.pinned).any()
            tips = branch & (graph.degrees == 0) & ~self.tried[:, live]
            arcs = [
                (*arc, side, live[tip])
                for side, tip in np.argwhere(tips).tolist()
                if (arc := self._arc(live[tip], 2 * side - 1, live[~branch]))
                and (
                    held or (span >= KEPT_SPAN and (arc[0] < MAX_GAP * self.size or not self.drop))
                )
            ]
            if arcs:
                _, loops, at, side, tip = min(arcs, key=lambda arc: arc[0])
                self.tried[side, tip] = True
                self._add(loops, at)
                return True
            if self.drop and not held and (self.close or span < KEPT_SPAN):
                self.kept[live[branch]] = False
                return True
        return False

    def _arc(
        self, tip: int, step: int, others: np.ndarray
    ) -> tuple[float, list[np.ndarray], list[int]] | None:
        """The gap, loops and planes of an arc from loop `tip` to the nearest of `others`.

        It goes up the axis if `step` is 1, or else down, and never onto a pinned plane.
        """
        start, loop, best = int(self.planes[tip]), self.loops[tip], None
        reach = max(1, round(MAX_ARC * self.size / self.slab))
        for count in range(reach + 1):
            plane = start + step * count
            if count and plane in self.pinned:
                break
            moves = [gap_between(loop, self.loops[i]) for i in others[self.planes[others] == plane]]
            if moves and plane not in self.pinned:
                move = np.array(min(moves, key=lambda move: np.hypot(*move)))
                best = count, move
                if count and np.hypot(*move) <= ARC_SLANT * count * self.slab:
                    break
        if best is None:
            return None
        count, move = best
        gap = float(np.hypot(*move))
        move = move * (1 + 2 * BRIDGE_OVERLAP * self.size / (gap + 1e-12))
        shares = np.linspace(0, 1, max(count, 1) + 1) ** 2
        loops = [swept(loop + a * move, (b - a) * move) for a, b in pairwise(shares)]
        return gap, loops, [start + step * i for i in range(1, count + 1)] or [start]

    def _add(self, loops: list[np.ndarray], planes: list[int]) -> None:
        self.exact += loops
        self.loops = np.concatenate([self.loops, loops])
        self.planes = np.r_[self.planes, planes]
        new = np.ones(len(loops), bool)
        self.kept, self.outline = np.r_[self.kept, new], np.r_[self.outline, new]
        self.tried = np.hstack([self.tried, [new, new]])

    def result(self) -> LoopStack:
        if self.kept.all() and not self.tried.any():
            return self.stack
        loops: list[list[np.ndarray]] = [[] for _ in self.stack.heights]
        for index in np.flatnonzero(self.kept):
            loops[self.planes[index]].append(self.exact[index])
        return self.stack.replace(loops=loops)
