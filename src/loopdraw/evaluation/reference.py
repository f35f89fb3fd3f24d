"""The real shapes that a model is measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_folder
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.authors import is_authors_layout
from loopdraw.io.datasets import Source, open_source, read_dataset
from loopdraw.io.shapes import shape_files
from loopdraw.metrics import CHAMFER_POINTS, chamfer, coarse_chamfers, near_chamfers, surface_points
from loopdraw.model.inputs import frame_of
from loopdraw.parallel import on_all_cores
from loopdraw.progress import console

T = TypeVar("T")
_HELD_OUT_NAMES = ("val", "test")


@dataclass(frozen=True)
class RealShape:
    """A held-out or training shape, with points on its surface."""

    shape: Any  # a mesh or a stack, in its own position and units
    frame: Frame
    seed: int  # one each: a shared seed would give similar meshes nearly the same points
    points: np.ndarray  # on its surface, in the unit frame

    @classmethod
    def of(cls, shape: Any, seed: int) -> "RealShape":
        frame = frame_of(shape)
        return cls(shape, frame, seed, _unit_surface(shape, frame, CHAMFER_POINTS, seed))

    def surface(self, count: int) -> np.ndarray:
        """(count, 3) points on the surface, in the unit frame."""
        return _unit_surface(self.shape, self.frame, count, self.seed)


def _unit_surface(shape: Any, frame: Frame, count: int, seed: int) -> np.ndarray:
    mesh = shape.to_mesh() if isinstance(shape, LoopStack) else shape
    return frame.to_unit(surface_points(mesh, count, seed)).astype(np.float32)


@dataclass
class Reference:
    """The held-out and training shapes of a dataset, read once for any number of models."""

    held_out: list[RealShape]
    training: list[np.ndarray]  # only their points
    notes: list[str]

    @cached_property
    def _coarse(self) -> np.ndarray:
        return coarse_chamfers([real.points for real in self.held_out], self.training)

    def best_single_chamfer(self) -> float:
        """The least mean Chamfer from one training shape to all the held-out ones."""
        best = self.training[self._coarse.mean(axis=0).argmin()]
        return float(np.mean([chamfer(best, real.points) for real in self.held_out]))

    @cached_property
    def held_out_to_training(self) -> np.ndarray:
        """(held out, training) Chamfer distances; infinite except to the nearest few."""
        clouds = [real.points for real in self.held_out]
        return near_chamfers(clouds, self.training, coarse=self._coarse)


def read_reference(
    data: PathLike, up: str | None, limit: int, training_limit: int, seed: int, unseen: bool = False
) -> Reference:
    """Read the shapes of the folder `data`. Unusable files are reported and left out.

    Args:
        up: The up axis of the files.
        limit: The most held-out shapes, chosen by `seed`.
        training_limit: The most training shapes.
        unseen: Treat every shape as held out.
    """
    training, held_out, notes = _split(check_folder(data), unseen)
    random = np.random.default_rng(seed)

    def read(
        sources: list[Source], most: int, kind: str, keep: Callable[[RealShape], T]
    ) -> list[T]:
        def attempt(index: int) -> T | None:
            try:
                with about(sources[index]):
                    return keep(RealShape.of(open_source(sources[index], up), seeds[index]))
            except InputError as error:
                console.print(f"Skipped {error}")
                return None

        if 0 < most < len(sources):
            notes.append(f"A random {most:,} of the {len(sources):,} {kind} shapes were used.")
        chosen = sorted(random.permutation(len(sources))[:most].tolist())
        seeds = random.integers(2**32, size=len(sources)).tolist()
        found = [
            x for x in on_all_cores(attempt, chosen, f"Reading {kind} shapes") if x is not None
        ]
        if skipped := len(chosen) - len(found):
            notes.append(f"{skipped:,} of the {kind} files could not be used.")
        return found

    if not (real := read(held_out, limit, "held-out", lambda real: real)):
        raise InputError(f"{data}: holds no usable meshes or stacks to measure against")
    return Reference(real, read(training, training_limit, "training", lambda r: r.points), notes)


def _split(folder: Path, unseen: bool) -> tuple[list[Source], list[Source], list[str]]:
    """The training and held-out shapes as `train` splits them, unless all are meant as unseen."""
    files, whole = shape_files(folder), folder.resolve()
    if whole.name in _HELD_OUT_NAMES and files:
        return [*shape_files(whole.parent / "train")], [*files], []
    is_held_out = [path.relative_to(folder).parts[0] in _HELD_OUT_NAMES for path in files]
    if not is_authors_layout(folder) and (unseen or all(is_held_out)):
        return [], [*files], []
    dataset = read_dataset(folder)
    if unseen or not dataset.held_out:
        note = "Every shape was treated as held out, even if the model was trained on it."
        return [], dataset.train + dataset.held_out, [note]
    if any((folder / name).is_dir() for name in _HELD_OUT_NAMES):
        return dataset.train, dataset.held_out, []
    note = "With no val/ or test/, every tenth shape is held out, as in training; see --unseen."
    return dataset.train, dataset.held_out, [note]
