"""Masks from a point, a box or a rough mask, by SAM 2 (Ravi et al. 2024)."""

import threading

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from loopdraw.training.optim import fast_precision
from loopdraw.vision.networks.pretrained import as_input, loading, locate

SAM = "facebook/sam2.1-hiera-tiny"
STRIDES = 4, 8, 16  # of its feature maps; masks have the first


class Segmenter:
    """SAM 2 at any side that 32 divides. Its own 1,024 pixels cost six times as much as 512."""

    def __init__(self, device: torch.device) -> None:
        folder = locate(SAM, "segmenter")
        with loading(folder, "SAM 2") as transformers:
            network = transformers.Sam2Model.from_pretrained(folder, use_safetensors=True)
        network.mask_decoder.dynamic_multimask_via_stability = False  # see `masks`
        self.network, self.device = network.to(device).eval(), device
        self._lock = threading.Lock()  # the side is a setting of the network

    @torch.no_grad()
    def embed(self, picture: Image.Image, side: int) -> list[Tensor]:
        """The features of an RGB picture, which is stretched to `side` pixels square."""
        with self._lock, fast_precision(self.device):
            self._set_side(side)
            maps = self.network.get_image_embeddings(as_input(picture, (side, side), self.device))
        return [each.float() for each in maps]

    @torch.no_grad()
    def masks(
        self,
        features: list[Tensor],
        *,
        point: np.ndarray | None = None,
        box: np.ndarray | None = None,
        rough: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """(n, side / 4, side / 4) logits of masks, and SAM's estimate of each one's IoU.

        A `point` and a `box` are in shares of the picture's sides, and `rough` is a mask's logits.
        A point alone gives three masks, of a part up to the whole. Any other prompt gives one:
        the three come out speckled for those.
        """
        side = features[0].shape[-1] * STRIDES[0]

        def batch(values: np.ndarray | None, scale: int, *shape: int) -> Tensor | None:
            if values is None:
                return None
            return torch.tensor(scale * values, dtype=torch.float32, device=self.device).view(shape)

        with self._lock:
            self._set_side(side)
            found = self.network(
                image_embeddings=features,
                input_points=batch(point, side, 1, 1, 1, 2),
                input_boxes=batch(box, side, 1, 1, 4),
                input_masks=batch(rough, 1, 1, 1, *features[0].shape[-2:]),
                multimask_output=box is None and rough is None,
            )
        return found.pred_masks[0, 0].cpu().numpy(), found.iou_scores[0, 0].cpu().numpy()

    def _set_side(self, side: int) -> None:
        sizes = [(side // stride,) * 2 for stride in STRIDES]
        self.network.backbone_feature_sizes = sizes
        prompts = self.network.prompt_encoder
        prompts.input_image_size = side
        prompts.mask_input_size, _, prompts.image_embedding_size = sizes
