"""The 3D-R2N2 dataset (Choy et al., 2016): renderings, voxels, meshes and a split file."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from loopdraw.errors import InputError, about
from loopdraw.files import check_readable, read_json
from loopdraw.geometry.surface.voxels import voxels_to_mesh
from loopdraw.io.datasets import hold_out
from loopdraw.io.meshes import load_mesh
from loopdraw.limits import MAX_VOXELS_PER_SIDE

if TYPE_CHECKING:
    import trimesh

RENDERINGS, METADATA = "ShapeNetRendering", "rendering_metadata.txt"
FOV = 49.1  # degrees; the metadata's own last column is not the field of view
DISTANCE = 1.75  # of the camera, where the metadata says 1


class View(NamedTuple):
    """A rendering, and where its camera stood in the terms of `render`."""

    image: Path
    azimuth: float
    elevation: float
    distance: float


@dataclass(frozen=True)
class Entry:
    """One model. It has a mesh, voxels or both; `numbers` are the views that the split allows."""

    metadata: Path
    mesh: Path | None
    voxels: Path | None
    numbers: tuple[int, ...] | None

    def views(self) -> list[View]:
        """The renderings that exist and that the split allows, with their cameras."""
        with about(check_readable(self.metadata)):
            try:
                rows = np.loadtxt(self.metadata, ndmin=2, encoding="utf-8-sig")
            except ValueError as error:
                raise InputError(f"is not a table of numbers: {error}") from error
            if rows.shape[1] < 4 or not np.isfinite(rows).all() or (rows[:, 3] <= 0).any():
                raise InputError("each line needs azimuth, elevation, roll and a distance above 0")
            views = [
                View(image, 90 - row[0], row[1], DISTANCE * row[3])
                for number, row in enumerate(rows.tolist())
                if self.numbers is None or number in self.numbers
                if (image := self.metadata.with_name(f"{number:02}.png")).is_file()
            ]
            if not views:
                raise InputError("none of its renderings is there")
        return views

    def surface(self) -> "trimesh.Trimesh":
        """The mesh, or without one the surface of the voxels."""
        if self.mesh:
            return load_mesh(self.mesh, appearance=False)
        if self.voxels:
            with about(self.voxels):
                return voxels_to_mesh(read_binvox(self.voxels))
        raise InputError(f"{self.metadata.parent.parent}: has no model.obj and no model.binvox")


def is_r2n2(folder: Path) -> bool:
    """Whether `folder`, or an `r2n2/` in it, holds the dataset's renderings."""
    return (folder / RENDERINGS).is_dir() or (folder / "r2n2" / RENDERINGS).is_dir()


def read_r2n2(folder: Path, synset: str | None = None) -> tuple[list[Entry], list[Entry]]:
    """The training and the held-out models, of one `synset` or of all.

    A split file counts if it names a training model that is there. Otherwise every tenth
    model is held out.
    """
    root = folder if (folder / RENDERINGS).is_dir() else folder / "r2n2"
    found = {
        path.parts[-4:-2]: path
        for path in sorted((root / RENDERINGS).glob(f"*/*/rendering/{METADATA}"))
        if synset in (None, path.parts[-4])
    }
    if not found:
        there = ", ".join(sorted(path.name for path in (root / RENDERINGS).iterdir()))
        raise InputError(f"{root}: has no renderings of {synset or 'any model'}; it holds {there}")

    def entry(key: tuple[str, ...], numbers: tuple[int, ...] | None = None) -> Entry:
        meshes = [home.joinpath("shapenet", *key, "model.obj") for home in (root, root.parent)]
        grids = [root.joinpath(f"ShapeNetVox{end}", *key, "model.binvox") for end in ("els", "32")]
        mesh, grid = (next(filter(Path.is_file, paths), None) for paths in (meshes, grids))
        return Entry(found[key], mesh, grid, numbers)

    for path in [*sorted(folder.glob("split*.json")), *sorted(root.glob("split*.json"))]:
        split = _read_split(path)
        training, held_out = (
            [entry(key, numbers) for key, numbers in part.items() if key in found]
            for part in (split.get("train", {}), split.get("val") or split.get("test", {}))
        )
        if training:
            return training, held_out
    return hold_out([entry(key) for key in found], [])


def _read_split(path: Path) -> dict[str, dict[tuple[str, ...], tuple[int, ...]]]:
    document = read_json(path)
    try:
        return {
            part: {
                (synset, name): tuple(map(int, numbers))
                for synset, models in synsets.items()
                for name, numbers in models.items()
            }
            for part, synsets in document.items()
        }
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: a split file is {{split: {{synset: {{id: [views]}}}}}}"
        ) from error


def read_binvox(path: Path) -> np.ndarray:
    """A binvox file's cells as booleans, indexed [x, y, z]."""
    from trimesh.exchange.binvox import parse_binvox

    data = check_readable(path, 2 * MAX_VOXELS_PER_SIDE**3 + 1024).read_bytes()
    try:
        stored = parse_binvox(io.BytesIO(data))
        values, runs = stored.rle_data.reshape(-1, 2).T
        if runs.sum(dtype=np.int64) > MAX_VOXELS_PER_SIDE**3:
            raise ValueError(f"it is past the limit of {MAX_VOXELS_PER_SIDE} cells a side")
        return np.repeat(values > 0, runs).reshape(stored.shape).transpose(0, 2, 1)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: is not a whole binvox file: {error}") from error
