"""What training any loop model involves besides its objective."""

from abc import abstractmethod
from pathlib import Path

import numpy as np
from PIL import Image

from loopdraw.geometry.rendering import contact_sheet
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_loops
from loopdraw.metrics import chamfer
from loopdraw.model.base import LoopModel
from loopdraw.model.prior import MAX_ANCHORS, Prior
from loopdraw.training.task import Task

MAX_VALIDATED = 32  # held-out shapes
CHAMFER_POINTS = 2_000
MISSED_CHAMFER = 1.0  # the score of a reconstruction with no loops


class LoopTask(Task):
    """`held_out` are stacks in the unit frame, as the model's `input_stack` gives them."""

    def __init__(self, model: LoopModel, held_out: list[LoopStack]) -> None:
        super().__init__()
        self.model, self.network = model, model.network
        self.held_out = held_out[:MAX_VALIDATED]

    @abstractmethod
    def fit_prior(self, indices: np.ndarray) -> Prior:
        """A prior on the encoder's means for these training shapes, as they are."""

    def validate(self) -> dict[str, float]:
        if not self.held_out:
            return {}
        latents = [self.model.encode_stack(stack, 0, partial=False) for stack in self.held_out]
        errors = [
            chamfer(sample_loops(made, CHAMFER_POINTS), sample_loops(true, CHAMFER_POINTS, seed=1))
            if len(made.packed.points)
            else MISSED_CHAMFER
            for made, true in zip(self.model.decode(np.stack(latents)), self.held_out)
        ]
        return {"chamfer": float(np.mean(errors))}

    def save(self, folder: Path) -> None:
        indices = np.random.default_rng(0).permutation(self.examples)[:MAX_ANCHORS]
        self.model.prior = self.fit_prior(indices)
        self.model.save(folder, force=True)

    def preview(self) -> Image.Image | None:
        """Drawn as loops, which is quick and works from the first step on."""
        latents = self.model.prior.sample(8, np.random.default_rng(0))[:, 0]
        stacks = [stack for stack in self.model.decode(latents) if len(stack.packed.points)]
        return contact_sheet(stacks, columns=4, size=224, show="loops") if stacks else None
