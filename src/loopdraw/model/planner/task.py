"""Training the planner as a β-VAE (Kingma and Welling 2014; Higgins et al. 2017).

loss = reconstruction(decode(z)) + KL_WEIGHT mean(μ² + v - 1 - log v) / 2, with z ~ N(μ, v)
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from loopdraw.geometry.stack import LoopStack
from loopdraw.model.planner.augment import (
    PLAUSIBLE,
    TRAINING,
    Deviations,
    draw_augmentations,
    find_symmetries,
)
from loopdraw.model.planner.examples import to_batch, to_record
from loopdraw.model.planner.model import PlannerModel
from loopdraw.model.planner.objective import plan_errors, roughness, vae_loss
from loopdraw.model.planner.variety import BaseSwapper
from loopdraw.model.prior.flow import moments
from loopdraw.model.task import CHUNK, LoopTask
from loopdraw.training.optim import fast_precision, muon_and_adamw
from loopdraw.training.task import Batch, Clock

DRAWN_PER_SHAPE = 32  # loops whose outlines are compared in a step
SYMMETRY_SHAPES = 512  # looked at to find the family's symmetries
SMALL_FAMILY = 2_000  # shapes; a family of no more gets more variety
SWAP_CHANCE = 0.7  # that a shape with a joint gets another's base
PROCEDURAL_SHARE = 0.3  # of a batch, if there are procedural shapes
RAGGED = 0.12  # a `roughness` that spoils a shape
OBSERVED_SHAPES = 384  # whose latents give the family's principal directions
LEAST_WEIGHT = 0.03  # in the prior, of the most ragged shape


class PlannerTask(LoopTask):
    """Trains `model` on `records`, with the `procedural` records mixed in for the network only.

    `augmentation` scales the random changes to them, and `swaps` lets them trade bases.
    """

    model: PlannerModel

    def __init__(
        self,
        model: PlannerModel,
        records: Sequence[np.ndarray],
        held_out: list[LoopStack],
        batch_size: int,
        learning_rate: float,
        augmentation: float = 1.0,
        procedural: Sequence[np.ndarray] = (),
        swaps: bool = True,
    ) -> None:
        super().__init__(model, held_out)
        self.records, self.examples, self.procedural = records, len(records), procedural
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.augmentation, self.prior_deviations = augmentation, PLAUSIBLE
        self.vertical = np.full(len(records), model.axis == "y")
        some = [records[i] for i in range(0, len(records), 1 + len(records) // SYMMETRY_SHAPES)]
        self.symmetries = np.tile(find_symmetries(some, model.axis == "y"), (len(records), 1))
        swaps = swaps and model.axis == "y" and len(records) <= SMALL_FAMILY
        self.swapper = BaseSwapper(records if swaps else ())

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.integers(self.examples, size=self.batch_size)
        records = self._with_swaps(chosen, np.arange(self.examples), rng)
        if self.procedural:
            for row in np.flatnonzero(rng.random(len(chosen)) < PROCEDURAL_SHARE):
                records[row] = self.procedural[int(rng.integers(len(self.procedural)))]
        return self._augmented(records, chosen, TRAINING, self.augmentation, rng)

    def _with_swaps(
        self, chosen: np.ndarray, donors: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        records = [self.records[i] for i in chosen]
        for row in np.flatnonzero(rng.random(len(chosen)) < SWAP_CHANCE):
            if (hybrid := self.swapper.swapped(chosen[row], donors, rng)) is not None:
                records[row] = hybrid
        return records

    def _augmented(
        self,
        records: list[np.ndarray],
        chosen: np.ndarray,
        deviations: Deviations,
        strength: float,
        rng: np.random.Generator,
    ) -> Batch:
        symmetries, vertical = self.symmetries[chosen], self.vertical[chosen]
        rows = draw_augmentations(rng, symmetries, vertical, strength, deviations)
        return to_batch(records, self.model.planes, rows)

    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        drawn = DRAWN_PER_SHAPE * self.batch_size
        return vae_loss(self.model.network, batch, self.model.planes, drawn)

    @torch.no_grad()
    def held_out_loss(self) -> float:
        """Without presence, whose cross-entropy rises as the network grows sure of itself."""
        network, planes = self.model.network, self.model.planes
        batch = self.model.batch([to_record(stack) for stack in self.held_out])
        plan = network.decoder(network.encoder(batch, planes)[0], planes)
        errors = plan_errors(network.decoder, plan, batch)
        return float(sum(errors.values()) - errors["presence"])

    def optimizers(self) -> list[torch.optim.Optimizer]:
        hidden = ("blocks", "embed.2", "summary", "spread", "whole", "to_outline", "refine")
        return muon_and_adamw(self, self.learning_rate, lambda name: any(h in name for h in hidden))

    @torch.no_grad()
    def varied_latents(
        self, indices: np.ndarray, strength: float, rng: np.random.Generator
    ) -> np.ndarray:
        batch = self._varied(self._with_swaps(indices, indices, rng), indices, strength, rng)
        with fast_precision(self.model.device):
            return self.model.network.encoder(batch, self.model.planes)[0].cpu().numpy()

    def _varied(
        self,
        records: list[np.ndarray],
        indices: np.ndarray,
        strength: float,
        rng: np.random.Generator,
    ) -> Batch:
        return self.model.on_device(
            self._augmented(records, indices, self.prior_deviations, strength, rng)
        )

    def observed_covariance(self) -> np.ndarray:
        some = np.random.default_rng(0).permutation(self.examples)[:OBSERVED_SHAPES]
        chunks = np.array_split(some, -(-len(some) // CHUNK))
        means = [self.model.means([self.records[i] for i in chunk]) for chunk in chunks]
        return moments(np.concatenate(means))[1]

    @torch.no_grad()
    def prior_weights(self, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Shapes that the network draws cleanly count for more, but every shape counts.

        They are judged with new proportions, since a long run learns even a ragged shape by heart.
        """
        network, planes = self.model.network, self.model.planes
        batch = self._varied([self.records[i] for i in indices], indices, 1.0, rng)
        with fast_precision(self.model.device):
            plan = network.decoder(network.encoder(batch, planes)[0], planes)
        rough = roughness(network.decoder, plan, batch).nan_to_num(1).double().cpu().numpy()
        return np.maximum(np.exp(-np.square(rough / RAGGED)), LEAST_WEIGHT)
