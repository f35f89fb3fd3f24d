"""Edit lists as JSON files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loopdraw.editing import Edit, edits_from_document, edits_to_document
from loopdraw.errors import about
from loopdraw.files import PathLike, read_json, write_json
from loopdraw.geometry.stack import LoopStack


@dataclass(frozen=True)
class FilesIn:
    """Opens drawings and donors by their path from `folder`, and slices donors that are meshes."""

    folder: Path
    axis: str = "y"
    planes: int = 40
    up: str | None = None

    def outlines(self, name: str) -> list[np.ndarray]:
        from loopdraw.io.svg import load_outlines

        return load_outlines(self.folder / name)

    def donor(self, name: str) -> LoopStack:
        from loopdraw.geometry.slicing import slice_mesh
        from loopdraw.io.shapes import load_shape

        shape = load_shape(self.folder / name, up=self.up)
        if isinstance(shape, LoopStack):
            return shape
        return slice_mesh(shape, self.axis, self.planes, points=None)


def load_edits(
    path: PathLike, *, axis: str = "y", planes: int = 40, up: str | None = None
) -> list[Edit]:
    """The edits in a JSON file. `axis`, `planes` and `up` say how to slice a donor mesh."""
    with about(path):
        return edits_from_document(read_json(path), FilesIn(Path(path).parent, axis, planes, up))


def save_edits(edits: Iterable[Edit], path: PathLike, *, force: bool = False) -> None:
    """Write edits, donors included, as one JSON file that needs no other."""
    write_json(path, edits_to_document(edits), force=force)
