"""The default loop model: encoding, latent optimisation and decoding with the planner."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from loopdraw.errors import InputError, warn
from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.base import LoopModel
from loopdraw.model.config import ModelConfig
from loopdraw.model.inputs import Shape
from loopdraw.model.planner.completion import expected_latent
from loopdraw.model.planner.examples import (
    HOLE_SLOTS,
    OUTLINE_SLOTS,
    loops_beyond_slots,
    slice_for_planner,
    to_batch,
    to_record,
)
from loopdraw.model.planner.network import Planner, Sizes, chosen_slots
from loopdraw.model.planner.objective import plan_errors, vae_loss
from loopdraw.model.planner.postprocess import postprocess
from loopdraw.model.planner.surface import sample_plan
from loopdraw.model.planner.tensors import LoopTensors, draw_all, unpadded
from loopdraw.training.task import Batch

REFINE_STEPS = 60  # of latent optimisation, to fit a shape
PLANE_FIT_STEPS = 15  # and to fit a few of its planes
REFINE_RATE = 0.1
REFINE_BETAS = 0.8, 0.95
REFINE_PULL = 0.01  # towards the starting latent, which keeps the result among plausible shapes
SLOT_LIMIT = f"a plane holds at most {OUTLINE_SLOTS} outlines and {HOLE_SLOTS} holes"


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
        return self.on_device(to_batch(records, self.planes))

    def on_device(self, batch: Batch) -> Batch:
        """`batch`, on the model's device."""
        return {name: value.to(self.device) for name, value in batch.items()}

    @torch.no_grad()
    def means(self, records: Sequence[np.ndarray]) -> np.ndarray:
        """The (B, latent) means of the encoder's posteriors for some records."""
        return self.network.encoder(self.batch(records), self.planes)[0].cpu().numpy()

    def encode_stack(
        self, stack: LoopStack, refine: int | None, partial: bool = False
    ) -> np.ndarray:
        if partial:
            return self.fit_to_planes(expected_latent(self, to_record(stack)), stack)[0]
        return self.encode_stacks([stack], refine)[0]

    def encode_stacks(self, stacks: list[LoopStack], refine: int | None) -> np.ndarray:
        records = list(map(to_record, stacks))
        if lost := sum(loops_beyond_slots(record, self.planes) for record in records):
            warn(f"{lost:,} small loops were left out: in the model, {SLOT_LIMIT}")
        return self.refine(self.means(records), records, REFINE_STEPS if refine is None else refine)

    @torch.no_grad()
    def uncertainty(self, latents: np.ndarray) -> np.ndarray:
        """(B,) how unsure the decoder is of which loops each latent's shape has."""
        plan = self.network.decoder(torch.tensor(latents, device=self.device), self.planes)
        unsure = (-plan.presence.abs()).sigmoid() * plan.boxes[..., 2:].sum(dim=3)
        return unsure.sum(dim=(1, 2)).cpu().numpy()

    def fit_to_planes(self, latents: np.ndarray, partial: LoopStack) -> np.ndarray:
        return self.refine(latents, [to_record(partial)] * len(latents), PLANE_FIT_STEPS, True)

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

    def decode_tensors(self, z: Tensor) -> LoopTensors:
        """The loops of a (B, latent) tensor, differentiable in it and in the network's weights."""
        if not isinstance(z, Tensor) or z.shape[1:] != (self.latent,):
            raise InputError(f"a tensor of shape (B, {self.latent}) is needed")
        decoder = self.network.decoder
        return draw_all(decoder, decoder(z.to(self.device, torch.float32), self.planes), self.axis)

    def encode_tensors(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The posterior's (B, latent) mean and log-variance, for a batch of a `StackDataset`."""
        return self.network.encoder(self.on_device(unpadded(batch, self.config)), self.planes)

    def loss(self, batch: Mapping[str, Tensor], z: Tensor | None = None) -> dict[str, Tensor]:
        """The training loss of a batch of a `StackDataset`: its terms, and their sum as "loss".

        Args:
            z: (B, latent) values to decode in place of the encoder's. There is then no "kl".
        """
        true, decoder = self.on_device(unpadded(batch, self.config)), self.network.decoder
        if z is None:
            return vae_loss(self.network, true, self.planes)
        terms = plan_errors(decoder, decoder(z, self.planes), true)
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    def surface_points(self, z: Tensor, count: int) -> Tensor:
        """(B, count, 3) points on the solids of (B, latent) `z`, differentiable in it."""
        plan = self.network.decoder(z, self.planes)
        points = sample_plan(self.network.decoder, plan, count, self.axis)
        return points[..., np.argsort(AXIS_COLUMNS[self.axis]).tolist()]
