"""Editing with a model: all that `LoopModel`, `variations` and `storage` know of it.

Edits spread to neighbouring planes through the follower network of `model.editing`, which each
model folder carries. A paper model can also carry them forward through its own decoder.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import torch

from loopdraw.editing import DIRECTIONS, Edit, Replace, Switch, as_edits, edits_by_plane
from loopdraw.editing.places import loops_alongside
from loopdraw.errors import check_choice
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.editing import Follower, follow
from loopdraw.model.inputs import Shape, as_stack, check_latents, with_points
from loopdraw.training.folder import Tensors, prefixed, under

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel
    from loopdraw.model.paper import PaperModel


def edit_shape(
    model: "LoopModel",
    shape: Shape,
    edits: Iterable[Edit],
    direction: str = "both",
    planes: int | None = None,
    points: int | None = None,
) -> LoopStack:
    """`shape` as a stack, with `edits`. See `LoopModel.edit`."""
    if not isinstance(shape, LoopStack):
        stack = as_stack(shape, model.axis, model.planes if planes is None else planes, points)
    elif planes is None:
        stack = with_points(shape, points)
    else:
        stack = as_stack(shape, shape.axis, planes, points)
    return follow(_follower(model), stack, edits, direction, model=model)


def decode_with_edits(
    model: "LoopModel", batches: list[np.ndarray], edits: Iterable[Edit], direction: str | None
) -> list[LoopStack]:
    """The stacks of some (B, latent) `batches`, each with `edits`. See `LoopModel.decode`."""
    edits = as_edits(edits)
    if direction is not None:
        check_choice("direction", direction, DIRECTIONS)
    stacks = [stack for batch in batches for stack in model.decode_batch(batch)]
    if not edits or not stacks:
        return stacks
    if model.config.kind == "paper" and direction != "both":
        return _intervene(cast("PaperModel", model), np.concatenate(batches), stacks, edits)
    return [edit_shape(model, stack, edits, direction or "both") for stack in stacks]


def _intervene(
    model: "PaperModel", latents: np.ndarray, unedited: list[LoopStack], edits: list[Edit]
) -> list[LoopStack]:
    """Decode each latent again, feeding the edited planes back to the decoder."""
    for edit in edits:
        if isinstance(edit, Switch):
            check_latents(edit.latent, model.latent)
    return [
        model.generate(latent[None], edits_by_plane(edits, stack))[0]
        for latent, stack in zip(latents, unedited)
    ]


def pin_planes(
    model: "LoopModel", made: LoopStack, given: LoopStack, planes: Sequence[int]
) -> LoopStack:
    """`made` on the planes of `given`, with exactly the loops of `given` at the indices `planes`.

    Both stacks are in one frame. The planes near a pinned one bend to meet it.
    """
    moved = given.replace(loops=loops_alongside(given, made))
    return edit_shape(model, moved, [Replace(plane=int(k), loops=given.loops[k]) for k in planes])


def editing_tensors(model: "LoopModel") -> Tensors:
    """The tensors that editing adds to a model's folder."""
    return prefixed("follower", _follower(model).state_dict())


def load_editing_tensors(model: "LoopModel", tensors: Tensors) -> None:
    """Give `model` what `editing_tensors` put among a folder's `tensors`."""
    with torch.device("meta"):
        follower = Follower()
    follower.load_state_dict(under("follower", tensors), assign=True)
    model.editing_state = follower.eval()


def _follower(model: "LoopModel") -> Follower:
    if model.editing_state is None:
        model.editing_state = Follower.bundled()
    return model.editing_state
