"""Find the latent that a few known planes make likeliest.

Any one draw that fits the planes invents a profile between them, and so misses the truth twice as
far as their mean does. That mean is estimated by locally weighted linear regression (Cleveland
1979) from the planes' features to the latent, over many draws from the prior. It is then fitted to
the known loops themselves.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch

from loopdraw.model.planner.examples import OUTLINE_SLOTS
from loopdraw.model.planner.network import chosen_slots

if TYPE_CHECKING:
    from loopdraw.model.planner.model import PlannerModel

DRAWS = 512
NEIGHBOURS = 200  # a draw as far off as the one of this rank has a weight of 1 / e
RIDGES = 2e-4 * 4.0 ** np.arange(8)  # on squared features, which are lengths in the unit frame
MAX_VARIANCE = 0.3  # of the estimate, beside one draw's; more would be extrapolation
DENOISING_TIME = 0.4
COUNT_LENGTH = 0.05  # the feature that stands for twice as many outlines


def plane_features(
    boxes: np.ndarray, cells: np.ndarray, holes: np.ndarray, count: int
) -> np.ndarray:
    """(count, 10) lengths that describe each cell, from the (L, 4) `boxes` of its loops.

    They are its largest outline's box, how far the rest reach beyond it on each side, the size of
    its largest hole, and its number of outlines.
    """
    features, sizes = np.zeros((count, 10)), boxes[:, 2:].mean(axis=1)
    np.maximum.at(features[:, 8], cells[holes], sizes[holes])
    order = np.flatnonzero(~holes)[sizes[~holes].argsort()]
    boxes, cells = boxes[order], cells[order]
    sides = np.hstack([boxes[:, 2:] - boxes[:, :2], boxes[:, 2:] + boxes[:, :2]])
    features[cells, :4] = sides  # the largest comes last, and stays
    np.maximum.at(features[:, 4:8], cells, sides - features[cells, :4])
    features[:, 9] = COUNT_LENGTH * np.log2(np.bincount(cells, minlength=count).clip(0.5))
    return features


@lru_cache(maxsize=2)
@torch.no_grad()
def _draws(model: "PlannerModel", prior: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draws from the model's `prior`, their (B, P, 10) features, and their lengths."""
    latents = model.prior.sample(DRAWS, np.random.default_rng(0))
    plan = model.network.decoder(torch.tensor(latents, device=model.device), model.planes)
    cells, slots = chosen_slots(plan)
    found = plan.boxes.flatten(0, 1)[cells, slots], cells, slots >= OUTLINE_SLOTS, plan.length
    boxes, at, holes, lengths = (tensor.cpu().numpy() for tensor in found)
    features = plane_features(boxes, at, holes, DRAWS * model.planes)
    return latents, features.reshape(DRAWS, model.planes, -1), lengths


def expected_latent(model: "PlannerModel", record: np.ndarray) -> np.ndarray:
    """The (1, latent) mean code of shapes with the loops of `record` on its filled planes."""
    latents, features, lengths = _draws(model, model.prior)
    batch = {name: value.cpu().numpy() for name, value in model.batch([record]).items()}
    own = plane_features(batch["boxes"], batch["cell"], batch["hole"], model.planes)
    offsets = (features - own)[:, np.unique(batch["cell"])].reshape(DRAWS, -1)
    offsets = np.column_stack([offsets, 2 * (lengths - batch["length"])])
    distances = np.square(offsets).sum(axis=1)
    weights = np.exp(-np.square(distances / (np.sort(distances)[NEIGHBOURS] + 1e-12)))
    weights /= weights.sum()
    centre = weights @ offsets
    centred = offsets - centre
    spread = centred.T * weights @ centred
    for ridge in RIDGES:
        slopes = np.linalg.solve(spread + ridge * np.eye(len(centre)), centre)
        shares = weights * (1 - centred @ slopes)
        if shares @ shares < MAX_VARIANCE:
            break
    mean = (shares @ latents)[None].astype(np.float32)
    if model.config.closed_parts or not model.prior.is_learned:
        return mean
    # The mean of several vessels is a vessel, but that of several chairs is ragged.
    states = model.prior.noised(mean, DENOISING_TIME, np.zeros_like(mean))
    return model.prior.from_noise(states, DENOISING_TIME)
