"""The default mesher: tile corresponding walls, and close the rest with horizontal caps.

Meyers, Skinner and Sloan, "Surfaces from contours" (1992), divide the task into correspondence
(`links` for sections, `correspondence` for points), tiling (`tiling`) and branching. Here branches,
steps and ends are one case: a wall with no partner is extruded (`extrusion`) and capped (`caps`).
"""

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs, offsets, without_unused
from loopdraw.geometry.meshing.bands import band_faces, piece_counts, span_points
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import Correspondence, match_walls
from loopdraw.geometry.meshing.extrusion import wall_moves
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.tiling import tile
from loopdraw.geometry.meshing.untangling import untangle
from loopdraw.geometry.meshing.vectors import cross, dot

TWIST_SPACING = 1 / 48  # the longest edge of a twisted wall, as a share of the shape's size
TWIST_ANGLE = np.radians(4)  # the most that it turns from one row of faces to the next


def loft(boundary: Boundary, steps: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices as (u, v, height) in the unit frame, and (m, 3) faces.

    Each edge of a loop gets exactly one face above it and one below, so the mesh is closed.
    Without `steps`, a sudden change of section is a slope like any other.
    """
    matches = match_walls(boundary, steps)
    twisted = boundary.loop[matches.rings[matches.twisted].astype(int)]
    boundary, strips = tile_walls(boundary, matches, _even_places(boundary, twisted))
    strips, borders = untangle(boundary, strips, wall_moves(boundary, strips))
    vertices, faces = triangulate_caps(borders)
    if not len(twisted):
        return vertices, np.vstack([strips.faces(boundary)[0], faces])
    points, bands = _twisted_bands(boundary, strips, twisted[:, 0], len(vertices))
    return without_unused(np.vstack([vertices, points]), np.vstack([bands, faces]))


def tile_walls(
    boundary: Boundary, matches: Correspondence, places: np.ndarray | tuple = ()
) -> tuple[Boundary, Strips]:
    """The boundary with a vertex wherever a strip ends and at other `places`, and the strips."""
    rings, arcs = matches.rings, matches.arcs
    boundary, vertices = boundary.split(np.r_[rings.ravel(), arcs.ravel(), places])
    rings, arcs, _ = np.split(vertices, [rings.size, rings.size + arcs.size])
    return boundary, tile(boundary, rings.reshape(-1, 2), matches.motions, arcs.reshape(-1, 2, 2))


def _even_places(boundary: Boundary, loops: np.ndarray) -> np.ndarray:
    """Places that cut the long edges of `loops` into even pieces."""
    edges = np.flatnonzero(np.isin(boundary.loop, loops))
    pieces = np.round(boundary.lengths[edges] / TWIST_SPACING).astype(int).clip(1)
    edge, piece = enumerate_runs(pieces)
    return boundary.place(edges[edge], piece / pieces[edge])


def _twisted_bands(
    boundary: Boundary, strips: Strips, loops: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray]:
    """The strips with those above `loops` cut into rows, as flat faces would not follow a twist.

    Returns:
        New vertices, numbered from `first`, and the faces of all strips.
    """
    spans = strips.all_spans(boundary)
    facings = boundary.normals + boundary.normals[boundary.before]
    lower, upper = facings[spans.T]
    turning = np.isin(boundary.loop[spans[:, 0]], loops)
    angles = np.abs(np.arctan2(cross(lower, upper), dot(lower, upper))) * turning
    counts = piece_counts(strips, angles / TWIST_ANGLE, np.zeros(len(spans)))
    counts = np.where(turning, counts, 1)
    counts[strips.end_indices] = 2
    points = span_points(boundary, spans, counts)
    numbers = first + np.arange(len(points))
    middles = offsets((counts - 1).clip(0))[strips.end_indices]
    numbers[middles] = len(boundary.points) + np.arange(len(middles))
    return points, band_faces(boundary, strips, counts, numbers)[0]
