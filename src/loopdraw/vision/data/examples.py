"""Training examples: variants of the shapes, each with a few encoded pictures."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import trimesh

from loopdraw.training.task import Batch

VIEWS = 4  # of each variant
STORED_POINTS = 3_072


class Target(NamedTuple):
    """What a head needs to know of each shape, besides its points."""

    name: str
    settings: str
    make: Callable[[trimesh.Trimesh], np.ndarray]


def fingerprint(network: torch.nn.Module) -> str:
    """A hash of a network's weights, which is the same after they are stored in 16 bits."""
    digest = hashlib.sha256()
    for weights in network.parameters():
        digest.update(weights.detach().half().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


class ImageExample(NamedTuple):
    """One variant of a shape, with its views and the head's target."""

    record: np.void  # points, and for each view its picture, coverage and pose
    target: np.ndarray | None


def collate(
    examples: Sequence[ImageExample], views: Sequence[int] | np.ndarray, points: slice
) -> Batch:
    """A batch of one view of each example, numbered in `views`, and a slice of its points."""
    batch = {
        name: np.stack([example.record[name][view] for example, view in zip(examples, views)])
        for name in ("picture", "coverage", "pose")
    }
    batch["points"] = np.array(
        [example.record["points"][points] for example in examples], np.float32
    )
    if examples[0].target is not None:
        batch["target"] = np.array([example.target for example in examples])
    return {name: torch.from_numpy(values) for name, values in batch.items()}
