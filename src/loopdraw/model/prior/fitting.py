"""Fit a `Prior` by flow matching: regress x - e at random times, on random latents x."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from loopdraw.model.prior.flow import Prior, moments, scale_of
from loopdraw.model.prior.velocities import VelocityNetwork
from loopdraw.training.optim import fast_precision, muon_and_adamw

WARMUP_STEPS = 10
MIN_TUNING_STEPS, MIN_STEPS = 50, 400  # with fewer, a network draws worse than `Prior.around`
MIXTURE_LATENTS = 1_024
COMPARED = 512  # latents on which the possible starts are compared


@dataclass(frozen=True)
class Schedule:
    """Fitting ends after `steps` or `seconds`, whichever comes first."""

    steps: float = math.inf
    seconds: float = math.inf
    stop: Callable[[], bool] = bool  # or as soon as this is true
    batch_size: int = 512
    learning_rate: float = 3e-3
    width: int = 256  # of a new network


def flow_loss(velocity: VelocityNetwork, x: Tensor) -> Tensor:
    """mean |v(t x + (1 - t) e, t) - (x - e)|², with logit-normal times (Esser et al. 2024)."""
    noise, times = torch.randn_like(x), torch.randn_like(x[:, 0]).sigmoid()
    with fast_precision(x.device):
        predicted = velocity(torch.lerp(noise, x, times[:, None]), times)
    return (predicted.float() - (x - noise)).square().mean()


def fit_prior(
    latents: np.ndarray,
    schedule: Schedule,
    starts: Sequence[Prior] = (),
    seed: int = 0,
    device: str | torch.device = "cpu",
) -> Prior:
    """A prior on (n, latent) float32 `latents`: `Prior.around` if `schedule` is too short.

    Args:
        starts: Priors to fine-tune, of which the one that fits best is taken. Without a learned
            one among them, the network starts from nothing.
    """
    began = time.monotonic()
    learned = [start for start in starts if start.is_learned]
    needed = MIN_TUNING_STEPS if learned else MIN_STEPS
    if schedule.steps < needed or schedule.seconds <= 0:
        return Prior.around(latents[:: 1 + len(latents) // (MIXTURE_LATENTS + 1)])
    mean, covariance = moments(latents)
    with torch.random.fork_rng(devices=[]):
        basis, velocity = _start(latents - mean, learned, schedule.width, seed)
        x = torch.from_numpy((latents - mean) @ np.linalg.inv(basis)).to(device)
        velocity.to(device)
        optimizers = muon_and_adamw(velocity, schedule.learning_rate, lambda name: "blocks" in name)
        rates = [optimizer.param_groups[0]["lr"] for optimizer in optimizers]
        for step in itertools.count():
            elapsed = (time.monotonic() - began) / schedule.seconds
            if (progress := max(step / schedule.steps, elapsed)) >= 1 or schedule.stop():
                break
            batch = x[torch.randint(len(x), (schedule.batch_size,), device=x.device)]
            flow_loss(velocity, batch).backward()
            factor = min(1, (step + 1) / WARMUP_STEPS) * min(1, 2 * (1 - progress))
            for optimizer, rate in zip(optimizers, rates):
                optimizer.param_groups[0]["lr"] = rate * factor
                optimizer.step()
                optimizer.zero_grad()
    if step < needed:
        return fit_prior(latents, Schedule(steps=0))
    return Prior(mean, covariance, basis, velocity.cpu())


def _start(
    centred: np.ndarray, learned: list[Prior], width: int, seed: int
) -> tuple[np.ndarray, VelocityNetwork]:
    """The basis and network of the prior that fits the `centred` latents best, or new ones."""
    some, size = centred[:: 1 + len(centred) // COMPARED], centred.shape[1]

    def standardising(basis: np.ndarray) -> np.ndarray:
        return basis * scale_of(moments(some @ np.linalg.inv(basis))[1])

    @torch.no_grad()
    def loss(start: Prior) -> float:
        torch.manual_seed(seed)
        x = torch.from_numpy(some @ np.linalg.inv(standardising(start.basis)))
        return float(flow_loss(cast("VelocityNetwork", start.velocity), x))

    torch.manual_seed(seed)
    if not learned:
        return standardising(np.eye(size, dtype=np.float32)), VelocityNetwork(size, width)
    best = min(learned, key=loss)
    return standardising(best.basis), copy.deepcopy(cast("VelocityNetwork", best.velocity))
