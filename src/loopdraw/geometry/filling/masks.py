"""Masks of voxels: their outlines, the mask of a body, and filling in between drawn slices.

An `affine` maps a voxel's (i, j, k, 1) to its centre's (x, y, z, 1).
"""

from collections.abc import Sequence

import numpy as np

from loopdraw.geometry.filling.curves import Body, TiltedStack, as_tilted, as_triangles
from loopdraw.geometry.filling.parallel import fill_stack, skips_planes
from loopdraw.geometry.filling.planes import CrossSection
from loopdraw.geometry.filling.rasters import covers, trace
from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.limits import MAX_PLANES

MAX_TILT = 0.01  # a slice that rises by more than this share of the spacing is oblique
OBLIQUE_BLUR = 0.8  # in voxels
OBLIQUE_LEVELS = 0.08, 0.24  # the blurred mask's least and greatest distance from one half
SOLID_SHARE = 0.5  # a mask is solid if this share has neighbours along all three axes
LONE_SHARE = 0.05  # a slice is drawn alone if this share of it has no voxels on either side,
UNDRAWN_SHARE = 0.1  # and all but this share of the mask is on such slices


def outline_mask(mask: np.ndarray, affine: np.ndarray, level: bool = True) -> TiltedStack:
    """The stack whose loops run between the voxels of `mask` and the others.

    An oblique grid is cut by `level` planes, or else outlined on its own slices.
    """
    mask, corner = _cropped(mask)
    steps, origin = affine[:3, :3], affine[:3] @ [*corner, 1]
    rises, frame = np.abs(steps[2]), np.eye(3)
    across = int(rises.argmax())
    within = [axis for axis in range(3) if axis != across]
    if (rises * mask.shape)[within].sum() > MAX_TILT * rises[across]:
        if level:
            return TiltedStack(_outline_oblique(mask, steps, origin), np.eye(3))
        normal = np.cross(*steps.T[within])
        u, normal = (x / np.linalg.norm(x) for x in (steps[:, within[0]], normal))
        frame = np.array([u, np.cross(normal, u), normal])
        steps, origin = frame @ steps, frame @ origin
    slices = np.moveaxis(mask, across, 0)
    places = origin + np.arange(len(slices))[:, None] * steps[:, across]
    order = np.argsort(places[:, 2])
    loops = [trace(slices[k], steps[:2, within], places[k, :2]) for k in order]
    heights, half = places[order, 2], abs(steps[2, across]) / 2
    return TiltedStack(
        LoopStack("z", heights, loops, (heights[0] - half, heights[-1] + half)), frame
    )


