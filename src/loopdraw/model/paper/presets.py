"""The published settings, and `paper-quick`: the same design at a size that a laptop can train."""

from dataclasses import dataclass

from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.model.config import ModelConfig

STOPS = ("count", "end")  # after the last plane, or at an end token


@dataclass(frozen=True)
class Settings:
    """What a paper model keeps as its config's `network`."""

    layers: int  # in the encoder, and again in the decoder
    heads: int
    width: int
    hidden: int  # of the feed-forward layers
    mlp_layers: int  # hidden layers of the MLPs to and from the latent
    stop: str
    batch_size: int
    kl_weight: float
    kl_floor: float = 0.1
    mlp_width: int = 128
    learning_rate: float = 7e-5
    # The defaults of these are the paper's.
    positions: str = "tokens"  # what the sinusoids count: "tokens", or "planes" and their loops
    optimizer: str = "adam"
    hiding: float = 0.0  # the mean share of its previous loops that the decoder is not shown
    jitter: float = 0.0  # the deviation of the log size of those that it is shown
    edits: float = 0.0  # the mean number of random forward edits in a sequence that it is shown
    error: str = "squared"  # of a loop, or "root", which draws one likely loop and not their mean
    augmentation: float = 0.0  # a factor on the random changes to a training shape's profile
    prior: str = "normal"  # what `sample` draws from by default
    # These three come from the dataset. The outer planes' heights are in the unit frame.
    lowest: float = -0.5
    highest: float = 0.5
    longest: int = 135  # tokens in a training sequence

    def __post_init__(self) -> None:
        check_choice("stop", self.stop, STOPS)
        check_choice("positions", self.positions, ("tokens", "planes"))
        check_choice("optimizer", self.optimizer, ("adam", "muon"))
        check_choice("error", self.error, ("squared", "root"))
        check_choice("prior", self.prior, ("fitted", "normal"))
        for name, most in (("hiding", 1), ("jitter", 1), ("edits", 8), ("augmentation", 4)):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)!r}")
        check_count("layers", self.layers, 1, 64)
        check_count("mlp_layers", self.mlp_layers, 0, 64)
        for name in ("heads", "width", "hidden", "mlp_width", "batch_size", "longest"):
            check_count(name, getattr(self, name), 1, 8_192)
        if self.width % self.heads:
            raise InputError(
                f"width must be a multiple of the {self.heads} heads, not {self.width}"
            )
        if not 0 < self.learning_rate < 1:
            raise InputError(f"learning_rate must be between 0 and 1, not {self.learning_rate!r}")
        if not -0.5 <= self.lowest < self.highest <= 0.5:
            raise InputError("the planes must rise, between -0.5 and 0.5")


def _preset(axis: str, planes: int, **settings: object) -> ModelConfig:
    reach = 0.5 - 0.5 / planes  # the centres of equal slabs
    network = {"width": 512, "lowest": -reach, "highest": reach, **settings}
    return ModelConfig("paper", axis, planes=planes, points=32, latent=64, network=network)


PRESETS = {
    "paper-vases": _preset(
        "y",
        40,
        layers=4,
        heads=1,
        hidden=512,
        mlp_layers=1,
        stop="count",
        batch_size=4,
        kl_weight=0.2,
    ),
    "paper-sofas": _preset(
        "x",
        32,
        layers=8,
        heads=8,
        hidden=768,
        mlp_layers=2,
        stop="end",
        batch_size=16,
        kl_weight=0.02,
    ),
    "paper-quick": _preset(
        "y",
        40,
        layers=3,
        heads=4,
        width=128,
        hidden=256,
        mlp_layers=1,
        mlp_width=256,
        stop="count",
        batch_size=16,
        kl_weight=1e-3,
        learning_rate=3e-3,
        positions="planes",
        optimizer="muon",
        hiding=0.35,
        jitter=0.02,
        edits=1.0,
        error="root",
        augmentation=1.0,
        prior="fitted",
    ),
}
