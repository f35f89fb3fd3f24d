"""What a reader finds in a mesh file, and the note in which our own files state their frame."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.frames import unit_symbol
from loopdraw.geometry.surface.appearance import Appearance

# 3D Slicer reads SPACE=LPS too.
_FRAME_NOTE = re.compile(rb"LoopDraw up=([xyz]) units=(\w+)( SPACE=LPS)?")


class Contents(NamedTuple):
    """A file's mesh, in its own coordinates and order."""

    vertices: np.ndarray
    faces: np.ndarray
    appearance: Appearance | None = None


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
