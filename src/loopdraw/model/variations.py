"""New shapes from given ones, found in latent space: blends, completions and variations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.model.edits import pin_planes
from loopdraw.model.inputs import Shape, as_stack, frame_of, only_planes, snapped_to_slabs

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel


def blend_latents(model: "LoopModel", a: Any, b: Any, t: Any) -> np.ndarray:
    """(1 - t) a + t b, on the latents of two shapes or latents; a row for each of several `t`."""
    share = as_numbers(t, "t")[..., None]
    return (1 - share) * model.latent_of(a) + share * model.latent_of(b)


def complete(model: "LoopModel", stack: LoopStack, known: Sequence[int] | None) -> LoopStack:
    """Decode the latent that best fits the `known` planes. See `LoopModel.complete`."""
    if known is None:
        known = [k for k, plane in enumerate(stack.loops) if plane]
    partial = only_planes(stack, known)
    frame = frame_of(partial)
    seen = snapped_to_slabs(partial.to_unit(frame), model.axis, model.planes, model.points)
    made = model.decode(model.encode_stack(seen, None, partial=True))
    return pin_planes(model, made.from_unit(frame), stack, known)


def vary(
    model: "LoopModel", shape: Shape, keep: Sequence[int], count: int, seed: int, strength: float
) -> list[LoopStack]:
    """Blend a shape with random samples, and refit the kept planes. See `LoopModel.vary`."""
    if not 0 <= strength <= 1:
        raise InputError(f"strength must be from 0 to 1, not {strength}")
    stack = (
        shape if isinstance(shape, LoopStack) else as_stack(shape, model.axis, model.planes, None)
    )
    frame, kept = frame_of(shape), only_planes(stack, keep)
    own = model.encode(shape, refine=0)
    latents = own + strength * (model.sample_latents(count, seed) - own)
    if len(kept.packed.points):
        seen = snapped_to_slabs(kept.to_unit(frame), model.axis, model.planes, model.points)
        latents = model.fit_to_planes(latents, seen)
    return [pin_planes(model, made.from_unit(frame), stack, keep) for made in model.decode(latents)]
