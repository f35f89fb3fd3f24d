"""Meshes to voxel grids and back. A grid is indexed [x, y, z] and spans [-0.5, 0.5]³."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.compiling import kernel
from loopdraw.errors import InputError, check_count
from loopdraw.geometry.stack import as_numbers
from loopdraw.limits import MAX_VOXELS_PER_SIDE

if TYPE_CHECKING:
    import trimesh

STEP = 0.4  # in cells: short enough that a face leaves no gap for the outside to leak through


def voxelise(mesh: Any, resolution: int = 32) -> np.ndarray:
    """The cells that a surface passes through or encloses, by a flood fill from outside.

    Winding, overlaps and cracks finer than a cell do not matter, and thin sheets survive.

    Args:
        mesh: Anything with `vertices` and `faces`, within [-0.5, 0.5]³.
        resolution: Cells along each side.

    Returns:
        A (resolution, resolution, resolution) array of booleans.
    """
    from scipy import ndimage

    side = check_count("resolution", resolution, 2, MAX_VOXELS_PER_SIDE)
    triangles = as_numbers(mesh.vertices, "vertices")[np.asarray(mesh.faces, np.int64)]
    if not triangles.size or np.abs(triangles).max() > 0.5 + 1e-6:
        raise InputError("a mesh to voxelise must have faces, and lie within [-0.5, 0.5]³")
    shell = np.zeros((side,) * 3, bool)
    _mark((triangles + 0.5) * side, shell)
    spaces = ndimage.label(np.pad(~shell, 1, constant_values=True))[0]
    return spaces[1:-1, 1:-1, 1:-1] != spaces[0, 0, 0]


def cell_centres(resolution: int) -> np.ndarray:
    """The (resolution³, 3) centres of a grid's cells, in the order of `grid.ravel()`."""
    return (np.indices((resolution,) * 3).reshape(3, -1).T + 0.5) / resolution - 0.5


def voxels_to_mesh(grid: ArrayLike, isovalue: float = 0.5) -> "trimesh.Trimesh":
    """The closed surface round the cells of `grid` above `isovalue`, by marching cubes.

    The grid's longest side spans [-0.5, 0.5].
    """
    import trimesh
    from skimage.measure import marching_cubes

    values = as_numbers(grid, "a voxel grid") - isovalue
    if values.ndim != 3:
        raise InputError(f"a voxel grid has 3 dimensions, not shape {values.shape}")
    if not (values > 0).any():
        raise InputError(f"no voxel is above the isovalue {isovalue:g}")
    values /= values.max()
    # Vertices on a cell's very centre would coincide, and tear the surface when merged.
    values = np.where(values > 0, np.maximum(values, 1e-3), np.clip(values, -10, -1e-3))
    padded = np.pad(values, 1, constant_values=-1)
    vertices, faces, _, _ = marching_cubes(padded, 0.0, gradient_direction="ascent")
    vertices = (vertices - 0.5 - np.array(values.shape) / 2) / max(values.shape)
    return trimesh.Trimesh(vertices, faces, process=False)


@kernel(fastmath=True)
def _mark(triangles: np.ndarray, cells: np.ndarray) -> None:
    """Sweep each triangle with lines from its sharpest corner, so that slivers are cheap."""
    last = len(cells) - 1
    for t in triangles:
        apex, shortest, longest = 0, math.inf, 0.0
        for i in range(3):
            p, q = t[(i + 1) % 3], t[(i + 2) % 3]
            length = math.sqrt((p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 + (p[2] - q[2]) ** 2)
            longest = max(longest, length)
            if length < shortest:
                apex, shortest = i, length
        a, b, c = t[apex], t[(apex + 1) % 3], t[(apex + 2) % 3]
        lines, steps = int(shortest / STEP) + 1, int(longest / STEP) + 1
        for line in range(lines + 1):
            dx = (b[0] + (c[0] - b[0]) * line / lines - a[0]) / steps
            dy = (b[1] + (c[1] - b[1]) * line / lines - a[1]) / steps
            dz = (b[2] + (c[2] - b[2]) * line / lines - a[2]) / steps
            for step in range(steps + 1):
                x, y, z = int(a[0] + dx * step), int(a[1] + dy * step), int(a[2] + dz * step)
                cells[min(x, last), min(y, last), min(z, last)] = True
