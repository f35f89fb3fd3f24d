"""The default mesher: tile corresponding walls, and close the rest with horizontal caps.

Meyers, Skinner and Sloan, "Surfaces from contours" (1992), divide the task into correspondence
(`links` for sections, `correspondence` for points), tiling (`tiling`) and branching. Here branches,
steps and ends are one case: a wall with no partner is extruded (`extrusion`) and capped (`caps`).
"""

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs, marked, without_unused
from loopdraw.geometry.meshing.bands import Bands
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import Correspondence, match_walls
from loopdraw.geometry.meshing.extrusion import wall_moves
from loopdraw.geometry.meshing.self_intersections import crossing_faces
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
    return _with_twisted_bands(boundary, strips, twisted[:, 0], vertices, faces)


def tile_walls(
    boundary: Boundary, matches: Correspondence, places: np.ndarray | tuple = ()
) -> tuple[Boundary, Strips]:
    """The boundary with a vertex wherever a strip ends and at other `places`, and the strips."""
    rings, arcs = matches.rings, matches.arcs
    boundary, vertices = boundary.split(np.concatenate([rings.ravel(), arcs.ravel(), places]))
    rings, arcs, _ = np.split(vertices, [rings.size, rings.size + arcs.size])
    return boundary, tile(boundary, rings.reshape(-1, 2), matches.motions, arcs.reshape(-1, 2, 2))


def _even_places(boundary: Boundary, loops: np.ndarray) -> np.ndarray:
    """Places that cut the long edges of `loops` into even pieces."""
    edges = np.flatnonzero(marked(len(boundary.loop_starts), loops)[boundary.loop])
    pieces = np.round(boundary.lengths[edges] / TWIST_SPACING).astype(int).clip(1)
    edge, piece = enumerate_runs(pieces)
    return boundary.place(edges[edge], piece / pieces[edge])


def _with_twisted_bands(
    boundary: Boundary, strips: Strips, loops: np.ndarray, vertices: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mesh of `strips` and `others` faces, with the strips above `loops` cut into rows.

    Flat faces from plane to plane would make a twisted wall serrated.
    """
    spans = strips.all_spans(boundary)
    lower, upper = (boundary.normals + boundary.normals[boundary.before])[spans.T]
    plain, slab = ~np.isin(boundary.loop[spans[:, 0]], loops), boundary.plane[spans[:, 1]]
    rows = np.abs(np.arctan2(cross(lower, upper), dot(lower, upper))) * ~plain / TWIST_ANGLE
    bands = Bands.of(boundary, strips, rows, np.zeros(len(spans)), len(vertices))
    vertices = np.vstack([vertices, bands.points()])
    faces, cells = bands.faces(plain)
    crossed = crossing_faces(vertices, np.vstack([faces, others]), boundary.heights)
    if len(crossed := crossed[crossed < len(faces)]):
        faces = bands.faces(plain | np.isin(slab, slab[cells[crossed]]))[0]
    return without_unused(vertices, np.vstack([faces, others]))
