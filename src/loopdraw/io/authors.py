"""The dataset layout of the LoopDraw authors' code.

`train/` and optionally `test/` each hold `planespec.txt`, and meshes or a cache of their loops.
"""

import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, about, check_count
from loopdraw.files import PathLike, check_readable
from loopdraw.geometry.frames import check_axis, to_planes
from loopdraw.geometry.polygons import orient_by_nesting
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.shapes import shape_files
from loopdraw.limits import MAX_JSON_BYTES, MAX_PLANES
from loopdraw.progress import console

PLANE_SPEC, CACHE = "planespec.txt", "preprocessed_cache.npz"
_POLYLINES = 3  # the authors' loop_repr_type for loops stored as points
_MAX_CACHE_BYTES = 8 * MAX_JSON_BYTES


@dataclass(frozen=True)
class PlaneSpec:
    """What planespec.txt says: `planes` evenly spaced planes along `axis`, ends included."""

    axis: str
    planes: int
    lowest: float
    highest: float

    @property
    def heights(self) -> np.ndarray:
        return np.linspace(self.lowest, self.highest, self.planes)


def is_authors_layout(folder: PathLike) -> bool:
    """Whether `folder` has a `train/` with the authors' plane file or cache."""
    return any((Path(folder) / "train" / name).is_file() for name in (PLANE_SPEC, CACHE))


def read_plane_spec(path: Path) -> PlaneSpec:
    """The planes in a planespec.txt."""
    with about(path):
        try:
            axis, count, low, high = check_readable(path, 2**16).read_text("utf-8-sig").split()
            planes, lowest, highest = int(count), float(low), float(high)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                "must be four lines of UTF-8 text: the axis letter, the number of planes, "
                "the lowest height and the highest"
            ) from error
        if not -math.inf < lowest < highest < math.inf:
            raise InputError(f"the lowest height, {lowest}, must be below the highest, {highest}")
        planes = check_count("the number of planes", planes, 2, MAX_PLANES)
        return PlaneSpec(check_axis(axis), planes, lowest, highest)


def read_split(folder: Path) -> list[Path | LoopStack]:
    """The folder's mesh files if it has any, and otherwise the stacks in its cache.

    Cached shapes whose heights are unknown are reported and left out.
    """
    if (files := shape_files(folder)) or not (folder / CACHE).exists():
        return list(files)
    with about(folder / CACHE):
        return list(_read_cache(folder / CACHE))


def _read_cache(path: Path) -> list[LoopStack]:
    planes, sequences, names = _cache_arrays(path)
    axis = "xyz"[np.abs(planes[0, 0]).argmax()]
    frames = to_planes(planes, axis)  # each plane's normal, origin, u and v, in our coordinates
    if np.abs(frames[:, 0, :2]).max() > 1e-6:
        raise InputError("its planes must all lie across x, y or z")
    order = np.argsort(frames[:, 1, 2])
    stacks = []
    for name, rows in zip(names, sequences):
        rows = rows[rows[:, :-1].any(axis=1)]  # without the end token and the padding
        starts = np.flatnonzero(rows[:, -1] > 0.5)
        if len(starts) != len(planes) or starts[0] != 0:
            console.print(
                f"Skipped {name} in {path}: it has loops for {len(starts)} of the {len(planes)} "
                "planes, and the cache does not say which, so their true heights are unknown"
            )
            continue
        loops = [
            orient_by_nesting(_distinct(part[:, :-1].reshape(len(part), -1, 2) @ uv + origin))
            for part, origin, uv in zip(
                np.split(rows, starts[1:]), frames[:, 1, :2], frames[:, 2:, :2]
            )
        ]
        stacks.append(LoopStack(axis, frames[order, 1, 2], [loops[k] for k in order]))
    return stacks


def _distinct(loops: np.ndarray) -> list[np.ndarray]:
    """The loops without repeated points, and without those that have under three left."""
    kept = [loop[np.abs(loop - np.roll(loop, 1, axis=0)).max(axis=1) > 1e-9] for loop in loops]
    return [loop for loop in kept if len(loop) >= 3]


def _cache_arrays(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The cache's (P, 4, 3) planes, its (M, T, 65) sequences and a name for each sequence."""
    try:
        with zipfile.ZipFile(check_readable(path)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_CACHE_BYTES:
                raise InputError(f"unpacks to more than the limit of {_MAX_CACHE_BYTES:,} bytes")
        with np.load(path, allow_pickle=False) as cache:
            if missing := {"planes", "meshes_reprs", "loop_repr_type"} - set(cache):
                raise InputError(f"lacks the array {min(missing)!r}")
            if (kind := cache["loop_repr_type"].item()) != _POLYLINES:
                raise InputError(f"loop_repr_type is {kind}; only {_POLYLINES}, polylines, is read")
            planes = as_numbers(cache["planes"], "planes")
            sequences = as_numbers(cache["meshes_reprs"], "meshes_reprs")
            names = np.ravel(cache.get("loaded_obj_filenames", [])).astype(str).tolist()
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"is not a readable cache of plain arrays: {error}") from error
    if planes.shape[1:] != (4, 3) or not len(planes):
        raise InputError(f"planes must have shape (P, 4, 3), not {planes.shape}")
    if sequences.ndim != 3 or sequences.shape[2] < 7 or sequences.shape[2] % 2 == 0:
        raise InputError(f"meshes_reprs must have shape (M, T, 65), not {sequences.shape}")
    if len(names) != len(sequences):
        names = [f"shape {i}" for i in range(len(sequences))]
    return planes, sequences, names
