"""The settings of one training run: its folder, budget, seed and devices."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from accelerate import Accelerator

from loopdraw.errors import InputError, check_count, check_positive, check_seed, warn
from loopdraw.files import check_writable
from loopdraw.training.folder import CONFIG
from loopdraw.training.locking import locked
from loopdraw.training.optim import has_fast_bf16

CHECKPOINT = "training.safetensors"
REPLACING = ".replacing"  # marks a folder from the start of a forced run to its first save
DEFAULT_MINUTES = 20.0


@dataclass(frozen=True)
class Run:
    """Make this first: the clock starts with it, and it refuses bad options before any work.

    With both `minutes` and `epochs`, the run ends at whichever comes first. Do all its work,
    preparing the data too, inside `with run.holding_folder():`.
    """

    folder: Path
    minutes: float | None = None
    epochs: int | None = None
    seed: int = 0
    resume: bool = False
    force: bool = False
    started: float = field(default_factory=time.monotonic)
    _holds: list[Path] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.epochs is not None:
            check_count("epochs", self.epochs, 1, 10**7)
        if self.minutes is not None:
            check_positive("minutes", self.minutes)
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder}: is a file, but a model needs a folder")
        check_writable(self.folder)
        self._check_may_use()

    @property
    def _folder_is_used(self) -> bool:
        return any(not path.name.startswith(".") for path in self.folder.glob("*"))

    def _check_may_use(self) -> None:
        resumable = any((self.folder / name).is_file() for name in (CHECKPOINT, REPLACING))
        if self._folder_is_used and not (self.force or (self.resume and resumable)):
            advice = (
                f"it has no {CHECKPOINT} to resume from, so --force starts again"
                if self.resume
                else "--resume goes on training it and --force starts again"
            )
            raise InputError(f"{self.folder}: already exists; {advice}")

    @contextmanager
    def holding_folder(self) -> Iterator[None]:
        """Lock the folder against other runs, and mark a model that this run will replace.

        Blocks may be nested.
        """
        if self._holds or not self.accelerator.is_main_process:
            yield
            return
        with locked(self.folder):
            self._check_may_use()  # another run may have ended since this one was made
            marker = self.folder / REPLACING
            if self.resume and marker.exists():
                warn(
                    f"{self.folder}: the run that was to replace its model ended before its "
                    "first save, so training starts again"
                )
            marks = self._folder_is_used and not (self.resuming or marker.exists())
            if marks:
                marker.touch()
            self._holds.append(self.folder)
            try:
                yield
            except InputError:  # a refused run leaves the old model to be resumed
                if marks:
                    marker.unlink(missing_ok=True)
                raise
            finally:
                self._holds.clear()

    @cached_property
    def resuming(self) -> bool:
        """False after a run that was killed before its first save ended: that one starts afresh."""
        saved = all((self.folder / name).is_file() for name in (CHECKPOINT, CONFIG))
        return self.resume and saved and not (self.folder / REPLACING).exists()

    @cached_property
    def accelerator(self) -> Accelerator:
        """The run's device, precision and group of processes."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        return Accelerator(
            cpu=device.type == "cpu", mixed_precision="bf16" if has_fast_bf16(device) else "no"
        )

    @property
    def budget(self) -> float:
        """Seconds allowed for the whole run."""
        if self.minutes is None:
            return math.inf if self.epochs else DEFAULT_MINUTES * 60
        return self.minutes * 60

    def seconds_left(self) -> float:
        """Of the budget; negative once it is spent."""
        return self.budget - (time.monotonic() - self.started)
