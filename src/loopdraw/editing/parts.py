"""Find the part that a loop belongs to, such as a handle, a leg or a cavity."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.editing.outlines import enclosed
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.geometry.stack import LoopStack

MAX_GROWTH = 2.2  # a section this many times as wide as the last one is something else
MAX_FORK_GROWTH = 1.35  # the same where the graph forks
RAIL_GROWTH = 1.1  # a section that grows as much to one side may be where a rail begins
RAIL_LENGTH = 0.14  # of the planes: the most that a rail or an arch takes up
RAIL_THICKNESS = 3.0  # times the part's own; more is a seat or a body
SLANT_PLANES = 4  # over which a part's slant is measured
BODY_SHARE = 2.0  # off the trunk, a body has this many times the area of the rest of its plane
MIN_BODY = 0.35  # and at least this share of the widest section's radius
CENTRAL = 0.7  # a thin body is this many times as far from the middle as any other section
MIN_POST = 0.1  # of a part's area: a smaller section that merges with it is a detail
POST_GAP = 3.0  # of a part's radius: two that merge from farther apart are joined by a third

Planes = dict[int, list[np.ndarray]]


class Proportions(NamedTuple):
    """How far a handle runs below and above its rings, for each unit that it stands off."""

    below: float = 1.5
    above: float = 1.5


@dataclass
class Part:
    """A part's loops by plane."""

    plane: int  # where it was asked for
    loop: np.ndarray  # its loop there
    is_body: bool  # whether all else hangs on it
    loops: Planes = field(default_factory=lambda: defaultdict(list))
    crossings: Planes = field(default_factory=dict)  # where it passes through a rail
    rest: Planes = field(default_factory=dict)  # the planes that it is on, without it
    is_rooted: bool = False  # whether it grows from the side of the body, or of another part
    is_free: bool = False  # whether it has an end that meets nothing

    @property
    def is_handle(self) -> bool:
        """Whether it leaves a wall and comes back."""
        return self.is_rooted and not self.is_free


def merged(parts: list[Part]) -> Part:
    """Several parts of one stack as one."""
    first, *others = parts
    planes = sorted({k for part in parts for k in part.loops})
    loops = {k: [x for part in parts for x in part.loops.get(k, ())] for k in planes}
    gone = {id(x) for part in others for own in part.loops.values() for x in own}
    left = {k: own for part in parts[::-1] for k, own in part.rest.items()}
    rest = {k: [x for x in own if id(x) not in gone] for k, own in left.items()}
    return replace(first, loops=loops, rest=rest)


def thickness(region: shapely.Geometry) -> float:
    """The radius of a disc, or the width of a strip."""
    return 2 * region.area / max(region.length, 1e-300)


class PartFinder:
    """The parts of a stack: chains of its section graph, continued through minor forks.

    Outlines and holes have a graph each, so that a cavity is a part too.
    """

    def __init__(self, stack: LoopStack) -> None:
        self.stack = stack

    @cached_property
    def _outlines(self) -> "_Chains":
        return _Chains(self.stack, holes=False)

    @cached_property
    def _holes(self) -> "_Chains":
        return _Chains(self.stack, holes=True)

    def through(self, plane: int, loop: np.ndarray) -> Part:
        """The part with `loop`, or the loop most like it, on `plane`."""
        chains = self._holes if is_hole(loop) else self._outlines
        seed = chains.find(plane, loop)
        part = Part(plane, loop, not is_hole(loop) and chains.is_body(seed))
        own, ends = chains.trace(seed, is_body=part.is_body)
        for node in own:
            part.loops[chains.planes[node]].append(chains.loops[node])
        for k, loops in part.loops.items():
            part.rest[k] = [x for x in self.stack.loops[k] if not any(x is y for y in loops)]
        planes = sorted(part.loops)
        for below, above in pairwise(planes):
            first, last = part.loops[below][0], part.loops[above][0]
            for k in range(below + 1, above):
                share = (k - below) / (above - below)
                part.crossings[k] = [first + share * (centroid(last) - centroid(first))]
        if not (part.is_body or is_hole(loop)):
            part.is_free = not all(chains.linked[end] for end in ends)
            is_leg = part.is_free and bool(part.crossings)  # though it may end beside the back
            part.is_rooted = not is_leg and any(
                chains.meets_body(*end) or (not part.is_free and chains.meets_post(*end))
                for end in ends
            )
        return part

    def body_beside(self, plane: int, loop: np.ndarray) -> dict[int, np.ndarray]:
        """By plane, the outlines of the body or chain that `loop` of `plane` belongs to."""
        chains = self._outlines
        seed = chains.find(plane, loop)
        nodes = chains.trunk if seed in chains.trunk else chains.trace(seed, is_body=True)[0]
        return {chains.planes[node]: chains.loops[node] for node in nodes}

    def proportions(self, part: Part, low: int, high: int) -> Proportions:
        """Those of a handle, taking its loops from plane `low` to `high` as its rings."""
        found, planes = [], sorted(part.loops)
        for k, end in (low, planes[0]), (high, planes[-1]):
            ring = enclosed(part.loops[k][0])
            gap = min((ring.distance(enclosed(x)) for x in part.rest[k]), default=0)
            rise = abs(self.stack.heights[end] - self.stack.heights[k]) + 1.5 * thickness(ring)
            found.append(float(np.clip(rise / (gap + 2 * thickness(ring)), 0.6, 4)))
        return Proportions(*found)

    def is_body(self, plane: int, loop: np.ndarray) -> bool:
        """Whether the other loops of its plane hang on the outline `loop`."""
        return self._outlines.is_body(self._outlines.find(plane, loop))

    def is_thin(self, loop: np.ndarray) -> bool:
        """Whether `loop` is far narrower than the widest section."""
        return bool(equivalent_radius(loop) < MIN_BODY * self._outlines.radii.max())

    def chain_links(self) -> tuple[Sections, np.ndarray]:
        """The outlines, and the (2, m) links at which one simply continues another."""
        chains = self._outlines
        ahead = [(node, chains.successor(node, 1)) for node in range(len(chains.loops))]
        links = [pair for pair in ahead if pair[1] is not None]
        return chains.graph.sections, np.array(links, np.int64).reshape(-1, 2).T


