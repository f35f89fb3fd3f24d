"""Editing with a model: all that `LoopModel` knows of it.

The edits themselves are geometry, in `editing`. A model adds how its family varies, and a paper
model can carry edits forward through its own decoder.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch

from loopdraw.editing import Edit, Stretch, Switch, Tube, as_edits, edits_by_plane
from loopdraw.editing.family import Modes
from loopdraw.editing.operations import edit, loops_of
from loopdraw.errors import InputError
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.inputs import Shape, check_latents, check_shape, slab_centres

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel
    from loopdraw.model.paper import PaperModel

MODES = 64  # the directions of the family's latents that an edit may use
MODE_STEP = 0.5  # standard deviations to each side, for central differences
FIT_STEPS = 20  # that bring the shape's latent nearer to it


def edit_shape(
    model: "LoopModel",
    shape: Shape,
    edits: Iterable[Edit],
    direction: str = "both",
    planes: int | None = None,
    points: int | None = None,
) -> LoopStack:
    """`shape` as a stack, with `edits`. See `LoopModel.edit`."""
    check_shape(shape)
    edits, axis = as_edits(edits), getattr(shape, "axis", model.axis)
    if not isinstance(shape, LoopStack):
        planes = model.planes if planes is None else planes
        # Cutting first gives the same loops, and point for point with the unedited ones. It will
        # not do for an edit that moves the planes, or that needs the parts between them.
        if any(
            isinstance(x, Stretch | Tube) or getattr(x, "follow", "near") != "near" for x in edits
        ):
            shape, edits = edit(shape, edits, model, axis, planes, direction=direction), []
    return edit(loops_of(shape, axis, planes, points), edits, model, direction=direction)


@torch.no_grad()
def modes_of(model: "LoopModel", stack: LoopStack) -> Modes:
    """How the outlines of `stack` vary along the main directions of the model's latents."""
    from loopdraw.model.planner.examples import OUTLINE_SLOTS
    from loopdraw.model.planner.network import chosen_slots

    if model.config.kind == "paper":
        raise InputError('follow="family" needs a default model; use decode with a paper model')
    decoder: Any = model.network.decoder
    unit = model.input_stack(stack)
    latent = torch.tensor(model.encode_stack(unit, FIT_STEPS, partial=False), device=model.device)
    directions = model.prior.observed_directions[:MODES]
    steps = MODE_STEP * torch.tensor(directions, device=model.device)
    planes, slots = chosen_slots(plan := decoder(latent[None], model.planes))
    planes, slots = planes[slots < OUTLINE_SLOTS], slots[slots < OUTLINE_SLOTS]
    varied = decoder(torch.cat([latent + steps, latent - steps]), model.planes).boxes
    ahead, behind = varied[:, planes, slots].chunk(2)
    heights = slab_centres((-0.5, 0.5), model.planes)[planes.cpu().numpy()] * np.ptp(unit.extent)
    changes = ((ahead - behind) / (2 * MODE_STEP)).permute(1, 2, 0)
    return Modes(heights, plan.boxes[0, planes, slots].cpu().numpy(), changes.cpu().numpy())


def edit_decoded(
    model: "LoopModel",
    latent: np.ndarray,
    decoded: LoopStack,
    edits: list[Edit],
    direction: str | None,
) -> LoopStack:
    """The stack `decoded` from `latent`, with `edits`. See `LoopModel.decode`."""
    if model.config.kind != "paper" or direction == "both":
        return edit_shape(model, decoded, edits, direction or "both")
    for each in edits:
        if isinstance(each, Switch):
            check_latents(each.latent, model.latent)
    # The latent is decoded again, and the edited planes are fed back to the decoder.
    return cast("PaperModel", model).generate(latent[None], edits_by_plane(edits, decoded))[0]
