"""A dataset of shapes with pictures: meshes that we draw, or R2N2 with its own renderings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
import trimesh
from PIL import Image

from loopdraw.errors import InputError, about, warn
from loopdraw.files import PathLike
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.datasets import split_files
from loopdraw.io.photos import load_photo
from loopdraw.io.r2n2 import is_r2n2, read_r2n2
from loopdraw.io.shapes import load_shape
from loopdraw.parallel import on_all_cores
from loopdraw.vision.data.cameras import Viewpoint
from loopdraw.vision.data.variants import normalised
from loopdraw.vision.data.views import draw_views

T = TypeVar("T")
Views = list[tuple[Image.Image, Viewpoint]]


class MeshFolder:
    """Each shape is named by its file, and can be drawn any number of times."""

    drawn = True

    def __init__(self, folder: Path, up: str | None, photos: bool, assume_up: str = "y") -> None:
        self.training, self.held_out = split_files(folder)
        self.folder, self.up, self.photos, self.assume_up = folder, up, photos, assume_up
        self.settings = f"meshes {up} {assume_up} {photos}"

    def name(self, path: Path) -> str:
        return path.stem

    def mesh(self, path: Path) -> trimesh.Trimesh:
        shape = load_shape(path, self.up, appearance=False, assume_up=self.assume_up)
        with about(path):
            return normalised(shape.to_mesh() if isinstance(shape, LoopStack) else shape)

    def views(
        self, path: Path, mesh: trimesh.Trimesh, numbers: range, rng: np.random.Generator
    ) -> Views:
        return draw_views(mesh, len(numbers), rng, self.photos)


class R2N2Folder:
    """Each shape is named by its table of cameras, and has only the pictures that came with it."""

    drawn = False

    def __init__(self, folder: Path, synset: str | None) -> None:
        training, held_out = read_r2n2(folder, synset)
        self.entries = {entry.metadata: entry for entry in (*held_out, *training)}
        self.training = [entry.metadata for entry in training]
        self.held_out = [entry.metadata for entry in held_out]
        # The cache knows a shape by its table alone, so all else that matters is named here.
        self.settings = f"r2n2 {folder.resolve()} {list(self.entries.values())}"

    def name(self, path: Path) -> str:
        return path.parts[-3]

    def mesh(self, path: Path) -> trimesh.Trimesh:
        return normalised(self.entries[path].surface())

    def views(
        self, path: Path, mesh: trimesh.Trimesh, numbers: range, rng: np.random.Generator
    ) -> Views:
        chosen = islice(cycle(self.entries[path].views()), numbers.start, numbers.stop)
        return [(load_photo(image), Viewpoint(*camera)) for image, *camera in chosen]


ViewSource = MeshFolder | R2N2Folder


def open_view_source(
    data: PathLike,
    up: str | None = None,
    synset: str | None = None,
    photos: bool = False,
    assume_up: str = "y",
) -> ViewSource:
    """The dataset in the folder `data`: the R2N2 layout, or else meshes.

    Args:
        up: The up axis of mesh files.
        synset: The one R2N2 category to use.
        photos: Render meshes with a photographer's cameras rather than R2N2's.
        assume_up: The up axis of mesh files that state none, if `up` is not given.
    """
    folder = Path(data)
    if is_r2n2(folder):
        return R2N2Folder(folder, synset)
    return MeshFolder(folder, up, photos, assume_up)


def pictures_of(
    source: ViewSource, path: Path, mesh: trimesh.Trimesh, count: int, seed: int
) -> list[Image.Image]:
    """`count` test pictures of a shape; if rendered, with cameras and lights unlike training."""
    rng = np.random.default_rng([seed, *source.name(path).encode(errors="replace")])
    return [picture for picture, _ in source.views(path, mesh, range(count), rng)]


def at_most(files: Sequence[Path], count: int | None, seed: int = 0) -> list[Path]:
    """A random `count` of `files` (all, for None), in their own order."""
    return [files[i] for i in sorted(np.random.default_rng(seed).permutation(len(files))[:count])]


def each_usable(work: Callable[[Path], T], files: Sequence[Path], label: str) -> dict[Path, T]:
    """`work` on every file, on all cores. Those that it refuses are reported and left out."""

    def attempt(path: Path) -> T | InputError:
        try:
            with about(path):
                return work(path)
        except InputError as error:
            return error

    results = {}
    with one_thread_each():
        for path, result in zip(files, on_all_cores(attempt, files, label)):
            if isinstance(result, InputError):
                warn(f"skipped {result}")
            else:
                results[path] = result
    return results


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep torch from starting more threads, while there is one on every core already."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def usable_meshes(source: ViewSource, files: Iterable[Path]) -> Iterator[trimesh.Trimesh]:
    """The meshes of `files` that can be read. The others are reported later, in preparation."""
    for path in files:
        with suppress(InputError):
            yield source.mesh(path)
