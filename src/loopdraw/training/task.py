"""What a model tells the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

Batch = dict[str, Tensor]

WARMUP_STEPS = 30
DECAY_SHARE = 0.8  # the last share of the budget, over which the learning rate falls to zero


class Clock(NamedTuple):
    """How far a training run has come."""

    step: int
    progress: float  # from 0 to 1 over the budget


class Allowance(NamedTuple):
    """What `Task.finish` may spend."""

    seconds: float  # infinite in a run of so many epochs
    steps: float  # those that training took; infinite in a run that ended by the clock
    seed: int
    stop: Callable[[], bool]  # whether the user has asked to stop


class Task(nn.Module, ABC):
    """A module whose parameters are trained, and whose `forward` is the objective."""

    examples: int  # in one epoch
    batch_size: int  # for each process
    max_gradient_norm: float | None = 1.0

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Batch:
        """Draw a batch on the CPU, using no randomness but `rng`. May run in a worker process."""

    @abstractmethod
    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        """Named scalars to log; "loss" is minimised. Runs under bfloat16 autocast where fast."""

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Optimizers that cover the parameters, each at its highest learning rate."""

    def rate(self, clock: Clock) -> float:
        """The factor on every learning rate: warm-up, a plateau, then linear decay."""
        return min(1.0, (clock.step + 1) / WARMUP_STEPS) * min(
            1.0, (1 - clock.progress) / DECAY_SHARE
        )

    def validate(self) -> dict[str, float]:
        """Named figures on held-out data. Runs at every save, so keep it to a second or two."""
        return {}

    def finishing_seconds(self, seconds: float) -> float:
        """How much of a run of so many `seconds` to keep for `finish`."""
        return 0.0

    def finish(self, allowance: Allowance) -> None:
        """Work that needs the final weights. Runs in the main process, before the last save."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a model that is ready to use."""

    def preview(self) -> Image.Image | None:
        """A picture of what the model makes now; called after `save`."""
        return None
