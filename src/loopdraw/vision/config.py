"""The settings of an image model, as its `config.json` holds them."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.geometry.frames import check_axis
from loopdraw.vision.data.variants import MIRRORS
from loopdraw.vision.networks.encoders import DINO, RESNET

HEADS = ("voxels", "points", "mesh", "loops")
LOSSES = ("f1", "chamfer")
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "report": {
        "encoder": RESNET,
        "finetune": True,
        "decoder": "mlp",
        "loss": "chamfer",
        "mirror": "none",
        "learning_rate": 4e-4,
    },
}


@dataclass(frozen=True)
class ImageConfig:
    """The field names are keys of stored models, so they must not change."""

    head: str
    kind: str = "image"
    up: str = "y"  # of the training files
    synset: str | None = None  # the one category of an R2N2 dataset
    photos: bool = False  # trained for photographs, rather than with the course's camera

    encoder: str = DINO
    finetune: bool = False
    size: int = 112  # of the crop, in pixels
    grid: int = 8  # the encoder's cells along a side
    channels: int = 384

    decoder: str = "parts"  # "graph" for a mesh; "mlp" is the report's
    mirror: str = "none"
    width: int = 128
    depth: int = 7  # of the "mlp" decoder
    points: int = 5_000
    resolution: int = 32
    level: int = 4
    isovalue: float | None = None  # a logit; None is the best on the held-out shapes
    loop_model: str | None = None  # a bundled model's name; None is the folder's own
    loop_fingerprint: str | None = None  # of the loop model that it was trained for
    latent_spread: float | None = None  # that model's mean deviation, which scales the head

    loss: str = "f1"
    smoothness: float = 0.1
    learning_rate: float = 4e-3

    def __post_init__(self) -> None:
        check_choice("as", self.head, HEADS)
        check_choice(f"the decoder of {self.head}", self.decoder, decoders_of(self.head))
        check_choice("mirror", self.mirror, (*MIRRORS, "none"))
        if not isinstance(self.encoder, str):
            raise InputError(f"encoder must be a name or a folder, not {self.encoder!r}")
        check_choice("loss", self.loss, LOSSES)
        object.__setattr__(self, "up", check_axis(self.up, "up"))
        for name, low, high in (
            ("size", 28, 448),
            ("grid", 1, 32),
            ("channels", 1, 4_096),
            ("width", 16, 512),
            ("depth", 1, 16),
            ("points", 128, 50_000),
            ("resolution", 8, 64 if self.decoder == "mlp" and self.head == "voxels" else 128),
            ("level", 2, 6),
        ):
            check_count(name, getattr(self, name), low, high)
        if self.width % 16:
            raise InputError(f"width must be a multiple of 16, not {self.width}")
        check_between("learning_rate", self.learning_rate, 1e-9, 1)
        check_between("smoothness", self.smoothness, 0, math.inf)
        if self.latent_spread is not None:
            check_between("latent_spread", self.latent_spread, 1e-9, 1e9)
        if self.isovalue is not None:
            check_between("isovalue", self.isovalue, -20, 20)


def decoders_of(head: str) -> tuple[str, str]:
    """The decoders that `head` can have, with the default first."""
    return "graph" if head == "mesh" else "parts", "mlp"


def check_between(name: str, value: Any, low: float, high: float) -> None:
    """Raise `InputError` unless the option `name` is a finite number from `low` to `high`."""
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
