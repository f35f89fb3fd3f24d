"""`ImageModel`: one picture in, one shape out."""

import math
import os
from contextlib import nullcontext
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from loopdraw.errors import InputError, about, check_choice
from loopdraw.files import PathLike, check_free
from loopdraw.geometry.stack import as_numbers
from loopdraw.io.photos import Picture, load_mask, load_photo
from loopdraw.locating import BUNDLED, BUNDLED_NAMES
from loopdraw.model.base import LoopModel
from loopdraw.model.kinds import open_loop_model
from loopdraw.training.folder import (
    CONFIG,
    WEIGHTS,
    opening,
    read_config,
    read_weights,
    write_model,
)
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.framing import Crop, crop_object
from loopdraw.vision.heads.loops import LoopsHead
from loopdraw.vision.networks.encoders import ImageEncoder, load_encoder
from loopdraw.vision.networks.network import ImageNetwork
from loopdraw.vision.shapes import Prediction

LOOP_FOLDER = "loop-model"
ENOUGH_PIXELS = 1_024  # along a photograph's shorter side


class ImageModel:
    """Predicts shapes in the training meshes' frame: Y up, centred, with box diagonal 1."""

    def __init__(self, config: ImageConfig, loop_model: LoopModel | None = None) -> None:
        self.config, self.head, self.up = config, config.head, config.up
        self.loop_model = loop_model
        self.network = ImageNetwork(config, loop_model).eval()

    def __repr__(self) -> str:
        return f"<ImageModel: {self.head} from {self.config.encoder}>"

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The model stored in `folder`, on the CPU."""
        settings = read_config(folder)
        with opening(folder):
            check_choice("the model's kind", settings.get("kind"), ("image",))
            config, loop_model = ImageConfig(**settings), None
            if config.loop_model is not None:
                name = check_choice("loop_model", config.loop_model, BUNDLED_NAMES)
                loop_model = open_loop_model(BUNDLED / name)
            elif config.head == "loops":
                loop_model = open_loop_model(folder / LOOP_FOLDER)
            with torch.random.fork_rng(devices=[]):
                model = cls(config, loop_model)
            model.network.load_state_dict(read_weights(folder))
        return model

    def save(self, folder: PathLike, *, force: bool = False, half: bool = False) -> None:
        """Write the model as a folder. A frozen encoder is named in it, not stored.

        `force` replaces a model that is there, and `half` stores 16-bit weights.
        """
        folder = Path(folder)
        check_free(folder / CONFIG, folder / WEIGHTS, force=force)
        if self.loop_model is not None and self.config.loop_model is None:
            self.loop_model.save(folder / LOOP_FOLDER, force=force, half=half)
        write_model(folder, asdict(self.config), self.network.state_dict(), half)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def to(self, device: str | torch.device) -> Self:
        """Move the model to a torch device, and return it."""
        self.network.to(device)
        if self.loop_model is not None:
            self.loop_model.to(device)
        self.__dict__.pop("encoder", None)
        return self

    @cached_property
    def encoder(self) -> ImageEncoder:
        """A frozen encoder is loaded, and downloaded if need be, when it is first used."""
        found = self.network.encoder or load_encoder(self.config.encoder).frozen(self.device)
        if found.channels != self.config.channels:
            raise InputError(f"{self.config.encoder}: is not the encoder that the model learned on")
        return found

    def warm_up(self) -> None:
        """Load the encoder now, so that a missing one is reported before any other work."""
        _ = self.encoder

    def see(self, image: Picture, mask: Picture | None = None) -> Crop:
        """The crop that the network is shown, as `.image`, and the object's `.silhouette` in it."""
        picture = load_photo(image, ENOUGH_PIXELS)
        cover = None if mask is None else load_mask(mask, picture.size)
        with about(image) if isinstance(image, str | os.PathLike) else nullcontext():
            return crop_object(picture, self.config.size, cover)

    def predict(self, image: Picture | Crop, mask: Picture | None = None) -> Prediction:
        """The shape in a file, PIL image or array. `mask` marks the object, where that is unclear.

        By the head, it is (n, 3) points, a `Trimesh`, a `LoopStack`, or a grid of occupancies
        over [-0.5, 0.5]³, indexed [x, y, z] and solid above 0.5.
        """
        return self.decode(self.encode(image, mask))

    @torch.no_grad()
    def encode(self, image: Picture | Crop, mask: Picture | None = None) -> np.ndarray:
        """The latent of a picture, as one vector for `decode`. Arguments are as in `predict`."""
        views = [image if isinstance(image, Crop) else self.see(image, mask)]
        if self.config.mirror != "none":  # test-time augmentation: average with the flipped picture
            views.append(views[0].mirrored())
        images = [view.image for view in views]
        pictures = np.array(images) if self.config.finetune else self.encoder.describe(images)
        inputs = pictures, np.stack([view.coverage() for view in views])
        output = self.network(*(torch.from_numpy(array).to(self.device) for array in inputs))
        return output.latent.mean(dim=0).flatten().cpu().numpy()

    @torch.no_grad()
    def decode(self, latent: Any) -> Prediction:
        """The shape of a vector from `encode`, of the type that `predict` returns."""
        return self.network.head.shape(self._checked(latent))

    @torch.no_grad()
    def loop_latent(self, image: Picture | Crop, mask: Picture | None = None) -> np.ndarray:
        """The latent of `loop_model` whose decoding, rescaled, is `predict`."""
        if not isinstance(self.network.head, LoopsHead):
            raise InputError(
                f"this model predicts {self.head}; only a loops model has loop latents"
            )
        return self.network.head.loop_latent(self._checked(self.encode(image, mask)))

    def _checked(self, latent: Any) -> Tensor:
        values, shape = as_numbers(latent, "a latent"), self.network.reader.latent_shape
        if values.shape != (math.prod(shape),):
            raise InputError(f"a latent has {math.prod(shape):,} numbers, not shape {values.shape}")
        return torch.tensor(values, dtype=torch.float32, device=self.device).view(1, *shape)
