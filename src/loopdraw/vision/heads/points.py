"""A point cloud: a patch of points round each part, or all of them from one vector."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.heads.base import ShapeHead, mlp
from loopdraw.vision.networks.necks import part_count
from loopdraw.vision.shapes import Prediction
from loopdraw.vision.training.objective import unfolded

TRAINING_POINTS = 1_024
PATCH_SCALE, MLP_SCALE = 0.03, 0.1  # from outputs to lengths


class PatchPoints(ShapeHead):
    """Each part's features give the offsets of a patch of points from its position."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        patches = part_count(config) * (1 if config.mirror == "none" else 2)
        self.each = -(-config.points // patches)
        self.offsets = nn.Linear(config.width, 3 * self.each)

    def forward(self, latent: Tensor, count: int | None = None) -> Tensor:
        """The points of the parts' own half: all, or about `count` at random."""
        weight, bias = self.offsets.weight, self.offsets.bias
        if count is not None:
            chosen = torch.randperm(self.each, device=latent.device)[: count // latent.shape[1]]
            weight = weight.unflatten(0, (-1, 3))[chosen].flatten(0, 1)
            bias = bias.unflatten(0, (-1, 3))[chosen].flatten()
        offsets = F.linear(latent[..., 3:], weight, bias).float().unflatten(2, (-1, 3))
        return (latent[:, :, None, :3] + PATCH_SCALE * offsets).transpose(1, 2).flatten(1, 2)

    def cloud(self, latent: Tensor) -> Tensor:
        """(B, points, 3), with both halves."""
        half = self(latent)[
            :, : -(-self.config.points // (1 if self.config.mirror == "none" else 2))
        ]
        return unfolded(half, self.config.mirror)[:, : self.config.points]

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"points": self.distance(self(latent, TRAINING_POINTS), batch)}

    def shape(self, latent: Tensor) -> Prediction:
        return self.cloud(latent)[0].double().cpu().numpy()


class MlpPoints(ShapeHead):
    """Every point from the pooled latent, as in Fan et al. (2017)."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.layers = mlp(config, 3 * config.points)
        self.start = nn.Parameter(0.5 * torch.rand(config.points, 3) - 0.25)

    def forward(self, latent: Tensor) -> Tensor:
        return self.start + MLP_SCALE * self.layers(latent).float().unflatten(1, (-1, 3))

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"points": self.distance(self(latent), batch)}

    def shape(self, latent: Tensor) -> Prediction:
        return self(latent)[0].double().cpu().numpy()
