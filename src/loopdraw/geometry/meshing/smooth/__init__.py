"""The smooth mesher: the loft's surface, curved within and between the planes.

`loops` curves each loop, `slopes` each span, and `patches` rounds the ends and forks. Wherever
the result crosses itself it is taken back towards the loft, which does not.
"""

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs, offsets, without_unused
from loopdraw.geometry.meshing.bands import (
    SpanCurves,
    band_faces,
    piece_counts,
    span_points,
)
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import match_walls
from loopdraw.geometry.meshing.extrusion import wall_moves
from loopdraw.geometry.meshing.loft import tile_walls
from loopdraw.geometry.meshing.self_intersections import crossing_faces
from loopdraw.geometry.meshing.smooth.loops import curve_loops, tidy_loops
from loopdraw.geometry.meshing.smooth.patches import (
    Patches,
    fan_to_points,
    find_patches,
    round_patches,
)
from loopdraw.geometry.meshing.smooth.slopes import (
    Slopes,
    curve_spans,
    estimate_slopes,
    span_normals,
)
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.untangling import untangle
from loopdraw.geometry.section_graph import DOWN, UP

CURVE_WEIGHTS = np.array([1.0, 0.4, 0.0])  # of a span's curve, by how often its faces crossed
MAX_ROUNDS = 8  # after half of these, whole slabs are taken back
LOG: list = []


def smooth_surface(boundary: Boundary, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices in the unit frame and (m, 3) faces, within `tolerance` of the surface."""
    coarse = tidy_loops(boundary, tolerance)
    boundary, firsts = curve_loops(coarse, tolerance)
    matches = match_walls(coarse)
    rings, arcs = (
        np.interp(places, np.arange(len(firsts)), firsts)
        for places in (matches.rings, matches.arcs)
    )
    arcs = boundary.place(arcs.astype(int), arcs % 1)
    boundary, strips = tile_walls(boundary, matches._replace(rings=rings, arcs=arcs))
    slopes = estimate_slopes(boundary, strips)
    moves = wall_moves(boundary, strips, slopes.for_extrusion(boundary))
    uncut, (strips, borders) = strips, untangle(boundary, strips, moves)
    if strips is not uncut:
        slopes = estimate_slopes(boundary, strips)
    vertices, flat_faces = triangulate_caps(borders)
    patches = find_patches(boundary, slopes, borders, vertices, flat_faces)
    curves = curve_spans(boundary, slopes, strips.all_spans(boundary), tolerance)
    return _assemble(boundary, strips, slopes, curves, patches, vertices, flat_faces, tolerance)


def _assemble(
    boundary: Boundary,
    strips: Strips,
    slopes: Slopes,
    curves: SpanCurves,
    patches: Patches,
    flat_vertices: np.ndarray,
    flat_faces: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    spans, ends, count = strips.all_spans(boundary), strips.end_indices, len(boundary.points)
    wanted, flat_patch = (
        piece_counts(strips, curves.pieces, curves.creased),
        patches.of_faces(flat_faces),
    )
    wanted[: len(strips.base)] += (wanted == 0)[: len(strips.base)] & boundary.corners[
        strips.spans
    ].all(axis=1)
    end_patch = patches.of_vertex[count : count + len(ends)]
    rounded, faults = patches.rounded.copy(), np.zeros(len(spans), int)

    # The points on the arcs' ends keep their numbers, since the plates are built on them.
    end_curves = SpanCurves(curves.handles[:, ends], *(values[ends] for values in curves[1:]))
    end, step = enumerate_runs(wanted[ends] - 1)
    end_points = span_points(boundary, spans[ends], wanted[ends], end_curves, np.ones(len(ends)))
    vertices = np.vstack([flat_vertices, end_points])
    end_numbers = len(flat_vertices) + np.arange(len(end))
    plates, plate_patch = np.empty((0, 3), int), np.empty(0, int)
    if rounded.any():
        faces = flat_faces[rounded[flat_patch]]
        faces = fan_to_points(faces, spans[ends], wanted[ends], end_numbers, count)
        middles = end_numbers[step + 1 == wanted[ends][end] // 2]
        renumbered = np.arange(len(vertices))
        renumbered[count : count + len(ends)] = middles
        faces = renumbered[faces]
        of_face = np.r_[patches.of_vertex, end_patch[end]][faces.max(axis=1)]
        normals = np.zeros((2, len(vertices), 3))
        for side in (DOWN, UP):
            both = slopes.surface_normals(side, np.arange(2 * count))
            normals[side, :count] = (both[::2] + both[1::2]) / 2
        lower, upper = span_normals(boundary, slopes, spans[ends])[:, end]
        share = ((step + 1) / wanted[ends][end])[:, None]
        normals[:, end_numbers] = (1 - share) * slopes.surface_normals(
            UP, lower
        ) + share * slopes.surface_normals(DOWN, upper)
        added, plates, plate_patch = round_patches(
            boundary, patches, vertices, faces, of_face, normals, tolerance
        )
        vertices = np.vstack([vertices, added])

    span_slab, suspect = boundary.plane[spans[:, 1]], np.ones(len(boundary.middles), bool)
    LOG.clear()
    for attempt in range(MAX_ROUNDS):
        faults[ends] = np.where(rounded[end_patch], 0, 2)
        counts = np.where(faults < 2, wanted, 1)
        counts[ends] = counts[ends].clip(2)
        points = span_points(boundary, spans, counts, curves, CURVE_WEIGHTS[faults])
        numbers, starts = len(vertices) + np.arange(len(points)), offsets((counts - 1).clip(0))
        flat, kept = ~rounded[end_patch], rounded[end_patch][end]
        numbers[starts[ends[flat]]] = count + np.flatnonzero(flat)
        numbers[(starts[ends[end]] + step)[kept]] = end_numbers[kept]
        bands, cells = band_faces(boundary, strips, counts, numbers)
        shown, rest = rounded[plate_patch], ~rounded[flat_patch]
        faces = np.vstack([bands, plates[shown], flat_faces[rest]])
        points = np.vstack([vertices, points])
        patch = np.r_[plate_patch[shown], flat_patch[rest]]
        slab = np.r_[span_slab[cells[:, 0]], patches.slab[patch]]
        asked = np.flatnonzero(suspect[slab])
        crossed = asked[crossing_faces(points, faces.take(asked, axis=0), boundary.heights)].ravel()
        LOG.append((len(crossed), int(rounded.sum())))
        suspect[:] = False
        suspect[slab[crossed]] = True
        before = faults.copy(), rounded.copy()
        hit = cells[crossed[crossed < len(bands)]]
        hit = np.r_[hit.ravel(), strips.following[hit[:, 0]]]
        hit = hit[hit >= 0]
        faults[hit] = np.minimum(faults[hit] + 1, 2)
        rounded[patch[crossed[crossed >= len(bands)] - len(bands)]] = False
        if attempt >= MAX_ROUNDS - 3:
            faults[suspect[span_slab]], rounded[suspect[patches.slab]] = 2, False
        if not len(crossed):
            break
    return without_unused(points, faces)
