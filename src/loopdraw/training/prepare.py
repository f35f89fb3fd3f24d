"""Turn many files into arrays: on all cores and machines, cached by content and settings."""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from accelerate.utils import gather_object

from loopdraw.caching import cache_root
from loopdraw.errors import InputError, about
from loopdraw.files import check_readable, writing
from loopdraw.io.references import referenced_files
from loopdraw.parallel import on_all_cores
from loopdraw.progress import console
from loopdraw.training.run import Run

FORMAT = "prepared-v1"
MAX_BYTES_IN_MEMORY = 2**30
MIN_SECONDS = 30.0  # allowed for preparing, however short the run
# Raise this when files of these formats come to be read differently, so that they are made again.
READER_REVISION = 2
_REVISED = (".3mf", ".glb", ".gltf", ".svg", ".dcm", ".dicom", ".nii", ".gz", ".nrrd", ".nhdr")


class Prepared(Sequence[np.ndarray]):
    """One array for each usable file. Past the first gigabyte they are memory-mapped on use."""

    def __init__(self, sources: list[Path], entries: list[Path]) -> None:
        self.sources, self.entries = sources, entries
        totals = np.cumsum([entry.stat().st_size for entry in entries])
        self._held = [
            np.load(e) for e, total in zip(entries, totals) if total < MAX_BYTES_IN_MEMORY
        ]

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> np.ndarray:  # type: ignore[override]
        if 0 <= index < len(self._held):
            return self._held[index]
        return np.asarray(np.load(self.entries[index], mmap_mode="c"))


def _is_whole(entry: Path) -> bool:
    try:
        np.load(entry, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True


def _cache_key(path: Path, settings: str) -> str:
    """A hash of the settings, of the file's content, and of that of the files it refers to."""

    def hashed(file: Path) -> "hashlib._Hash":
        with check_readable(file).open("rb") as content:
            return hashlib.file_digest(content, "sha256")

    digest, suffix = hashed(path), path.suffix.lower()
    digest.update(f"{suffix} {settings}".encode())
    if suffix in _REVISED:
        digest.update(f" reader {READER_REVISION}".encode())
    for file in referenced_files(path):
        digest.update(hashed(file).digest())
    return digest.hexdigest()


def prepare(
    files: Sequence[Path],
    make: Callable[[Path], np.ndarray],
    settings: str,
    run: Run,
    label: str = "Slicing",
    share: float = 0.5,
) -> Prepared:
    """Apply `make` to each file, unless its content was already made with these `settings`.

    A file for which `make` raises `InputError` is reported and skipped. Preparing may take
    `share` of the time that the run has left; files not reached by then are reported too.
    Processes share the files out, so machines need a common `LOOPDRAW_CACHE`.
    """
    folder, accelerator = cache_root() / FORMAT, run.accelerator
    deadline = time.monotonic() + max(share * run.seconds_left(), MIN_SECONDS)

    def make_entry(path: Path) -> tuple[Path, Path | InputError | None]:
        try:
            with about(path):
                key = _cache_key(path, settings)
                entry = folder / key[:2] / f"{key[2:32]}.npy"
                if _is_whole(entry):
                    return path, entry
                if time.monotonic() > deadline:
                    return path, None
                array = make(path)
        except InputError as error:
            return path, error
        with writing(entry, force=True) as draft:
            np.save(draft, array, allow_pickle=False)
        return path, entry

    # Shuffled, so that running out of time leaves a fair sample rather than the first names.
    order = np.random.default_rng(0).permutation(len(files))
    mine = [files[i] for i in order[accelerator.process_index :: accelerator.num_processes]]
    outcomes = dict(gather_object(on_all_cores(make_entry, mine, label)))
    usable = {path: entry for path in files if isinstance(entry := outcomes[path], Path)}
    if accelerator.is_main_process:
        for path in files:
            if isinstance(outcomes[path], InputError):
                console.print(f"Skipped {outcomes[path]}")
        if late := sum(outcome is None for outcome in outcomes.values()):
            console.print(
                f"Skipped {late:,} of {len(files):,} files: no time to prepare them within "
                "--minutes. A longer or a second run goes on from the cache."
            )
    return Prepared(list(usable), list(usable.values()))
