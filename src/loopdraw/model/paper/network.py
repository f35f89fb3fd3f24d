"""The paper's transformer VAE (section 3.2) and its objective (section 3.3)."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.model.paper.presets import Settings
from loopdraw.model.paper.tokens import empty_token
from loopdraw.model.transformer import Transformer

# The share of sequences whose hidden loops look like empty planes. With none, the decoder learns
# to follow one wrongly empty plane with more.
HIDDEN_AS_EMPTY = 0.15


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """PE[t, 2i] = sin(t / 10000^(2i / width)) and PE[t, 2i + 1] = cos(the same)."""
    rates = 10_000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)[..., :width]


def places_of(sequence: Tensor) -> Tensor:
    """(B, T, 3) each token's index, plane and rank in that plane. The first token is no loop."""
    opens = F.pad(sequence[:, 1:, -1] > 0.5, (1, 0))
    indices = torch.arange(opens.shape[1], device=opens.device).expand_as(opens)
    return torch.stack([indices, opens.cumsum(1), indices - (indices * opens).cummax(1)[0]], dim=2)


def _mlp(*sizes: int) -> nn.Sequential:
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class PaperNetwork(nn.Module):
    """Inside the network, a token's coordinates are standardised and its flag is as it was."""

    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Settings, points: int, latent: int) -> None:
        super().__init__()
        self.counts_planes = settings.positions == "planes"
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
        sequence = F.pad(tokens, (0, 0, 1, 0))
        inputs = self._placed(self.encoder_input(sequence), places_of(sequence))
        real = None if real is None else F.pad(real, (1, 0), value=True)
        summary = self.encoder(inputs, real=real)[:, 0]
        return self.mean(summary), self.log_variance(summary)

    def embed(self, tokens: Tensor, places: Tensor | None = None) -> Tensor:
        """The decoder's input for (B, T, token) values: a whole sequence, or those at `places`."""
        places = places_of(tokens) if places is None else places
        return self._placed(self.decoder_input(tokens), places)

    def teacher_forced(self, z: Tensor, tokens: Tensor) -> Tensor:
        """Each token predicted from z and the true ones before it. The flag is a logit."""
        shifted = torch.cat([self.start(z)[:, None].to(tokens.dtype), tokens[:, :-1]], dim=1)
        return self.output(self.decoder(self.embed(shifted)))

    def corrupted(self, tokens: Tensor, hiding: float, jitter: float) -> Tensor:
        """(B, T, token) standardised values for the decoder to read, with loops resized or hidden.

        This is word dropout (Bowman et al. 2016): a decoder that cannot trust its previous loops
        has to read the latent. Each sequence hides its own share, `hiding` on average, so the
        decoder also learns to go on from loops that it is shown. A hidden loop keeps its flag.
        """
        if not (hiding or jitter):
            return tokens
        sizes = (jitter * torch.randn_like(tokens[..., :1])).exp()
        resized = self.standardise((tokens * self.spread + self.centre) * sizes)
        shares = torch.rand_like(tokens[:, :1, :1]) ** (1 / max(hiding, 1e-9) - 1)
        shown = torch.rand_like(sizes) >= shares
        empty = self.standardise(tokens.new_tensor(empty_token(tokens.shape[2] // 2)))
        filler = empty * (torch.rand_like(shares) < HIDDEN_AS_EMPTY)
        return torch.cat([resized.where(shown, filler)[..., :-1], tokens[..., -1:]], dim=-1)

    def _placed(self, x: Tensor, places: Tensor) -> Tensor:
        (indices, planes, ranks), width = places.unbind(dim=2), x.shape[2]
        if not self.counts_planes:
            return x + sinusoids(indices, width)
        # Reversed, the ranks use the columns whose sinusoids are too slow to tell planes apart.
        return x + sinusoids(planes, width) + sinusoids(ranks, width).flip(-1)


def reconstruction_losses(
    predicted: Tensor, tokens: Tensor, real: Tensor, root: bool = False
) -> tuple[Tensor, Tensor]:
    """Equation 2's terms, |y - x|² / 2N and the flag's cross-entropy, as means over `real` tokens.

    The equation leaves out the 2N, but the published KL weights go with it. With `root`,
    each token counts by the root of its squared error.
    """
    weights = real / real.sum()
    squared = (predicted[..., :-1] - tokens[..., :-1]).square().mean(dim=-1)
    flags = F.binary_cross_entropy_with_logits(
        predicted[..., -1], tokens[..., -1], reduction="none"
    )
    errors = (squared + 1e-5).sqrt() if root else squared
    return (errors * weights).sum(), (flags * weights).sum()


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
