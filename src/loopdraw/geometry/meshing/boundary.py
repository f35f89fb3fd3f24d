"""The boundary of a stack's sections in flat arrays, which every stage of meshing shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np
import shapely

from loopdraw.errors import InputError
from loopdraw.geometry.frames import Frame, to_planes
from loopdraw.geometry.indexing import equal_runs, marked, owners, successors
from loopdraw.geometry.meshing.crossings import CLEARANCE, crossings, separated
from loopdraw.geometry.meshing.vectors import cross, dot, length
from loopdraw.geometry.regions import plane_polygons
from loopdraw.geometry.stack import LoopStack

# As shares of the shape's size:
TOLERANCE = 1e-6  # nothing thinner is kept
NOISE_WIDTH = 0.005  # a smaller section is noise, if it lies against a larger one
MIN_GAP = 0.004  # slopes are measured over at least this height

VERY_DENSE = 2_000  # a loop of more points loses those that are within `TOLERANCE` of a chord


@dataclass(frozen=True)
class Boundary:
    """Simple, disjoint loops with the solid on their left, in the unit frame.

    Vertices are sorted by plane, section (an outline with its holes) and loop. Edge `i` runs from
    vertex `i` to `after[i]`, and the *place* `i + t` is the curve parameter a share `t` along it.
    A *slab* is the space between two planes: slab `k + side` is on that side of plane k.
    """

    points: np.ndarray  # (n, 2)
    loop: np.ndarray  # (n,) each vertex's loop
    section: np.ndarray  # (n,) each vertex's section
    polygons: np.ndarray  # each section as a shapely polygon
    section_plane: np.ndarray
    heights: np.ndarray  # (planes,)
    middles: np.ndarray  # (planes + 1,) the middle of each slab, and the stack's two ends
    corners: np.ndarray  # (n,) whether a curved loop has a corner at each vertex

    @cached_property
    def plane(self) -> np.ndarray:
        return self.section_plane[self.section]

    @cached_property
    def loop_starts(self) -> np.ndarray:
        return np.searchsorted(self.loop, np.arange(self.loop[-1] + 2))

    @cached_property
    def first_edges(self) -> np.ndarray:
        return np.searchsorted(self.section, np.arange(len(self.polygons) + 1))

    @cached_property
    def after(self) -> np.ndarray:
        return successors(self.loop_starts)

    @cached_property
    def before(self) -> np.ndarray:
        before = np.empty_like(self.after)
        before[self.after] = np.arange(len(before))
        return before

    @cached_property
    def edges(self) -> np.ndarray:
        return self.points.take(self.after, axis=0) - self.points

    @cached_property
    def lengths(self) -> np.ndarray:
        return length(self.edges)

    @cached_property
    def normals(self) -> np.ndarray:
        """Each edge's unit normal, pointing out of the solid."""
        return np.column_stack([self.edges[:, 1] / self.lengths, -self.edges[:, 0] / self.lengths])

    @cached_property
    def turns(self) -> np.ndarray:
        """The angle by which each vertex turns to the left, in radians."""
        arriving = self.edges.take(self.before, axis=0)
        return np.arctan2(cross(arriving, self.edges), dot(arriving, self.edges))

    @cached_property
    def edge_ends(self) -> np.ndarray:
        return np.column_stack([np.arange(len(self.points)), self.after])

    @cached_property
    def gaps(self) -> np.ndarray:
        """Each slab's height, with a lower limit, since slopes over a very thin slab are noise."""
        gaps = np.diff(self.heights)
        least = max(median(gaps.tolist() or [0]) / 2, MIN_GAP)
        return np.maximum(np.concatenate([[0], gaps, [0]]), least)

    @cached_property
    def vertices(self) -> np.ndarray:
        return np.column_stack([self.points, self.heights[self.plane]])

    def loop_size(self, vertex: np.ndarray) -> np.ndarray:
        """The number of vertices in the loop of each `vertex`."""
        return np.diff(self.loop_starts)[self.loop[vertex]]

    def ahead(self, vertex: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The vertex that is `steps` further round the same loop."""
        loop = self.loop[vertex]
        start = self.loop_starts[loop]
        return start + (vertex - start + steps) % (self.loop_starts[loop + 1] - start)

    def at(self, edge: np.ndarray, share: np.ndarray) -> np.ndarray:
        """The (n, 2) points that lie a `share` of the way along each `edge`."""
        start, along = (pairs.view(complex).take(edge) for pairs in (self.points, self.edges))
        return (start + along * share)[:, None].view(float)  # rows of two would be slow

    def place(self, edge: np.ndarray, share: np.ndarray) -> np.ndarray:
        """`edge + share`, rounded so that two places are the same or clearly apart."""
        ticks = 2 * np.ceil(self.lengths[edge] / (20 * TOLERANCE))
        share = np.round(share * ticks) / ticks
        return np.where(share < 1, edge + share, self.after[edge])

    def point(self, place: np.ndarray) -> np.ndarray:
        """The (n, 2) points at these places."""
        edge = place.astype(int)
        return self.at(edge, place - edge)

    def split(self, places: np.ndarray) -> tuple["Boundary", np.ndarray]:
        """The same loops with a vertex at each of `places`, and those vertices."""
        if not places.size:
            return self, places.astype(int)
        every = np.sort(np.concatenate([np.arange(len(self.points)), places]))
        every = every[equal_runs(every)[:-1]]
        edge = every.astype(int)
        corners = self.corners[edge] & (every == edge)
        finer = replace(self.take(edge), points=self.point(every), corners=corners)
        return finer, np.searchsorted(every, places)

    def take(self, vertices: np.ndarray) -> "Boundary":
        """The same loops with only these `vertices`, which are in order and may repeat."""
        names = "points", "loop", "section", "corners"
        return replace(self, **{name: getattr(self, name).take(vertices, axis=0) for name in names})

    def crossed_edges(self) -> np.ndarray:
        """The edges that cross another; none, unless points have been moved or taken away."""
        return crossings(self.points, self.edge_ends, self.plane)[0].ravel()

    def needed(self, spare: np.ndarray) -> np.ndarray:
        """The vertices that are not `spare`, and all on planes where loops would then cross."""
        kept = np.flatnonzero(~spare)
        crossed = self.plane[kept[self.take(kept).crossed_edges()]] if spare.any() else []
        return np.flatnonzero(~spare | np.isin(self.plane, crossed))

    def spare(self, error: float, dense: int) -> np.ndarray:
        """Every other vertex that is within `error` of a chord, on loops of over `dense` points."""
        vertex = np.arange(len(self.points))
        flat = np.abs(self.turns) * (self.lengths + self.lengths[self.before]) < 4 * error
        odd = (vertex - self.loop_starts[self.loop]) % 2 == 1
        return flat & odd & (self.loop_size(vertex) > dense)

    def thinned(self, error: float, dense: int, longest: float = np.inf) -> "Boundary":
        """The loops less what is `spare`, again and again, leaving no chord over `longest`."""
        boundary, count = self, np.inf
        while np.diff(boundary.loop_starts).max() > dense and len(boundary.points) < 0.95 * count:
            short = boundary.lengths + boundary.lengths[boundary.before] < longest
            count = len(boundary.points)
            boundary = boundary.take(boundary.needed(boundary.spare(error, dense) & short))
        return boundary

    def places_of(self, places: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """`places` on a coarser boundary as places on this, where its vertices are `firsts`."""
        finer = np.interp(places, np.arange(len(firsts) + 1), np.r_[firsts, len(self.points)])
        return self.place(finer.astype(int), finer % 1)


def _noise(sections: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """The indices of the tiny sections that a loop pinches off where it crosses itself."""
    areas = shapely.area(sections)
    tiny = np.flatnonzero(areas < NOISE_WIDTH**2)
    noise = [tiny[:0]]
    for first, last in pairwise(equal_runs(planes[tiny])):
        own = tiny[first:last]
        start, end = planes.searchsorted([planes[own[0]], planes[own[0]] + 1])
        tree = shapely.STRtree(sections[start:end])
        small, other = tree.query(sections[own], "dwithin", distance=NOISE_WIDTH / 2)
        noise.append(own[small[areas[start + other] > 4 * areas[own[small]]]])
    return np.concatenate(noise)


def stack_boundary(stack: LoopStack) -> tuple[Boundary, Frame]:
    """The boundary of what `stack` encloses, and the (u, v, height) frame that it is in."""
    frame = Frame.around(to_planes(stack.bounds, stack.axis))
    unit = stack.packed._replace(points=(stack.packed.points - frame.centre[:2]) / frame.size)
    polygons, planes = plane_polygons(unit)
    real = ~marked(len(planes), _noise(polygons, planes))
    polygons, planes = shapely.orient_polygons(polygons[real]), planes[real]
    rings, ring_section = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)

    # Drop each ring's repeated end, points on top of the next, and rings with no inside. Where
    # many in a row are that close, a few stay.
    kept = np.zeros(len(points), dtype=bool)
    steps = length(np.diff(points, axis=0))
    short, ticks = steps < CLEARANCE, np.diff(np.cumsum(steps) // (2 * CLEARANCE), prepend=0)
    kept[:-1] = (ring[1:] == ring[:-1]) & (~short | (np.roll(short, 1) & (ticks > 0)))
    solid = np.bincount(ring[kept], minlength=len(rings)) >= 3
    solid &= shapely.area(shapely.polygons(rings)) > TOLERANCE * shapely.length(rings)
    solid &= solid[np.searchsorted(ring_section, ring_section)]  # holes go with their outline
    kept &= solid[ring]
    if not kept.any():
        raise InputError("the stack's loops enclose nothing")
    section = ring_section[ring[kept]]
    starts = equal_runs(section)
    used = section[starts[:-1]]

    heights = (stack.heights - frame.centre[2]) / frame.size
    bottom, top = (np.array(stack.extent) - frame.centre[2]) / frame.size
    middles = (heights[1:] + heights[:-1]) / 2
    boundary = Boundary(
        points=points.compress(kept, axis=0),
        loop=(np.cumsum(solid) - 1)[ring[kept]],
        section=owners(starts),
        polygons=polygons[used],
        section_plane=planes[used],
        heights=heights,
        corners=np.zeros(kept.sum(), bool),
        middles=np.array(
            [min(bottom, heights[0] - TOLERANCE), *middles, max(top, heights[-1] + TOLERANCE)]
        ),
    )
    boundary = boundary.thinned(TOLERANCE, VERY_DENSE)
    points = separated(boundary.points, boundary.edge_ends, boundary.plane)
    return replace(boundary, points=points), frame
