"""The latent of a loop model, so that a picture becomes loops that can be edited."""

from typing import TYPE_CHECKING

import numpy as np
import torch
import trimesh
from torch import Tensor, nn

from loopdraw.errors import collecting_warnings
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.loose_parts import join_loose_parts
from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.cameras import UNFLIPPED
from loopdraw.vision.data.examples import Target, fingerprint
from loopdraw.vision.heads.base import ShapeHead, mlp
from loopdraw.vision.heads.points import TRAINING_POINTS, PatchPoints
from loopdraw.vision.matching import Estimate, Matcher, unit_points
from loopdraw.vision.networks.necks import PartPooling, small_init
from loopdraw.vision.shapes import Prediction

if TYPE_CHECKING:
    from loopdraw.model.planner.model import PlannerModel

DECODED_SHARE = 0.25  # of a batch goes through the loop decoder, which is costly
LATENT_WEIGHT, SURFACE_WEIGHT = 0.003, 0.5


class LoopsHead(ShapeHead):
    """Regresses the true shape's latent, with a loss on the decoded surface too.

    `guide` is an auxiliary point head. It makes the parts' features learn the local geometry, and
    `matching` fits the shape to its points.
    """

    def __init__(self, config: ImageConfig, loop_model: "PlannerModel") -> None:
        super().__init__(config)
        self.loop_model = loop_model  # not a module, so it is not stored with the head
        loop_model.network.requires_grad_(False)
        # In vessels a loose part is a broken handle, but in furniture it is a leg or a foot.
        self.makes_vessels = loop_model.config.one_piece and loop_model.config.closed_parts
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
        return Target("loops", settings, self._latent_of)

    def _latent_of(self, mesh: trimesh.Trimesh) -> np.ndarray:
        with collecting_warnings():  # of loops beyond the slots, for every variant of a shape
            return self.loop_model.encode(mesh, refine=0)

    def forward(self, latent: Tensor) -> Tensor:
        return self.centre + self.spread * self.layers(latent).float()

    def surface(self, z: Tensor, count: int) -> Tensor:
        """Points on the solids of `z`, centred with box diagonal 1."""
        with torch.autocast(z.device.type, enabled=False):
            points = self.loop_model.surface_points(z, count)
        return unit_points(points)

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        z = self(latent)
        some = max(1, int(DECODED_SHARE * len(z)))
        decoded = self.surface(z[:some], TRAINING_POINTS)
        terms = {
            "latent": LATENT_WEIGHT * (z - batch["target"]).square().mean() / self.spread**2,
            "loops": SURFACE_WEIGHT * self.distance(decoded, {"points": batch["points"][:some]}),
        }
        return terms if self.guide is None else terms | self.guide.losses(latent, batch)

    def estimate(self, latents: Tensor, poses: Tensor | None) -> Estimate:
        """From the neck's outputs for a picture and, if there is a mirror, for its flipped copy."""
        pose = None
        if poses is not None:
            pose = poses[:1].clone()
            pose[:, UNFLIPPED] = poses[:, UNFLIPPED].mean(dim=0)
        latent = latents.mean(dim=0, keepdim=True)
        points = None if self.guide is None else self.guide(latent)[:, :TRAINING_POINTS]
        return Estimate(self(latent), pose, points)

    def stack(self, z: np.ndarray) -> LoopStack:
        """The shape of one of the loop model's latents, centred with box diagonal 1."""
        stack = self.loop_model.decode(z)
        return _normalised(join_loose_parts(stack) if self.makes_vessels else stack)

    def matching_stacks(self, matcher: Matcher, count: int) -> list[LoopStack]:
        """`count` shapes that match a picture, the best first, framed as by `stack`."""
        return [
            _normalised(matcher.stretched(self.stack(z), camera))
            for z, camera in zip(*matcher.latents(self.loop_model, self.surface, count))
        ]

    def shape(self, latent: Tensor) -> Prediction:
        return self.stack(self(latent)[0].cpu().numpy())


def _normalised(stack: LoopStack) -> LoopStack:
    return stack.to_unit(Frame.around(stack.bounds, diagonal=True))
