"""The planner's encoder and decoder.

The encoder sums the embeddings of a plane's loops, as in Deep Sets (Zaheer et al. 2017). The
decoder predicts a set of loops in fixed *slots*, each with a box and a presence, as DETR does for
objects (Carion et al. 2020). Its output is a *plan*. Sizes: B shapes, P planes, K slots, and L
loops of N points. A *cell* is one plane of one shape, numbered `shape * P + plane`.

The layers' names and the numbers that scale their inputs and outputs are fixed by stored weights.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.errors import InputError, check_count
from loopdraw.model.planner.examples import HOLE_SLOTS, OUTLINE_SLOTS
from loopdraw.model.transformer import Transformer
from loopdraw.training.task import Batch

SLOTS = OUTLINE_SLOTS + HOLE_SLOTS
GAP_LOGIT = -2.0  # the presence that suffices for a slot that is present just below and above
PLATE_CHANCE = 0.5  # the chance, summed over five planes, that suffices for a thin plate
KNOTS = 40  # learned rows along the axis, which are resampled to any number of planes


@dataclass(frozen=True)
class Sizes:
    """What a default model keeps as its config's `network`. `layers` are the decoder's."""

    width: int = 192
    heads: int = 4
    hidden: int = 512
    encoder_layers: int = 2
    layers: int = 6
    outline_width: int = 288

    def __post_init__(self) -> None:
        for name, size in vars(self).items():
            check_count(name, size, 1, 64 if name.endswith("layers") else 4096)
        if self.width % self.heads:
            raise InputError(
                f"width must be a multiple of the {self.heads} heads, not {self.width}"
            )


class Plan(NamedTuple):
    """Where the loops of B shapes lie, in the K slots of each of P planes."""

    states: Tensor  # (B, P, width)
    boxes: Tensor  # (B, P, K, 4): the centre and half sides of each slot's loop
    presence: Tensor  # (B, P, K) logits
    filled: Tensor  # (B, P) logits: whether the plane has any loop
    length: Tensor  # (B,) along the axis


def chosen_slots(plan: Plan) -> tuple[Tensor, Tensor]:
    """The cell and slot of each loop to draw. A filled plane gets at least one outline."""
    likeliest = F.one_hot(plan.presence[..., :OUTLINE_SLOTS].argmax(dim=2), plan.presence.shape[2])
    filled = (plan.filled > 0) | (plan.filled == plan.filled.amax(dim=1, keepdim=True))
    chance = plan.presence.sigmoid()
    window = F.pad(chance, (0, 0, 2, 2)).unfold(1, 5, 1)
    between = torch.minimum(window[..., 1], window[..., 3]) > 0.5
    # A thin plate's chance may be spread over nearby planes; it goes on the likeliest of them.
    plate = (chance == window.amax(dim=3)) & (window.sum(dim=3) > PLATE_CHANCE)
    chosen = (plan.presence > GAP_LOGIT * between) | plate | (likeliest.bool() & filled[..., None])
    cells, slots = chosen.flatten(0, 1).nonzero(as_tuple=True)
    return cells, slots


def resample_rows(rows: Tensor, count: int) -> Tensor:
    """Resample (B, n, C) to (B, count, C) along the axis."""
    if rows.shape[1] == count:
        return rows
    return F.interpolate(rows.mT, size=count, mode="linear").mT


def in_float32(layer: nn.Module, x: Tensor) -> Tensor:
    """Apply a layer in float32: the eight bits of bfloat16 would show as ripples."""
    if not torch.is_autocast_enabled(x.device.type):  # entering the block is slow
        return layer(x)
    with torch.autocast(x.device.type, enabled=False):
        return layer(x.float())


def box_features(boxes: Tensor) -> Tensor:
    """(L, BOX_FEATURES) for (L, 4) boxes, with Fourier features (Tancik et al. 2020)."""
    waves = (boxes[:, :, None] * 2.0 ** torch.arange(2, 6, device=boxes.device)).flatten(1)
    return torch.cat([4 * boxes, boxes[:, 2:].log() / 2 + 1.5, waves.sin(), waves.cos()], dim=1)


BOX_FEATURES = 4 + 2 + 32


def _positions(width: int) -> nn.Parameter:
    with torch.device("cpu"):
        angles = torch.linspace(0, 1, KNOTS)[:, None] * torch.linspace(0.5, 8, width) ** 2
        return nn.Parameter(0.7 * torch.cos(angles + 2 * math.pi * torch.rand(width))[None])


class Encoder(nn.Module):
    """Embeds each loop, sums them on each plane, and maps all planes to a latent."""

    def __init__(self, sizes: Sizes, points: int, latent: int) -> None:
        super().__init__()
        width = sizes.width
        self.embed = nn.Sequential(
            nn.Linear(4 * points + BOX_FEATURES + 1, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.length = nn.Linear(1, width)
        self.positions = _positions(width)
        self.layers = Transformer(sizes.encoder_layers, width, sizes.heads, sizes.hidden)
        self.squeeze = nn.Linear(width, 16)
        self.summary = nn.Linear(16 * KNOTS + width, latent)
        self.log_variance = nn.Linear(width, latent)

    def forward(self, batch: Batch, planes: int) -> tuple[Tensor, Tensor]:
        """The (B, latent) mean and log-variance of the posterior, for a batch of `to_batch`."""
        boxes, even, count = batch["boxes"], batch["even"], len(batch["length"])
        within = (even - boxes[:, None, :2]) / boxes[:, None, 2:]
        sign = 2.0 - 4.0 * batch["hole"][:, None]
        features = [3 * even.flatten(1), within.flatten(1), box_features(boxes), sign]
        loops = self.embed(torch.cat(features, dim=1)).float()
        summed = loops.new_zeros(count * planes, loops.shape[1]).index_add(0, batch["cell"], loops)
        x = summed.view(count, planes, -1) + resample_rows(self.positions, planes)
        x = self.layers(x + in_float32(self.length, batch["length"].log()[:, None, None]))
        whole = x.mean(dim=1)
        along = resample_rows(self.squeeze(x).float(), KNOTS).flatten(1)
        mean = in_float32(self.summary, torch.cat([along, whole], dim=1))
        return mean, (in_float32(self.log_variance, whole) - 5).clamp(-12, 2)


class Decoder(nn.Module):
    """Gives each plane K slots with a box and a presence, and draws an outline in any of them."""

    def __init__(self, sizes: Sizes, points: int, latent: int) -> None:
        super().__init__()
        width, inner = sizes.width, sizes.outline_width
        self.spread = nn.Linear(latent, 16 * KNOTS)
        self.lift, self.whole = nn.Linear(16, width), nn.Linear(latent, width)
        self.positions = _positions(width)
        self.layers = Transformer(sizes.layers, width, sizes.heads, sizes.hidden, condition=latent)
        self.slots = nn.Linear(width, 5 * SLOTS + 2)
        self.to_outline = nn.Linear(width, inner)
        self.slot_style = nn.Parameter(torch.empty(SLOTS, 2 * inner))
        self.box_style = nn.Linear(BOX_FEATURES, inner)
        self.refine = nn.Linear(inner, inner)
        self.outline = nn.Linear(inner, 2 * points)
        if self.slot_style.is_meta:  # being loaded; arithmetic there costs seconds of imports
            return
        with torch.no_grad():
            self.slot_style.normal_(0, 0.5)
            angles = 2 * math.pi * torch.arange(points) / points
            self.outline.weight.mul_(0.1)
            self.outline.bias.copy_(torch.stack([angles.cos(), angles.sin()], dim=1).flatten())
            # Slots start scattered over the plane, so that each specialises in one kind of part.
            start = torch.randn(SLOTS, 5) * torch.tensor([0.7, 0.7, 0.3, 0.3, 0.0])
            start += torch.tensor([0.0, 0.0, -1.5, -1.5, -0.7])
            start[[0, OUTLINE_SLOTS], :4] = torch.tensor([0.0, 0.0, 0.5, 0.5])
            self.slots.weight.mul_(0.1)
            self.slots.bias[: 5 * SLOTS] = start.flatten()

    def forward(self, z: Tensor, planes: int) -> Plan:
        """The plan of (B, latent) `z` on `planes` planes, in the unit frame."""
        x = self.lift(resample_rows(self.spread(z).unflatten(1, (KNOTS, -1)), planes)).float()
        x = x + self.whole(z)[:, None] + resample_rows(self.positions, planes)
        states = self.layers(x, condition=z)
        out = in_float32(self.slots, states)
        slots = out[..., : 5 * SLOTS].unflatten(2, (SLOTS, 5))
        boxes = 0.25 * torch.cat([slots[..., :2], F.softplus(slots[..., 2:4]) + 0.004], dim=-1)
        length = (0.3 * out[..., -1].mean(dim=1)).exp()
        return Plan(states, boxes, 4 * slots[..., 4], 4 * out[..., -2], length)

    def draw(self, plan: Plan, cells: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The (L, N, 2) loops of (L,) `cells` and `slots`; and the same relative to their boxes."""
        boxes = plan.boxes.flatten(0, 2).index_select(0, cells * SLOTS + slots)
        state = self.to_outline(plan.states).flatten(0, 1).index_select(0, cells)
        scale, shift = F.embedding(slots, self.slot_style.to(state.dtype)).chunk(2, dim=1)
        x = F.silu(state * (1 + scale) + shift + self.box_style(box_features(boxes.detach())))
        within = in_float32(self.outline, F.silu(self.refine(x)).float() + x).unflatten(1, (-1, 2))
        return boxes[:, None, :2] + boxes[:, None, 2:] * within, within


class Planner(nn.Module):
    """The default VAE: an encoder of loops, and a decoder that draws all planes at once."""

    def __init__(self, sizes: Sizes, points: int, latent: int) -> None:
        super().__init__()
        self.encoder = Encoder(sizes, points, latent)
        self.decoder = Decoder(sizes, points, latent)
