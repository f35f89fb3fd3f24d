"""Training the planner as a β-VAE (Kingma and Welling 2014; Higgins et al. 2017).

loss = reconstruction(decode(z)) + KL_WEIGHT mean(μ² + v - 1 - log v) / 2, with z ~ N(μ, v)
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from loopdraw.geometry.stack import LoopStack
from loopdraw.model.planner.augment import draw_augmentations, find_symmetries
from loopdraw.model.planner.examples import to_batch, to_record
from loopdraw.model.planner.model import PlannerModel
from loopdraw.model.planner.objective import plan_errors, roughness
from loopdraw.model.prior import Prior
from loopdraw.model.task import LoopTask
from loopdraw.training.optim import muon_and_adamw
from loopdraw.training.task import Batch, Clock

KL_WEIGHT = 0.03
DRAWN_PER_SHAPE = 32  # loops whose outlines are compared in a step
SYMMETRY_SHAPES = 512  # looked at to find the family's symmetries
CLEAN, RAGGED = 0.05, 0.12  # a `roughness` that is hardly seen, and one that spoils a shape
LEAST_KEPT = 0.6  # the share of shapes that stay in the prior, however ragged
LEAST_SPREAD = 0.4  # the prior's, as a share of the usual one, for a family that comes out rough


class PlannerTask(LoopTask):
    """Trains `model` on `records`. `augmentation` scales the random changes to them."""

    model: PlannerModel

    def __init__(
        self,
        model: PlannerModel,
        records: Sequence[np.ndarray],
        held_out: list[LoopStack],
        batch_size: int,
        learning_rate: float,
        augmentation: float = 1.0,
    ) -> None:
        super().__init__(model, held_out)
        self.records, self.examples = records, len(records)
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.augmentation = augmentation
        self.vertical = np.full(len(records), model.axis == "y")
        some = [records[i] for i in range(0, len(records), 1 + len(records) // SYMMETRY_SHAPES)]
        self.symmetries = np.tile(find_symmetries(some, model.axis == "y"), (len(records), 1))

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.integers(self.examples, size=self.batch_size)
        rows = draw_augmentations(
            rng, self.symmetries[chosen], self.vertical[chosen], self.augmentation
        )
        return to_batch([self.records[i] for i in chosen], self.model.planes, rows)

    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        network, planes = self.model.network, self.model.planes
        mean, log_variance = network.encoder(batch, planes)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        plan = network.decoder(z, planes)
        terms = plan_errors(network.decoder, plan, batch, DRAWN_PER_SHAPE * self.batch_size)
        terms["kl"] = (
            KL_WEIGHT * 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).mean()
        )
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        if not self.held_out:
            return {}
        network, planes = self.model.network, self.model.planes
        batch = self.model.batch([to_record(stack) for stack in self.held_out])
        plan = network.decoder(network.encoder(batch, planes)[0], planes)
        terms = plan_errors(network.decoder, plan, batch)
        return super().validate() | {"loss": float(sum(terms.values()))}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        hidden = ("blocks", "embed.2", "summary", "spread", "whole", "to_outline", "refine")
        return muon_and_adamw(self, self.learning_rate, lambda name: any(h in name for h in hidden))

    @torch.no_grad()
    def fit_prior(self, indices: np.ndarray) -> Prior:
        """Leaves out shapes that decode raggedly, and narrows the spread if most are rough."""
        network, planes = self.model.network, self.model.planes
        latents, errors = [], []
        for chunk in np.array_split(indices, 1 + len(indices) // 64):
            batch = self.model.batch([self.records[i] for i in chunk])
            latents.append(network.encoder(batch, planes)[0])
            errors.append(roughness(network.decoder, network.decoder(latents[-1], planes), batch))
        rough = torch.cat(errors)
        kept = ~(rough > rough.quantile(LEAST_KEPT).clamp(min=RAGGED))
        spread = Prior.spread * float((CLEAN / rough.median()).clamp(LEAST_SPREAD, 1).nan_to_num(1))
        return Prior(torch.cat(latents)[kept].cpu().numpy(), spread)
