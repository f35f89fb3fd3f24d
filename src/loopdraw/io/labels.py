"""Label volumes to stacks, by marching squares on each slice, and back.

Marching squares is the plane case of Lorensen and Cline's marching cubes (1987).
"""

from itertools import product
from pathlib import Path

import numpy as np
import shapely

from loopdraw.errors import InputError, check_count
from loopdraw.files import PathLike, check_free
from loopdraw.geometry.frames import from_planes
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.contours import choose
from loopdraw.io.volumes import Segment, Volume, read_volume, write_volume
from loopdraw.limits import MAX_LABEL_VOXELS, MAX_PLANES

_MAX_LABELS = 256  # more distinct values than this are listed no further
_MAX_TILT = 0.01  # a slice that rises by more than this share of the spacing is oblique
_MAX_RESAMPLED_SIDE = 512  # samples along an oblique label


def load_labels(path: Path, name: str | None) -> LoopStack:
    """The outlines of the label `name`, or of "all" together, on planes along z, in LPS mm."""
    volume = read_volume(path)
    mask = _mask(volume, name)
    used = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not len(used[0]):
        raise InputError(f"the label {name!r} has no voxels" if name else "has no labelled voxels")
    mask = mask[tuple(slice(indices[0], indices[-1] + 1) for indices in used)]
    steps, origin = volume.affine[:3, :3], volume.affine[:3] @ [*(i[0] for i in used), 1]
    rises = np.abs(steps[2])
    across = int(rises.argmax())
    within = [axis for axis in range(3) if axis != across]
    if (rises * mask.shape)[within].sum() > _MAX_TILT * rises[across]:
        return _oblique(mask, steps, origin)
    slices = np.moveaxis(mask, across, 0)
    places = origin + np.arange(len(slices))[:, None] * steps[:, across]
    order = np.argsort(places[:, 2])
    loops = [_trace(slices[k], steps[:2, within], places[k, :2]) for k in order]
    return _stack(places[order, 2], loops, rises[across])


def _mask(volume: Volume, name: str | None) -> np.ndarray:
    layers = np.nan_to_num(volume.layers) if volume.layers.dtype.kind == "f" else volume.layers
    segments = volume.segments
    if not segments:
        if len(layers) > 1:
            raise InputError(f"holds {len(layers)} volumes, but one label volume is needed")
        values = np.unique(layers[layers != 0])
        if not len(values):
            raise InputError("has no labelled voxels")
        if np.abs(values - np.rint(values)).max() > 1e-3:
            if values[0] < 0 or values[-1] > 1.001 or name not in (None, "1", "all"):
                raise InputError(
                    "its values are not whole numbers: it is a scan, not a label volume"
                )
            return layers[0] >= 0.5  # a soft mask
        labels = np.unique(np.rint(values).astype(np.int64))
        if name is None and len(labels) > _MAX_LABELS:
            raise InputError(
                f"holds {len(labels):,} different values, like a scan; "
                "if they are labels, pick one with --name (name=)"
            )
        segments = [Segment(str(value), 0, value) for value in labels.tolist() if value]
    names = [segment.name for segment in segments]
    if name not in names:
        if name == "all":
            return (np.abs(layers) >= 0.5).any(axis=0)
        valued = [segment.name for segment in segments if str(segment.value) == name]
        name = valued[0] if len(valued) == 1 else name
    _, layer, value = segments[choose(names, name, "label")]
    return (np.rint(layers[layer]) if layers.dtype.kind == "f" else layers[layer]) == value


def _trace(image: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> list[np.ndarray]:
    """The loops where `image` crosses one half; pixel (i, j) lies at `origin + steps @ (i, j)`."""
    from skimage.measure import find_contours

    loops = []
    for contour in find_contours(np.pad(image, 1), 0.5, positive_orientation="high"):
        edges = np.diff(contour, axis=0) @ [1, 1j]
        corners = contour[:-1][np.abs((edges * np.roll(edges, 1).conj()).imag) > 1e-12]
        if len(corners) > 2:
            loop = (corners - 1) @ steps.T + origin
            loops.append(loop if np.linalg.det(steps) > 0 else loop[::-1])
    return loops


def _oblique(mask: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> LoopStack:
    """Level planes through a tilted grid, about as fine as its finest spacing."""
    from scipy.ndimage import affine_transform

    corners = np.array(list(product(*((-1, size) for size in mask.shape)))) @ steps.T
    low, sides = corners.min(axis=0), np.ptp(corners, axis=0)
    pitch = max(np.linalg.norm(steps, axis=0).min(), sides.max() / _MAX_RESAMPLED_SIDE)
    *shape, planes = np.ceil(sides / pitch).astype(int) + 1
    to_index, padded = np.linalg.inv(steps), np.pad(mask, 1).view(np.uint8)
    loops = []
    for k in range(planes):
        start = to_index @ (low + np.array([0, 0, k * pitch])) + 1
        image = affine_transform(padded, to_index * pitch, start, (*shape, 1), np.float32, order=1)
        loops.append(_trace(image[..., 0], pitch * np.eye(2), (origin + low)[:2]))
    used = [k for k, plane in enumerate(loops) if plane]
    if not used:
        raise InputError("the label is too small to outline")
    heights = origin[2] + low[2] + pitch * np.arange(used[0], used[-1] + 1)
    return _stack(heights, loops[used[0] : used[-1] + 1], pitch)


def _stack(heights: np.ndarray, loops: list[list[np.ndarray]], slab: float) -> LoopStack:
    return LoopStack("z", heights, loops, (heights[0] - slab / 2, heights[-1] + slab / 2))


def save_labels(
    stack: LoopStack, path: PathLike, *, pixels: int = 256, force: bool = False
) -> None:
    """Write a label volume: 1 inside the solid and 0 outside, with an empty border.

    Evenly spaced planes become one slice each; otherwise a slice takes the nearest plane.

    Args:
        stack: The loops. Their units are taken as millimetres.
        path: A .nii, .nii.gz or .nrrd file.
        pixels: Voxels across the wider side of the planes.
        force: Replace a file that exists.
    """
    check_count("pixels", pixels, 8, 4096)
    check_free(path, force=force)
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
    shape = (*(np.ceil(sides / pitch).astype(int) + 2), count + 2)
    if np.prod(shape, dtype=float) > MAX_LABEL_VOXELS:
        raise InputError(f"the volume would be past the limit of {MAX_LABEL_VOXELS:,} voxels")
    origin = np.array([*(low - pitch / 2), bottom - slab / 2])
    u, v = (origin[axis] + pitch * np.arange(shape[axis]) for axis in (0, 1))
    nearest = np.searchsorted(
        (heights[1:] + heights[:-1]) / 2, bottom + slab * (np.arange(count) + 0.5)
    )
    voxels = np.zeros(shape, dtype=np.uint8, order="F")
    for plane in np.unique(nearest):
        if stack.loops[plane]:
            inside = shapely.contains_xy(plane_region(stack.loops[plane]), u[:, None], v)
            voxels[..., 1 + np.flatnonzero(nearest == plane)] = inside[..., None]
    affine = np.eye(4)
    affine[:3] = from_planes(np.vstack([np.diag([pitch, pitch, slab]), origin]), stack.axis).T
    write_volume(voxels, affine, path, force)
