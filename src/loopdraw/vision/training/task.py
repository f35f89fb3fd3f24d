"""What the training loop needs to know to train an image model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from loopdraw.geometry.rendering import contact_sheet
from loopdraw.metrics import f_score
from loopdraw.training.optim import muon_and_adamw
from loopdraw.training.task import Batch, Clock, Task
from loopdraw.vision.data.examples import STORED_POINTS, VIEWS, ImageExample, collate
from loopdraw.vision.heads.voxels import VoxelHead
from loopdraw.vision.likeness import choose_exemplars
from loopdraw.vision.model import ImageModel
from loopdraw.vision.shapes import PREVIEW_BOUNDS, Prediction, shape_points
from loopdraw.vision.training.objective import THRESHOLD

TRUE_POINTS = 1_024
POSE_WEIGHT, POSITION_WEIGHT = 0.01, 0.15
ISOVALUE_STEPS = (0, -0.25, 0.25, -1, 1)  # tried about the best so far
PREVIEWS = 6
FORCING_DECAY = 2.5  # the chance of being given the true pose is 1 - this * progress
MUON_MIN_SIDE = 32  # narrower weight matrices are left to AdamW
WEIGHT_DECAY = 0.05


class ImageTask(Task):
    """Trains an image model on views of shapes."""

    def __init__(
        self,
        model: ImageModel,
        training: Sequence[ImageExample],
        held_out: Sequence[ImageExample],
        batch_size: int,
    ) -> None:
        super().__init__()
        self.model, self.network = model, model.network
        self.training_set, self.held_out = training, held_out
        self.examples, self.batch_size = len(training) * VIEWS, batch_size
        self.shown: list[Prediction] = []
        if not model.config.finetune:
            model.exemplars = choose_exemplars(training)

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.integers(len(self.training_set), size=self.batch_size)
        # Decoders that put out all their points at once are held to as many true ones.
        count = STORED_POINTS if self.model.config.decoder == "mlp" else TRUE_POINTS
        first = rng.integers(STORED_POINTS - count + 1)
        views = rng.integers(VIEWS, size=self.batch_size)
        return collate([self.training_set[i] for i in chosen], views, slice(first, first + count))

    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        # Teacher forcing: early on, the neck often gets the true pose in place of its estimate.
        forced = torch.rand_like(batch["pose"][:, :1]) > FORCING_DECAY * clock.progress
        pose = batch["pose"].where(forced, torch.nan)
        output = self.network(batch["picture"], batch["coverage"], pose)
        head = self.network.head
        terms = head.losses(output.latent, batch)
        if output.pose is not None:
            terms["pose"] = POSE_WEIGHT * F.smooth_l1_loss(output.pose, batch["pose"], beta=0.02)
            few = batch["points"][:, : TRUE_POINTS // 4].repeat(len(output.positions), 1, 1)
            terms["parts"] = POSITION_WEIGHT * head.distance(
                torch.cat(output.positions), {"points": few}
            )
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        config = self.model.config
        if config.decoder == "mlp":
            return [torch.optim.Adam(self.network.parameters(), config.learning_rate, fused=True)]
        fresh = torch.nn.ModuleList([self.network.reader, self.network.head])
        sizes = {name: min(p.shape, default=0) for name, p in fresh.named_parameters()}
        optimizers = muon_and_adamw(
            fresh,
            config.learning_rate,
            lambda name: name.endswith("weight") and sizes[name] >= MUON_MIN_SIDE,
            weight_decay=WEIGHT_DECAY,
        )
        optimizers[1].param_groups[0]["eps"] = 1e-12  # the losses, in squared units, are tiny
        if (pretrained := self.network.encoder) is not None:
            optimizers.append(torch.optim.Adam(pretrained.parameters(), config.learning_rate / 10))
        return optimizers

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """F1 on one view of each held-out shape. It also sets a voxel head's isovalue."""
        if not self.held_out:
            return {}
        batch = collate(self.held_out, np.arange(len(self.held_out)) % VIEWS, slice(None))
        inputs = (batch[name].to(self.model.device) for name in ("picture", "coverage"))
        latents, head = self.network(*inputs).latent.split(1), self.network.head

        def score(shapes: list[Prediction]) -> float:
            pairs = zip(shapes, batch["points"].numpy())
            scores = [f_score(shape_points(a, STORED_POINTS), b, THRESHOLD) for a, b in pairs]
            return 100 * float(np.mean(scores))

        if not isinstance(head, VoxelHead):
            self.shown = [head.shape(latent) for latent in latents]
            return {"F1@0.05": score(self.shown)}
        logits, fixed = [head.logits(latent)[0] for latent in latents], self.model.config.isovalue
        scores = {
            level: score([head.grid(row, level) for row in logits])
            for level in float(head.isovalue) + np.array(ISOVALUE_STEPS if fixed is None else [0])
        }
        best = max(scores, key=scores.__getitem__)
        head.isovalue.fill_(best)
        self.shown = [head.grid(row, best) for row in logits[:PREVIEWS]]
        return {"F1@0.05": scores[best]}

    def save(self, folder: Path) -> None:
        self.model.save(folder, force=True)

    def preview(self) -> Image.Image | None:
        """Held-out shapes above their predictions."""
        if not self.shown:
            return None
        truths = [example.record["points"] for example in self.held_out[:PREVIEWS]]
        shapes = [*truths, *self.shown[:PREVIEWS]]
        return contact_sheet(shapes, len(truths), 192, bounds=PREVIEW_BOUNDS, shadow=False)
