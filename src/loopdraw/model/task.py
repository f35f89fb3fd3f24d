"""What training any loop model involves besides its objective: validation, and its prior."""

import copy
import math
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from loopdraw.geometry.rendering import contact_sheet
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_loops
from loopdraw.metrics import chamfer
from loopdraw.model.base import LoopModel
from loopdraw.model.prior import Prior
from loopdraw.model.prior.fitting import MIXTURE_LATENTS, Schedule, fit_prior
from loopdraw.training.task import Allowance, Task

MAX_VALIDATED = 32  # held-out shapes
CHAMFER_POINTS = 2_000
MISSED_CHAMFER = 1.0  # the score of a reconstruction with no loops
MIN_JUDGES = 8  # fewer held-out shapes cannot tell that a model has begun to overfit
OVERFIT = 1.1  # a held-out loss this many times the least so far

# The prior is fitted last, to the latents of varied training shapes.
PRIOR_SHARE, SHORT_PRIOR_SHARE = 0.15, 0.3  # of a run's time; the second up to `SHORT_PRIOR`
SHORT_PRIOR, LONGEST_PRIOR = 25.0, 480.0  # seconds; other processes give up waiting at 600
WEIGHING_SHARE, ENCODING_SHARE = 0.1, 0.25  # of the prior's time
PRIOR_STEPS = 0.4  # for each step of the network, in a run of so many epochs
LATENTS_PER_STEP, MAX_LATENTS = 24, 200_000
EXTRA_VARIATION = 0.5  # of proportions at a truncation of 1, which would narrow them
MIXTURE_SHAPES, MIXTURE_SECONDS = 192, 4.0  # for the prior that stands in until then
CHUNK = 64  # shapes in one pass of the network


class LoopTask(Task):
    """`held_out` are stacks in the unit frame, as the model's `input_stack` gives them."""

    def __init__(self, model: LoopModel, held_out: list[LoopStack]) -> None:
        super().__init__()
        self.model, self.network = model, model.network
        self.held_out = held_out[:MAX_VALIDATED]
        self.prior_starts: Sequence[Prior] = ()  # learned priors that this one may fine-tune
        self.fits_prior, self.finished = True, False
        self._least_loss, self._best_weights = math.inf, self.network.state_dict()

    @abstractmethod
    def varied_latents(
        self, indices: np.ndarray, strength: float, rng: np.random.Generator
    ) -> np.ndarray:
        """The encoder's means for these training shapes, each changed into a plausible new one.

        `strength` is a factor on the changes.
        """

    def observed_covariance(self) -> np.ndarray | None:
        """That of the training shapes' own latents, for a model that edits as its family does."""
        return None

    def prior_weights(self, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How often the prior should see each of these training shapes, from 0 to 1."""
        return np.ones(len(indices))

    def held_out_loss(self) -> float | None:
        """The training objective on `held_out`, for a task that stops on it."""
        return None

    def validate(self) -> dict[str, float]:
        if not self.held_out:
            return {}
        latents = [self.model.encode_stack(stack, 0) for stack in self.held_out]
        errors = [
            chamfer(sample_loops(made, CHAMFER_POINTS), sample_loops(true, CHAMFER_POINTS, seed=1))
            if len(made.packed.points)
            else MISSED_CHAMFER
            for made, true in zip(self.model.decode(np.stack(latents)), self.held_out)
        ]
        figures = {"chamfer": float(np.mean(errors))}
        if (loss := self.held_out_loss()) is not None:
            figures["loss"] = loss
            if loss < self._least_loss:
                self._least_loss = loss
                self._best_weights = copy.deepcopy(self.network.state_dict())
        return figures

    def finishing_seconds(self, seconds: float) -> float:
        if not self.fits_prior:
            return 0.0
        short = min(SHORT_PRIOR_SHARE * seconds, SHORT_PRIOR)
        return min(max(PRIOR_SHARE * seconds, short), LONGEST_PRIOR)

    def finish(self, allowance: Allowance) -> None:
        """Go back to the best weights if the last ones overfit, then fit the prior."""
        began, rng = time.monotonic(), np.random.default_rng(allowance.seed)
        if len(self.held_out) >= MIN_JUDGES and (self.held_out_loss() or 0) > (
            OVERFIT * self._least_loss
        ):
            self.network.load_state_dict(self._best_weights)
        if not self.fits_prior:
            return
        steps = PRIOR_STEPS * allowance.steps
        count = int(min(max(LATENTS_PER_STEP * steps, CHUNK), MAX_LATENTS))
        latents, truncation = self.prior_latents(count // 4, count, rng, allowance.seconds)
        schedule = Schedule(steps, allowance.seconds - (time.monotonic() - began), allowance.stop)
        starts, device = self.prior_starts, self.model.device
        prior = fit_prior(latents, schedule, starts, allowance.seed, device)
        self.model.prior = replace(prior, truncation=truncation) if prior.is_learned else prior
        self.finished = True

    def prior_latents(
        self, shapes: int, count: int, rng: np.random.Generator, seconds: float = math.inf
    ) -> tuple[np.ndarray, float]:
        """Up to `count` varied latents of up to `shapes` training shapes, within their shares
        of `seconds`; and the `Prior.truncation` that suits them."""

        def chunks(indices: np.ndarray, share: float) -> Iterator[np.ndarray]:
            deadline = time.monotonic() + share * seconds
            for start in range(0, len(indices), CHUNK):
                yield indices[start : start + CHUNK]
                if time.monotonic() > deadline:
                    return

        pool = rng.permutation(self.examples)[:shapes]
        weights = np.concatenate([self.prior_weights(c, rng) for c in chunks(pool, WEIGHING_SHARE)])
        chosen = rng.choice(pool[: len(weights)], count, p=weights / weights.sum())
        # The more of a family the network draws raggedly, the more lies between its clean shapes.
        truncation = float(np.float32(1 - weights.mean()))
        strength = 1 + EXTRA_VARIATION * truncation
        latents = [self.varied_latents(c, strength, rng) for c in chunks(chosen, ENCODING_SHARE)]
        return np.concatenate(latents), truncation

    def save(self, folder: Path) -> None:
        if not self.finished:
            count = min(MIXTURE_LATENTS, 4 * self.examples)
            latents, _ = self.prior_latents(
                MIXTURE_SHAPES, count, np.random.default_rng(0), MIXTURE_SECONDS
            )
            self.model.prior = Prior.around(latents)
        self.model.prior = replace(self.model.prior, observed=self.observed_covariance())
        self.model.save(folder, force=True)

    def preview(self) -> Image.Image | None:
        """Drawn as loops, which is quick and works from the first step on."""
        latents = self.model.prior.sample(8, np.random.default_rng(0))
        stacks = [stack for stack in self.model.decode(latents) if len(stack.packed.points)]
        return contact_sheet(stacks, columns=4, size=224, show="loops") if stacks else None
