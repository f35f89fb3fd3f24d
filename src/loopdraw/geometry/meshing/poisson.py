"""The paper's mesher: Poisson surface reconstruction (Kazhdan, Bolitho and Hoppe 2006).

The solid's indicator function χ has the inward normals V as its gradient, so Δχ = ∇ · V. On a
regular grid the FFT solves that directly (Kazhdan 2005), and marching cubes (Lorensen and Cline
1987) extracts the surface.
"""

import itertools

import numpy as np
from scipy import fft, ndimage
from skimage.measure import marching_cubes

from loopdraw.errors import InputError, check_count
from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.cloud import Cloud, oriented_cloud
from loopdraw.limits import MAX_POISSON_RESOLUTION

MARGIN = 6  # empty cells around the shape
BLUR = 0.7  # the standard deviation, in cells, of the Gaussian that smooths χ
LEVEL_BLUR = 1.5  # likewise, for the local isovalue
LEVEL_RANGE = 0.1, 0.9  # of the local isovalue


def reconstruct(boundary: Boundary, resolution: int = 128) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in the unit frame and faces, from a grid of `resolution` cells to the unit."""
    resolution = check_count("resolution", resolution, 16, MAX_POISSON_RESOLUTION)
    points, areas = _spread(oriented_cloud(boundary, 1 / resolution), 1 / resolution)
    origin = points.min(axis=0) - MARGIN / resolution
    cells = (points - origin) * resolution
    shape = tuple(fft.next_fast_len(int(n) + MARGIN + 2, real=True) for n in cells.max(axis=0))

    waves = [fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2])]
    k = np.meshgrid(*(2 * np.pi * w.astype(np.float32) for w in waves), indexing="ij", sparse=True)
    flux = _splat(cells, areas * resolution**2, shape)
    divergence = sum(1j * k[axis] * fft.rfftn(flux[axis]) for axis in range(3))
    squared = k[0] ** 2 + k[1] ** 2 + k[2] ** 2
    squared[0, 0, 0] = 1
    inside = fft.irfftn(divergence * np.exp(-squared * BLUR**2 / 2) / squared, shape)
    inside -= inside[0, 0, 0]

    # The isovalue is the mean of χ at the points nearby, which keeps thin walls.
    weights = np.linalg.norm(areas, axis=1) * resolution**2
    levels = ndimage.map_coordinates(inside, cells.T, order=1)
    sums = _splat(cells, np.column_stack([weights * levels, weights]), shape)
    total, weight = ndimage.gaussian_filter(sums, LEVEL_BLUR, truncate=3, axes=(1, 2, 3))
    inside -= ((total + 0.5e-3) / (weight + 1e-3)).clip(*LEVEL_RANGE)

    inside[np.abs(inside) < 1e-4] = 1e-4  # no vertex on a grid point
    if inside.max() <= 0:
        raise InputError("the shape is too thin for Poisson meshing; use the method 'loft'")
    padded = np.pad(inside, 1, constant_values=-1)
    vertices, faces, _, _ = marching_cubes(
        padded, 0, gradient_direction="ascent", method="lorensen"
    )
    return (vertices.astype(np.float64) - 1) / resolution + origin, faces


def _spread(cloud: Cloud, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Smear each point along its tangent, as planes are further apart than the grid's cells."""
    reaches, areas = cloud.reaches.reshape(-1, 3), cloud.areas.reshape(-1, 3)
    counts = np.ceil(np.linalg.norm(reaches, axis=1) / cell).astype(int).clip(1)
    owner, rank = enumerate_runs(counts)
    points = cloud.points[owner // 2] + reaches[owner] * ((rank + 0.5) / counts[owner])[:, None]
    return points, (areas / counts[:, None])[owner]


def _splat(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """One grid for each column of `values`, spread trilinearly from the points `cells`."""
    grids = np.zeros((values.shape[1], *shape), dtype=np.float32)
    low, rest = cells.astype(int), cells % 1
    for corner in itertools.product((0, 1), repeat=3):
        index = np.ravel_multi_index(tuple((low + corner).T), shape)
        share = np.where(corner, rest, 1 - rest).prod(axis=1)
        for grid, column in zip(grids, values.T):
            np.add.at(grid.reshape(-1), index, (share * column).astype(np.float32))
    return grids
