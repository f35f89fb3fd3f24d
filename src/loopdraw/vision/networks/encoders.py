"""Pretrained image encoders, by their name on Hugging Face or from a folder."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from loopdraw.errors import InputError
from loopdraw.files import read_json
from loopdraw.training.folder import CONFIG, opening, read_weights
from loopdraw.training.optim import has_fast_bf16
from loopdraw.vision.networks.dinov2 import DinoV2
from loopdraw.vision.networks.pretrained import locate, standardised
from loopdraw.vision.networks.resnet import ResNet18

DINO, RESNET = "facebook/dinov2-small", "timm/resnet18.a1_in1k"
ALIASES = {"dinov2": DINO, "resnet18": RESNET}


class ImageEncoder(nn.Module):
    """Takes (B, S, S, 3) bytes to (B, 1 + cells, channels): the whole picture, then its cells."""

    channels: int
    stride: int  # pixels along the side of a cell

    def tokens(self, pixels: Tensor) -> Tensor:
        """The tokens of normalised (B, 3, S, S) pixels."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.tokens(standardised(images).to(next(self.parameters()).dtype))

    def frozen(self, device: torch.device) -> "ImageEncoder":
        """This encoder on `device` for inference only, in bfloat16 where that is fast."""
        precision = torch.bfloat16 if has_fast_bf16(device) else torch.float32
        return self.to(device, precision).eval().requires_grad_(False)

    @torch.no_grad()
    def describe(self, images: Sequence[Image.Image] | np.ndarray) -> np.ndarray:
        """Tokens in 8 bits, to be cached. Each loses its scale, which the necks normalise away."""
        batch = torch.from_numpy(np.array(images)).to(next(self.parameters()).device)
        tokens = self(batch).float()
        tokens = 127 * tokens / tokens.abs().amax(dim=2, keepdim=True).clamp(min=1e-9)
        return tokens.round().to(torch.int8).cpu().numpy()


class ResNetEncoder(ImageEncoder):
    """ResNet-18: the mean of its last feature map, then that map's cells."""

    channels, stride = 512, 32

    def __init__(self) -> None:
        super().__init__()
        self.network = ResNet18()

    def tokens(self, pixels: Tensor) -> Tensor:
        cells = self.network(pixels).flatten(2).mT
        return torch.cat([cells.mean(dim=1, keepdim=True), cells], dim=1)


class DinoEncoder(ImageEncoder):
    """DINOv2: its class token, then its patch tokens."""

    def __init__(self, network: DinoV2) -> None:
        super().__init__()
        self.network, self.channels, self.stride = network, network.channels, network.patch_size

    def tokens(self, pixels: Tensor) -> Tensor:
        return self.network(pixels)


def full_name(name: str | os.PathLike[str]) -> str:
    """The name under which a model folder can find this encoder again, from anywhere."""
    return str(Path(name).resolve()) if Path(name).is_dir() else ALIASES.get(str(name), str(name))


def load_encoder(name: str) -> ImageEncoder:
    """A DINOv2 in the format of transformers, or a ResNet-18 in that of timm."""
    folder = locate(name, "image encoder")
    config = read_json(folder / CONFIG)
    with opening(folder):
        kind = dict(config).get("model_type") or config.get("architecture")
        if kind == "dinov2":
            return DinoEncoder(DinoV2(config, read_weights(folder)))
        if kind != "resnet18":
            raise InputError(f"is a {kind}, but the encoder must be like {DINO} or {RESNET}")
        encoder = ResNetEncoder()
        weights = {k: t for k, t in read_weights(folder).items() if not k.startswith("fc.")}
        encoder.network.load_state_dict(weights)
        return encoder
