"""A rectified flow (Liu, Gong and Liu 2023; Lipman et al. 2023) from noise to latents.

With x a standardised latent and e ~ N(0, I), the *state* at time t is t x + (1 - t) e. A velocity
field v(state, t) = E[x - e | state] carries noise at t = 0 to latents at t = 1, and back.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor

from loopdraw.model.prior.velocities import (
    GuidedVelocity,
    MixtureVelocity,
    Velocity,
    VelocityNetwork,
)
from loopdraw.training.folder import Tensors, prefixed, under

SOLVER_STEPS = 12  # of the midpoint method, from noise to a latent
SOLVED_AT_ONCE = 512
GUIDANCE, NOISE_CUT = 0.6, 0.18  # at a `truncation` of 1: the weight, and the share of noise lost
MIN_SCALE = 1e-3  # of a family of one shape


@dataclass(frozen=True, eq=False)
class Prior:
    """What a family's latents are like. It runs on the CPU, and takes and gives float32 arrays."""

    mean: np.ndarray  # (latent,)
    covariance: np.ndarray = field(repr=False)  # (latent, latent)
    basis: np.ndarray = field(repr=False)  # a latent is mean + x @ basis
    velocity: VelocityNetwork | MixtureVelocity = field(repr=False)
    _anchors: np.ndarray | None = field(default=None, repr=False)  # what `around` was given
    # The covariance of the training shapes as they are, where the flow saw varied ones.
    observed: np.ndarray | None = field(default=None, repr=False)
    # From 0 to 1: how closely `sample` keeps to the likeliest latents of a learned prior.
    truncation: float = 0.0

    @classmethod
    def around(cls, latents: np.ndarray, spread: float = 0.3) -> Self:
        """A prior that needs no training, and stays near the (n, latent) `latents`.

        Args:
            spread: How far a draw strays from one, as a share of the way to its neighbours.
        """
        latents = np.ascontiguousarray(latents)
        mean, covariance = moments(latents)
        scale = scale_of(covariance)
        velocity = MixtureVelocity(
            torch.from_numpy((latents - mean) / scale), float(np.float32(spread))
        )
        return cls(mean, covariance, scale * np.eye(len(mean), dtype=np.float32), velocity, latents)

    @property
    def is_learned(self) -> bool:
        """False for a prior from `around`."""
        return isinstance(self.velocity, VelocityNetwork)

    @cached_property
    def directions(self) -> np.ndarray:
        """(latent, latent) principal directions as rows, longest first, each one deviation long."""
        return _principal_directions(self.covariance)

    @cached_property
    def observed_directions(self) -> np.ndarray:
        """Those of the shapes as they are, since random variation hides what goes with what."""
        return self.directions if self.observed is None else _principal_directions(self.observed)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.basis)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, latent) random latents."""
        noise = rng.standard_normal((count, len(self.mean)), dtype=np.float32)
        if not self.truncation:
            return self.from_noise(noise)
        covariance = torch.tensor(self._inverse.T @ self.covariance @ self._inverse)
        guided = GuidedVelocity(self.velocity, covariance, GUIDANCE * self.truncation)
        noise *= 1 - NOISE_CUT * self.truncation
        return self.mean + _solve(guided, noise, 0.0, 1.0) @ self.basis

    def from_noise(self, states: np.ndarray, time: float = 0.0) -> np.ndarray:
        """The latents that (B, latent) `states` at `time` flow to. At time 0 they are noise."""
        return self.mean + _solve(self.velocity, states, time, 1.0) @ self.basis

    def to_noise(self, latents: np.ndarray, time: float = 0.0) -> np.ndarray:
        """The inverse of `from_noise`, up to the solver's error."""
        return _solve(self.velocity, (latents - self.mean) @ self._inverse, 1.0, time)

    def noised(self, latents: np.ndarray, time: float, noise: np.ndarray) -> np.ndarray:
        """The states at `time` of (B, latent) `latents`, mixed with N(0, I) `noise`."""
        return time * (latents - self.mean) @ self._inverse + (1 - time) * noise

    def to_tensors(self) -> Tensors:
        """What `from_tensors` reads."""
        observed = {} if self.observed is None else {"observed": torch.tensor(self.observed)}
        if isinstance(self.velocity, MixtureVelocity):
            spread = torch.tensor(self.velocity.spread)
            return {"anchors": torch.tensor(self._anchors), "spread": spread, **observed}
        return {
            "mean": torch.from_numpy(self.mean),
            "covariance": torch.from_numpy(self.covariance),
            "basis": torch.from_numpy(self.basis),
            "truncation": torch.tensor(self.truncation),
            **observed,
            **prefixed("velocity", self.velocity.state_dict()),
        }

    @classmethod
    def from_tensors(cls, tensors: Tensors, latent: int) -> Self:
        """The stored prior over `latent` numbers. Damage raises an error that `opening` names."""
        stored = tensors.get("observed")
        observed = None if stored is None else stored.float().numpy().reshape(latent, latent)
        if "anchors" in tensors:
            if not (anchors := tensors["anchors"]).is_floating_point() or not anchors.numel():
                raise ValueError("the prior has no latents")
            mixture = cls.around(anchors.numpy().reshape(-1, latent), float(tensors["spread"]))
            return replace(mixture, observed=observed)
        with torch.device("meta"):
            velocity = VelocityNetwork(latent, len(tensors["velocity.input.bias"]))
        velocity.load_state_dict(under("velocity", tensors), assign=True)
        mean = tensors["mean"].float().numpy().reshape(latent)
        covariance, basis = (
            tensors[name].float().numpy().reshape(latent, latent)
            for name in ("covariance", "basis")
        )
        if np.linalg.matrix_rank(basis) < latent:
            raise ValueError("the prior's basis is singular")
        if not 0 <= (truncation := float(tensors.get("truncation", 0))) <= 1:
            raise ValueError("the prior's truncation is not from 0 to 1")
        return cls(mean, covariance, basis, velocity, observed=observed, truncation=truncation)


@torch.inference_mode()
def _solve(velocity: Velocity, states: np.ndarray, start: float, end: float) -> np.ndarray:
    """Carry (B, latent) `states` along `velocity`, from time `start` to `end`."""
    times = torch.linspace(start, end, 1 + int(np.ceil(SOLVER_STEPS * abs(end - start))))

    def solve(x: Tensor) -> Tensor:
        for now, then in pairwise(times[:, None]):
            half = (then - now) / 2
            x = x + 2 * half * velocity(x + half * velocity(x, now), now + half)
        return x

    chunks = torch.tensor(states, dtype=torch.float32).split(SOLVED_AT_ONCE)
    return torch.cat([solve(chunk) for chunk in chunks]).numpy()


def _principal_directions(covariance: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance.astype(np.float64))
    return (np.sqrt(variances.clip(0)) * axes).T[::-1].astype(np.float32)


def moments(latents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of (n, latent) values."""
    centred = latents - (mean := latents.mean(axis=0))
    return mean, centred.T @ centred / len(latents)


def scale_of(covariance: np.ndarray) -> float:
    """The root mean square of a centred latent's numbers; never so small that it cannot divide."""
    return max(float(np.diag(covariance).mean()), MIN_SCALE**2) ** 0.5
