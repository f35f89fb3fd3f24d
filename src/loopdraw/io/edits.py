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
class EditFiles:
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
    """The edits in a JSON file. Files that it names are found from its own folder.

    Args:
        path: An edit list; see docs/editing.md.
        axis: The axis along which a donor that is a mesh is sliced.
        planes: How many planes cut such a donor.
        up: The up axis of its file, by default y.
    """
    with about(path):
        return edits_from_document(read_json(path), EditFiles(Path(path).parent, axis, planes, up))


def save_edits(edits: Iterable[Edit], path: PathLike, *, force: bool = False) -> None:
    """Write `edits`, donors included, as one JSON file. `force` replaces one that exists."""
    write_json(path, edits_to_document(edits), force=force)
