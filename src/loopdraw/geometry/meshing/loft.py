"""The default mesher: tile corresponding walls, and close the rest with horizontal caps.

Meyers, Skinner and Sloan, "Surfaces from contours" (1992), divide the task into correspondence
(`links` for sections, `correspondence` for points), tiling (`tiling`) and branching. Here branches,
steps and ends are one case: a wall with no partner is extruded (`extrusion`) and capped (`caps`).
"""

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import match_walls
from loopdraw.geometry.meshing.extrusion import wall_moves
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.tiling import tile
from loopdraw.geometry.meshing.untangling import untangle

TWIST_SPACING = 1 / 48  # the longest edge of a twisted wall, as a share of the shape's size


def loft(boundary: Boundary, steps: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices as (u, v, height) in the unit frame, and (m, 3) faces.

    Each edge of a loop gets exactly one face above it and one below, so the mesh is closed.
    Without `steps`, a sudden change of section is a slope like any other.
    """
    boundary, strips, _ = tile_walls(boundary, steps)
    strips, borders = untangle(boundary, strips, wall_moves(boundary, strips))
    vertices, faces = triangulate_caps(borders)
    return vertices, np.vstack([strips.faces(boundary)[0], faces])


def tile_walls(boundary: Boundary, steps: bool = True) -> tuple[Boundary, Strips, np.ndarray]:
    """Join the walls that continue each other.

    Returns:
        The boundary with the vertices that the strips need, the strips, and the loops that turn
        on their way to the plane above.
    """
    rings, arcs, motions, twisted = match_walls(boundary, steps)
    turning = boundary.loop[rings[twisted].astype(int)]
    long = np.flatnonzero(np.isin(boundary.loop, turning))
    pieces = np.round(boundary.lengths[long] / TWIST_SPACING).astype(int).clip(1)
    edge, piece = enumerate_runs(pieces)
    between = boundary.place(long[edge], piece / pieces[edge])
    boundary, places = boundary.split(np.r_[rings.ravel(), arcs.ravel(), between])
    rings, arcs, _ = np.split(places, [rings.size, rings.size + arcs.size])
    strips = tile(boundary, rings.reshape(-1, 2), motions, arcs.reshape(-1, 2, 2))
    return boundary, strips, turning[:, 0]
