"""Round off what lies between the strips: domes, crotches, and the tops of level handles.

A *patch* is a connected piece of the loft's extruded walls and caps. One that stands for a flat
foot, a rim or a step stays as it is. Any other is replaced by a thin plate on the same border.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect, enumerate_runs, offsets
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.extrusion import CapBorders
from loopdraw.geometry.meshing.smooth.fairing import membrane, relaxed, thin_plate
from loopdraw.geometry.meshing.smooth.remeshing import ROUNDS, remesh, twin_edges
from loopdraw.geometry.meshing.smooth.slopes import Slopes
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import area_vectors, norms

# An end is round if its walls, carried on as a parabola, meet within this many times the room:
CLOSING_ROOM = 1.3  # between two planes,
CLOSING_FOOT, CLOSING_TOP = 1.15, 1.7  # and at the two ends of the stack
NARROW_END, NARROW_FORK = 1.0, 2.0  # in gaps: a patch no further across to its middle is round,
MAX_ANGULARITY = 0.5  # unless all of its loops make more than this share of their turn at corners
MAX_PATCH_FACES = 20_000  # at the default tolerance
FULLNESS = 0.3  # a plate is flatter than a circular arc, so steep tangents are lengthened by this
MARGIN = 0.004  # of the slab: how near to a plane the inside of a patch may come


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

    gap = np.diff(_levels(boundary))[slab]
    outer = (slab == 0) | (slab == len(boundary.heights))
    room = gap * np.where(outer, np.where(slab == 0, CLOSING_FOOT, CLOSING_TOP), CLOSING_ROOM)
    closes = depth < 2 * closing * room
    narrow = curved & ~outer & (depth < gap * np.where(end, NARROW_END, NARROW_FORK))
    step = ~end & whole & (loop_counts == 2)
    rounded = ((closes & (end | curved)) | narrow) & ~step & (gap > boundary.gaps[slab] / 4)
    return Patches(of_vertex, slab, depth, np.bincount(of_face, norms(areas), total), rounded)


def _levels(boundary: Boundary) -> np.ndarray:
    """The heights between which the slabs lie."""
    return np.r_[boundary.middles[0], boundary.heights, boundary.middles[-1]]


def fan_to_points(
    faces: np.ndarray, ends: np.ndarray, counts: np.ndarray, numbers: np.ndarray, first: int
) -> np.ndarray:
    """`faces`, with each that lies on half of an arc's end cut at that span's points.

    Args:
        faces: Those of some patches, in which end i has its middle at vertex `first` + i.
        ends: (n, 2) the lower and upper vertices of the ends.
        counts: (n,) their even numbers of pieces.
        numbers: The inner vertices of all of them, in order.
    """
    starts = offsets(counts - 1)
    for turn in range(3):
        for backwards in (False, True):
            middle, outer = (faces[:, (turn + k) % 3] for k in (backwards, not backwards))
            end = middle - first
            face = np.flatnonzero((end >= 0) & (end < len(ends)))
            face = face[(ends[end[face]] == outer[face, None]).any(axis=1)]
            owner, step = enumerate_runs(counts[end[face]] // 2)
            face, end = face[owner], end[face[owner]]
            half, way = counts[end] // 2, np.where(ends[end, 1] == outer[face], 1, -1)
            index = starts[end] + half - 1 + way * step
            pieces = faces[face]
            pieces[:, (turn + backwards) % 3] = numbers[index]
            pieces[:, (turn + (not backwards)) % 3] = np.where(
                step == half - 1, outer[face], numbers[(index + way) % max(len(numbers), 1)]
            )
            faces = np.vstack([np.delete(faces, face, axis=0), pieces])
    return faces


def round_patches(
    boundary: Boundary,
    patches: Patches,
    vertices: np.ndarray,
    faces: np.ndarray,
    of_face: np.ndarray,
    normals: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Replace patches by thin plates.

    Args:
        vertices: Those of the whole mesh.
        faces: Those of the patches to replace, and `of_face` their patches.
        normals: [side, vertex]: the surface's normals on the borders; off the loops, either side.

    Returns:
        New vertices, to be numbered after the others; the plates' faces; and their patches.
    """
    # A loop's vertex may border one patch below it and another above, so each gets its own copy.
    keys, local = np.unique(of_face[:, None] * len(vertices) + faces, return_inverse=True)
    patch, number = np.divmod(keys, len(vertices))
    points, local = vertices[number], local.reshape(-1, 3)
    border = np.flatnonzero(twin_edges(local) < 0)
    start, end = local.ravel()[border], np.roll(local, -1, axis=1).ravel()[border]
    levels = _levels(boundary)
    side = (points[:, 2] <= levels[patches.slab[patch]]).astype(int)
    normal, along = normals[side, number], points[end] - points[start]
    inward = np.cross(normal[start] + normal[end], along)
    inward *= (norms(along) / (norms(inward) + 1e-300))[:, None]
    inward *= 1 + FULLNESS * (inward[:, 2:] / norms(along)[:, None]) ** 2

    budget = MAX_PATCH_FACES / (5000 * tolerance)
    size = np.maximum(np.sqrt(5 * tolerance * patches.depth), np.sqrt(2 * patches.area / budget))
    size = np.maximum(size, np.sqrt(tolerance) / 5)
    sizes, fixed, flux = size[patch], np.zeros(len(points), bool), np.zeros_like(points)
    for vertex in (start, end):
        np.maximum.at(sizes, vertex, 0.8 * norms(along))
        np.add.at(flux, vertex, inward / 2)
    fixed[start] = True

    for rounds in (ROUNDS, 2):
        points, local, source = remesh(points, local, fixed, sizes, rounds)
        added = len(points) - len(fixed)
        fixed, flux = np.pad(fixed, (0, added)), np.pad(flux, ((0, added), (0, 0)))
        patch = patch[source]
        sizes = np.where(fixed, sizes[source], size[patch])
        points, local, _ = remesh(relaxed(points, local, fixed, 4), local, fixed, sizes, 0)
        points = thin_plate(points, local, fixed, flux)
        heights = _within_slabs(levels, patches.slab, patch, points, local, fixed)
        points[~fixed, 2] = heights[~fixed]

    numbers = len(vertices) + np.cumsum(~fixed) - 1
    numbers[fixed] = number[fixed[: len(number)]]
    return points[~fixed], numbers[local], patch[local[:, 0]]


def _within_slabs(
    levels: np.ndarray,
    slabs: np.ndarray,
    patch: np.ndarray,
    points: np.ndarray,
    faces: np.ndarray,
    fixed: np.ndarray,
) -> np.ndarray:
    """The heights of the plates, eased to fit between their planes, or to reach the stack's end."""
    slab, base = slabs[patch], membrane(points, faces, fixed)
    low, high = levels[slab], levels[slab + 1]
    bulge = points[:, 2] - base
    room = np.where(bulge > 0, high - base, base - low).clip(1e-12)
    eased = base + bulge / (1 + (bulge / (0.95 * room)) ** 4) ** 0.25
    margin = np.minimum(MARGIN * (high - low), 1e-4)
    eased = eased.clip(low + margin, high - margin)

    # Adding a square keeps the slope at the border, while the summit moves to the end.
    way = np.where(slab == 0, -1, 1)
    rise, summit = np.maximum(bulge * way, margin), np.zeros(len(slabs))
    np.maximum.at(summit, patch, rise)
    share = rise / summit[patch]
    first = np.minimum(summit[patch] / (high - low), 1.8)
    reaching = base + way * (high - low) * share * (first + (1 - first) * share)
    return np.where((slab == 0) | (slab == len(levels) - 2), reaching, eased)
