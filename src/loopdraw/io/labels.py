"""Write a shape as a label volume, on a grid of its own or on that of a scan."""

from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, about, check_count, warn
from loopdraw.files import PathLike, check_free, check_readable
from loopdraw.geometry.filling.curves import Body, as_level_stack, in_patient_space, points_of
from loopdraw.geometry.filling.masks import mask_by_planes, mask_of
from loopdraw.geometry.frames import from_planes, unit_scale
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.contours import VOLUME_SUFFIXES
from loopdraw.io.contours.volumes import Segment, VolumeGrid, read_grid, write_volume
from loopdraw.limits import MAX_LABEL_VOXELS, MAX_PLANES


def save_labels(
    stack: Body,
    path: PathLike,
    *,
    pixels: int = 256,
    like: PathLike | None = None,
    name: str | None = None,
    force: bool = False,
) -> None:
    """Write a label volume: 1 inside the solid and 0 outside.

    Args:
        stack: The loops. Unknown units are taken as millimetres.
        path: A .nii, .nii.gz or .nrrd file.
        pixels: Voxels across the wider side of the planes. Evenly spaced planes become one slice
            each, and otherwise a slice takes the nearest plane. An empty border is added.
        like: A NIfTI or NRRD scan or mask, whose grid is used instead.
        name: The segment's name in a .seg.nrrd. With `like`, a whole number is also the label's
            value, in place of 1.
        force: Replace a file that exists.
    """
    check_count("pixels", pixels, 8, 4096)
    check_free(path, force=force)
    value = 1
    if like is None:
        mask, grid = _on_own_grid(as_level_stack(stack), pixels)
    else:
        mask, grid = _on_grid_of(in_patient_space(stack), Path(like))
        value = int(name) if name and name.isdecimal() and 0 < float(name) < 2**32 else 1
    voxels = np.multiply(mask, value, dtype=np.min_scalar_type(value))
    write_volume(voxels, grid, Segment(name or "Segment_1", 0, value), path, force)


def _on_grid_of(body: Body, like: Path) -> tuple[np.ndarray, VolumeGrid]:
    with about(like):
        if not like.name.lower().endswith(VOLUME_SUFFIXES):
            raise InputError(f"a label volume takes its grid from {', '.join(VOLUME_SUFFIXES)}")
        grid = read_grid(check_readable(like))
    indices = (points_of(body) - grid.affine[:3, 3]) @ np.linalg.inv(grid.affine[:3, :3]).T
    outside = ((indices < -1) | (indices > grid.shape)).any(axis=1)
    mask = mask_of(body, grid.shape, grid.affine)
    if not mask.any():
        cause = "lies outside" if outside.all() else "covers no voxel of"
        raise InputError(f"the shape {cause} {like.name}; it must be in that scan's coordinates")
    if outside.any():
        warn(f"part of the shape lies outside {like.name}, and is left out")
    return mask, grid


def _on_own_grid(stack: LoopStack, pixels: int) -> tuple[np.ndarray, VolumeGrid]:
    if not any(stack.loops):
        raise InputError("the stack has no loops")
    low, sides = stack.packed.points.min(axis=0), np.ptp(stack.packed.points, axis=0)
    (bottom, top), heights = stack.extent, stack.heights
    if not sides.all() or top == bottom:
        raise InputError("the stack encloses nothing")
    pitch = sides.max() / pixels
    gaps = np.diff(heights) if len(heights) > 1 else np.array([top - bottom])
    slab = max(gaps.min(), (top - bottom) / min(MAX_PLANES - 2, 8 * len(heights)))
    count = max(1, round((top - bottom) / slab))
    slab = (top - bottom) / count
    shape = (*(np.ceil(sides / pitch).astype(int) + 2).tolist(), count + 2)
    if np.prod(shape, dtype=float) > MAX_LABEL_VOXELS:
        raise InputError(f"the volume would be past the limit of {MAX_LABEL_VOXELS:,} voxels")
    origin = np.array([*(low - pitch / 2), bottom - slab / 2])
    to_planes = np.column_stack([np.diag([pitch, pitch, slab]), origin])
    affine = np.eye(4)
    affine[:3] = from_planes(to_planes.T, stack.axis).T * unit_scale(stack.units, "mm")
    return mask_by_planes(stack, shape, to_planes), VolumeGrid(shape, affine, {})
