"""The settings of a loop model, as stored in its `config.json`."""

from dataclasses import dataclass, field
from typing import Any

from loopdraw.errors import check_count
from loopdraw.geometry.frames import check_axis
from loopdraw.model.inputs import MAX_MODEL_PLANES


@dataclass(frozen=True)
class ModelConfig:
    """What a loop model keeps in its `config.json`."""

    kind: str  # "loops" for the default network, "paper" for the published one
    axis: str = "y"  # along which shapes are sliced
    up: str = "y"  # of the training files
    planes: int = 40
    points: int = 32  # in each loop
    latent: int = 128  # numbers in a latent
    network: dict[str, Any] = field(default_factory=dict)  # the sizes that this kind needs
    one_piece: bool = True  # whether the training shapes are connected, so that outputs should be
    closed_parts: bool = False  # whether they have no loose ends either, as most vases have none
    trained_on: str = ""  # a sentence for the model's card

    def __post_init__(self) -> None:
        object.__setattr__(self, "axis", check_axis(self.axis))
        object.__setattr__(self, "up", check_axis(self.up, "up"))
        check_count("planes", self.planes, 2, MAX_MODEL_PLANES)
        check_count("points", self.points, 8, 256)
        check_count("latent", self.latent, 1, 128)
