"""Keep the walls within each slab from passing through one another.

The loops of a plane are disjoint, so upright walls never cross, and caps between walls that do
not cross are sound too. Wherever walls cross, they are therefore brought nearer to that case:
an extruded wall is stood more upright, and a strip gives up triangles to extrusion, unless other
diagonals mend it.
"""

import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.extrusion import CapBorders, extrude_walls
from loopdraw.geometry.meshing.self_intersections import crossing_faces
from loopdraw.geometry.meshing.strips import Strips

MOVE_FACTORS = np.array([0.5, 0.4, 0.0])  # applied in turn to the move of a wall that crosses
FLIPPING_ROUNDS, WIDENING_ROUND, MAX_ROUNDS = 4, 10, 24


def untangle(boundary: Boundary, strips: Strips, moves: np.ndarray) -> tuple[Strips, CapBorders]:
    """What is left of the `strips`, and the other walls extruded by up to their `wall_moves`."""
    moves, tries = moves.copy(), np.zeros(moves.shape[:2], int)
    suspect = np.ones(len(boundary.middles), bool)
    for attempt in range(MAX_ROUNDS):
        borders = extrude_walls(boundary, strips, moves)
        tiled, triangle = strips.faces(boundary)
        faces = np.vstack([tiled, borders.walls])
        slab = np.concatenate(
            [boundary.plane[strips.spans[:, 1][triangle]], borders.slab, borders.slab]
        )
        asked = np.flatnonzero(suspect[slab])
        pairs = asked[crossing_faces(borders.vertices, faces.take(asked, axis=0), boundary.heights)]
        if not len(pairs):
            return strips, borders
        suspect[:] = False
        suspect[slab[pairs]] = True

        # The two sides of a thin wall often cross only by the choice of their diagonals.
        wall = pairs >= len(tiled)
        waiting = np.zeros(len(suspect), bool)
        if attempt < FLIPPING_ROUNDS:
            thicker = strips.thickened(boundary, triangle[pairs[~wall.any(axis=1)]].ravel())
            waiting[boundary.plane[strips.spans[thicker.base != strips.base, 1]]] = True
            strips = thicker

        edge, first_border = (pairs - len(tiled)) % max(len(borders.bases), 1), len(boundary.points)
        ends, leaning = len(strips.arc_ends), np.zeros((*pairs.shape, 2), bool)
        if wall.any():
            vertex = borders.bases[edge]
            side = (slab[pairs][..., None] > boundary.plane[vertex]).astype(int)
            leaning = moves[side, vertex].any(axis=-1) & wall[..., None]
            leaning &= borders.edges[edge] >= first_border + ends
            moved = side[leaning], vertex[leaning]
            moves[moved] *= MOVE_FACTORS[tries[moved], None]
            tries[moved] += 1

        # Two upright walls can cross only where one reaches for the end of an arc.
        stuck = ~leaning.any(axis=(1, 2)) & ~waiting[slab[pairs[:, 0]]]
        end = faces[pairs[stuck & wall.all(axis=1)]].ravel() - first_border
        end = end[(end >= 0) & (end < ends)]
        cut = np.append(triangle[pairs[stuck[:, None] & ~wall]], strips.arc_ends[end])
        if len(cut):
            # A fault that outlasts small cuts is running along its strip, so the cuts widen.
            for _ in range(int(1.5 ** (attempt - WIDENING_ROUND))):
                cut = np.unique([cut, strips.following[cut], strips.preceding[cut]])
                cut = cut[cut >= 0]
            strips = strips.without(cut)
        elif stuck.all():
            break
    return strips, extrude_walls(boundary, strips, moves)
