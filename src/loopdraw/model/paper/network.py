"""The paper's transformer VAE (section 3.2) and its objective (section 3.3)."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.model.paper.presets import Settings
from loopdraw.model.transformer import Transformer


def sinusoids(start: int, count: int, width: int, device: torch.device) -> Tensor:
    """PE[t, 2i] = sin(t / 10000^(2i / width)) and PE[t, 2i + 1] = cos(the same)."""
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(start, start + count, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


def _mlp(*sizes: int) -> nn.Sequential:
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class PaperNetwork(nn.Module):
    """Inside the network, a token's coordinates are standardised and its flag is as it was."""

    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Settings, points: int, latent: int) -> None:
        super().__init__()
        token, width = 2 * points + 1, settings.width
        sizes = settings.layers, width, settings.heads, settings.hidden
        hidden = [settings.mlp_width] * settings.mlp_layers
        self.encoder_input, self.decoder_input = nn.Linear(token, width), nn.Linear(token, width)
        self.encoder = Transformer(*sizes, classic=True)
        self.decoder = Transformer(*sizes, classic=True, causal=True)
        self.mean, self.log_variance = _mlp(width, *hidden, latent), _mlp(width, *hidden, latent)
        self.start = nn.Sequential(_mlp(latent, *hidden, token), nn.Tanh())
        self.output = nn.Linear(width, token)
        self.register_buffer("centre", torch.zeros(token))
        self.register_buffer("spread", torch.ones(token))

    def standardise(self, tokens: Tensor) -> Tensor:
        """`tokens` with zero mean and unit variance in each coordinate, over the training set."""
        return (tokens - self.centre) / self.spread

    def encode(self, tokens: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log-variance, read at a zero token put before the sequence."""
        inputs = self._placed(self.encoder_input(F.pad(tokens, (0, 0, 1, 0))), 0)
        real = None if real is None else F.pad(real, (1, 0), value=True)
        summary = self.encoder(inputs, real=real)[:, 0]
        return self.mean(summary), self.log_variance(summary)

    def embed(self, tokens: Tensor, position: int = 0) -> Tensor:
        """The decoder's input for (B, T, token) values, the first of them at `position`."""
        return self._placed(self.decoder_input(tokens), position)

    def teacher_forced(self, z: Tensor, tokens: Tensor) -> Tensor:
        """Each token predicted from z and the true ones before it. The flag is a logit."""
        shifted = torch.cat([self.start(z)[:, None].to(tokens.dtype), tokens[:, :-1]], dim=1)
        return self.output(self.decoder(self.embed(shifted)))

    @staticmethod
    def _placed(x: Tensor, position: int) -> Tensor:
        return x + sinusoids(position, x.shape[1], x.shape[2], x.device)


def reconstruction_losses(predicted: Tensor, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 2's terms, |y - x|² / 2N and the flag's cross-entropy, as means over `real` tokens.

    The equation leaves out the 2N, but the published KL weights go with it.
    """
    weights = real / real.sum()
    squared = (predicted[..., :-1] - tokens[..., :-1]).square().mean(dim=-1)
    flags = F.binary_cross_entropy_with_logits(
        predicted[..., -1], tokens[..., -1], reduction="none"
    )
    return (squared * weights).sum(), (flags * weights).sum()


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """-(1 + log σ² - μ² - σ²) / 2: the mean over the latent's numbers, summed over the batch."""
    return -0.5 * (1 + log_variance - mean.square() - log_variance.exp()).mean(dim=-1).sum()


def kl_loss(divergence: Tensor, settings: Settings, step: int) -> Tensor:
    """Equation 1: the divergence floored, then weighted, with the weight annealed."""
    ramp = 1 - 0.9 * 0.9999**step
    return ramp * settings.kl_weight * divergence.clamp(min=settings.kl_floor)


def learning_rate_factor(progress: float) -> float:
    """Level for the first 70 of the paper's 7,300 epochs, then a line down to zero."""
    return min(1.0, (1 - progress) * 7_300 / 7_230)
