"""A pinhole camera that orbits its target."""

from dataclasses import dataclass
from itertools import product

import numpy as np

FILL = 0.86  # the share of the picture that a framed shape spans


@dataclass(frozen=True)
class Camera:
    """A pinhole at `eye`. The rows of `rotation` are its right, up and backward directions."""

    rotation: np.ndarray
    eye: np.ndarray
    tan_half_fov: float

    def to_view(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) world points in the camera's frame."""
        return (points - self.eye) @ self.rotation.T

    def focal(self, side: int) -> float:
        """The focal length in pixels, for a picture `side` pixels wide."""
        return side / 2 / self.tan_half_fov

    def project(self, seen: np.ndarray, side: int) -> np.ndarray:
        """Points in the camera's frame as (column, row, 1 / depth); the last is 0 behind it."""
        depth = -seen[:, 2]
        ahead = depth > 1e-6 * depth.max(initial=0)
        screen = np.empty_like(seen)
        screen[:, 2] = near = ahead / np.where(ahead, depth, 1)
        screen[:, 0] = (side - 1) / 2 + self.focal(side) * seen[:, 0] * near
        screen[:, 1] = (side - 1) / 2 - self.focal(side) * seen[:, 1] * near
        return screen


def orbit(azimuth: float, elevation: float) -> np.ndarray:
    """The rotation of a camera on +Z at azimuth 0°, on +X at 90°, and above at elevation 90°."""
    a, e = np.radians([azimuth, elevation])
    return np.array(
        [
            [np.cos(a), 0, -np.sin(a)],
            [-np.sin(a) * np.sin(e), np.cos(e), -np.cos(a) * np.sin(e)],
            [np.sin(a) * np.cos(e), np.sin(e), np.cos(a) * np.cos(e)],
        ]
    )


def box_around(points: np.ndarray) -> np.ndarray:
    """The (2, 3) lowest and highest corner of (n, 3) `points`."""
    return np.array([[column.min(), column.max()] for column in points.T]).T


def box_corners(bounds: np.ndarray) -> np.ndarray:
    """The (8, 3) corners of a (2, 3) box."""
    return np.array(list(product(*bounds.T)))


def fitting_distance(offsets: np.ndarray, rotation: np.ndarray, tan_half_fov: float) -> float:
    """How far from its target a camera must be to show points at `offsets` from that target."""
    x, y, z = rotation @ offsets.T
    needed = z + np.maximum(np.abs(x), np.abs(y)) / (tan_half_fov * FILL)
    return float(max(needed.max(), 1.5 * z.max())) or 1.0
