"""The default mesher: tile corresponding walls, and close the rest with horizontal caps.

Meyers, Skinner and Sloan, "Surfaces from contours" (1992), divide the task into correspondence
(`links` for sections, `correspondence` for points), tiling (`tiling`) and branching. Here branches,
steps and ends are one case: a wall with no partner is extruded (`extrusion`) and capped (`caps`).
"""

import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.caps import triangulate_caps
from loopdraw.geometry.meshing.correspondence import match_walls
from loopdraw.geometry.meshing.extrusion import extrude_walls
from loopdraw.geometry.meshing.tiling import tile_arc, tile_ring


def loft(boundary: Boundary, steps: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) vertices as (u, v, height) in the unit frame, and (m, 3) faces.

    Each edge of a loop gets exactly one face above it and one below, so the mesh is closed.
    """
    rings, arcs = match_walls(boundary, steps)
    boundary, places = boundary.split(np.r_[np.floor(rings).ravel(), arcs.ravel()])
    rings, arcs = places[: rings.size].reshape(-1, 2), places[rings.size :].reshape(-1, 2, 2)
    ends = arcs.reshape(-1, 2)
    middles = len(boundary.points) + np.arange(len(ends)).reshape(-1, 2)
    strips = np.vstack(
        [
            np.empty((0, 3), dtype=int),
            *(tile_ring(boundary, lower, upper) for lower, upper in rings),
            *(tile_arc(boundary, arc, middle) for arc, middle in zip(arcs, middles)),
        ]
    )
    borders = extrude_walls(boundary, strips, ends)
    vertices = np.vstack(
        [boundary.vertices, boundary.vertices[ends].mean(axis=1), borders.vertices]
    )
    vertices, faces = triangulate_caps(vertices, borders)
    return vertices, np.vstack([strips, faces])
