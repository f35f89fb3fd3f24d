"""Boxes round the things in a photograph, by DETR (Carion et al. 2020)."""

import re

import numpy as np
import safetensors.torch
import torch
from PIL import Image

from loopdraw.training.folder import WEIGHTS
from loopdraw.training.optim import fast_precision
from loopdraw.vision.networks.pretrained import as_input, loading, locate

DETR = "facebook/detr-resnet-50"
SIDE = 448  # pixels; the object is large, so the usual 800 would only cost time
CLASSES = 91

# The checkpoint names its backbone as timm does. These rename it for transformers' own ResNet.
_RENAMES = (
    (r"conv_encoder\.model\.conv1", "model.embedder.embedder.convolution"),
    (r"conv_encoder\.model\.bn1", "model.embedder.embedder.normalization"),
    *(
        (rf"conv_encoder\.model\.layer{n + 1}", f"model.encoder.stages.{n}.layers")
        for n in range(4)
    ),
    *((rf"\.conv{n + 1}", f".layer.{n}.convolution") for n in range(3)),
    *((rf"\.bn{n + 1}", f".layer.{n}.normalization") for n in range(3)),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)


class Detector:
    """DETR, which boxes and names the things in a picture."""

    def __init__(self, device: torch.device) -> None:
        folder = locate(DETR, "object detector")
        with loading(folder, "DETR") as transformers:
            weights = safetensors.torch.load_file(folder / WEIGHTS)
            backbone = transformers.ResNetConfig(out_features=["stage4"])
            network, report = transformers.DetrForObjectDetection.from_pretrained(
                None,
                config=transformers.DetrConfig(backbone_config=backbone, num_labels=CLASSES),
                state_dict={_renamed(name): value for name, value in weights.items()},
                output_loading_info=True,
            )
            if report["missing_keys"]:
                raise ValueError(f"it lacks {min(report['missing_keys'])}")
        self.network, self.device = network.to(device).eval(), device

    @torch.no_grad()
    def boxes(self, picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) boxes as shares of an RGB picture's sides, and each one's chance of a thing."""
        width, height = (max(32, SIDE * side // max(picture.size)) for side in picture.size)
        with fast_precision(self.device):
            found = self.network(as_input(picture, (width, height), self.device))
        middles, sides = found.pred_boxes[0].float().split(2, dim=1)
        boxes = torch.cat([middles - sides / 2, middles + sides / 2], dim=1).clamp(0, 1)
        return boxes.cpu().numpy(), 1 - found.logits[0].float().softmax(1)[:, -1].cpu().numpy()


def _renamed(name: str) -> str:
    for old, new in _RENAMES:
        name = re.sub(old, new, name)
    return name
