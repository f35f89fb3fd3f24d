"""Decide what to round off between the strips: domes, crotches, and the tops of level handles.

A *patch* is a connected piece of the loft's extruded walls and caps. One that stands for a flat
foot, a rim or a step stays as it is. Any other is replaced; see `thin_plates`.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.extrusion import CapBorders
from loopdraw.geometry.meshing.smooth.slopes import Slopes
from loopdraw.geometry.meshing.vectors import length
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import area_vectors, norms

# An end is round if its walls, carried on as a parabola, meet within this many times the room:
CLOSING_ROOM = 1.3  # between two planes,
CLOSING_FOOT, CLOSING_TOP = 1.15, 1.7  # and at the two ends of the stack
# In gaps: a patch no further across to its middle is round, unless all of its loops are angular.
NARROW_END, NARROW_FORK = 1.0, 2.0
MAX_BORDER_EDGES = 8_000  # a patch with more is too jagged to be worth a plate


class Patches(NamedTuple):
    """Arrays indexed by patch, but for the first two."""

    of_vertex: np.ndarray  # the patch of each vertex that is on no loop
    of_edge: np.ndarray  # [side, edge]: the patch that it borders, or -1
    slab: np.ndarray
    depth: np.ndarray  # in plan, from its border to its middle
    area: np.ndarray
    upward: np.ndarray  # 1 if it mostly faces up, -1 if down
    rounded: np.ndarray

    def of_faces(self, faces: np.ndarray) -> np.ndarray:
        return self.of_vertex[faces.max(axis=1)]


def find_patches(
    boundary: Boundary,
    curved_loops: np.ndarray,
    slopes: Slopes,
    ends: np.ndarray,
    borders: CapBorders,
    vertices: np.ndarray,
    faces: np.ndarray,
) -> Patches:
    """Group the loft's extruded walls and caps, `faces`, and decide which groups to round.

    `curved_loops` says which loops are not angular, and `ends` are the strips' `end_spans`.
    """
    count, highest = len(boundary.points), faces.max(axis=1)
    inner = faces >= count
    roots = connect(len(vertices), faces[inner], highest.repeat(3)[inner.ravel()])[0]
    of_vertex = np.r_[np.zeros(count, int), np.unique(roots[count:], return_inverse=True)[1]]
    total = of_vertex.max() + 1
    of_face, patch = of_vertex[highest], of_vertex[borders.edges[:, 0]]
    slab = np.zeros(total, int)
    slab[patch] = borders.slab
    side = borders.slab - boundary.plane[borders.bases[:, 0]]
    edge = np.where(side == UP, *borders.bases.T)

    areas = area_vectors(vertices, faces)
    plan = np.bincount(of_face, np.abs(areas[:, 2]), total)
    lengths = boundary.lengths[edge]
    on_loops = np.bincount(patch, lengths, total) + 1e-300
    spans = length(boundary.points[ends[:, 1]] - boundary.points[ends[:, 0]])
    outline = on_loops + np.bincount(of_vertex[count : count + len(ends)], spans, total)
    # Area over outline is half of a disc's radius, and all of a strip's half-width.
    depth = plan / outline * (1 + np.minimum(4 * np.pi * plan / outline**2, 1))
    upward = np.sign(np.bincount(of_face, areas[:, 2], total))
    tilt = np.bincount(patch, slopes.tilts[side, 2 * edge + 1] * lengths, total) / on_loops
    closing = np.tan(-upward * tilt).clip(0)

    starts = boundary.loop_starts[:-1]
    curved = np.bincount(patch, curved_loops[boundary.loop[edge]], total) > 0
    loops = np.unique(np.column_stack([patch, boundary.loop[edge]]) @ [len(starts), 1])
    loop_counts = np.bincount(loops // len(starts), minlength=total)
    whole = np.bincount(patch, minlength=total) == np.bincount(
        loops // len(starts), np.diff(boundary.loop_starts)[loops % len(starts)], total
    )
    end = ~np.all([np.bincount(patch, side == s, total) for s in (DOWN, UP)], axis=0)

    gap = np.diff(slab_levels(boundary))[slab]
    outer = (slab == 0) | (slab == len(boundary.heights))
    room = gap * np.where(outer, np.where(slab == 0, CLOSING_FOOT, CLOSING_TOP), CLOSING_ROOM)
    closes = depth < 2 * closing * room
    narrow = curved & ~outer & (depth < gap * np.where(end, NARROW_END, NARROW_FORK))
    step = ~end & whole & (loop_counts == 2)
    rounded = ((closes & (end | curved)) | narrow) & ~step & (gap > boundary.gaps[slab] / 4)
    rounded &= np.bincount(patch, minlength=total) <= MAX_BORDER_EDGES
    area = np.bincount(of_face, norms(areas), total)
    of_edge = np.full((2, count), -1)
    of_edge[side, edge] = patch
    return Patches(of_vertex, of_edge, slab, depth, area, upward, rounded)


def with_round_rods(boundary: Boundary, slopes: Slopes, patches: Patches) -> Slopes:
    """`slopes`, with the sides of level rods curved towards the rounded patches that close them.

    A wall that spans one slab only has no curvature to measure. Its tangent is then that of a
    circle through its two ends and the middle of the patch.
    """
    tilts, gaps = slopes.tilts.copy(), np.diff(slab_levels(boundary))
    for side, way in ((DOWN, -1), (UP, 1)):
        edge = np.flatnonzero(np.append(patches.rounded, False)[patches.of_edge[side]])
        facing = np.r_[2 * edge + 1, 2 * boundary.after[edge]]
        patch = np.tile(patches.of_edge[side, edge], 2)
        chosen = slopes.short[facing] & (patches.upward[patch] == way)
        facing, patch = facing[chosen], patch[chosen]
        depth, rise = patches.depth[patch], gaps[patches.slab[patch]] / 2
        own = slopes.tilts[1 - side, facing]
        wall, over = gaps[patches.slab[patch] - way] / np.cos(own), np.hypot(depth, rise)
        turn = (np.arctan2(depth, rise) + way * own).clip(0)
        tilted = own - way * turn * wall / (wall + over)
        twin = np.where(boundary.corners[facing // 2], facing, facing ^ 1)
        tilts[:, facing] = tilts[:, twin] = tilted
    return slopes._replace(tilts=tilts)


def slab_levels(boundary: Boundary) -> np.ndarray:
    """The heights between which the slabs lie."""
    return np.r_[boundary.middles[0], boundary.heights, boundary.middles[-1]]
