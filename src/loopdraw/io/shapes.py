"""Open any file that holds a shape, and find such files in a folder."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.meshes import MESH_SUFFIXES, load_mesh
from loopdraw.io.stacks import STACK_SUFFIXES, TABLE_SUFFIXES, is_dicom, load_body

if TYPE_CHECKING:
    import trimesh


_MODEL_FILES = ("config.json", "history.json")


def is_stack_file(path: PathLike) -> bool:
    """Whether `path` holds a stack or contours: by its suffix, or as DICOM or SVG planes."""
    path, lower = Path(path), str(path).lower()
    if lower.endswith((*STACK_SUFFIXES, *MESH_SUFFIXES)):
        return lower.endswith(STACK_SUFFIXES)
    with suppress(InputError, OSError):  # the reader of meshes will say what is wrong
        return path.is_dir() or is_dicom(path)
    return False


def load_shape(
    path: PathLike,
    up: str | None = None,
    name: str | None = None,
    fill: bool = False,
    *,
    appearance: bool = True,
    assume_up: str = "y",
) -> "trimesh.Trimesh | LoopStack":
    """A stack from a stack or contour file, and otherwise a mesh.

    Sections that are not parallel give a mesh too: the solid through them.

    Args:
        path: Any file that `load_stack` or `load_mesh` reads.
        up: The up axis of a mesh file, by default y.
        name: The structure or label to take from a contour file that holds several.
        fill: The drawn sections of a contour file are of one body: fill in those between.
        appearance: Keep a mesh's colours and textures.
        assume_up: The up axis of a mesh file that states none, if `up` is not given.
    """
    if not is_stack_file(path):
        if fill:
            raise InputError(f"{path}: --fill (fill=) is for contours, but this is a mesh")
        return load_mesh(path, up, appearance=appearance, assume_up=assume_up)
    if isinstance(body := load_body(path, name, fill), LoopStack):
        return body
    from loopdraw.geometry.filling.curves import TiltedStack, as_level_stack, as_trimesh

    with about(path):
        scanned = isinstance(body, TiltedStack) and body.stack.patient
        return as_level_stack(body) if scanned else as_trimesh(body)


def _report_unread(error: OSError) -> None:
    if isinstance(error, PermissionError):
        print(f"Skipped {error.filename}: permission to read it is denied", file=sys.stderr)


def shape_files(folder: Path, out: Path | None = None) -> list[Path]:
    """The mesh and stack files at any depth of `folder`, sorted.

    Hidden files, the JSON files of a model, and everything under `out` are left out. So are CSV
    files, which in a dataset are mostly lists of its shapes.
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
            and not name.lower().endswith(TABLE_SUFFIXES)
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
