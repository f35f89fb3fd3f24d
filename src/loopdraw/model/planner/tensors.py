"""Stacks as padded tensors, for users' own losses and training loops.

Sizes: B shapes, P planes, K slots, N points. The first `OUTLINE_SLOTS` slots of a plane hold
outlines and the rest holes. All loops run anticlockwise, as (u, v) in the unit frame.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from loopdraw.errors import InputError, about, check_choice
from loopdraw.files import PathLike
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.datasets import open_source, read_dataset
from loopdraw.model.config import ModelConfig
from loopdraw.model.inputs import Shape, slab_centres
from loopdraw.model.planner.examples import (
    OUTLINE_SLOTS,
    assemble,
    batch_of_loops,
    record_of,
    to_batch,
    upright,
)
from loopdraw.model.planner.network import SLOTS, Decoder, Plan, chosen_slots
from loopdraw.training.task import Batch


class LoopTensors(NamedTuple):
    """What the decoder draws, before any smoothing or repair. All but `mask` carry gradients."""

    loops: Tensor  # (B, P, K, N, 2); those outside `mask` mean nothing
    mask: Tensor  # (B, P, K) whether each slot holds a loop
    presence: Tensor  # (B, P, K) the logits behind `mask`
    heights: Tensor  # (B, P) of the planes


def draw_all(decoder: Decoder, plan: Plan, axis: str) -> LoopTensors:
    """Every slot of a `plan` along `axis`."""
    count, planes, _ = plan.presence.shape
    places = torch.arange(count * planes * SLOTS, device=plan.length.device)
    loops = decoder.draw(plan, places // SLOTS, places % SLOTS)[0]
    if axis == "x":  # undo `upright`
        loops = loops.flip(-1) * loops.new_tensor([1, -1])
    mask = torch.zeros(count * planes, SLOTS, dtype=torch.bool, device=places.device)
    mask[chosen_slots(plan)] = True
    heights = plan.length[:, None] * loops.new_tensor(slab_centres((-0.5, 0.5), planes))
    shape = count, planes, SLOTS
    return LoopTensors(loops.unflatten(0, shape), mask.view(shape), plan.presence, heights)


def unpadded(padded: Mapping[str, Tensor], config: ModelConfig) -> Batch:
    """A batch of `StackDataset` items in the form of `to_batch`, on the CPU."""
    loops, mask, length = (padded[name].detach().cpu() for name in ("loops", "mask", "length"))
    if loops.shape[1:] != (wanted := (config.planes, SLOTS, config.points, 2)):
        raise InputError(f"the batch's loops must be (B, *{wanted}), not {tuple(loops.shape)}")
    cells, slots = mask.flatten(0, 1).nonzero().T.numpy()
    chosen = np.ascontiguousarray(upright(loops[mask].numpy(), config.axis), np.float32)
    return batch_of_loops(chosen, cells, slots >= OUTLINE_SLOTS, length.float().numpy())


class StackDataset(Dataset[dict[str, Tensor]]):
    """Shapes as tensors of one size, which a plain `DataLoader` batches.

    An item has "loops" (P, K, N, 2), padded with zeros; "mask" (P, K); "heights" (P,); and
    "length", of the shape along the axis. Each shape is sliced when first used, and then kept.

    Args:
        data: A folder in any layout that `train` reads, or a list of meshes, stacks or paths.
        split: Of a folder: "train", "held-out" or "all".
        axis: To slice along, once the shapes are turned from `up` to Y up.
    """

    def __init__(
        self,
        data: "PathLike | Sequence[Shape | PathLike]",
        split: str = "train",
        *,
        axis: str = "y",
        up: str = "y",
        planes: int = 40,
        points: int = 32,
    ) -> None:
        self.config = ModelConfig("loops", axis, up, planes, points)
        check_choice("split", split, ("train", "held-out", "all"))
        if isinstance(data, str) or not isinstance(data, Sequence):
            found = read_dataset(data)
            data = found.train * (split != "held-out") + found.held_out * (split != "train")
        self.sources = [Path(x) if isinstance(x, str | os.PathLike) else x for x in data]
        self._records: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.sources)

    def _batch(self, index: int) -> Batch:
        if index not in self._records:
            source = self.sources[index]
            with about(source if isinstance(source, Path) else f"shape {index}"):
                shape = open_source(source, self.config.up) if isinstance(source, Path) else source
                self._records[index] = record_of(shape, self.config)
        return to_batch([self._records[index]], self.config.planes)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        batch, config = self._batch(index), self.config
        planes, holes = batch["cell"].numpy(), batch["hole"].numpy()
        kinds = 2 * planes + holes
        slots = np.tril(kinds[:, None] == kinds, -1).sum(axis=1) + OUTLINE_SLOTS * holes
        loops = np.zeros((config.planes, SLOTS, config.points, 2), np.float32)
        mask = np.zeros(loops.shape[:2], bool)
        loops[planes, slots] = upright(batch["loops"].numpy(), config.axis, back=True)
        mask[planes, slots] = True
        length = batch["length"][0]
        heights = length * length.new_tensor(slab_centres((-0.5, 0.5), config.planes))
        padded = {"loops": torch.from_numpy(loops), "mask": torch.from_numpy(mask)}
        return padded | {"heights": heights, "length": length}

    def stack(self, index: int) -> LoopStack:
        """Item `index` as a stack in the unit frame."""
        batch, config = self._batch(index), self.config
        loops, planes, holes = (batch[name].numpy() for name in ("loops", "cell", "hole"))
        length = float(batch["length"])
        return assemble(loops.astype(np.float64), planes, holes, config.planes, length, config.axis)
