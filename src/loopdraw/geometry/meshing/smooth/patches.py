"""Decide what to round off between the strips: domes, crotches, and the tops of level handles.

A *patch* is a connected piece of the loft's extruded walls and caps. One that stands for a flat
foot, a rim or a step stays as it is. Any other is replaced; see `plates`.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.extrusion import CapBorders
from loopdraw.geometry.meshing.smooth.slopes import Slopes
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import area_vectors, norms

# An end is round if its walls, carried on as a parabola, meet within this many times the room:
CLOSING_ROOM = 1.3  # between two planes,
CLOSING_FOOT, CLOSING_TOP = 1.15, 1.7  # and at the two ends of the stack
NARROW_END, NARROW_FORK = 1.0, 2.0  # in gaps: a patch no further across to its middle is round,
MAX_ANGULARITY = 0.5  # unless all of its loops make more than this share of their turn at corners


class Patches(NamedTuple):
    """Arrays indexed by patch, but for the first."""

    of_vertex: np.ndarray  # the patch of each vertex that is on no loop
    slab: np.ndarray
    depth: np.ndarray  # in plan, from its border to its middle
    area: np.ndarray
    rounded: np.ndarray

    def of_faces(self, faces: np.ndarray) -> np.ndarray:
        return self.of_vertex[faces.max(axis=1)]


def find_patches(
    boundary: Boundary, slopes: Slopes, borders: CapBorders, vertices: np.ndarray, faces: np.ndarray
) -> Patches:
    """Group the loft's extruded walls and caps, `faces`, and decide which groups to round."""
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
    outline = np.bincount(patch, lengths, total) + 1e-300
    # Area over outline is half of a disc's radius, and all of a strip's half-width.
    depth = plan / outline * (1 + np.minimum(4 * np.pi * plan / outline**2, 1))
    upward = np.sign(np.bincount(of_face, areas[:, 2], total))
    tilt = np.bincount(patch, slopes.tilts[side, 2 * edge + 1] * lengths, total) / outline
    closing = np.tan(-upward * tilt).clip(0)

    turns, starts = np.abs(boundary.turns), boundary.loop_starts[:-1]
    angular = np.add.reduceat(turns * boundary.corners, starts) / np.add.reduceat(turns, starts)
    curved = np.bincount(patch, angular[boundary.loop[edge]] <= MAX_ANGULARITY, total) > 0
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
    return Patches(of_vertex, slab, depth, np.bincount(of_face, norms(areas), total), rounded)


def slab_levels(boundary: Boundary) -> np.ndarray:
    """The heights between which the slabs lie."""
    return np.r_[boundary.middles[0], boundary.heights, boundary.middles[-1]]
