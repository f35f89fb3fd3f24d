"""Where training pictures are taken from, and the pose that the network estimates."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from loopdraw.io.r2n2 import DISTANCE, FOV

R2N2_SIDE = 137
# A pose is: cosine and sine of azimuth, elevation, 1 / distance, log of scale, origin's u and v.
POSE_SIZE = 7
UNFLIPPED = [2, 3, 4, 6]  # the numbers of a pose that a mirror image shares


class Viewpoint(NamedTuple):
    """A camera that looks at the origin, as the options of `render`. Angles are in degrees."""

    azimuth: float
    elevation: float
    distance: float
    fov: float = FOV

    @classmethod
    def of_r2n2(cls, rng: np.random.Generator, azimuth: float) -> "Viewpoint":
        """The camera of the R2N2 renderings."""
        return cls(azimuth, rng.uniform(25, 30), DISTANCE * rng.uniform(0.65, 0.95))

    @classmethod
    def of_photographer(cls, rng: np.random.Generator, azimuth: float) -> "Viewpoint":
        """From level with the object to well above it; most often from near, as with a phone."""
        distance = 1 / rng.triangular(0.12, 0.72, 0.95)
        fov = 2 * np.degrees(np.arcsin(0.52 / distance))
        return cls(azimuth, rng.triangular(-3, 25, 48), distance, fov)

    def pose(self, side: int, window: tuple[float, float, float]) -> np.ndarray:
        """The pose within the (left, top, side) `window` of a picture `side` pixels wide."""
        left, top, span = window
        azimuth, elevation, half_view = np.radians([self.azimuth, self.elevation, self.fov / 2])
        scale = side / span / np.tan(half_view) / self.distance
        origin = (side - 2 * np.array([left, top])) / span - 1
        turn = np.cos(azimuth), np.sin(azimuth), elevation
        return np.array([*turn, 1 / self.distance, np.log(scale / 2), *origin], np.float32)


def camera_axes(pose: Tensor) -> Tensor:
    """(B, 3, 3): the right, up and backward direction of each of (B, POSE_SIZE) poses."""
    cos, sin = torch.nn.functional.normalize(pose[:, :2], dim=1).T
    level, rise = pose[:, 2].cos(), pose[:, 2].sin()
    rows = [cos, 0 * cos, -sin, -sin * rise, level, -cos * rise, sin * level, rise, cos * level]
    return torch.stack(rows, dim=1).unflatten(1, (3, 3))


def project(points: Tensor, pose: Tensor) -> Tensor:
    """Perspective projection of (B, N, 3) points by (B, POSE_SIZE) poses.

    The (B, N, 2) result runs from -1 to 1 across the crop, rightwards and downwards.
    """
    with torch.autocast(points.device.type, enabled=False):
        x, y, z = (camera_axes(pose) @ points.mT).unbind(1)
    scale = 2 * pose[:, 4:5].exp() / (1 - z * pose[:, 3:4]).clamp(min=0.2)
    return torch.stack([pose[:, 5:6] + x * scale, pose[:, 6:7] - y * scale], dim=2)
