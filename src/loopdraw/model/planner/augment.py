"""Data augmentation: random changes to the loops of training shapes, which `to_batch` applies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopdraw.model.inputs import slab_centres
from loopdraw.model.planner.examples import (
    AUGMENTATION_SIZE,
    BEND,
    MIRROR,
    SLIDE,
    STRETCH,
    SWAP,
    WIDEN,
    to_batch,
)

BINS = 5  # along each axis, of the histogram of a family's surfaces
SYMMETRY_TOLERANCE = 0.12  # on the total variation distance between it and its mirror image


class Deviations(NamedTuple):
    """The standard deviations of each change's coefficients, whose meanings are in `examples`."""

    slide: tuple[float, float, float]
    widen: tuple[float, float, float, float]
    bend: tuple[float, float, float, float]
    across: float
    along: float


TRAINING = Deviations((0.2, 0.14, 0.1), (0.12, 0.1, 0.06, 0.04), (0.25, 0.4, 0.25, 0.4), 0.1, 0.16)
# These leave straight parts straight, so the result could be one of the family.
PLAUSIBLE = Deviations((0.11, 0.035, 0), (0.035, 0, 0, 0), (0, 0, 0, 0), 0.09, 0.13)

# The chance of each change. A pair is for shapes that are sliced upwards, and for the others.
SLIDE_CHANCE, WIDEN_CHANCE, BEND_CHANCE = 0.6, (0.5, 0.0), (0.25, 0.6)
ACROSS_CHANCE, ALONG_CHANCE = (0.4, 0.9), 0.9


def find_symmetries(records: Sequence[np.ndarray], vertical: bool) -> np.ndarray:
    """Which of (mirror u, mirror v, mirror the axis, swap u and v) leave the family the same.

    Chairs that all face one way may be mirrored sideways only, and vases turned any way.
    """
    planes = 4 * BINS
    batch = to_batch(records, planes)
    points = batch["even"].numpy()
    weights = np.linalg.norm(points - np.roll(points, 1, axis=1), axis=2)
    heights = slab_centres((-0.5, 0.5), planes)[batch["cell"].numpy() % planes]
    samples = np.column_stack([points.reshape(-1, 2), np.repeat(heights, points.shape[1])])
    density = np.histogramdd(samples, BINS, [(-0.51, 0.51)] * 3, weights=weights.ravel())[0]
    images = [*(np.flip(density, axis) for axis in range(3)), density.swapaxes(0, 1)]
    alike = [
        np.abs(density - image).sum() / 2 < SYMMETRY_TOLERANCE * density.sum() for image in images
    ]
    return np.array(alike) & keeps_up(vertical)


def keeps_up(vertical: bool) -> np.ndarray:
    """The mirrors and the swap that do not turn a shape over."""
    return np.array([True, True, False, True] if vertical else [True, False, True, False])


def draw_augmentations(
    rng: np.random.Generator,
    symmetries: np.ndarray,
    vertical: np.ndarray,
    strength: float,
    deviations: Deviations = TRAINING,
) -> np.ndarray:
    """(B, AUGMENTATION_SIZE) random rows for `to_batch`.

    Args:
        symmetries: (B, 4) the mirrors and the swap that each shape allows; see `find_symmetries`.
        vertical: (B,) whether each shape is sliced upwards.
        strength: A factor on all of `deviations`.
    """
    count = len(symmetries)

    def noise(chance: float | np.ndarray, *sizes: float) -> np.ndarray:
        used = rng.random(count) < chance
        values = rng.standard_normal((count, len(sizes))).clip(-2, 2) * sizes
        return values * used[:, None] * strength

    rows = np.zeros((count, AUGMENTATION_SIZE))
    rows[:, SLIDE:WIDEN] = noise(SLIDE_CHANCE, *deviations.slide)
    rows[:, WIDEN:BEND] = noise(np.where(vertical, *WIDEN_CHANCE), *deviations.widen)
    rows[:, BEND:STRETCH] = noise(np.where(vertical, *BEND_CHANCE), *deviations.bend)
    rows[:, BEND:STRETCH:2] *= ~symmetries[:, :2]  # a lopsided bend would break a mirror symmetry
    across = noise(np.where(vertical, *ACROSS_CHANCE), deviations.across, deviations.across, 0)
    rows[:, STRETCH:MIRROR] = across + noise(ALONG_CHANCE, 0, 0, deviations.along)
    rows[:, MIRROR : SWAP + 1] = symmetries & (rng.random((count, 4)) < 0.5)
    return rows
