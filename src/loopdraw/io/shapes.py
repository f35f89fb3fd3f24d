"""Open any file that holds a shape, and find such files in a folder."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.errors import InputError
from loopdraw.files import PathLike
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.meshes import MESH_SUFFIXES, load_mesh
from loopdraw.io.stacks import STACK_SUFFIXES, load_stack

if TYPE_CHECKING:
    import trimesh


_MODEL_FILES = ("config.json", "history.json")


def is_stack_file(path: PathLike) -> bool:
    """Whether the suffix of `path` is that of a stack or of contours."""
    return str(path).lower().endswith(STACK_SUFFIXES)


def load_shape(
    path: PathLike, up: str | None = None, name: str | None = None
) -> "trimesh.Trimesh | LoopStack":
    """A stack from a stack or contour file, and otherwise a mesh.

    Args:
        path: Any file that `load_stack` or `load_mesh` reads.
        up: The up axis of a mesh file, by default y.
        name: The structure or label to take from a contour file that holds several.
    """
    return load_stack(path, name=name) if is_stack_file(path) else load_mesh(path, up=up)


def _report_unread(error: OSError) -> None:
    if isinstance(error, PermissionError):
        print(f"Skipped {error.filename}: permission to read it is denied", file=sys.stderr)


def shape_files(folder: Path, out: Path | None = None) -> list[Path]:
    """The mesh and stack files at any depth of `folder`, sorted.

    Hidden files, the JSON files of a model, and everything under `out` are left out.
    """
    written = out and out.resolve()
    files = []
    for parent, inner, names in os.walk(folder, onerror=_report_unread):
        inner[:] = [
            name for name in inner if name[0] != "." and Path(parent, name).resolve() != written
        ]
        own = _MODEL_FILES if "model.safetensors" in names else ()
        files += [
            Path(parent, name)
            for name in names
            if name.lower().endswith((*MESH_SUFFIXES, *STACK_SUFFIXES))
            and name[0] != "."
            and name not in own
        ]
    return sorted(files)


def expand_folders(paths: Iterable[Path], out: Path | None = None) -> list[Path]:
    """`paths` with each folder replaced by its `shape_files`."""
    files = []
    for path in paths:
        if not (found := shape_files(path, out) if os.path.isdir(path) else [path]):  # noqa: PTH112
            raise InputError(f"{path}: holds no meshes or contour files")
        files += found
    if not files:
        raise InputError("no shapes were given: name meshes, stacks or a folder of them")
    return list(dict.fromkeys(files))


def distinct_stems(paths: Iterable[Path]) -> list[str]:
    """A name for each file's outputs: its stem, numbered where an earlier file has taken that."""
    names: dict[str, str] = {}
    for path in paths:
        name = stem = Path(path.name.removesuffix(".gz")).stem.removesuffix(".loops")
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())
