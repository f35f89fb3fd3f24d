"""What a reader finds in a mesh file, and the note in which our own files state their frame."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.frames import unit_symbol

# 3D Slicer reads SPACE=LPS too.
_FRAME_NOTE = re.compile(rb"LoopDraw up=([xyz]) units=(\w+)( SPACE=LPS)?")


@dataclass
class Appearance:
    """The colours, UVs and materials of n vertices and m faces. Any may be absent."""

    vertex_colours: np.ndarray | None = None  # (n, 4) RGBA bytes
    face_colours: np.ndarray | None = None  # (m, 4) RGBA bytes
    corner_uv: np.ndarray | None = None  # (m, 3, 2), with v upwards
    materials: list[Any] = field(default_factory=list)  # trimesh's
    face_materials: np.ndarray | None = None  # (m,) indices into `materials`
    unread: list[str] = field(default_factory=list)  # why some of it is missing


class Contents(NamedTuple):
    """A file's mesh, in its own coordinates and order."""

    vertices: np.ndarray
    faces: np.ndarray
    appearance: Appearance | None = None


def colour_bytes(colours: np.ndarray, full: float) -> np.ndarray:
    """(n, 3 or 4) `colours` that run from 0 to `full`, as (n, 4) RGBA bytes."""
    rgba = np.full((len(colours), 4), 255, np.uint8)
    rgba[:, : colours.shape[1]] = np.nan_to_num(colours / full * 255).clip(0, 255).round()
    return rgba


def frame_note(up: str, units: str | None, patient: bool) -> str:
    """A comment for formats that have no place for a unit. It is empty if `units` are unknown."""
    return f"LoopDraw up={up} units={units}{' SPACE=LPS' * patient}" if units else ""


def noted_frame(path: Path) -> dict[str, Any]:
    """The arguments of the `frame_note` with which the file begins, if it does."""
    with path.open("rb") as file:
        found = _FRAME_NOTE.search(file.read(100))
    if not found:
        return {}
    units = unit_symbol(found[2].decode())
    return {"up": found[1].decode(), "units": units, "patient": bool(found[3])}


def file_beside(folder: Path, name: str) -> Path:
    """The file that a mesh in `folder` calls `name`. It may not lie outside that folder."""
    relative = PureWindowsPath(name)  # takes both kinds of slash
    if relative.anchor or ".." in relative.parts or ":" in name or "\0" in name:
        raise InputError(f"it refers to {name[:60]!r}, which is outside its own folder")
    return folder.joinpath(*relative.parts)
