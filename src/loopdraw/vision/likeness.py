"""How like a model's training pictures a cut-out is, which tells its object from others."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage

from loopdraw.vision.data.cameras import project
from loopdraw.vision.data.examples import VIEWS, ImageExample

MAX_EXEMPLARS = 256
NEIGHBOURS = 5
MIN_AGREEMENT = 0.97  # of a shape's points lie in an exemplar's mask, and of its mask near them


def choose_exemplars(examples: Sequence[ImageExample]) -> np.ndarray | None:
    """(n, channels) whole-picture tokens of views that show their shape and no more, if any do."""
    tokens = []
    for number, (record, _) in enumerate(examples[:: 1 + len(examples) // (4 * MAX_EXEMPLARS)]):
        view = number % VIEWS
        points = torch.tensor(record["points"][None].astype(np.float32))
        landed = project(points, torch.tensor(record["pose"][None, view]))[0].numpy()
        coverage = record["coverage"][view]
        columns, rows = ((landed + 1) / 2 * len(coverage)).astype(int).clip(0, len(coverage) - 1).T
        near = np.zeros(coverage.shape, bool)
        near[rows, columns] = True
        explained = ndimage.maximum_filter(near, 3)[coverage > 63].sum() / max(
            (coverage > 63).sum(), 1
        )
        if min((coverage[rows, columns] > 0).mean(), explained) > MIN_AGREEMENT:
            tokens.append(record["picture"][view, 0])
    return np.array(tokens[:: 1 + len(tokens) // (MAX_EXEMPLARS + 1)]) if tokens else None


def likeness(tokens: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """The mean cosine between each of (B, channels) `tokens` and its nearest `exemplars`."""
    a, b = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (tokens, exemplars))
    return np.sort(a @ b.T, axis=1)[:, -NEIGHBOURS:].mean(axis=1)
