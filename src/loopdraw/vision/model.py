"""`ImageModel`: one picture in, one shape out."""

import math
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from loopdraw.errors import InputError, about, check_choice, check_count
from loopdraw.files import PathLike, check_free
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.photos import Picture, load_mask, load_photo
from loopdraw.model.base import LoopModel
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
from loopdraw.vision.likeness import likeness
from loopdraw.vision.masking import object_mask
from loopdraw.vision.matching import Matcher
from loopdraw.vision.networks.encoders import ImageEncoder, load_encoder
from loopdraw.vision.networks.necks import NeckOutput
from loopdraw.vision.networks.network import ImageNetwork
from loopdraw.vision.pairing import LOOP_FOLDER, open_partner, paired
from loopdraw.vision.shapes import Prediction

EXEMPLARS = "exemplars"  # the name of their tensor
MAX_CANDIDATES = 16
ENOUGH_PIXELS = 1_024  # along a photograph's shorter side


class ImageModel:
    """Predicts shapes in the training meshes' frame: Y up, centred, with box diagonal 1."""

    def __init__(self, config: ImageConfig, loop_model: LoopModel | None = None) -> None:
        self.config = config if loop_model is None else paired(config, loop_model)
        self.head, self.up, self.loop_model = config.head, config.up, loop_model
        self.network = ImageNetwork(self.config, loop_model).eval()
        self.exemplars: np.ndarray | None = None  # see `likeness`

    def __repr__(self) -> str:
        return f"<ImageModel: {self.head} from {self.config.encoder}>"

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The model stored in `folder`, on the CPU."""
        settings = read_config(folder)
        with opening(folder):
            check_choice("the model's kind", settings.get("kind"), ("image",))
            config, loop_model = ImageConfig(**settings), None
            if config.head == "loops":
                config, loop_model = open_partner(config, folder)
            with torch.random.fork_rng(devices=[]):
                model = cls(config, loop_model)
            weights = read_weights(folder)
            if EXEMPLARS in weights:
                model.exemplars = weights.pop(EXEMPLARS).numpy().reshape(-1, config.channels)
            model.network.load_state_dict(weights)
        return model

    def save(self, folder: PathLike, *, force: bool = False, half: bool = False) -> None:
        """Write the model as a folder. A frozen encoder is named in it, not stored.

        `force` replaces a model that is there, and `half` stores 16-bit weights.
        """
        folder = Path(folder)
        check_free(folder / CONFIG, folder / WEIGHTS, force=force)
        if self.loop_model is not None and self.config.loop_model is None:
            self.loop_model.save(folder / LOOP_FOLDER, force=force, half=half)
        tensors = self.network.state_dict()
        if self.exemplars is not None:
            tensors[EXEMPLARS] = torch.from_numpy(self.exemplars)
        write_model(folder, asdict(self.config), tensors, half)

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

    def see(
        self, image: Picture, mask: Picture | None = None, *, point: Any = None, box: Any = None
    ) -> Crop:
        """The crop that the network is shown, as `.image`, and the object's `.silhouette` in it.

        The arguments are those of `predict`.
        """
        if mask is not None and (point is not None or box is not None):
            raise InputError("a mask says where the object is already, so give no point or box")
        picture = load_photo(image, ENOUGH_PIXELS if point is None and box is None else None)
        cover = None if mask is None else load_mask(mask, picture.size)
        with about(image) if isinstance(image, str | os.PathLike) else nullcontext():
            if cover is None:
                judge = None if self.exemplars is None else self._likeness
                cover = object_mask(picture, judge, self.device, point, box)
            return crop_object(picture, self.config.size, cover)

    def predict(
        self,
        image: Picture | Crop,
        mask: Picture | None = None,
        *,
        point: Any = None,
        box: Any = None,
    ) -> Prediction:
        """The shape of the main object in a picture.

        Args:
            image: A file, a PIL image, an array of pixels, or what `see` gave.
            mask: A picture that is white on the object. Without one, the object is searched for.
            point: (x, y) on the wanted object, in pixels from the upright picture's top left.
            box: (x0, y0, x1, y1) round it, likewise.

        Returns:
            By the head, (n, 3) points, a `Trimesh`, a `LoopStack`, or a grid of occupancies over
            [-0.5, 0.5]³, indexed [x, y, z] and solid above 0.5.
        """
        crop = self._crop(image, mask, point, box)
        return (
            self.candidates(crop, 1)[0] if self.head == "loops" else self.decode(self.encode(crop))
        )

    def candidates(
        self,
        image: Picture | Crop,
        count: int = 3,
        mask: Picture | None = None,
        *,
        point: Any = None,
        box: Any = None,
    ) -> list[LoopStack]:
        """`count` shapes that a loops model finds likely, the best first. See `predict`."""
        head, count = self._loops_head(), check_count("count", count, 1, MAX_CANDIDATES)
        with torch.inference_mode(False), torch.no_grad():
            return head.matching_stacks(self._matcher(self._crop(image, mask, point, box)), count)

    def loop_latent(
        self,
        image: Picture | Crop,
        mask: Picture | None = None,
        *,
        point: Any = None,
        box: Any = None,
    ) -> np.ndarray:
        """The latent of `loop_model` that `predict` decodes, and then stretches to the picture."""
        head = self._loops_head()
        with torch.inference_mode(False), torch.no_grad():
            matcher = self._matcher(self._crop(image, mask, point, box))
            return matcher.latents(head.loop_model, head.surface, 1)[0][0]

    def encode(self, image: Picture | Crop, mask: Picture | None = None) -> np.ndarray:
        """The network's own latent of a picture, as one vector for `decode`. See `predict`."""
        return self._run(self._crop(image, mask)).latent.mean(dim=0).flatten().cpu().numpy()

    @torch.no_grad()
    def decode(self, latent: Any) -> Prediction:
        """The shape of a vector from `encode`, of the type that `predict` returns.

        It is the network's first guess: `predict` goes on to match loops to the picture.
        """
        return self.network.head.shape(self._checked(latent))

    def _crop(
        self, image: Picture | Crop, mask: Picture | None, point: Any = None, box: Any = None
    ) -> Crop:
        return image if isinstance(image, Crop) else self.see(image, mask, point=point, box=box)

    @torch.no_grad()
    def _run(self, crop: Crop) -> NeckOutput:
        # Test-time augmentation: with a mirror, the flipped picture shows the same shape.
        views = [crop] if self.config.mirror == "none" else [crop, crop.mirrored()]
        images = [view.image for view in views]
        pictures = np.array(images) if self.config.finetune else self.encoder.describe(images)
        inputs = pictures, np.stack([view.coverage() for view in views])
        return self.network(*(torch.from_numpy(array).to(self.device) for array in inputs))

    def _loops_head(self) -> LoopsHead:
        if not isinstance(self.network.head, LoopsHead):
            raise InputError(
                f"this model predicts {self.head}; "
                "only a loops model has loop latents or candidates"
            )
        return self.network.head

    def _matcher(self, crop: Crop) -> Matcher:
        estimate = self._loops_head().estimate(*self._run(crop)[:2])
        return Matcher(estimate, crop.silhouette, self.config.mirror)

    def _likeness(self, picture: Image.Image, masks: Sequence[Image.Image]) -> np.ndarray:
        assert self.exemplars is not None
        rgba = picture.convert("RGBA")
        cutouts = [crop_object(rgba, self.config.size, mask).image for mask in masks]
        return likeness(self.encoder.describe(cutouts)[:, 0], self.exemplars)

    def _checked(self, latent: Any) -> Tensor:
        values, shape = as_numbers(latent, "a latent"), self.network.reader.latent_shape
        if values.shape != (math.prod(shape),):
            raise InputError(f"a latent has {math.prod(shape):,} numbers, not shape {values.shape}")
        return torch.tensor(values, dtype=torch.float32, device=self.device).view(1, *shape)
