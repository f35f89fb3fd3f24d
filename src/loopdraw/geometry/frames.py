"""Coordinate conventions: slicing axes, up axes, units, and the model's unit frame."""

from dataclasses import dataclass
from typing import Any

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

# Millimetres in each unit that a shape can have.
MILLIMETRES = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "ft": 304.8}
# The spellings of 3MF and of `trimesh.Trimesh.units`.
_UNIT_NAMES = {
    **{"micron": "um", "millimeter": "mm", "centimeter": "cm", "meter": "m"},
    **{"inch": "in", "inche": "in", "foot": "ft", "feet": "ft"},
}


def unit_symbol(units: object) -> str | None:
    """The key of `MILLIMETRES` for a name such as "mm" or "inches"; None if there is none."""
    name = str(units).lower().removesuffix("s").replace("metre", "meter")
    return name if name in MILLIMETRES else _UNIT_NAMES.get(name)


def unit_scale(units: str | None, target: str | None) -> float:
    """What turns lengths in `units` into `target` units; 1 if either is unknown."""
    return MILLIMETRES[units] / MILLIMETRES[target] if units and target else 1.0


def conventions(shape: Any) -> dict[str, Any]:
    """What a mesh or a stack remembers of its coordinates, for anything made from it.

    Returns:
        `up`, `units` and `patient`, as `LoopStack` describes them. They serve as its keyword
        arguments, and as the `metadata` of a mesh.
    """
    metadata = getattr(shape, "metadata", {})
    return {
        "up": metadata.get("up", "y"),
        "units": unit_symbol(metadata.get("units")),
        "patient": bool(metadata.get("patient")),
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
