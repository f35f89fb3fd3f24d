"""Replace patches by thin plates on the same borders, which carry on the walls around them."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.bands import Bands
from loopdraw.geometry.meshing.smooth.fairing import membrane, relaxed, thin_plate
from loopdraw.geometry.meshing.smooth.fineness import DEFAULT_TOLERANCE
from loopdraw.geometry.meshing.smooth.patches import Patches, slab_levels
from loopdraw.geometry.meshing.smooth.remeshing import remesh, twin_edges
from loopdraw.geometry.meshing.smooth.slopes import Slopes, span_facings
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import norms

MAX_PATCH_FACES = 20_000  # at the default tolerance
FULLNESS = 0.3  # a plate is flatter than a circular arc, so steep tangents are lengthened by this
MARGIN = 0.004  # of the slab: how near to a plane the inside of a patch may come
SPLITTING_ROUNDS = 9, 2  # before each fairing


class Plates(NamedTuple):
    """The curved patches that close ends and branches."""

    vertices: np.ndarray  # (n, 3), numbered after those of the bands
    faces: np.ndarray
    patch: np.ndarray  # of each face


def make_plates(
    bands: Bands,
    slopes: Slopes,
    patches: Patches,
    vertices: np.ndarray,
    faces: np.ndarray,
    tolerance: float,
) -> Plates:
    """Plates for the rounded `patches`, from all `vertices` so far and their flat `faces`."""
    faces = faces[patches.rounded[patches.of_faces(faces)]]
    if not len(faces):
        return Plates(np.empty((0, 3)), faces, faces[:, 0])
    faces, of_face = _cut_at_span_points(bands, faces, patches.of_faces(faces))

    # A loop's vertex may border one patch below it and another above, so each gets its own copy.
    keys, faces = np.unique(of_face[:, None] * len(vertices) + faces, return_inverse=True)
    patch, number = np.divmod(keys, len(vertices))
    points, faces = vertices[number], faces.reshape(-1, 3)
    border = np.flatnonzero(twin_edges(faces) < 0)
    start, end = faces.ravel()[border], np.roll(faces, -1, axis=1).ravel()[border]
    normals, along = np.zeros_like(points), points[end] - points[start]
    normals[start] = _border_normals(bands, slopes, number[start], patches.slab[patch[start]])
    inward = np.cross(normals[start] + normals[end], along)
    inward /= norms(inward)[:, None] + 1e-300
    inward *= norms(along)[:, None] * (1 + FULLNESS * inward[:, 2:] ** 2)

    budget = MAX_PATCH_FACES * DEFAULT_TOLERANCE / tolerance
    size = np.maximum(np.sqrt(4 * tolerance * patches.depth), np.sqrt(2 * patches.area / budget))
    size = np.maximum(size, np.sqrt(tolerance) / 5)
    sizes, fixed, flux = size[patch], np.zeros(len(points), bool), np.zeros_like(points)
    for vertex in (start, end):
        np.maximum.at(sizes, vertex, 0.8 * norms(along))
        np.add.at(flux, vertex, inward / 2)
    fixed[start] = True
    # Two plates that face the same way on either side of a loop are one slope, with no ledge.
    _, firsts, group = np.unique(2 * number + (patches.upward[patch] > 0), True, True)
    joint = firsts[group]
    flux[np.bincount(group)[group] > 1] = 0

    levels = slab_levels(bands.boundary)
    for rounds in SPLITTING_ROUNDS:
        points, faces, source = remesh(points, faces, fixed, sizes, rounds)
        added = len(points) - len(fixed)
        fixed, flux = np.pad(fixed, (0, added)), np.pad(flux, ((0, added), (0, 0)))
        patch, joint = patch[source], np.r_[joint, np.arange(len(joint), len(points))]
        sizes = np.where(fixed, sizes[source], size[patch])
        points, faces, _ = remesh(relaxed(points, faces, fixed, 4), faces, fixed, sizes, 0)
        points = thin_plate(points, faces, fixed, flux, joint)
        heights = _within_slabs(levels, patches.slab, patch, points, faces, fixed)
        points[~fixed, 2] = heights[~fixed]

    numbers = len(vertices) + np.cumsum(~fixed) - 1
    numbers[fixed] = number[fixed[: len(number)]]
    return Plates(points[~fixed], numbers[faces], patch[faces[:, 0]])


def _cut_at_span_points(
    bands: Bands, faces: np.ndarray, patch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`faces` and their `patch`, with those on the end of an arc fanned to that span's points."""
    ends, count = bands.strips.end_indices, len(bands.boundary.points)
    halves = bands.counts[ends] // 2
    middles = bands.first + bands.starts[ends] + halves - 1
    for at_middle, at_loop in permutations(range(3), 2):
        end, outer = faces[:, at_middle] - count, faces[:, at_loop]
        cut = np.flatnonzero((end >= 0) & (end < len(ends)))
        cut = cut[(bands.spans[ends[end[cut]]] == outer[cut, None]).any(axis=1)]
        owner, step = enumerate_runs(halves[end[cut]])
        face, end = cut[owner], end[cut[owner]]
        way = np.where(bands.spans[ends[end], 1] == outer[face], 1, -1)
        pieces = faces[face]
        pieces[:, at_middle] = point = middles[end] + way * step
        pieces[:, at_loop] = np.where(step == halves[end] - 1, outer[face], point + way)
        faces = np.vstack([np.delete(faces, cut, axis=0), pieces])
        patch = np.r_[np.delete(patch, cut), patch[face]]
    middle = (faces >= count) & (faces < count + len(ends))
    faces[middle] = middles[faces[middle] - count]
    return faces, patch


def _border_normals(
    bands: Bands, slopes: Slopes, vertex: np.ndarray, slab: np.ndarray
) -> np.ndarray:
    """The surface's normals at vertices of loops or of spans, as seen from within each `slab`."""
    normals, on_loop = np.empty((len(vertex), 3)), vertex < bands.first
    own = vertex[on_loop]
    side = slab[on_loop] - bands.boundary.plane[own]
    normals[on_loop] = sum(slopes.surface_normals(side, 2 * own + k) for k in range(2)) / 2
    span, share = (values[vertex[~on_loop] - bands.first] for values in bands.shares)
    lower, upper = span_facings(slopes, bands.spans[span])
    below, above = slopes.surface_normals(UP, lower), slopes.surface_normals(DOWN, upper)
    normals[~on_loop] = below + share[:, None] * (above - below)
    return normals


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
