"""A mesh's colours, UVs and materials as plain arrays, which need no import of trimesh."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Appearance:
    """The colours, UVs and materials of n vertices and m faces. Any may be absent."""

    vertex_colours: np.ndarray | None = None  # (n, 4) RGBA bytes
    face_colours: np.ndarray | None = None  # (m, 4) RGBA bytes
    corner_uv: np.ndarray | None = None  # (m, 3, 2), with v upwards
    materials: list[Any] = field(default_factory=list)  # trimesh's
    face_materials: np.ndarray | None = None  # (m,) indices into `materials`
    unread: list[str] = field(default_factory=list)  # why some of it is missing

    @property
    def has_colours(self) -> bool:
        """Whether there is anything to see, as there is not in UVs alone."""
        arrays = self.vertex_colours, self.face_colours
        return bool(self.materials) or any(each is not None for each in arrays)


def colour_bytes(colours: np.ndarray, full: float) -> np.ndarray:
    """(n, 3 or 4) `colours` that run from 0 to `full`, as (n, 4) RGBA bytes."""
    rgba = np.full((len(colours), 4), 255, np.uint8)
    rgba[:, : colours.shape[1]] = np.nan_to_num(colours / full * 255).clip(0, 255).round()
    return rgba
