"""The velocity fields of a `Prior`. Each maps (B, latent) states and (B,) or (1,) times."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor, nn

from loopdraw.model.linear import Linear

Velocity = Callable[[Tensor, Tensor], Tensor]

BLOCKS, FREQUENCIES = 4, 16
NEIGHBOURS = 8  # that shape each Gaussian of a mixture
MIN_VARIANCE = 1e-4  # of such a Gaussian, in any direction


class VelocityNetwork(nn.Module):
    """A residual MLP, whose every block is told the time."""

    def __init__(self, latent: int, width: int) -> None:
        super().__init__()
        self.time = nn.Sequential(
            nn.Linear(2 * FREQUENCIES, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.input = nn.Linear(latent, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                Linear(width, 2 * width),
                nn.SiLU(),
                Linear(2 * width, width),
            )
            for _ in range(BLOCKS)
        )
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, latent))

    def forward(self, states: Tensor, times: Tensor) -> Tensor:
        angles = times[:, None] * torch.linspace(1, 30, FREQUENCIES, device=times.device)
        condition = self.time(torch.cat([angles.sin(), angles.cos()], dim=1))
        hidden = self.input(states)
        for block in self.blocks:
            hidden = hidden + block(hidden + condition)
        return self.output(hidden)


class GuidedVelocity:
    """A `velocity`, pushed away from that of a Gaussian with the (latent, latent) `covariance`.

    This is autoguidance (Karras et al. 2024). A briefly fitted flow errs towards that Gaussian, and
    so ends between the family's shapes. The push, `weight` times their difference, offsets that.
    """

    def __init__(self, velocity: Velocity, covariance: Tensor, weight: float) -> None:
        self.velocity, self.weight = velocity, weight
        self.variances, self.axes = torch.linalg.eigh(covariance)

    def __call__(self, states: Tensor, times: Tensor) -> Tensor:
        """All states share one time."""
        t, variances = float(times), self.variances.clamp(min=MIN_VARIANCE)
        slopes = (t * variances - (1 - t)) / (t * t * variances + (1 - t) ** 2)
        gaussian = states @ self.axes * slopes @ self.axes.T
        return gaussian.lerp(self.velocity(states, times), 1 + self.weight)


class MixtureVelocity:
    """The exact field of a mixture of Gaussians, one at each of the (n, latent) `centres`.

    Each reaches `spread` of the way to its nearest neighbours, as in manifold Parzen windows
    (Vincent and Bengio 2002). It serves a model whose training stopped before its prior's began.
    """

    def __init__(self, centres: Tensor, spread: float) -> None:
        self.centres, self.spread = centres, spread

    @cached_property
    def _shapes(self) -> tuple[Tensor, Tensor]:
        """Each Gaussian's (n, k, latent) unit axes, and its (n, k) extra variance along them."""
        count = min(NEIGHBOURS + 1, len(self.centres))
        nearest = torch.cdist(self.centres, self.centres).topk(count, largest=False).indices
        offsets = self.centres[nearest] - self.centres[:, None]
        _, lengths, axes = torch.linalg.svd(offsets, full_matrices=False)
        return axes.contiguous(), (self.spread * lengths).square() / max(count - 1, 1)

    def __call__(self, states: Tensor, times: Tensor) -> Tensor:
        """All states share one time."""
        (axes, extra), centres, t = self._shapes, self.centres, float(times)
        flat = axes.flatten(0, 1)
        across = t * t * MIN_VARIANCE + (1 - t) ** 2  # a state's variance, off the axes
        along = across + t * t * extra
        offsets = (states @ flat.T).view(len(states), *extra.shape)
        offsets -= t * (axes @ centres[..., None])[..., 0]  # (B, n, k)
        energies = torch.cdist(states, t * centres).square() / across + along.log().sum(dim=1)
        energies += (offsets.square() * (1 / along - 1 / across)).sum(dim=2)
        weights = (-energies / 2).softmax(dim=1)
        weights *= weights > 1e-12  # subnormal numbers are slow
        # Given its Gaussian, the velocity is linear in the state, with these slopes.
        slope = (t * MIN_VARIANCE - (1 - t)) / across
        slopes = (t * (MIN_VARIANCE + extra) - (1 - t)) / along - slope
        centre = weights @ centres
        shaped = (weights[..., None] * slopes * offsets).flatten(1) @ flat
        return centre + slope * (states - t * centre) + shaped
