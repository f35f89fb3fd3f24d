"""Loops to images and back: signed distances, masks, and marching squares.

Marching squares is the plane case of Lorensen and Cline's marching cubes (1987).
"""

import math

import numpy as np
import shapely

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import offsets, successors
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.regions import region_loops

TILE = 16  # grid points along each side


def signed_distances(region: shapely.Geometry, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The distance from each point of the grid `u` by `v` to the edge of `region`.

    It is negative inside, and infinite if the region is empty.
    """
    loops = region_loops(region)
    if not loops:
        return np.full((len(u), len(v)), np.inf)
    points = np.concatenate(loops)
    edges = np.hstack([points, points[successors(offsets(np.array([*map(len, loops)])))]])
    squared, inside = np.full((len(u), len(v)), 1e300), np.zeros((len(u), len(v)), bool)
    _nearest_edges(edges, u, v, np.empty(len(edges)), squared)
    _even_odd(edges, u, v, inside)
    return np.sqrt(squared) * np.where(inside, -1, 1)


def covers(region: shapely.Geometry, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Whether each point (`u`, `v`) lies in `region`. They broadcast."""
    left, bottom, right, top = region.bounds
    inside = ((left < u) & (u < right)) & ((bottom < v) & (v < top))
    inside[inside] = shapely.contains_xy(region, *(x[inside] for x in np.broadcast_arrays(u, v)))
    return inside


def trace(image: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> list[np.ndarray]:
    """The loops round the pixels above one half. Pixel (i, j) lies at `origin + steps @ (i, j)`."""
    from contourpy import contour_generator

    loops = []
    for contour in contour_generator(z=np.pad(image.T, 1), line_type="Separate").lines(0.5):
        contour = np.asarray(contour)
        edges = np.diff(contour, axis=0) @ [1, 1j]
        corners = contour[:-1][np.abs((edges * np.roll(edges, 1).conj()).imag) > 1e-12]
        if len(corners) > 2:
            loop = (corners - 1) @ steps.T + origin
            loops.append(loop if np.linalg.det(steps) > 0 else loop[::-1])
    return loops


@kernel(fastmath=True)
def _nearest_edges(
    edges: np.ndarray, u: np.ndarray, v: np.ndarray, away: np.ndarray, squared: np.ndarray
) -> None:
    """Squared distances, tile by tile. `away` is room for each edge's distance from a tile."""
    for top in range(0, len(u), TILE):
        for left in range(0, len(v), TILE):
            us, vs = u[top : top + TILE], v[left : left + TILE]
            x, y, nearest = (us[0] + us[-1]) / 2, (vs[0] + vs[-1]) / 2, 1e300
            for e in range(len(edges)):
                u0, v0, u1, v1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
                away[e] = project_onto_segment(x, y, u0, v0, u1, v1)[1]
                nearest = min(nearest, away[e])
            # By the triangle inequality, no edge beyond this is nearest to any point of the tile.
            limit = (math.sqrt(nearest) + math.hypot(us[-1] - us[0], vs[-1] - vs[0])) ** 2
            for e in range(len(edges)):
                if away[e] > 1.000001 * limit:
                    continue
                u0, v0, u1, v1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
                for i in range(len(us)):
                    row = squared[top + i, left : left + TILE]
                    for j in range(len(vs)):
                        found = project_onto_segment(us[i], vs[j], u0, v0, u1, v1)[1]
                        row[j] = min(row[j], found)


@kernel(fastmath=True)
def _even_odd(edges: np.ndarray, u: np.ndarray, v: np.ndarray, inside: np.ndarray) -> None:
    """Flip `inside` beyond each edge that a row of the grid crosses."""
    for i in range(len(u)):
        for e in range(len(edges)):
            u0, v0, u1 = edges[e, 0], edges[e, 1], edges[e, 2]
            if (u0 > u[i]) != (u1 > u[i]):
                crossing = v0 + (u[i] - u0) / (u1 - u0) * (edges[e, 3] - v0)
                for j in range(len(v)):
                    inside[i, j] ^= v[j] > crossing
