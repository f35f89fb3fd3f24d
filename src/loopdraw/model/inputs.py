"""Check a user's shapes and latents, and bring shapes to the planes that a model reads."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from loopdraw.errors import InputError, check_count
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.resample import resample_stack
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.limits import MAX_SHAPES_PER_CALL

if TYPE_CHECKING:
    import trimesh

Shape: TypeAlias = "trimesh.Trimesh | LoopStack"
MAX_LATENT_VALUE = 1e4
MAX_MODEL_PLANES = 256


def is_shape(value: Any) -> bool:
    """Whether `value` is a stack or a mesh."""
    return isinstance(value, LoopStack) or (hasattr(value, "vertices") and hasattr(value, "faces"))


def check_shape(value: Any) -> None:
    """Raise `InputError` unless `value` is a stack or a mesh."""
    if not is_shape(value):
        raise InputError(
            f"a mesh or a LoopStack is needed, not {type(value).__name__}; load_shape opens a file"
        )


def check_latents(z: Any, size: int) -> np.ndarray:
    """`z` as a float32 latent of `size` numbers, or as a (B, size) batch of them."""
    latents = as_numbers(z, "a latent")
    if latents.ndim not in (1, 2) or latents.shape[-1] != size:
        raise InputError(f"a latent has {size} numbers, but this has shape {latents.shape}")
    if len(latents) > MAX_SHAPES_PER_CALL:
        raise InputError(f"at most {MAX_SHAPES_PER_CALL:,} latents are decoded at once")
    if latents.size and np.abs(latents).max() > MAX_LATENT_VALUE:
        raise InputError(f"a latent's numbers must lie within ±{MAX_LATENT_VALUE:g}")
    return latents.astype(np.float32)


def slab_centres(extent: tuple[float, float], planes: int) -> np.ndarray:
    """The middle heights of `planes` equal slabs that fill the (low, high) `extent`."""
    return extent[0] + (np.arange(planes) + 0.5) / planes * (extent[1] - extent[0])


def has_planes(stack: LoopStack, axis: str, planes: int) -> bool:
    """Whether `stack` is already cut at the centres of `planes` equal slabs along `axis`."""
    if stack.axis != axis or len(stack.heights) != planes:
        return False
    slab = (stack.extent[1] - stack.extent[0]) / planes
    return bool(np.abs(stack.heights - slab_centres(stack.extent, planes)).max() < 0.01 * slab)


def as_stack(shape: Any, axis: str, planes: int, points: int | None) -> LoopStack:
    """`shape` on evenly spaced planes. A stack on other planes is meshed and cut again."""
    check_shape(shape)
    if not isinstance(shape, LoopStack):
        return slice_mesh(shape, axis=axis, planes=planes, points=points)
    if not has_planes(shape, axis, planes):
        return slice_mesh(mesh_triangles(shape), axis=axis, planes=planes, points=points)
    return with_points(shape, points)


def with_points(stack: LoopStack, points: int | None) -> LoopStack:
    """`stack` resampled to `points` points in each loop, or as it is for None."""
    if points is None or (np.diff(stack.packed.loop_starts) == points).all():
        return stack
    return resample_stack(stack, points)


def frame_of(shape: Any) -> Frame:
    """The frame in which a mesh or a stack is centred, with longest side 1."""
    check_shape(shape)
    if isinstance(shape, LoopStack):
        return Frame.around(shape.bounds)
    used = np.zeros(len(shape.vertices), bool)
    used[np.asarray(shape.faces)] = True
    corners = np.asarray(shape.vertices)[used]
    return Frame.around(np.array([corners.min(axis=0), corners.max(axis=0)]))


def only_planes(stack: LoopStack, planes: Sequence[int]) -> LoopStack:
    """`stack` with its loops only at the indices `planes`."""
    kept = {check_count("a plane", k, 0, len(stack.heights) - 1) for k in planes}
    return stack.replace(loops=[loops if k in kept else () for k, loops in enumerate(stack.loops)])


def snapped_to_slabs(partial: LoopStack, axis: str, planes: int, points: int) -> LoopStack:
    """`partial` on `planes` equal slabs, with each filled plane moved to the nearest slab's middle.

    This stands in for `as_stack` where too few planes are known to make a mesh.
    """
    if partial.axis != axis:
        raise InputError(f"the stack runs along {partial.axis}, but the model along {axis}")
    centres = slab_centres(partial.extent, planes)
    loops: list[Any] = [()] * planes
    for height, plane in zip(partial.heights, partial.loops):
        if plane:
            loops[np.abs(centres - height).argmin()] = plane
    return with_points(partial.replace(heights=centres, loops=loops, extent=partial.extent), points)
