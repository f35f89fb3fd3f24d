"""The surface on which a costly function is zero, by marching cubes (Lewiner et al. 2003).

The function is taken on a coarse grid, which is then halved twice. It is taken anew only near the
surface, and interpolated elsewhere.
"""

from itertools import product

import numpy as np
from skimage.measure import marching_cubes

from loopdraw.errors import InputError
from loopdraw.geometry.filling.radial import Field

MOST_CELLS = 12_000_000
HALVINGS = 2
NEAR = 1.5  # in cells
BULGE = 0.25  # how far the solid may reach past its known points, as a share of their extent
_SURVEYED = 20  # cells along each side, to find how far it does


def zero_surface(
    field: Field, known: np.ndarray, cell: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The closed surface round the points where `field` is negative.

    Args:
        field: About the signed distance, near the surface.
        known: (n, 3) points of the surface.
        cell: The wanted side of the grid's cells.

    Returns:
        (n, 3) vertices, (m, 3) faces, and the side of the cells, which is larger if need be.
    """
    low, high = _bounds(field, known)
    cell = max(cell, float(np.prod(high - low) / MOST_CELLS) ** (1 / 3))
    step = cell * 2**HALVINGS
    shape = np.ceil((high - low) / step).astype(int) + 3
    low = low - step
    values = field(low + step * np.indices(shape).reshape(3, -1).T).reshape(shape)
    values = (values / cell).astype(np.float32)
    for _ in range(HALVINGS):
        values, step = _halved(values), step / 2
        near = np.abs(values) < NEAR * step / cell
        near[::2, ::2, ::2] = False
        values[near] = field(low + step * np.argwhere(near)) / cell
    if values.min() >= 0:
        raise InputError("the contours enclose no volume")
    values[np.abs(values) < 2e-3] = 2e-3  # no vertex on a grid point
    for axis, end in product(range(3), (0, -1)):
        np.moveaxis(values, axis, 0)[end] = 1
    vertices, faces, _, _ = marching_cubes(values, 0)
    return low + cell * vertices.astype(np.float64), faces.astype(np.int64), cell


def survey(known: np.ndarray, extra: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) points and the steps of a coarse grid over where a solid through `known` may be.

    `extra` widens it on every side.
    """
    margin = BULGE * np.ptp(known, axis=0).mean() + extra
    low, step = known.min(axis=0) - margin, (np.ptp(known, axis=0) + 2 * margin) / _SURVEYED
    return low + step * np.indices([_SURVEYED + 1] * 3).reshape(3, -1).T, step


def _bounds(field: Field, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box round the solid."""
    points, step = survey(known)
    inside = np.vstack([points[field(points) < 0], known])
    return inside.min(axis=0) - step, inside.max(axis=0) + step


def _halved(values: np.ndarray) -> np.ndarray:
    """`values` on a grid with half the step, by linear interpolation."""
    finer = np.empty([2 * size - 1 for size in values.shape], values.dtype)
    finer[::2, ::2, ::2] = values
    for lines in finer[::2, ::2].T, finer[::2].swapaxes(0, 1), finer:
        lines[1::2] = (lines[:-1:2] + lines[2::2]) / 2
    return finer