def _cropped(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box of `mask` round its voxels, and the index of its first corner."""
    used = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return mask[tuple(slice(i[0], i[-1] + 1) for i in used)], np.array([i[0] for i in used])


def _outline_oblique(mask: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> LoopStack:
    """Level sections of the surface round a tilted mask, so close that no voxel is lost.

    Blurring softens the terraces. The blurred values are then bounded, which keeps the surface
    a known distance from every voxel's centre.
    """
    from scipy.ndimage import gaussian_filter
    from skimage.measure import marching_cubes

    from loopdraw.geometry.slicing import slice_mesh

    mask, (least, most) = np.pad(mask, 2), OBLIQUE_LEVELS
    signs = np.where(mask, np.float32(-1), np.float32(1))
    values = signs * (signs * gaussian_filter(signs, OBLIQUE_BLUR) / 2).clip(least, most)
    vertices, faces, _, _ = marching_cubes(values, 0)
    points = (vertices.astype(np.float64) - 2) @ steps.T + origin
    pitch = 0.99 * 2 * least / (least + most) / np.abs(np.linalg.inv(steps)[:, 2]).sum()
    planes = min(int(np.ptp(points[:, 2]) / pitch) + 1, MAX_PLANES)
    faces = faces if np.linalg.det(steps) > 0 else faces[:, ::-1]
    return slice_mesh((points, faces), "z", planes, points=None)


def mask_of(body: Body, shape: Sequence[int], affine: np.ndarray) -> np.ndarray:
    """Which voxels of a grid have their centres in `body`.

    A stack with a plane for every slice is read plane by plane. Any other body is meshed.
    """
    if not isinstance(body, Triangles):
        stack, frame = as_tilted(body)
        to_planes = frame @ affine[:3]
        used = np.diff(stack.packed.plane_starts) > 0
        gaps = np.diff(stack.heights)[used[:-1] | used[1:]]
        if gaps.max(initial=0) <= 1.01 * np.abs(to_planes[2, :3]).sum():
            return mask_by_planes(stack, shape, to_planes)
    from loopdraw.geometry.slicing import slice_mesh

    vertices, faces, _ = as_triangles(body)
    indices = (vertices - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    slices = np.arange(shape[2])
    slices = slices[(indices[:, 2].min() <= slices) & (slices <= indices[:, 2].max())]
    mask = np.zeros(shape, bool, order="F")
    faces = faces if np.linalg.det(affine) > 0 else faces[:, ::-1]
    for start in range(0, len(slices), MAX_PLANES):
        batch = slices[start : start + MAX_PLANES]
        for k, loops in zip(batch, slice_mesh((indices, faces), "z", 1, None, batch).loops):
            mask[..., k] = covers(plane_region(loops), *np.ogrid[: shape[0], : shape[1]])
    return mask


def mask_by_planes(stack: LoopStack, shape: Sequence[int], to_planes: np.ndarray) -> np.ndarray:
    """The mask in which each voxel within the stack's extent takes the nearest plane.

    Args:
        stack: The loops.
        shape: The grid's sizes.
        to_planes: (3, 4), from a voxel's (i, j, k, 1) to the stack's (u, v, height).
    """
    mask, heights = np.zeros(shape, bool, order="F"), stack.heights
    across = int(np.abs(to_planes[2, :3]).argmax())
    slices, step = np.moveaxis(mask, across, 2), to_planes[:, across]
    columns = np.moveaxis(np.indices(slices.shape[:2]), 0, -1)
    starts = columns @ np.delete(to_planes[:, :3], across, axis=1).T + to_planes[:, 3]
    borders = np.r_[stack.extent[0], (heights[1:] + heights[:-1]) / 2, stack.extent[1]]
    for plane, loops in enumerate(stack.loops):
        if not loops:
            continue
        # In each column of the grid, these voxels are in the plane's slab.
        ends = (np.ceil((z - starts[..., 2]) / step[2]) for z in borders[plane : plane + 2])
        first, end = (
            e.clip(0, slices.shape[2]).astype(int) for e in [*ends][:: int(np.sign(step[2]))]
        )
        region = plane_region(loops)
        for offset in range((end - first).max()):
            i, j = np.nonzero(first + offset < end)
            k = first[i, j] + offset
            slices[i, j, k] = covers(region, *(starts[i, j, :2] + k[:, None] * step[:2]).T)
    return mask


def looks_sparse(mask: np.ndarray, spacing: np.ndarray) -> bool:
    """Whether `mask`, with voxels of the sides `spacing`, looks drawn on some slices only."""
    mask = _cropped(mask)[0]
    if len(_lone_slices(mask)) > 1:
        return True
    axis = _skipping_axis(mask, spacing)
    return axis is not None and skips_planes(_slices_as_stack(mask, spacing, axis))


def fill_mask(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """`mask` with the body between its drawn slices, which may run along several of its axes."""
    box, corner = _cropped(mask)
    if len(lone := _lone_slices(box)) > 1:
        return _fill_crossing(mask, spacing, {axis: k + corner[axis] for axis, k in lone.items()})
    if (axis := _skipping_axis(box, spacing)) is None:
        return mask
    filled, stack = mask.copy(order="K"), fill_stack(_slices_as_stack(mask, spacing, axis))
    slices, (du, dv, dh) = _along(filled, spacing, axis)
    u, v = np.ogrid[: slices.shape[0], : slices.shape[1]]
    for k, loops in zip(np.rint(stack.heights / dh).astype(int), stack.loops):
        if not slices[..., k].any():
            slices[..., k] = covers(plane_region(loops), du * u, dv * v)
    return filled


def _along(mask: np.ndarray, spacing: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """A view of `mask`, and its `spacing`, in the order (u, v, height) about `axis`."""
    columns = AXIS_COLUMNS["xyz"[axis]]
    return mask.transpose(columns), spacing[list(columns)]


def _slices_as_stack(mask: np.ndarray, spacing: np.ndarray, axis: int) -> LoopStack:
    slices, steps = _along(mask, spacing, axis)
    used = np.asarray(slices.any(axis=(0, 1)))
    span = np.arange(used.argmax(), len(used) - used[::-1].argmax())
    loops = [
        trace(slices[..., k], np.diag(steps[:2]), np.zeros(2)) if used[k] else [] for k in span
    ]
    return LoopStack("z", span * steps[2], loops)


def _skipping_axis(mask: np.ndarray, spacing: np.ndarray) -> int | None:
    """The axis along which `mask` breaks off most often; of equals, that of the thickest slices."""
    used = [_along(mask, spacing, axis)[0].any(axis=(0, 1)) for axis in range(3)]
    runs = [np.count_nonzero(np.diff(each.astype(int), prepend=0) == 1) for each in used]
    axis = max(range(3), key=lambda axis: (runs[axis], spacing[axis], axis))
    return axis if runs[axis] > 1 else None


def _lone_slices(mask: np.ndarray) -> dict[int, np.ndarray]:
    """For each axis that has any, the slices that were drawn without their neighbours."""
    core = mask[1:, 1:, 1:] & mask[:-1, 1:, 1:] & mask[1:, :-1, 1:] & mask[1:, 1:, :-1]
    if np.count_nonzero(core) > SOLID_SHARE * np.count_nonzero(mask):
        return {}
    found, rest = {}, mask.copy()
    for axis in range(3):
        slices = np.pad(np.moveaxis(mask, axis, 0), [(1, 1), (0, 0), (0, 0)])
        alone = slices[1:-1] & ~slices[2:] & ~slices[:-2]
        # Only patches count: a line of voxels is another slice, seen edge on.
        patches = alone[:, 1:, 1:] & alone[:, :-1, 1:] & alone[:, 1:, :-1] & alone[:, :-1, :-1]
        lone = patches.sum(axis=(1, 2)) > LONE_SHARE * slices[1:-1].sum(axis=(1, 2))
        if lone.any():
            found[axis] = np.flatnonzero(lone)
            np.moveaxis(rest, axis, 0)[lone] = False
    return found if np.count_nonzero(rest) < UNDRAWN_SHARE * np.count_nonzero(mask) else {}


def _fill_crossing(
    mask: np.ndarray, spacing: np.ndarray, drawn: dict[int, np.ndarray]
) -> np.ndarray:
    """The body through the `drawn` slices along several axes. Those slices stay as they are."""
    from loopdraw.geometry.filling.oblique import mesh_sections

    sections = []
    for axis, indices in drawn.items():
        slices, steps = _along(mask, spacing, axis)
        frame = np.eye(3)[list(AXIS_COLUMNS["xyz"[axis]])]
        for k in indices:
            loops = trace(slices[..., k], np.diag(steps[:2]), np.zeros(2))
            sections.append(CrossSection(frame, k * steps[2], plane_region(loops)))
    filled = mask_of(Triangles(*mesh_sections(sections), {}), mask.shape, np.diag([*spacing, 1]))
    for axis, indices in drawn.items():
        np.moveaxis(filled, axis, 0)[indices] = False
    return filled | mask