class _Chains:
    """The section graph of a stack's outlines, or of its holes. A `way` is 1 for up, or -1."""

    def __init__(self, stack: LoopStack, holes: bool) -> None:
        found = [
            (k, x) for k, plane in enumerate(stack.loops) for x in plane if is_hole(x) == holes
        ]
        self.stack, self.planes, self.loops = stack, [k for k, _ in found], [x for _, x in found]
        self.radii = np.array([equivalent_radius(loop) for loop in self.loops])
        sections = Sections.of_loops(self.loops, np.array(self.planes))
        gaps = np.diff([stack.extent[0], *stack.heights, stack.extent[1]]).clip(1e-300)
        self.graph = SectionGraph.by_overlap(sections).with_slanted_links(gaps)
        self.boxes = sections.boxes
        self.middles = (self.boxes[:, :2] + self.boxes[:, 2:]) / 2
        self.linked: dict[tuple[int, int], list[int]] = defaultdict(list)
        for lower, upper in self.graph.links.T.tolist():
            self.linked[lower, 1].append(upper)
            self.linked[upper, -1].append(lower)

    def pick(self, *nodes: int) -> list[np.ndarray]:
        return [self.loops[node] for node in nodes]

    def on(self, plane: int) -> range:
        return range(*self.graph.sections.planes.searchsorted([plane, plane + 1]))

    def find(self, plane: int, loop: np.ndarray) -> int:
        box = np.r_[loop.min(axis=0), loop.max(axis=0)]
        nodes = self.on(plane) or range(len(self.loops))
        return nodes[np.abs(self.boxes[nodes] - box).sum(axis=1).argmin()]

    def _likest(self, node: int, way: int) -> int | None:
        others = self.linked[node, way]
        if len(others) < 2:
            return others[0] if others else None
        return others[np.abs(self.boxes[others] - self.boxes[node]).sum(axis=1).argmin()]

    def successor(self, node: int, way: int) -> int | None:
        """The section that continues `node`, if it neither ends nor runs into something else."""
        if (other := self._likest(node, way)) is None or self._likest(other, -way) != node:
            return None
        growth = self.radii[other] / self.radii[node]
        if len(self.linked[node, way]) + len(self.linked[other, -way]) == 2:
            return other if growth < MAX_GROWTH else None
        return other if 1 / MAX_FORK_GROWTH < growth < MAX_FORK_GROWTH else None

    @cached_property
    def trunk(self) -> set[int]:
        """The largest section, and those that continue it near its middle."""
        trunk = {start := int(self.radii.argmax())}
        for way in (1, -1):
            node = start
            while others := [
                other
                for other in self.linked[node, way]
                if self.radii[other] > 0.7 * self.radii[node]
                or np.hypot(*(self.middles[other] - centroid(self.loops[node])))
                < 0.5 * self.radii[node]
            ]:
                trunk.add(node := max(others, key=lambda other: self.radii[other]))
        return trunk

    @cached_property
    def _pieces(self) -> np.ndarray:
        return self.graph.components()

    def is_body(self, node: int) -> bool:
        plane = self.on(self.planes[node])
        others = [other for other in plane if other != node]
        large = [other for other in others if self.radii[other] > 0.3 * self.radii[node]]
        if any(self._pieces[other] != self._pieces[node] for other in large):
            return False
        if node in self.trunk and all(self.radii[node] > 1.05 * self.radii[others]):
            return True
        if node in self.trunk:  # a neck no thicker than its handles is told by where it stands
            # That is between them, or beside just one, over the widest section.
            around = self.boxes[plane] if len(others) > 1 else self.boxes[[self.radii.argmax()]]
            middle = around.reshape(-1, 2).mean(axis=0)
            offsets = np.hypot(*(self.middles[[node, *others]] - middle).T)
            return bool(offsets[0] < CENTRAL * offsets[1:].min())
        if self.radii[node] < MIN_BODY * self.radii.max():
            return False
        return bool(self.radii[node] ** 2 > BODY_SHARE * np.square(self.radii[others]).sum())

    def _merging(self, node: int, way: int) -> list[int]:
        """The sections beside `node` that it merges with on the next plane."""
        beside = {x for other in self.linked[node, way] for x in self.linked[other, -way]}
        return sorted(beside - {node})

    def meets_body(self, node: int, way: int) -> bool:
        return any(map(self.is_body, self._merging(node, way)))

    def meets_post(self, node: int, way: int) -> bool:
        """Whether `node` runs into one other section, close beside it."""
        own, *others = map(enclosed, self.pick(node, *self._merging(node, way)))
        if len(others) != 1 or others[0].area < MIN_POST * own.area:
            return False
        return bool(own.distance(others[0]) < POST_GAP * thickness(own))

    def trace(self, seed: int, is_body: bool) -> tuple[list[int], list[tuple[int, int]]]:
        """The sections of the part through `seed`, and its ends as (section, way)."""
        own, ends, pending = {seed: None}, [], [(seed, 1), (seed, -1)]
        while pending:
            node, way = pending.pop()
            # Where two parts merge, only the one that goes straight on is found again beyond.
            ahead = self.successor(node, way) if is_body or not self.meets_post(node, way) else None
            interrupted = ahead is None or self._swerves(node, ahead, way)
            if interrupted and not self.meets_body(node, way):
                ahead = next(self._past_rail(node, way), ahead)
                if ahead is None and not is_body and (arch := self._arch(node, way)):
                    if arch[-1] not in own:
                        pending.append((arch[-1], -way))
                    own |= dict.fromkeys(arch)
                    continue
            if ahead is None:
                ends.append((node, way))
            elif ahead not in own:
                own[ahead] = None
                pending.append((ahead, way))
        return list(own), ends

    def _expected(self, node: int, way: int, plane: int) -> np.ndarray:
        """Where the middle of `node` would be on another plane, if it went straight on."""
        first = node
        for _ in range(SLANT_PLANES):
            first = first if (before := self.successor(first, -way)) is None else before
        (start, now), then = (
            self.stack.heights[[self.planes[first], self.planes[node]]],
            self.stack.heights[plane],
        )
        share = (then - now) / (now - start) if first != node else 0.0
        return self.middles[node] + share * (self.middles[node] - self.middles[first])

    def _swerves(self, node: int, ahead: int, way: int) -> bool:
        """Whether the next section juts out to one side, as where a rail begins."""
        if self.radii[ahead] < RAIL_GROWTH * self.radii[node]:
            return False
        expected = self._expected(node, way, self.planes[ahead])
        return bool(np.hypot(*(self.middles[ahead] - expected)) > self.radii[node] / 2)

    def _thin_run(self, node: int, way: int, limit: float) -> list[int]:
        """The sections that `node` runs through next, while their thickness is below `limit`."""
        run = [node]
        while len(run) <= max(4, RAIL_LENGTH * len(self.stack.heights)):
            if not (others := self.linked[run[-1], way]):
                break
            expected = shapely.points(self._expected(node, way, self.planes[others[0]]))
            ahead = others[
                shapely.distance(expected, list(map(enclosed, self.pick(*others)))).argmin()
            ]
            solid = enclosed(self.loops[ahead])
            if any(map(is_hole, loops := self.stack.loops[self.planes[ahead]])):
                solid &= plane_region(loops)
            if thickness(solid) > limit:
                break
            run.append(ahead)
        return run[1:]

    def _past_rail(self, node: int, way: int) -> Iterator[int]:
        """The sections in line with `node` and like it, beyond a rail that it runs into."""
        width = np.hypot(*(self.boxes[node, 2:] - self.boxes[node, :2]))
        run = self._thin_run(node, way, RAIL_THICKNESS * thickness(enclosed(self.loops[node])))
        for before, other in pairwise(run):
            radius, plane = self.radii[other], self.planes[other]
            if radius > self.radii[before] or not 1 / 1.5 < radius / self.radii[node] < 1.5:
                continue
            gap = np.hypot(*(self._expected(node, way, plane) - self.middles[other]))
            # Where a handle lands on a post, it is the post that goes on.
            rivals = [
                self._expected(x, way, plane) for x in self.on(self.planes[node]) if x != node
            ]
            taken = shapely.intersects_xy(enclosed(self.loops[other]), np.reshape(rivals, (-1, 2)))
            if gap < width + self.radii[node] and not taken.any():
                yield other

    def _arch(self, node: int, way: int) -> list[int]:
        """If `node` turns back as one of the two sides of an arch: its top, then the other side."""
        width = np.hypot(*(self.boxes[node, 2:] - self.boxes[node, :2]))
        run = self._thin_run(node, way, 1.2 * width)
        run = [] if self.trunk.intersection(run) else run
        if not run or self.linked[run[-1], way] or len(sides := self.linked[run[0], -way]) != 2:
            return []
        plain = all(len(self.linked[other, -way]) == 1 for other in run[1:])
        return [*run, sum(sides) - node] if plain else []
