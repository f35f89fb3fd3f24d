"""Tell a solid's body from its necks, spouts and handles, by the graph of its sections on a grid.

Lengths here are in cells. The *trunk* is the run of sections along the body's axis. A *branch*
rises from it to a free end, as a second neck or a spout does.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph, csr_array

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.spatial.distances import FAR, lower_envelope, squared_distances

_NARROWING = 0.35  # cells a level: a section that narrows faster does not steer the axis
_TAPER = 0.3  # cells a level: a branch that narrows faster is ending
_MAX_ELONGATION = 3.0  # a branch's sections have at most this times the area of a disc as wide
_MIN_BRANCH_SHARE = 0.04  # of the height
_BODY_DEPTH = 0.6  # of the greatest depth: a limb as deep is part of the body
_DISC = 0.6  # of a section's width: where so wide a disc does not reach, a limb is attached
_LONG = 3.5  # a limb is this many times as long as it is deep
_LEVEL_LIMB_DEPTH = 0.35  # of the greatest depth: the most that a level handle has


class Tip(NamedTuple):
    """The top of the trunk or of a branch, where a mouth can be."""

    centre: np.ndarray  # the node at the middle of the last ball that fits
    radius: float  # of that ball
    direction: np.ndarray
    section: int
    length: float  # of a branch


class GridParts:
    """The sections of the `inside` nodes of a grid whose first axis is up.

    `depths` holds each node's distance to the outside, and `core` is the deepest node.
    """

    def __init__(self, inside: np.ndarray) -> None:
        self.inside = inside
        squared = squared_distances(~inside, (2, 1))
        self.depths, self.widths = np.sqrt(lower_envelope(squared, (0,))), np.sqrt(squared)
        level_only = ndimage.generate_binary_structure(3, 1)
        level_only[::2] = False
        self._labels, count = ndimage.label(inside, level_only)
        self._count = count + 1  # section 0 is the outside
        self._nodes = np.flatnonzero(inside)
        self._sections = self._labels.ravel()[self._nodes]
        self._areas = np.bincount(self._sections, minlength=self._count)
        self._depths, self._centres = self._peaks(self.depths)
        self._widths, self._middles = self._peaks(self.widths)
        self._levels = np.rint(self._centres[:, 0]).astype(int)
        lower, upper = self._labels[:-1], self._labels[1:]
        fresh = inside[:-1] & inside[1:]
        fresh[..., 1:] &= ~fresh[..., :-1]
        keys = np.unique(lower[fresh].astype(np.int64) * self._count + upper[fresh])
        self._lower, self._upper = np.divmod(keys, self._count)
        deepest = np.flatnonzero(self._depths >= self._depths.max() - 0.5)
        self.core = self._deep_node(deepest[len(deepest) // 2])
        self._axis = np.array(self._follow(-1)[:0:-1] + self._follow(1))
        self._trunk = self._labels[tuple(self._axis.T)]

    def _peaks(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each section's greatest value, and the mean position of the nodes that nearly have it."""
        own, peaks = values.ravel()[self._nodes], np.zeros(self._count, np.float32)
        np.maximum.at(peaks, self._sections, own)
        near = own > peaks[self._sections] - 0.75
        sections = self._sections[near]
        places = np.unravel_index(self._nodes[near], values.shape)
        sums = np.column_stack([np.bincount(sections, place, self._count) for place in places])
        return peaks, sums / np.bincount(sections, minlength=self._count).clip(1)[:, None]

    def _deep_node(self, section: int) -> np.ndarray:
        """The most central of a section's deepest nodes."""
        level = self._levels[section]
        deep = (self._labels[level] == section) & (self.depths[level] > self._depths[section] - 0.5)
        nodes = np.argwhere(deep)
        return np.r_[level, nodes[((nodes - self._centres[section, 1:]) ** 2).sum(1).argmin()]]

    def _follow(self, step: int) -> list[np.ndarray]:
        """The axis from the core, up or down, until it leaves the solid. It leans with a neck."""
        place, nodes, widths = self.core.astype(float), [], []
        while self.inside[tuple(node := np.rint(place).astype(int))]:
            section = self._labels[tuple(node)]
            nodes.append(node)
            widths.append(self._widths[section])
            middle = self._middles[section]
            steady = len(widths) > 3 and widths[-4] - widths[-1] < 3 * _NARROWING
            if (
                steady
                and self.widths[tuple(np.rint(middle).astype(int))] >= self.widths[tuple(node)]
            ):
                place += (middle - place) / max(np.linalg.norm(middle - place), 1)
            place[0] = node[0] + step
        return nodes

    def trunk_end(self) -> Tip:
        """Where the axis leaves the solid at the top."""
        return self.end_under(self._axis[-1])

    def end_under(self, top: np.ndarray) -> Tip:
        """The upright end whose highest node is `top`."""
        depths, level = self.depths[:, top[1], top[2]], top[0]
        while depths[level - 2] - depths[level] > 1:
            level -= 1
        centre, up = np.r_[level, top[1:]], np.array([1.0, 0, 0])
        return Tip(centre, float(depths[level]), up, self._labels[tuple(top)], 0.0)

    def branch_ends(self, least_depth: float) -> list[Tip]:
        """The ends of the branches that are round, longer than wide, and at least so deep."""
        ends, claimed = [], np.zeros(self._count, bool)
        claimed[self._trunk] = True
        tops = np.setdiff1d(np.arange(1, self._count), self._lower)
        for section in tops[::-1]:  # the highest first
            branch = []
            while not claimed[section]:
                claimed[section] = True
                below = self._lower[self._upper == section]
                below = below[self._areas[below] >= self._areas[below].max(initial=0) / 4]
                if len(below) != 1:  # the arch of a handle, or a loose end
                    break
                branch.append(section)
                section = below[0]
            depths = self._depths[branch]
            if len(branch) < max(3, _MIN_BRANCH_SHARE * len(self.inside)):
                continue
            last = int(np.argmax(depths - _TAPER * np.arange(len(branch))))
            discs = np.pi * self._widths[branch] ** 2
            round_ = np.median(self._areas[branch] / discs) < _MAX_ELONGATION
            if round_ and least_depth <= np.median(depths) and depths[last] <= len(branch):
                base = branch[min(last + max(5, int(2 * depths[last])), len(branch) - 1)]
                rise = self._centres[branch[last]] - self._centres[base] + [0.5, 0, 0]
                centre, direction = self._deep_node(branch[last]), rise / np.linalg.norm(rise)
                length = float(np.linalg.norm(self._centres[branch[0]] - self._centres[branch[-1]]))
                ends.append(Tip(centre, float(depths[last]), direction, branch[0], length))
        return ends

    @cached_property
    def _towards_trunk(self) -> np.ndarray:
        """Each section's next on the widest way to the trunk; negative if there is none."""
        costs = np.minimum(self._depths[self._lower], self._depths[self._upper]) ** -2.0
        graph = csr_array((costs, (self._lower, self._upper)), (self._count, self._count))
        return csgraph.dijkstra(graph, False, self._trunk, return_predecessors=True, min_only=True)[
            1
        ]

    def route(self, end: Tip) -> list[int]:
        """The sections on the widest way from `end` to the trunk, which has the last of them."""
        route = [end.section]
        while (section := self._towards_trunk[route[-1]]) >= 0:
            route.append(section)
        return route

    def stands_on_top(self, end: Tip) -> bool:
        """Whether a branch rises from the top of the trunk, which is then a shoulder or a fork."""
        return self.route(end)[-1] in self._trunk[-max(3, len(self._trunk) // 10) :]

    def in_trunk(self, node: np.ndarray) -> bool:
        """Whether a node is in one of the trunk's sections."""
        return self._labels[tuple(node)] in self._trunk

    def limbs(self, mouths: list[Tip], wall: float) -> np.ndarray:
        """The nodes of the handles, legs and ears that lead to no mouth and could hold a cavity."""
        spouts, kept = np.zeros((2, self._count), bool)
        for end in mouths:
            spouts[self.route(end)[:-1]] = True
        kept[self._trunk] = True
        kept |= spouts
        lower, upper = self._lower, self._upper
        apart = ~kept[lower] & ~kept[upper]
        groups, _ = connect(self._count, lower[apart], upper[apart])
        attached = kept[lower] != kept[upper]
        joints = np.bincount(
            groups[np.where(kept[lower], upper, lower)[attached]], None, self._count
        )
        depths, tops = np.zeros((2, self._count))
        np.maximum.at(depths, groups, self._depths)
        np.maximum.at(tops, groups, self._levels)
        slender = (joints > 1) | (tops - self._levels > 2 * depths)
        limb = slender & (0.75 * wall < depths) & (depths < _BODY_DEPTH * self._depths.max())
        limbs = (limb[groups] & ~kept)[self._labels]
        return limbs | self._roots(limbs, spouts[self._labels], wall)

    def _roots(self, limbs: np.ndarray, spouts: np.ndarray, wall: float) -> np.ndarray:
        """What is left where limbs share a section with the body, by opening it with a disc."""
        centres = self.inside & (self.widths >= (_DISC * self._widths)[self._labels])
        reach = np.where(centres, -np.square(self.widths + 0.5), np.float32(FAR))
        left = self.inside & ~limbs & (lower_envelope(reach, (2, 1)) > 0)
        pieces, count = ndimage.label(left)
        depths, lengths, chosen = np.zeros((3, count + 1), np.float32)
        np.maximum.at(depths, pieces[left], self.depths[left])
        thin = (wall < depths) & (depths < _LEVEL_LIMB_DEPTH * self._depths.max())
        if thin.any():  # a level handle has no sections of its own
            beyond = squared_distances(self.inside & ~left, (2, 1))[left]
            np.maximum.at(lengths, pieces[left], np.sqrt(beyond))
        chosen = thin & (lengths > _LONG * depths)
        for mask, value in (limbs, True), (spouts, False):
            chosen[pieces[1:][mask[:-1]]] = chosen[pieces[:-1][mask[1:]]] = value
        chosen[0] = False
        return chosen[pieces]
