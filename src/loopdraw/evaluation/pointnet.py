"""The small PointNet whose pooled features the Fréchet distance compares."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from loopdraw.locating import BUNDLED
from loopdraw.training.folder import opening, read_config, read_weights

FOLDER = BUNDLED / "pointnet"
POINTS = 1_024
FEATURES = 256


class PointNet(nn.Module):
    """Qi et al. (2017) without the alignment networks, since our shapes stand upright."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.per_point = nn.Sequential(
            nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 96), nn.ReLU(), nn.Linear(96, FEATURES)
        )
        self.classifier = nn.Sequential(
            nn.BatchNorm1d(FEATURES),
            nn.Linear(FEATURES, 192),
            nn.BatchNorm1d(192),
            nn.ReLU(),
            nn.Linear(192, classes),
        )

    def pool(self, points: Tensor) -> Tensor:
        """(B, FEATURES) for (B, N, 3) points in the unit frame, in any order."""
        return self.per_point(4 * points).max(dim=1).values

    def forward(self, points: Tensor) -> Tensor:
        return self.classifier(self.pool(points))


@cache
def bundled_pointnet() -> PointNet:
    """The frozen classifier that `scripts/train_pointnet.py` makes."""
    with opening(FOLDER), torch.device("meta"):
        network = PointNet(len(read_config(FOLDER)["classes"]))
    network.load_state_dict(read_weights(FOLDER), assign=True)
    return network.eval().requires_grad_(False)


@torch.inference_mode()
def pointnet_features(clouds: Sequence[np.ndarray]) -> np.ndarray:
    """A row of features for the first `POINTS` points of each cloud."""
    points = torch.as_tensor(np.stack([cloud[:POINTS] for cloud in clouds]), dtype=torch.float32)
    return torch.cat([bundled_pointnet().pool(batch) for batch in points.split(1)]).numpy()
