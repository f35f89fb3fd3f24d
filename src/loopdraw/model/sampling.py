"""Draw latents of new shapes: best-of-n draws from the prior, then rejection sampling."""

from typing import TYPE_CHECKING

import numpy as np

from loopdraw.errors import InputError, check_choice, check_count, check_seed
from loopdraw.limits import MAX_SHAPES_PER_CALL
from loopdraw.parallel import on_all_cores

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel

CANDIDATES = 4  # drawn for each latent that is kept
MAX_REDRAWS = 6  # of a latent whose mesh is in pieces
SCORED_AT_ONCE = 256


def sample_latents(model: "LoopModel", count: int, seed: int, prior: str | None) -> np.ndarray:
    """(count, latent) random latents. See `LoopModel.sample_latents`."""
    check_count("count", count, 1, MAX_SHAPES_PER_CALL)
    rng = np.random.default_rng(check_seed(seed))
    if check_choice("prior", prior or model.default_prior, ("fitted", "normal")) == "normal":
        return rng.standard_normal((count, model.latent), dtype=np.float32)

    def in_pieces(z: np.ndarray) -> bool:
        try:
            return model.decode(z).to_mesh().body_count > 1
        except InputError:  # its loops enclose nothing
            return True

    latents, pending = _best_candidates(model, count, rng), np.arange(count)
    for _ in range(MAX_REDRAWS if model.config.one_piece else 0):
        pending = pending[on_all_cores(in_pieces, list(latents[pending]), "Sampling")]
        if not len(pending):
            break
        latents[pending] = _best_candidates(model, len(pending), rng)
    return latents


def _best_candidates(model: "LoopModel", count: int, rng: np.random.Generator) -> np.ndarray:
    """Of the candidates near each of `count` anchors, the one with the least uncertainty."""
    draws = model.prior.sample(count, rng, CANDIDATES)
    flat = draws.reshape(-1, model.latent)
    chunks = np.array_split(flat, 1 + len(flat) // SCORED_AT_ONCE)
    scores = np.concatenate([model.uncertainty(chunk) for chunk in chunks])
    return draws[np.arange(count), scores.reshape(count, CANDIDATES).argmin(axis=1)]
