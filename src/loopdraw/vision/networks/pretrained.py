"""What the pretrained networks share: finding their files, loading them, and their input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from loopdraw.errors import InputError, import_extra
from loopdraw.training.folder import CONFIG, WEIGHTS

IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardised(images: Tensor) -> Tensor:
    """(B, H, W, 3) bytes as the (B, 3, H, W) numbers that networks trained on ImageNet take."""
    mean, spread = torch.tensor([IMAGENET_MEAN, IMAGENET_SPREAD], device=images.device)
    return ((images / 255 - mean) / spread).permute(0, 3, 1, 2)


def as_input(picture: Image.Image, size: tuple[int, int], device: torch.device) -> Tensor:
    """An RGB picture, resized to (width, height) and `standardised`, as a batch of one."""
    pixels = np.array(picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))
    return standardised(torch.from_numpy(pixels)[None].to(device))


@contextmanager
def loading(folder: Path, kind: str) -> Iterator[ModuleType]:
    """Give a quiet `transformers`, and turn its errors about `folder` into an `InputError`."""
    transformers = import_extra("transformers", f"the pretrained {kind}")
    transformers.logging.disable_progress_bar()
    # The first `with torch.device` caches torch's tensor constructors. Do it before loading,
    # when transformers patches `linspace` and the real one would be left out of the cache.
    with torch.device("cpu"):
        torch.empty(0)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except Exception as error:  # its readers raise types of their own
        raise InputError(f"{folder}: is not a whole {kind} model: {error}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def locate(name: str, role: str) -> Path:
    """The folder `name`, or `$LOOPDRAW_ENCODERS/name`, or else the hub's copy, fetched once."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for folder in (Path(name), Path(os.environ.get("LOOPDRAW_ENCODERS", ""), name)):
        if (folder / CONFIG).is_file():
            return folder
    if Path(name).is_absolute():
        raise InputError(f"{name}: is not the folder of the {role}: it has no {CONFIG}")
    try:
        for file in (CONFIG, WEIGHTS):
            cached = try_to_load_from_cache(name, file)
            path = cached if isinstance(cached, str) else hf_hub_download(name, file)
    except Exception as error:  # the hub's errors have no common base, and vary with its version
        raise InputError(
            f"the {role} {name} is not on this machine, and could not be downloaded "
            f"({type(error).__name__}). With a network, run: hf download {name} {CONFIG} {WEIGHTS}"
            f". Or put those two files in the folder $LOOPDRAW_ENCODERS/{name}"
        ) from error
    return Path(path).parent
