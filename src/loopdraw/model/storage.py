"""A loop model as the named tensors of its folder: `network.*`, `prior.*` and those of `edits`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from loopdraw.files import PathLike, check_free
from loopdraw.model.edits import editing_tensors, load_editing_tensors
from loopdraw.model.prior import Prior
from loopdraw.training.folder import CONFIG, WEIGHTS, Tensors, prefixed, under, write_model

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel


def save_model(model: "LoopModel", folder: PathLike, force: bool, half: bool) -> None:
    """Write `model` into `folder`. See `LoopModel.save`."""
    check_free(Path(folder) / CONFIG, Path(folder) / WEIGHTS, force=force)
    tensors = {
        **prefixed("network", model.network.state_dict()),
        **editing_tensors(model),
        "prior.anchors": torch.from_numpy(model.prior.anchors),
        "prior.spread": torch.tensor(model.prior.spread),
    }
    write_model(Path(folder), asdict(model.config), tensors, half)


def load_tensors(model: "LoopModel", tensors: Tensors) -> None:
    """Give `model`, which may be on the meta device, the `tensors` that `save_model` wrote."""
    if not (anchors := tensors["prior.anchors"]).is_floating_point() or not anchors.numel():
        raise ValueError("the prior has no latents")
    model.network.load_state_dict(under("network", tensors), assign=True)
    model.network.eval()
    load_editing_tensors(model, tensors)
    model.prior = Prior(anchors.numpy().reshape(-1, model.latent), float(tensors["prior.spread"]))
