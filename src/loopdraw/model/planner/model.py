"""The default loop model: encoding, latent optimisation and decoding with the planner."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.base import LoopModel
from loopdraw.model.config import ModelConfig
from loopdraw.model.inputs import Shape, as_stack, frame_of, has_planes
from loopdraw.model.planner.examples import OVERSAMPLING, to_batch, to_record
from loopdraw.model.planner.network import Planner, Sizes, chosen_slots
from loopdraw.model.planner.objective import plan_errors
from loopdraw.model.planner.postprocess import postprocess
from loopdraw.model.planner.surface import sample_plan
from loopdraw.training.task import Batch

REFINE_STEPS = 60  # of latent optimisation, to fit a shape
PLANE_FIT_STEPS = 15  # and to fit the kept planes of a variation
REFINE_RATE = 0.1
REFINE_BETAS = 0.8, 0.95
REFINE_PULL = 0.01  # towards the starting latent, which keeps the result among plausible shapes
SEARCHED_ANCHORS = 192  # for the start of a completion


def slice_for_planner(shape: Shape, config: ModelConfig) -> LoopStack:
    """`shape` in the unit frame, on more planes than the model has, so as to catch thin plates."""
    ready = isinstance(shape, LoopStack) and has_planes(shape, config.axis, config.planes)
    planes = config.planes * (1 if ready else OVERSAMPLING)
    return as_stack(shape, config.axis, planes, config.points).to_unit(frame_of(shape))


class PlannerModel(LoopModel):
    """A loop model whose decoder predicts all planes at once."""

    network: Planner

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.network = Planner(Sizes(**config.network), config.points, config.latent)

    def input_stack(self, shape: Shape) -> LoopStack:
        return slice_for_planner(shape, self.config)

    def batch(self, records: Sequence[np.ndarray]) -> Batch:
        """`to_batch` of some records, on the model's device."""
        return {
            name: value.to(self.device) for name, value in to_batch(records, self.planes).items()
        }

    @torch.no_grad()
    def means(self, records: Sequence[np.ndarray]) -> np.ndarray:
        """The (B, latent) means of the encoder's posteriors for some records."""
        return self.network.encoder(self.batch(records), self.planes)[0].cpu().numpy()

    def encode_stack(self, stack: LoopStack, refine: int | None, partial: bool) -> np.ndarray:
        record = to_record(stack)
        start = self._nearest_anchor(record) if partial else self.means([record])
        return self.refine(start, [record], REFINE_STEPS if refine is None else refine, partial)[0]

    @torch.no_grad()
    def _nearest_anchor(self, record: np.ndarray) -> np.ndarray:
        """The prior's anchor whose boxes best fit a shape's filled planes, as a batch of one."""
        anchors, batch = self.prior.anchors[:SEARCHED_ANCHORS], self.batch([record])
        plan = self.network.decoder(torch.tensor(anchors, device=self.device), self.planes)
        misses = (plan.boxes[:, batch["cell"]] - batch["boxes"][:, None]).abs().sum(dim=3)
        misses += plan.presence[:, batch["cell"]] < 0
        return anchors[[int(misses.amin(dim=2).sum(dim=1).argmin())]]

    @torch.no_grad()
    def uncertainty(self, latents: np.ndarray) -> np.ndarray:
        plan = self.network.decoder(torch.tensor(latents, device=self.device), self.planes)
        unsure = (-plan.presence.abs()).sigmoid() * plan.boxes[..., 2:].sum(dim=3)
        return unsure.sum(dim=(1, 2)).cpu().numpy()

    def fit_to_planes(self, latents: np.ndarray, partial: LoopStack) -> np.ndarray:
        return self.refine(
            latents, [to_record(partial)] * len(latents), PLANE_FIT_STEPS, partial=True
        )

    def refine(
        self, latents: np.ndarray, records: Sequence[np.ndarray], steps: int, partial: bool = False
    ) -> np.ndarray:
        """Latent optimisation: fit (B, latent) `latents` to `records`, with the decoder fixed.

        This is inference as in DeepSDF (Park et al. 2019): `steps` of Adam, with a rate falling to
        zero, on the reconstruction loss + REFINE_PULL mean((z - start)²). If `partial`, the empty
        planes of the records are unknown.
        """
        if not steps:
            return latents
        decoder = self.network.decoder
        with torch.inference_mode(False), torch.enable_grad():
            batch, start = self.batch(records), torch.tensor(latents, device=self.device)
            known = (batch["cell"] % self.planes).unique() if partial else None
            z, mean, square = start.clone(), torch.zeros_like(start), torch.zeros_like(start)
            z.requires_grad_()
            taken = torch.zeros(())
            for step in range(steps):
                errors = plan_errors(decoder, decoder(z, self.planes), batch, known=known)
                loss = sum(errors.values()) + REFINE_PULL * (z - start).square().mean()
                (gradient,) = torch.autograd.grad(loss, z)
                with torch.no_grad():  # the class `Adam` would import torch._dynamo, which is slow
                    adam(
                        [z],
                        [gradient],
                        [mean],
                        [square],
                        [],
                        [taken],
                        foreach=False,
                        lr=REFINE_RATE * (1 - step / steps),
                        beta1=REFINE_BETAS[0],
                        beta2=REFINE_BETAS[1],
                        eps=1e-8,
                        weight_decay=0,
                        amsgrad=False,
                        maximize=False,
                    )
        return z.detach().cpu().numpy()

    @torch.inference_mode()
    def decode_batch(self, latents: np.ndarray) -> list[LoopStack]:
        plan = self.network.decoder(torch.tensor(latents, device=self.device), self.planes)
        cells, slots = chosen_slots(plan)
        loops = self.network.decoder.draw(plan, cells, slots)[0].cpu().numpy().astype(np.float64)
        shapes, planes = np.divmod(cells.cpu().numpy(), self.planes)
        cuts = np.searchsorted(shapes, np.arange(1, len(latents)))
        own_loops, own_planes, own_slots = (
            np.split(a, cuts) for a in (loops, planes, slots.cpu().numpy())
        )
        return [
            postprocess(own_loops[i], own_planes[i], own_slots[i], length, self.config)
            for i, length in enumerate(plan.length.clamp(1e-3, 1).tolist())
        ]

    def surface_points(self, z: Tensor, count: int) -> Tensor:
        """(B, count, 3) points on the solids of (B, latent) `z`, differentiable in it."""
        plan = self.network.decoder(z, self.planes)
        points = sample_plan(self.network.decoder, plan, count, self.axis)
        return points[..., np.argsort(AXIS_COLUMNS[self.axis]).tolist()]
