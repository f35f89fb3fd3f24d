"""The training and held-out shapes of a folder, in any layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from loopdraw.errors import InputError
from loopdraw.files import PathLike, check_folder
from loopdraw.geometry.stack import LoopStack
from loopdraw.io import authors
from loopdraw.io.shapes import load_shape, shape_files

if TYPE_CHECKING:
    import trimesh

T = TypeVar("T")
Source = Path | LoopStack  # a shape's file, or a stack from the authors' cache
_HOLD_OUT_EVERY = 10


@dataclass(frozen=True)
class DataSplit:
    """The shapes to train on, and those held out."""

    spec: authors.PlaneSpec | None  # only the authors' layout has one
    train: list[Source]
    held_out: list[Source]


def read_dataset(folder: PathLike) -> DataSplit:
    """The shapes of `folder`, in the authors' layout or as `split_files` finds them."""
    root = Path(folder)
    if not authors.is_authors_layout(root):
        files, held_files = split_files(root)
        return DataSplit(None, list(files), list(held_files))
    spec = authors.read_plane_spec(root / "train" / authors.PLANE_SPEC)
    if not (train := authors.read_split(root / "train")):
        raise InputError(
            f"{root / 'train'}: holds no meshes, and no usable shape in a {authors.CACHE}"
        )
    held_out = authors.read_split(root / "test") or authors.read_split(root / "val")
    return DataSplit(spec, *hold_out(train, held_out))


def open_source(source: Source, up: str | None) -> "trimesh.Trimesh | LoopStack":
    """The shape of a `source`. `up` is the up axis of a mesh file; "y" yields to the file's own."""
    if isinstance(source, LoopStack):
        return source
    return load_shape(source, None if up == "y" else up, appearance=False)


def split_files(data: PathLike) -> tuple[list[Path], list[Path]]:
    """The training and the held-out files of a dataset folder.

    Without `train/` and `val/` (or `test/`) inside, every tenth file is held out.
    """
    folder = check_folder(data)
    held = next((folder / name for name in ("val", "test") if (folder / name).is_dir()), None)
    held_out = shape_files(held) if held else []
    if (folder / "train").is_dir():
        files = shape_files(folder / "train")
    else:
        files = sorted(set(shape_files(folder)) - set(held_out))
    if not files:
        raise InputError(f"{folder}: holds no meshes or stacks")
    return hold_out(files, held_out)


def hold_out(shapes: list[T], held_out: list[T]) -> tuple[list[T], list[T]]:
    """The training and the held-out shapes. If `held_out` is empty, every tenth shape is."""
    if held_out:
        return shapes, held_out
    kept = [shape for number, shape in enumerate(shapes, 1) if number % _HOLD_OUT_EVERY]
    return kept, shapes[_HOLD_OUT_EVERY - 1 :: _HOLD_OUT_EVERY]
