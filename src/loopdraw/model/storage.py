"""A loop model as the named tensors of its folder: `network.*` and `prior.*`.

The bundled models keep their priors in a second file, so that each can be remade alone.
"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.files import PathLike, check_free
from loopdraw.model.card import write_card
from loopdraw.model.prior import Prior
from loopdraw.training.folder import (
    CONFIG,
    WEIGHTS,
    Tensors,
    opening,
    prefixed,
    read_config,
    read_tensors,
    under,
    write_model,
)

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel

PRIOR = "prior.safetensors"


def save_model(model: "LoopModel", folder: PathLike, force: bool, half: bool) -> None:
    """Write `model` into `folder`. See `LoopModel.save`."""
    check_free(Path(folder) / CONFIG, Path(folder) / WEIGHTS, force=force)
    tensors = prefixed("network", model.network.state_dict())
    tensors |= prefixed("prior", model.prior.to_tensors())
    write_model(Path(folder), asdict(model.config), tensors, half)
    write_card(model, Path(folder))


def open_prior(folder: Path) -> Prior:
    """The prior of a bundled model, without its network."""
    with opening(folder):
        return Prior.from_tensors(read_tensors(folder / PRIOR)[0], read_config(folder)["latent"])


def load_tensors(model: "LoopModel", tensors: Tensors, folder: Path) -> None:
    """Give `model`, which may be on the meta device, the `tensors` of its `folder`."""
    model.network.load_state_dict(under("network", tensors), assign=True)
    model.network.eval()
    prior = under("prior", tensors) or read_tensors(folder / PRIOR)[0]
    model.prior = Prior.from_tensors(prior, model.latent)
