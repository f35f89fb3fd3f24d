"""Random changes to the token sequences that `paper-quick` trains on."""

import numpy as np

from loopdraw.model.inputs import slab_centres
from loopdraw.model.paper.tokens import transformed

WIDENING = 0.12, 0.1, 0.08, 0.05  # deviations of the cosine terms of a change of log width
EDIT = 0.25, 0.03, 0.03  # those of an edit's log scale, and of its shifts in the unit frame
EDIT_REACH = 0.25  # the share of the planes over which an edit falls to 1 / e


def randomly_widened(
    tokens: np.ndarray, planes: int, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """A sequence on so many `planes`, with another profile. `strength` scales `WIDENING`."""
    waves = np.cos(np.pi * np.arange(len(WIDENING))[:, None] * slab_centres((0, 1), planes))
    widths = strength * (rng.standard_normal(len(WIDENING)).clip(-2, 2) * WIDENING) @ waves
    return transformed(tokens, np.outer(widths, [1, 0, 0]))


def randomly_edited(
    tokens: np.ndarray, planes: int, edits: float, rng: np.random.Generator
) -> np.ndarray:
    """A sequence with `edits` random scalings and shifts on average, each fading after its plane.

    A decoder that predicts this from the latent of the unedited shape learns to go on from its
    last loops, and to steer back to its latent. That also mends its own mistakes.
    """
    since = np.arange(planes)[:, None] - rng.integers(planes, size=rng.poisson(edits))
    fading = np.exp(-np.abs(since) / (EDIT_REACH * planes)) * (since >= 0)
    sizes = rng.standard_normal((since.shape[1], len(EDIT))).clip(-2, 2) * EDIT
    return transformed(tokens, fading @ sizes)
