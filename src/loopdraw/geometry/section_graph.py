"""The section graph: which pieces of neighbouring planes continue one another.

A *section* is one connected piece of a plane: an outline with its holes. The sections are the
nodes, and a *link* joins two that overlap, seen along the axis. This is the correspondence
problem of Meyers, Skinner and Sloan, "Surfaces from contours" (1992), solved by overlap; the
result is a discrete Reeb graph of the height. A *part*, such as a leg or a handle, is a chain of
sections between forks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import connect, label_rows, offsets
from loopdraw.geometry.polygons import as_polygon, winding_number

DOWN, UP = 0, 1  # the two sides of a plane

# A thin part that leans far does not overlap itself from one plane to the next.
MAX_SLANT = 8.0  # the farthest that it may move sideways, in gaps between planes
MAX_SIZE_RATIO = 2.5  # between the boxes of its two sections
MAX_SLANT_RATIO = 6.0  # between its slant there and on the links before or after

_PROBED_VERTICES = 4


@dataclass(frozen=True)
class Sections:
    """The nodes of the graph in flat arrays, sorted by plane."""

    points: np.ndarray  # (n, 2), with outlines anticlockwise and holes clockwise
    loop_starts: np.ndarray  # (loops + 1,) offsets into `points`
    section_starts: np.ndarray  # (sections + 1,) offsets into the loops; the outline comes first
    planes: np.ndarray  # (sections,)

    @classmethod
    def of_loops(cls, loops: Sequence[np.ndarray] | np.ndarray, planes: np.ndarray) -> "Sections":
        """One section for each of `loops`, which lie on the rising `planes`, of either winding."""
        if isinstance(loops, np.ndarray):
            points, sizes = loops.reshape(-1, 2), np.full(len(loops), loops.shape[1])
        else:
            points = np.concatenate([np.empty((0, 2)), *loops])
            sizes = np.array([len(loop) for loop in loops], np.int64)
        return cls(points, offsets(sizes), np.arange(len(loops) + 1), planes.astype(np.int64))

    @cached_property
    def boxes(self) -> np.ndarray:
        """(sections, 4): the lowest u and v of each, then the highest."""
        starts = self.loop_starts[self.section_starts[:-1]]
        return np.hstack([end.reduceat(self.points, starts) for end in (np.minimum, np.maximum)])

    def polygons(self, chosen: np.ndarray) -> np.ndarray:
        """The sections with the indices `chosen` as shapely geometries, in an array like it."""
        distinct, index = np.unique(chosen, return_inverse=True)
        return np.array([self._polygon(i) for i in distinct], dtype=object)[index]

    def _polygon(self, section: int) -> shapely.Geometry:
        first, end = self.section_starts[section : section + 2]
        ends = self.loop_starts[first : end + 1]
        outline, *holes = np.split(self.points[ends[0] : ends[-1]], ends[1:-1] - ends[0])
        return shapely.Polygon(outline, holes) if holes else as_polygon(outline)

    def near(self, chosen: np.ndarray, step: int, reach: np.ndarray | float = 0.0) -> np.ndarray:
        """(2, m) pairs of a `chosen` section and one `step` planes on with a box within `reach`."""
        asked = self.boxes[chosen] + np.multiply.outer(reach, [-1, -1, 1, 1])
        order = np.lexsort((self.boxes[:, 0], self.planes))
        boxes = self.boxes[order].astype(np.float64, copy=False)
        runs = self.planes.searchsorted(self.planes[chosen] + [[step], [step + 1]])
        pairs, sweep = np.empty((2, 4 * len(chosen)), np.int64), (self.planes, np.empty(len(boxes)))
        while (count := _box_pairs(asked, runs, boxes, *sweep, pairs)) > pairs.shape[1]:
            pairs = np.empty((2, count), np.int64)
        return np.array([chosen[pairs[0, :count]], order[pairs[1, :count]]])

    def overlapping(self, step: int) -> np.ndarray:
        """(2, m) pairs of a section and another that it overlaps, `step` planes on."""
        pairs = self.near(np.arange(len(self.planes)), step)
        pairs = pairs[:, pairs[0] < pairs[1]]
        met = np.zeros(pairs.shape[1], bool)
        starts = self.loop_starts, self.section_starts
        _has_vertex_inside(np.array(self.points, np.float64), *starts, pairs.T.copy(), met)
        if not met.all():  # a few vertices settle most pairs, far faster than the exact test
            met[~met] = shapely.intersects(*self.polygons(pairs[:, ~met]))
        return pairs[:, met]


@dataclass(frozen=True)
class SectionGraph:
    """`sections`, and the (2, m) `links` between them: a lower and an upper section each."""

    sections: Sections
    links: np.ndarray

    @classmethod
    def by_overlap(cls, sections: Sections) -> "SectionGraph":
        """The graph that links all `sections` of neighbouring planes that overlap or touch."""
        return cls(sections, sections.overlapping(step=1))

    @cached_property
    def degrees(self) -> np.ndarray:
        """(2, sections): how many links each has on its `DOWN` and on its `UP` side."""
        count = len(self.sections.planes)
        return np.array([np.bincount(ends, minlength=count) for ends in self.links[::-1]])

    def components(self) -> np.ndarray:
        """Each section's connected piece of the solid, numbered from 0.

        Sections that overlap on one plane, as a model's raw loops may, are of one piece too.
        """
        return self._groups(np.hstack([self.links, self.sections.overlapping(step=0)]))

    def parts(self) -> np.ndarray:
        """Each section's part, numbered from 0. A part ends wherever the graph forks."""
        return self._groups(self.chain_links())

    def chain_links(self) -> np.ndarray:
        """The (2, m) links that are at no fork: the only one of both of their sections."""
        lower, upper = self.links
        return self.links[:, (self.degrees[UP, lower] == 1) & (self.degrees[DOWN, upper] == 1)]

    def _groups(self, pairs: np.ndarray) -> np.ndarray:
        roots = connect(len(self.sections.planes), pairs[0], pairs[1])[0]
        return (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]

    def slopes(self, gaps: np.ndarray) -> np.ndarray:
        """(m, 4): how far each side of the box moves along each link, for a unit of height.

        Args:
            gaps: (planes + 1,) the distance from each plane to the one below it.
        """
        (lower, upper), boxes = self.links, self.sections.boxes
        return (boxes[upper] - boxes[lower]) / gaps[self.sections.planes[upper], None]

    def least_slants(self, gaps: np.ndarray) -> np.ndarray:
        """(2, sections): the steepest of the `slopes` of the most upright link on each side.

        It is NaN on a side with no link.
        """
        least = np.full(self.degrees.shape, np.nan)
        slants = np.abs(self.slopes(gaps)).max(axis=1)
        np.fmin.at(least[UP], self.links[0], slants)
        np.fmin.at(least[DOWN], self.links[1], slants)
        return least

    def with_slanted_links(self, gaps: np.ndarray) -> "SectionGraph":
        """This graph, with a link wherever one section ends just as another like it begins.

        These follow thin handles, and the walls of shallow bowls. `gaps` is as for `slopes`.
        """
        sections, free = self.sections, self.degrees == 0
        above, hollow = gaps[sections.planes + 1], np.diff(sections.section_starts) > 1
        ends = np.flatnonzero(free[UP] | hollow)
        lower, upper = pairs = sections.near(ends, 1, MAX_SLANT * above[ends])
        low, high = sections.boxes[:, :2], sections.boxes[:, 2:]
        size = np.hypot(*(high - low).T)
        slant = np.abs(replace(self, links=pairs).slopes(gaps)).max(axis=1)
        alike = size[pairs].max(axis=0) < MAX_SIZE_RATIO * size[pairs].min(axis=0)
        common = high[pairs].min(axis=0) - low[pairs].max(axis=0)
        concentric = np.hypot(*common.clip(0).T) > 0.9 * size[pairs].min(axis=0)
        concentric &= (common > 0).all(axis=1) & hollow[pairs].any(axis=0)
        loose = free[UP, lower].astype(int) + free[DOWN, upper]
        likely = ((loose == 2) & alike & (slant < MAX_SLANT)) | (concentric & (loose + alike >= 2))
        if not likely.any():
            return self
        order = np.flatnonzero(likely)[np.argsort(slant[likely], kind="stable")]
        for own in pairs:  # each section keeps its most upright candidate
            order = order[label_rows(own[order, None])[1]]
        lower, upper = added = pairs[:, order]

        # Two upright parts that merely pass each other stay apart.
        least = replace(self, links=np.hstack([self.links, added])).least_slants(gaps)
        upright = np.fmax(least[DOWN, lower], least[UP, upper]) < slant[order] / MAX_SLANT_RATIO
        apart = upright & ~concentric[order]
        apart[apart] = ~shapely.dwithin(
            *sections.polygons(added[:, apart]), above[lower[apart]] / 4
        )
        return replace(self, links=np.hstack([self.links, added[:, ~apart]]))


