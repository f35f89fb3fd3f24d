"""Loops to images and back: signed distances, masks, and marching squares.

Marching squares is the plane case of Lorensen and Cline's marching cubes (1987).
"""

import numpy as np
import shapely

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import offsets, successors
from loopdraw.geometry.regions import region_loops


def signed_distances(region: shapely.Geometry, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The distance from each point of the grid `u` by `v` to the edge of `region`.

    It is negative inside, and infinite if the region is empty.
    """
    loops = region_loops(region)
    if not loops:
        return np.full((len(u), len(v)), np.inf)
    points = np.concatenate(loops)
    edges = np.hstack([points, points[successors(offsets(np.array([*map(len, loops)])))]])
    squared, inside = np.empty((len(u), len(v))), np.zeros((len(u), len(v)), bool)
    _nearest_edges(edges, u, v, squared, inside)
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
    edges: np.ndarray, u: np.ndarray, v: np.ndarray, squared: np.ndarray, inside: np.ndarray
) -> None:
    """Squared distances, and the even-odd rule. The inner loops run along a row, to vectorise."""
    for i in range(len(u)):
        row, odd = squared[i], inside[i]
        for j in range(len(v)):
            row[j] = 1e300
        for e in range(len(edges)):
            u0, v0, u1 = edges[e, 0], edges[e, 1], edges[e, 2]
            du, dv, x = u1 - u0, edges[e, 3] - v0, u[i] - u0
            inverse = 1 / (du * du + dv * dv + 1e-300)
            for j in range(len(v)):
                y = v[j] - v0
                along = min(max((x * du + y * dv) * inverse, 0.0), 1.0)
                row[j] = min(row[j], (x - along * du) ** 2 + (y - along * dv) ** 2)
            if (u0 > u[i]) != (u1 > u[i]):
                crossing = v0 + x / du * dv
                for j in range(len(v)):
                    odd[j] ^= v[j] > crossing
