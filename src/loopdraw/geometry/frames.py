"""Coordinate conventions: slicing axes, up axes, and the model's unit frame."""

from dataclasses import dataclass

import numpy as np

from loopdraw.errors import InputError, check_choice

# The columns of (x, y, z) that hold (u, v, height); each triple is right-handed.
AXIS_COLUMNS = {"x": (1, 2, 0), "y": (2, 0, 1), "z": (0, 1, 2)}

# Rotations that take a file with this up axis to Y up, as `points @ turn.T`.
UP_TURNS = {
    "x": np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]),
    "y": np.eye(3),
    "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
}


def check_axis(axis: object, name: str = "axis") -> str:
    """`axis` as "x", "y" or "z", from either case. An error calls it `name`."""
    return check_choice(name, axis.lower() if isinstance(axis, str) else axis, AXIS_COLUMNS)


def to_planes(xyz: np.ndarray, axis: str) -> np.ndarray:
    """(..., 3) points as (u, v, height) about `axis`."""
    return xyz[..., AXIS_COLUMNS[axis]]


def from_planes(uvh: np.ndarray, axis: str) -> np.ndarray:
    """(..., 3) points (u, v, height) about `axis` as (x, y, z)."""
    return uvh[..., np.argsort(AXIS_COLUMNS[axis])]


def turn_to_y_up(xyz: np.ndarray, up: str) -> np.ndarray:
    """Rotate (..., 3) points so that their `up` axis becomes +Y."""
    return xyz @ UP_TURNS[up].T


def turn_from_y_up(xyz: np.ndarray, up: str) -> np.ndarray:
    """The inverse of `turn_to_y_up`."""
    return xyz @ UP_TURNS[up]


@dataclass(frozen=True)
class Frame:
    """Where a shape sits: its own coordinates are `unit * size + centre`."""

    centre: np.ndarray
    size: float

    @classmethod
    def around(cls, bounds: np.ndarray, diagonal: bool = False) -> "Frame":
        """The frame in which (2, 3) `bounds` are centred with longest side, or diagonal, 1."""
        sides = bounds[1] - bounds[0]
        size = float(np.linalg.norm(sides) if diagonal else sides.max())
        if not 0 < size < np.inf:
            raise InputError("the shape has no size")
        return cls(bounds.mean(axis=0), size)

    def to_unit(self, xyz: np.ndarray) -> np.ndarray:
        """(..., 3) points in the shape's own coordinates, moved and scaled into the unit frame."""
        return (xyz - self.centre) / self.size

    def from_unit(self, xyz: np.ndarray) -> np.ndarray:
        """The inverse of `to_unit`."""
        return xyz * self.size + self.centre