@kernel()
def _box_pairs(
    asked: np.ndarray,
    runs: np.ndarray,
    boxes: np.ndarray,
    planes: np.ndarray,
    reached: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Count the `asked` boxes and `boxes` that meet, and list as many as fit in the (2, m) `pairs`.

    Sweep and prune: `boxes` are sorted by plane and then by low u, and `runs` holds the range
    on each asked box's plane. The candidates begin where some earlier box first reaches the asked
    box's low u, and end at its high u.
    """
    count = 0
    for j in range(len(boxes)):
        behind = j > 0 and planes[j] == planes[j - 1] and boxes[j, 2] < reached[j - 1]
        reached[j] = reached[j - 1] if behind else boxes[j, 2]
    for i in range(len(asked)):
        first, end = runs[0, i], runs[1, i]
        while first < end:
            middle = (first + end) // 2
            first, end = (middle + 1, end) if reached[middle] < asked[i, 0] else (first, middle)
        for j in range(first, runs[1, i]):
            if boxes[j, 0] > asked[i, 2]:
                break
            across = asked[i, 1] <= boxes[j, 3] and boxes[j, 1] <= asked[i, 3]
            if across and asked[i, 0] <= boxes[j, 2]:
                if count < pairs.shape[1]:
                    pairs[0, count], pairs[1, count] = i, j
                count += 1
    return count


@kernel()
def _has_vertex_inside(
    points: np.ndarray,
    loop_starts: np.ndarray,
    section_starts: np.ndarray,
    pairs: np.ndarray,
    met: np.ndarray,
) -> None:
    """Mark the (m, 2) `pairs` in which one of a few vertices of either section is in the other."""
    for pair in range(len(pairs)):
        for probe in range(2 * _PROBED_VERTICES):
            own, other = pairs[pair, probe % 2], pairs[pair, 1 - probe % 2]
            first, end = loop_starts[section_starts[own]], loop_starts[section_starts[own + 1]]
            vertex = first + (end - first) * (probe // 2) // _PROBED_VERTICES
            winding = 0
            for loop in range(section_starts[other], section_starts[other + 1]):
                ring = points[loop_starts[loop] : loop_starts[loop + 1]]
                winding += winding_number(ring, points[vertex, 0], points[vertex, 1])
            if winding:
                met[pair] = True
                break
