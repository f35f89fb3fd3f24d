"""The default loop model: the planner draws a shape, and the follower carries edits through it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from loopdraw.editing import Edit
from loopdraw.geometry.frames import AXIS_COLUMNS, Frame
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.base import LoopModel, ModelConfig, Shape
from loopdraw.model.editing import Follower, follow
from loopdraw.model.inputs import has_planes, unit_stack
from loopdraw.model.planner.examples import OVERSAMPLING, to_batch, to_table
from loopdraw.model.planner.finish import finish
from loopdraw.model.planner.network import Planner, Sizes, chosen_slots
from loopdraw.model.planner.objective import plan_errors
from loopdraw.model.planner.surface import sample_plan
from loopdraw.training.task import Batch

REFINE_STEPS = 60
HOLD_STEPS = 15
SEARCHED_ANCHORS = 192
REFINE_RATE = 0.1
REFINE_PULL = 0.01  # towards the encoder's answer, which keeps the latent among plausible shapes


def slice_for_planner(shape: Shape, config: ModelConfig) -> tuple[LoopStack, Frame]:
    """Cut more planes than the model has, so that none of them need miss a thin plate."""
    ready = isinstance(shape, LoopStack) and has_planes(shape, config.axis, config.planes)
    planes = config.planes * (1 if ready else OVERSAMPLING)
    return unit_stack(shape, config.axis, planes, config.points)


class PlannerModel(LoopModel):
    network: Planner

    def __init__(self, config: ModelConfig, follower: Follower | None = None) -> None:
        super().__init__(config, follower)
        self.network = Planner(Sizes(**config.network), config.points, config.latent)

    def _slice(self, shape: Shape) -> tuple[LoopStack, Frame]:
        return slice_for_planner(shape, self.config)

    def batch(self, tables: Sequence[np.ndarray]) -> Batch:
        return {
            name: value.to(self.device) for name, value in to_batch(tables, self.planes).items()
        }

    @torch.no_grad()
    def means(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """The encoder's latents for a batch of shapes."""
        return self.network.encoder(self.batch(tables), self.planes)[0].cpu().numpy()

    def _encode(self, stack: LoopStack, refine: int | None, partial: bool) -> np.ndarray:
        table = to_table(stack)
        start = self._likeliest_anchor(table) if partial else self.means([table])
        return self.refine(start, [table], REFINE_STEPS if refine is None else refine, partial)[0]

    @torch.no_grad()
    def _likeliest_anchor(self, table: np.ndarray) -> np.ndarray:
        """The prior's anchor whose boxes best fit a shape's filled planes, as a batch of one."""
        anchors, batch = self.prior.anchors[:SEARCHED_ANCHORS], self.batch([table])
        plan = self.network.decoder(torch.tensor(anchors, device=self.device), self.planes)
        misses = (plan.boxes[:, batch["cell"]] - batch["boxes"][:, None]).abs().sum(dim=3)
        misses += plan.presence[:, batch["cell"]] < 0
        return anchors[[int(misses.amin(dim=2).sum(dim=1).argmin())]]

    @torch.no_grad()
    def _doubt(self, latents: np.ndarray) -> np.ndarray:
        plan = self.network.decoder(torch.tensor(latents, device=self.device), self.planes)
        unsure = (-plan.presence.abs()).sigmoid() * plan.boxes[..., 2:].sum(dim=3)
        return unsure.sum(dim=(1, 2)).cpu().numpy()

    def _hold(self, latents: np.ndarray, partial: LoopStack) -> np.ndarray:
        return self.refine(latents, [to_table(partial)] * len(latents), HOLD_STEPS, partial=True)

    def refine(
        self, latents: np.ndarray, tables: Sequence[np.ndarray], steps: int, partial: bool = False
    ) -> np.ndarray:
        """Descend the reconstruction loss from `latents`, by Adam with a falling step."""
        if not steps:
            return latents
        decoder = self.network.decoder
        with torch.inference_mode(False), torch.enable_grad():
            batch, start = self.batch(tables), torch.tensor(latents, device=self.device)
            known = (batch["cell"] % self.planes).unique() if partial else None
            z, mean, square = start.clone(), torch.zeros_like(start), torch.zeros_like(start)
            for step in range(1, steps + 1):
                z.requires_grad_()
                errors = plan_errors(decoder, decoder(z, self.planes), batch, known=known)
                loss = sum(errors.values()) + REFINE_PULL * (z - start).square().mean()
                (gradient,) = torch.autograd.grad(loss, z)
                mean, square = mean.lerp(gradient, 0.2), square.lerp(gradient.square(), 0.05)
                direction = mean / (1 - 0.8**step) / (square / (1 - 0.95**step) + 1e-16).sqrt()
                z = z.detach() - REFINE_RATE * (1 - (step - 1) / steps) * direction
        return z.cpu().numpy()

    @torch.inference_mode()
    def _decode(
        self, latents: np.ndarray, edits: list[Edit], direction: str | None
    ) -> list[LoopStack]:
        plan = self.network.decoder(torch.tensor(latents, device=self.device), self.planes)
        cells, slots = chosen_slots(plan)
        loops = self.network.decoder.draw(plan, cells, slots)[0].cpu().numpy().astype(np.float64)
        shapes, planes = np.divmod(cells.cpu().numpy(), self.planes)
        cuts = np.searchsorted(shapes, np.arange(1, len(latents)))
        own_loops, own_planes, own_slots = (
            np.split(a, cuts) for a in (loops, planes, slots.cpu().numpy())
        )
        stacks = [
            finish(own_loops[i], own_planes[i], own_slots[i], length, self.config)
            for i, length in enumerate(plan.length.clamp(1e-3, 1).tolist())
        ]
        if not edits:
            return stacks
        return [follow(self.follower, s, edits, direction or "both", model=self) for s in stacks]

    def surface_points(self, z: Tensor, count: int) -> Tensor:
        """(B, count, 3) points on the solids of (B, latent) `z`, differentiable in it."""
        plan = self.network.decoder(z, self.planes)
        points = sample_plan(self.network.decoder, plan, count, self.axis)
        return points[..., np.argsort(AXIS_COLUMNS[self.axis]).tolist()]
