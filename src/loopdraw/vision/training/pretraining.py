"""Start a new image model from a bundled photo model, which already reads cameras and parts."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from loopdraw.locating import BUNDLED
from loopdraw.training.folder import read_config, read_weights
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.variants import Symmetry
from loopdraw.vision.networks.network import ImageNetwork

SIZES = "size", "width"
FINE_TUNING_RATE = 2e-3


def pretrained_start(
    config: ImageConfig, given: Collection[str], symmetry: Symmetry
) -> tuple[ImageConfig, Path | None]:
    """The folder of a bundled model to start from, if one fits, and `config` with its sizes.

    Args:
        given: The names of the settings that the user chose, which are kept.
    """
    folder = BUNDLED / ("vase-photo" if symmetry.round else "chair-photo")
    bundled = read_config(folder)
    fixed = ["encoder", "finetune", "mirror", *(name for name in SIZES if name in given)]
    if config.decoder == "mlp" or any(getattr(config, name) != bundled[name] for name in fixed):
        return config, None
    rate = config.learning_rate if "learning_rate" in given else FINE_TUNING_RATE
    return replace(config, learning_rate=rate, **{name: bundled[name] for name in SIZES}), folder


def load_pretrained(network: ImageNetwork, folder: Path) -> None:
    """Copy the neck in `folder`, and those layers of its head that `network` has too."""
    stored, own = read_weights(folder), network.state_dict()
    del stored["head.centre"]  # it belongs to the bundled loop model
    # A point head is what a loops head has as its guide.
    stored |= {name.replace(".guide", ""): each for name, each in stored.items()}
    fitting = (name for name in own if name in stored and stored[name].shape == own[name].shape)
    network.load_state_dict({name: stored[name] for name in fitting}, strict=False)
