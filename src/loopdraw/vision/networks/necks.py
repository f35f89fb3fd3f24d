"""Necks: from an encoder's tokens to the latent that a head decodes.

Attributes that hold layers name tensors in stored models, so they must not change.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.model.transformer import Transformer
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.cameras import POSE_SIZE, camera_axes, project
from loopdraw.vision.training.objective import folded, unfolded

REFINEMENTS = 2
PROBE_STEPS = (0.035, 0.09)  # distances from a part at which the silhouette is sampled
OFFSET_SCALE, STEP_SCALE = 0.1, 0.05  # from outputs to lengths: at first, and in each refinement


class NeckOutput(NamedTuple):
    """The latent, and the estimates that only training uses."""

    latent: Tensor  # (B, parts, 3 + width), or (B, channels) when pooled
    pose: Tensor | None = None
    positions: tuple[Tensor, ...] = ()  # the parts' positions, before and after each refinement


def part_count(config: ImageConfig) -> int:
    """How many parts a latent has. With a mirror they cover only half the shape."""
    return 96 if config.mirror == "none" else 64


class PooledNeck(nn.Module):
    """The report's way: one vector for the whole picture."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__()
        self.latent_shape: tuple[int, ...] = (config.channels,)

    def forward(self, tokens: Tensor, coverage: Tensor, pose: Tensor | None = None) -> NeckOutput:
        return NeckOutput(F.layer_norm(tokens[:, 0].float(), tokens.shape[2:]))


