"""A stack's regions as flat arrays, which every stage of meshing shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from loopdraw.errors import InputError
from loopdraw.geometry.frames import Frame, to_planes
from loopdraw.geometry.regions import plane_region, polygons_of
from loopdraw.geometry.stack import LoopStack

GRAIN = 1e-6  # of the shape's size: nothing smaller is kept
SPECK = 0.005  # the width of a part that is noise, if it lies against a larger one


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def length(a: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(a, a))


def count_up(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each i, `counts[i]` pairs (i, 0), (i, 1) and so on, as two arrays."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def common_shift(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far a box has moved as a whole, given how far its low and high corners have."""
    return np.clip(0, np.minimum(low, high), np.maximum(low, high))


@dataclass(frozen=True)
class Outlines:
    """Simple, disjoint loops with the solid on their left, in the unit frame.

    Vertices are sorted by plane, part (an outline with its holes) and loop. Edge `i` runs from
    vertex `i` to `after[i]`, and the *place* `i + t` lies a share `t` along it.
    Slab `k + side` lies on the `DOWN` or `UP` side of plane k.
    """

    points: np.ndarray  # (n, 2)
    loop: np.ndarray  # (n,) each vertex's loop
    part: np.ndarray  # (n,) each vertex's part
    polygons: np.ndarray  # each part as a shapely polygon
    part_plane: np.ndarray
    heights: np.ndarray  # (planes,)
    middles: np.ndarray  # (planes + 1,) the middle of each slab, and the stack's two ends

    @cached_property
    def plane(self) -> np.ndarray:
        return self.part_plane[self.part]

    @cached_property
    def loop_starts(self) -> np.ndarray:
        return np.searchsorted(self.loop, np.arange(self.loop[-1] + 2))

    @cached_property
    def part_starts(self) -> np.ndarray:
        return np.searchsorted(self.part, np.arange(len(self.polygons) + 1))

    @cached_property
    def after(self) -> np.ndarray:
        return self.ahead(np.arange(len(self.points)), 1)

    @cached_property
    def before(self) -> np.ndarray:
        return self.ahead(np.arange(len(self.points)), -1)

    @cached_property
    def edges(self) -> np.ndarray:
        return self.points[self.after] - self.points

    @cached_property
    def lengths(self) -> np.ndarray:
        return length(self.edges)

    @cached_property
    def normals(self) -> np.ndarray:
        """Each edge's unit normal, pointing out of the solid."""
        return self.edges[:, ::-1] * [1, -1] / self.lengths[:, None]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Each slab's height for judging slopes; over a very thin one they would be mere noise."""
        gaps = np.diff(self.heights)
        least = max(np.median(gaps) / 2 if len(gaps) else 0, 0.004)
        return np.pad(gaps, 1).clip(least)

    @cached_property
    def vertices(self) -> np.ndarray:
        return np.column_stack([self.points, self.heights[self.plane]])

    def loop_size(self, vertex: np.ndarray) -> np.ndarray:
        return np.diff(self.loop_starts)[self.loop[vertex]]

    def ahead(self, vertex: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The vertex that is `steps` further round the same loop."""
        loop = self.loop[vertex]
        start = self.loop_starts[loop]
        return start + (vertex - start + steps) % (self.loop_starts[loop + 1] - start)

    def at(self, edge: np.ndarray, share: np.ndarray | float) -> np.ndarray:
        return self.points[edge] + self.edges[edge] * np.reshape(share, (-1, 1))

    def place(self, edge: np.ndarray, share: np.ndarray) -> np.ndarray:
        """`edge + share`, rounded so that two places are the same or clearly apart."""
        ticks = 2 * np.ceil(self.lengths[edge] / (20 * GRAIN))
        share = np.round(share * ticks) / ticks
        return np.where(share < 1, edge + share, self.after[edge])

    def point(self, place: np.ndarray) -> np.ndarray:
        return self.at(place.astype(int), place % 1)

    def split(self, places: np.ndarray) -> tuple["Outlines", np.ndarray]:
        """The same loops with a vertex at each of `places`, and those vertices."""
        if not places.size:
            return self, places.astype(int)
        every = np.union1d(np.arange(len(self.points)), places)
        edge = every.astype(int)
        finer = replace(self, points=self.point(every), loop=self.loop[edge], part=self.part[edge])
        return finer, np.searchsorted(every, places)


def _without_crumbs(parts: np.ndarray) -> np.ndarray:
    """A plane's parts, less the specks that a loop pinches off where it crosses itself."""
    areas = shapely.area(parts)
    specks = np.flatnonzero(areas < SPECK**2)
    if not len(specks):
        return parts
    speck, other = shapely.STRtree(parts).query(parts[specks], "dwithin", distance=SPECK / 2)
    return np.delete(parts, specks[speck[areas[other] > 4 * areas[specks[speck]]]])


def trace(stack: LoopStack) -> tuple[Outlines, Frame]:
    """The outlines of what `stack` encloses, and the (u, v, height) frame that they are in."""
    frame = Frame.around(to_planes(stack.bounds, stack.axis))
    unit = stack.replace(
        loops=stack.packed._replace(points=(stack.packed.points - frame.centre[:2]) / frame.size)
    )
    parts = [_without_crumbs(polygons_of(plane_region(loops))) for loops in unit.loops]
    polygons = shapely.orient_polygons(np.concatenate(parts))
    rings, ring_part = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)

    # Drop each ring's repeated end, points on top of the next, and rings with no inside.
    kept = np.zeros(len(points), dtype=bool)
    kept[:-1] = (ring[1:] == ring[:-1]) & (length(np.diff(points, axis=0)) > GRAIN / 100)
    solid = np.bincount(ring[kept], minlength=len(rings)) >= 3
    solid &= shapely.area(shapely.polygons(rings)) > GRAIN * shapely.length(rings)
    solid &= solid[np.searchsorted(ring_part, ring_part)]  # holes go with their outline
    kept &= solid[ring]
    if not kept.any():
        raise InputError("the stack's loops enclose nothing")
    used, part = np.unique(ring_part[ring[kept]], return_inverse=True)

    heights = (stack.heights - frame.centre[2]) / frame.size
    bottom, top = (np.array(stack.extent) - frame.centre[2]) / frame.size
    middles = (heights[1:] + heights[:-1]) / 2
    return Outlines(
        points=points[kept],
        loop=(np.cumsum(solid) - 1)[ring[kept]],
        part=part,
        polygons=polygons[used],
        part_plane=np.repeat(np.arange(len(parts)), list(map(len, parts)))[used],
        heights=heights,
        middles=np.r_[min(bottom, heights[0] - GRAIN), middles, max(top, heights[-1] + GRAIN)],
    ), frame
