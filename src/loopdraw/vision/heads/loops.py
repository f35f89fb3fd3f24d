"""The latent of a loop model, so that a picture becomes loops that can be edited."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from loopdraw.geometry.frames import Frame
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.mending import is_closed, mended
from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import Target, fingerprint
from loopdraw.vision.heads.base import ShapeHead, mlp
from loopdraw.vision.heads.points import TRAINING_POINTS, PatchPoints
from loopdraw.vision.matching import Estimate
from loopdraw.vision.networks.necks import PartPooling, small_init
from loopdraw.vision.shapes import Prediction

if TYPE_CHECKING:
    from loopdraw.model.planner.model import PlannerModel

DECODED_SHARE = 0.25  # of a batch goes through the loop decoder, which is costly
LATENT_WEIGHT, SURFACE_WEIGHT = 0.003, 0.5
FAMILY_SAMPLES, MIN_CLOSED_SHARE = 24, 0.65


class LoopsHead(ShapeHead):
    """Regresses the true shape's latent, with a loss on the decoded surface too.

    `guide` is an auxiliary point head. It makes the parts' features learn the local geometry, and
    `matching` fits the shape to its points.
    """

    def __init__(self, config: ImageConfig, loop_model: "PlannerModel") -> None:
        super().__init__(config)
        self.loop_model = loop_model  # not a module, so it is not stored with the head
        loop_model.network.requires_grad_(False)
        self.spread = config.latent_spread or 1.0
        self.guide = PatchPoints(config) if config.decoder == "parts" else None
        hidden = 3 * config.width
        self.layers = (
            mlp(config, loop_model.latent)
            if self.guide is None
            else nn.Sequential(
                PartPooling(config, hidden),
                nn.Linear(hidden, hidden),
                nn.SiLU(),
                small_init(nn.Linear(hidden, loop_model.latent)),
            )
        )
        self.centre = nn.Parameter(torch.tensor(loop_model.prior.mean))

    def target(self) -> Target:
        settings = f"{self.loop_model.config} {fingerprint(self.loop_model.network)}"
        return Target("loops", settings, partial(self.loop_model.encode, refine=0))

    def forward(self, latent: Tensor) -> Tensor:
        return self.centre + self.spread * self.layers(latent).float()

    def surface(self, z: Tensor, count: int) -> Tensor:
        """Points on the solids of `z`, centred with box diagonal 1."""
        with torch.autocast(z.device.type, enabled=False):
            points = self.loop_model.surface_points(z, count)
        low, high = points.amin(dim=1, keepdim=True), points.amax(dim=1, keepdim=True)
        return (points - (low + high) / 2) / (high - low).norm(dim=2, keepdim=True).clamp(min=1e-3)

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        z = self(latent)
        some = max(1, int(DECODED_SHARE * len(z)))
        decoded = self.surface(z[:some], TRAINING_POINTS)
        terms = {
            "latent": LATENT_WEIGHT * (z - batch["target"]).square().mean() / self.spread**2,
            "loops": SURFACE_WEIGHT * self.distance(decoded, {"points": batch["points"][:some]}),
        }
        return terms if self.guide is None else terms | self.guide.losses(latent, batch)

    def estimate(self, latents: Tensor, pose: Tensor | None) -> Estimate:
        """From the latents of a picture and of its mirror image, if any, and the first's `pose`."""
        latent = latents.mean(dim=0, keepdim=True)
        points = None if self.guide is None else self.guide(latent)[:, :TRAINING_POINTS]
        return Estimate(self(latent), pose, points)

    def stack(self, z: np.ndarray) -> LoopStack:
        """The shape of one of the loop model's latents, centred with box diagonal 1."""
        stack = self.loop_model.decode(z)
        if self.makes_vessels:
            stack = mended(stack)
        return stack.to_unit(Frame.around(stack.bounds, diagonal=True))

    @cached_property
    def makes_vessels(self) -> bool:
        """Whether the family's loose parts are broken handles, rather than legs or feet."""
        if not self.loop_model.config.one_piece:
            return False
        latents = self.loop_model.prior.sample(FAMILY_SAMPLES, np.random.default_rng(0))
        closed = [
            is_closed(each, each.axis) and len(mended(each).vertices) == len(each.vertices)
            for each in self.loop_model.decode(latents)
        ]
        return float(np.mean(closed)) > MIN_CLOSED_SHARE

    def shape(self, latent: Tensor) -> Prediction:
        return self.stack(self(latent)[0].cpu().numpy())