class PartsNeck(nn.Module):
    """Estimates the camera and the positions of the shape's parts, then refines each part.

    A part is a position and a feature vector. It is refined from the pixel-aligned features at its
    projection (as in Pixel2Mesh, Wang et al. 2018), which generalise to unseen shapes better than
    one global vector. With a mirror, the parts cover one half, and each is projected from both
    sides.
    """

    def __init__(self, config: ImageConfig) -> None:
        super().__init__()
        width, cells, parts = config.width, config.grid**2, part_count(config)
        self.grid, self.mirror = config.grid, config.mirror
        self.latent_shape = (parts, 3 + width)
        self.features = nn.Linear(config.channels, width)
        self.outline = nn.Linear((config.size // 2 // config.grid) ** 2, width)
        self.cells = nn.Parameter(0.2 * torch.randn(1 + cells, width))
        self.picture = Transformer(2, width, 4, 2 * width)
        self.narrow = nn.Linear(width, 8)
        self.summary = nn.Sequential(
            nn.Linear(2 * width + 8 * cells, 2 * width), nn.SiLU(), nn.Dropout(0.1)
        )
        self.pose = small_init(nn.Linear(2 * width, POSE_SIZE))
        self.places = small_init(nn.Linear(2 * width, 3 * parts))
        self.start = nn.Parameter(folded(0.5 * torch.rand(parts, 3) - 0.25, self.mirror))
        self.identities = nn.Parameter(0.5 * torch.randn(parts, width))
        self.context = nn.Linear(2 * width, width)
        self.looks = nn.ModuleList(Refinement(width, self.mirror) for _ in range(REFINEMENTS))

    def forward(self, tokens: Tensor, coverage: Tensor, pose: Tensor | None = None) -> NeckOutput:
        """`coverage` is `Crop.coverage`. A true `pose` stands in for the guess where not NaN."""
        silhouette = coverage[:, None] / 127
        patches = F.pixel_unshuffle(silhouette, silhouette.shape[2] // self.grid).flatten(2).mT
        x = self.features(F.layer_norm(tokens.float(), tokens.shape[2:])) + self.cells
        x = self.picture(x + F.pad(self.outline(patches), (0, 0, 1, 0)))
        whole, cells = x[:, 0], x[:, 1:]
        summary = self.summary(torch.cat([whole, cells.mean(1), self.narrow(cells).flatten(1)], 1))

        guess = self.pose(summary).float()
        camera = (guess if pose is None else torch.where(pose.isnan(), guess, pose)).detach()
        places = [self.start + OFFSET_SCALE * self.places(summary).float().unflatten(1, (-1, 3))]
        parts = self.identities + self.context(summary)[:, None]
        for refine in self.looks:
            place, parts = refine(places[-1], parts, cells, silhouette, camera)
            places.append(place)
        return NeckOutput(torch.cat([places[-1], parts.float()], dim=2), guess, tuple(places))


class Refinement(nn.Module):
    """One update of the parts, from the features and the silhouette at their projections."""

    probes: Tensor

    def __init__(self, width: int, mirror: str) -> None:
        super().__init__()
        self.mirror = mirror
        # Probes step along the object's axes, so what they find says which way to move.
        steps = [sign * step * torch.eye(3) for step in PROBE_STEPS for sign in (1, -1)]
        self.register_buffer("probes", torch.cat([torch.zeros(1, 3), *steps]), persistent=False)
        self.evidence = nn.Linear(len(self.probes) + 4, width)
        self.features, self.merge = nn.Linear(width, width), nn.Linear(width, width)
        self.place = nn.Linear(24, width)
        self.confer = Transformer(1, width, 4, 2 * width)
        self.move = small_init(nn.Linear(width, 3))

    def forward(
        self, places: Tensor, parts: Tensor, cells: Tensor, silhouette: Tensor, pose: Tensor
    ) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            probes = unfolded((places[:, :, None] + self.probes).flatten(1, 2), self.mirror)
            landed = project(probes, pose).unflatten(1, (-1, len(self.probes)))
            covered = F.grid_sample(silhouette, landed, align_corners=False)[:, 0]
            towards = camera_axes(pose)[:, 2:].expand_as(places)
            depths = (unfolded(places, self.mirror) * towards[:, :1]).sum(dim=2, keepdim=True)
            evidence = torch.cat([2 * covered - 1, unfolded(towards, self.mirror), 4 * depths], 2)
            weights = _bilinear_weights(landed[:, :, 0], round(cells.shape[1] ** 0.5))
        found = F.silu(self.evidence(evidence) + weights @ self.features(cells))
        found = found.unflatten(1, (-1, places.shape[1])).sum(dim=1)
        parts = self.confer(
            parts + self.merge(found) + self.place(fourier_features(places.detach()))
        )
        return places + STEP_SCALE * self.move(parts).float(), parts


class PartPooling(nn.Module):
    """A latent as one vector of `size` numbers, for decoders that do not work part by part."""

    def __init__(self, config: ImageConfig, size: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(config.width, 5)
        self.mix = nn.Linear(8 * part_count(config) + config.width, size)

    def forward(self, latent: Tensor) -> Tensor:
        places, parts = latent[..., :3], latent[..., 3:]
        each = torch.cat([6 * places.detach(), self.narrow(parts)], dim=2).flatten(1)
        return F.silu(self.mix(torch.cat([each, parts.mean(dim=1)], dim=1)))


def fourier_features(places: Tensor) -> Tensor:
    """The positional encoding of (..., 3) points: 24 sines and cosines (Tancik et al. 2020)."""
    rates = 4 * 2.0 ** torch.arange(4, device=places.device)
    angles = (places[..., None] * rates).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def small_init(layer: nn.Linear) -> nn.Linear:
    """`layer` with its weights scaled down, so that its outputs start near zero."""
    with torch.no_grad():
        layer.weight *= 0.1
        layer.bias.zero_()
    return layer


def _bilinear_weights(uv: Tensor, side: int) -> Tensor:
    """(B, N, side²) weights that sample a grid of cells at (B, N, 2) places from -1 to 1."""
    at = ((uv + 1) * side / 2 - 0.5).clamp(0, side - 1)
    across, down = (
        (1 - (at[..., None] - torch.arange(side, device=uv.device)).abs()).relu().unbind(2)
    )
    return (down[..., None] * across[..., None, :]).flatten(2)
