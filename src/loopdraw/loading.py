"""Open a model of any kind."""

from typing import Any

import torch

from loopdraw.errors import InputError
from loopdraw.files import PathLike
from loopdraw.locating import BUNDLED, BUNDLED_NAMES, find_model
from loopdraw.model.base import LoopModel
from loopdraw.model.kinds import open_loop_model
from loopdraw.training.folder import read_config


def bundled_models() -> list[str]:
    """The names of the bundled models that make one family of shapes."""
    return [name for name in BUNDLED_NAMES[:3] if (BUNDLED / name).is_dir()]


def load_model(model: PathLike, device: str = "cpu") -> Any:
    """Open a `LoopModel` or an `ImageModel`.

    Args:
        model: A folder, the name of a bundled model, or OWNER/NAME on the Hugging Face Hub.
        device: Where its network runs, as torch names it: "cpu", "cuda" and so on.
    """
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each of these
        raise InputError(f"the device {device!r} is not available here") from error
    folder = find_model(model)
    if read_config(folder).get("kind") == "image":
        from loopdraw.vision.model import ImageModel

        opened: Any = ImageModel.open(folder)
    else:
        opened = open_loop_model(folder)
    return opened if device == "cpu" else opened.to(device)


def load_loop_model(model: PathLike) -> LoopModel:
    """A loop model; of an image model with a loops head, the one that it predicts for."""
    opened = load_model(model)
    found = getattr(opened, "loop_model", opened)
    if not isinstance(found, LoopModel):
        raise InputError(f"{model}: is an image model without loops; use it with predict")
    return found
