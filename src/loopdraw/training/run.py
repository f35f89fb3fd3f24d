"""The settings of one training run: its folder, budget, seed and devices."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from accelerate import Accelerator

from loopdraw.errors import InputError, check_count, check_positive, check_seed
from loopdraw.files import check_writable
from loopdraw.training.folder import CONFIG
from loopdraw.training.optim import has_fast_bf16

CHECKPOINT = "training.safetensors"
DEFAULT_MINUTES = 20.0


@dataclass(frozen=True)
class Run:
    """Make this first: the clock starts with it, and it refuses bad options before any work.

    With both `minutes` and `epochs`, the run ends at whichever comes first.
    """

    folder: Path
    minutes: float | None = None
    epochs: int | None = None
    seed: int = 0
    resume: bool = False
    force: bool = False
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.epochs is not None:
            check_count("epochs", self.epochs, 1, 10**7)
        if self.minutes is not None:
            check_positive("minutes", self.minutes)
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder}: is a file, but a model needs a folder")
        check_writable(self.folder)
        used = any(not path.name.startswith(".") for path in self.folder.glob("*"))
        if used and not (self.force or (self.resume and (self.folder / CHECKPOINT).is_file())):
            advice = (
                f"it has no {CHECKPOINT} to resume from, so --force starts again"
                if self.resume
                else "--resume goes on training it and --force starts again"
            )
            raise InputError(f"{self.folder}: already exists; {advice}")

    @cached_property
    def resuming(self) -> bool:
        """False after a run that was killed before its first save ended: that one starts afresh."""
        return self.resume and all((self.folder / name).is_file() for name in (CHECKPOINT, CONFIG))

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
