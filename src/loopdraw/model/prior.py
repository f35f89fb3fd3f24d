"""A prior fitted to the latents of the training shapes, which are its *anchors*.

It is like a kernel density estimate whose kernels follow the data, as in manifold Parzen windows
(Vincent and Bengio 2002). A draw is a + spread Σ wᵢ (nᵢ - a), for an anchor a, its nearest
anchors nᵢ, and a random unit vector w.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

MAX_ANCHORS = 1_536
NEIGHBOURS = 8


@dataclass(frozen=True)
class Prior:
    anchors: np.ndarray  # (n, latent)
    spread: float = 0.9  # the length of a step, as a share of the distance to a neighbour

    @property
    def mean(self) -> np.ndarray:
        """The (latent,) mean of the family's latents."""
        return self.anchors.mean(axis=0)

    @cached_property
    def directions(self) -> np.ndarray:
        """(latent, latent) principal directions as rows, longest first, each one deviation long."""
        centred = (self.anchors - self.mean).astype(np.float64)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        return (np.sqrt(variances.clip(0)) * axes).T[::-1].astype(np.float32)

    @cached_property
    def _neighbours(self) -> np.ndarray:
        anchors = torch.from_numpy(self.anchors)
        count = min(NEIGHBOURS + 1, len(anchors))
        nearest = torch.cdist(anchors, anchors).topk(count, largest=False).indices.numpy()
        return nearest[:, 1:] if count > 1 else nearest

    def sample(self, count: int, rng: np.random.Generator, tries: int = 1) -> np.ndarray:
        """(count, tries, latent) draws; the tries in a row share one anchor.

        Anchors are chosen without replacement until all are used, so that draws are varied.
        """
        size = len(self.anchors)
        chosen = np.concatenate([rng.permutation(size) for _ in range(0, count, size)])[:count]
        centres = self.anchors[chosen, None]
        directions = self.anchors[self._neighbours[chosen]] - centres
        weights = rng.standard_normal((count, tries, directions.shape[1]), dtype=np.float32)
        weights *= self.spread / np.linalg.norm(weights, axis=2, keepdims=True)
        return centres + weights @ directions
