"""A loops model predicts the latents of one loop model, and means nothing to any other."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, check_choice
from loopdraw.locating import BUNDLED, BUNDLED_NAMES
from loopdraw.model.base import LoopModel
from loopdraw.model.kinds import open_loop_model
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import fingerprint

LOOP_FOLDER = "loop-model"
FIRST_CHAIRS_SPREAD = 0.63726  # of release 0.1.0's `chairs`, which its `chair-photo` did not store


def paired(config: ImageConfig, loop_model: LoopModel) -> ImageConfig:
    """`config` with a record of `loop_model`; an `InputError` if it has one of another."""
    found = fingerprint(loop_model.network)
    if config.loop_fingerprint not in (None, found):
        name = f"the bundled {config.loop_model}" if config.loop_model else LOOP_FOLDER
        raise InputError(
            f"was trained for another loop model (weights {config.loop_fingerprint}) than {name} "
            f"(weights {found}); put that one back, or train the image model again"
        )
    spread = config.latent_spread or float(
        np.linalg.norm(loop_model.prior.directions, axis=0).mean()
    )
    return replace(config, loop_fingerprint=found, latent_spread=spread or 1.0)


def open_partner(config: ImageConfig, folder: Path) -> tuple[ImageConfig, LoopModel]:
    """The loop model of the image model in `folder`, and its `config` brought up to date."""
    if config.loop_model is None:
        return config, open_loop_model(folder / LOOP_FOLDER)
    name = check_choice("loop_model", config.loop_model, BUNDLED_NAMES)
    if name == "chairs" and config.latent_spread is None:
        # Release 0.1.0 recorded nothing. The bundled models still decode its latents alike.
        config = replace(config, latent_spread=FIRST_CHAIRS_SPREAD)
    return config, open_loop_model(BUNDLED / name)
