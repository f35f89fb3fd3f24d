"""The smooth mesher: the loft's surface, curved within and between the planes.

`loops` curves each loop, `slopes` each span, and `thin_plates` round the ends and forks. Wherever
the result crosses itself it is taken back towards the loft, which does not. The loops of a label
volume are not points of its surface, and go to `terraces` instead.
"""

import numpy as np

from loopdraw.geometry.indexing import without_unused
from loopdraw.geometry.meshing.bands import Bands
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import match_walls
from loopdraw.geometry.meshing.extrusion import wall_moves
from loopdraw.geometry.meshing.loft import tile_walls
from loopdraw.geometry.meshing.self_intersections import crossing_faces
from loopdraw.geometry.meshing.smooth.lattice import traced_voxels
from loopdraw.geometry.meshing.smooth.loops import curve_loops, tidy_loops
from loopdraw.geometry.meshing.smooth.patches import Patches, find_patches, with_round_rods
from loopdraw.geometry.meshing.smooth.slopes import estimate_slopes
from loopdraw.geometry.meshing.smooth.spans import curve_spans
from loopdraw.geometry.meshing.smooth.thin_plates import Plates, make_plates
from loopdraw.geometry.meshing.untangling import untangle

CURVE_WEIGHTS = np.array([1.0, 0.4, 0.0])  # of a span's curve, by how often its faces have crossed
MAX_SPAN_POINTS = 600_000  # past this the tolerance gives way
LOCAL_ROUNDS, SLAB_ROUNDS = 6, 2  # of taking back the faces that cross, and then their whole slabs


def smooth_surface(
    boundary: Boundary, tolerance: float, expect_voxels: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices in the unit frame and (m, 3) faces, within `tolerance` of the surface.

    With `expect_voxels`, even a few loops that fit a grid are taken for a label volume's.
    """
    if (voxels := traced_voxels(boundary, expect_voxels)) is not None:
        from loopdraw.geometry.meshing.smooth.terraces import voxel_surface

        return voxel_surface(voxels, tolerance)
    coarse = tidy_loops(boundary, tolerance)
    loops = curve_loops(coarse, tolerance)
    matches = match_walls(coarse).on_finer(loops.boundary, loops.firsts)
    boundary, strips = tile_walls(loops.boundary, matches)
    slopes = estimate_slopes(boundary, strips)
    moves = wall_moves(boundary, strips, slopes.for_extrusion(boundary))
    uncut, (strips, borders) = strips, untangle(boundary, strips, moves)
    if strips is not uncut:
        slopes = estimate_slopes(boundary, strips)
    vertices, flats = triangulate_caps(borders)
    ends = strips.end_spans(boundary)
    patches = find_patches(boundary, loops.curved, slopes, ends, borders, vertices, flats)
    slopes = with_round_rods(boundary, slopes, patches)

    curves = curve_spans(boundary, slopes, strips, tolerance)
    pieces = curves.pieces * min(1, MAX_SPAN_POINTS / (curves.pieces.sum() + 1))
    bands = Bands.of(boundary, strips, pieces, curves.creased, len(vertices))
    vertices = np.vstack([vertices, bands.points() + curves.offsets(*bands.shares)])
    plates = make_plates(bands, slopes, patches, vertices, flats, tolerance)
    return _uncrossed(np.vstack([vertices, plates.vertices]), bands, patches, plates, flats)


def _uncrossed(
    vertices: np.ndarray, bands: Bands, patches: Patches, plates: Plates, flats: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mesh, with spans that cross straightened and plates that cross left as `flats`."""
    boundary, ends = bands.boundary, bands.strips.end_indices
    flat_patch, span_slab = patches.of_faces(flats), boundary.plane[bands.spans[:, 1]]
    end_patch = patches.of_vertex[len(boundary.points) + np.arange(len(ends))]
    inner = slice(bands.first, bands.first + bands.starts[-1])
    curved = vertices[inner].copy()
    rounded, faults = patches.rounded.copy(), np.zeros(len(bands.spans), int)
    suspect, plain = np.ones(len(boundary.middles), bool), len(CURVE_WEIGHTS) - 1
    for attempt in range(LOCAL_ROUNDS + SLAB_ROUNDS):
        faults[ends] = np.where(rounded[end_patch], 0, plain)
        if attempt:
            straight = bands.points()
            weights = CURVE_WEIGHTS[faults[bands.shares[0]], None]
            vertices[inner] = straight + weights * (curved - straight)
        faces, cells = bands.faces(faults == plain)
        shown, kept = rounded[plates.patch], ~rounded[flat_patch]
        faces = np.vstack([faces, plates.faces[shown], flats[kept]])
        patch = np.r_[plates.patch[shown], flat_patch[kept]]
        slab = np.r_[span_slab[cells[:, 0]], patches.slab[patch]]
        asked = np.flatnonzero(suspect[slab])
        crossed = asked[crossing_faces(vertices, faces.take(asked, axis=0), boundary.heights)]
        if not len(crossed):
            break
        suspect[:] = False
        suspect[slab[crossed]] = True

        # A plate is given up only when the band that it crosses cannot be straightened further.
        in_band = crossed < len(cells)
        spans = cells[crossed[in_band]]
        yielding = np.zeros_like(in_band)
        faults[ends] = plain
        yielding[in_band] = (faults[spans] < plain).any(axis=1)
        faults[spans] = np.minimum(faults[spans] + 1, plain)
        rounded[patch[crossed[~in_band & ~yielding[:, ::-1]] - len(cells)]] = False
        stuck = cells[crossed[in_band & ~yielding.any(axis=1, keepdims=True)]]
        rounded[end_patch[np.isin(ends, stuck)]] = False
        if attempt >= LOCAL_ROUNDS:
            faults[suspect[span_slab]], rounded[suspect[patches.slab]] = plain, False
    return without_unused(vertices, faces)
