"""Training masks with the faults of a segmenter's, so that a poor mask does little harm."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

MIN_KEPT_SHARE = 0.4  # of the object stays in the mask
# The chance of each fault.
FILLED_GAPS, LOST_THIN_PARTS, LOST_PATCHES, STRAY_THING = 0.45, 0.4, 0.2, 0.2


def spoiled_mask(alpha: Image.Image, rng: np.random.Generator, hidden: bool) -> Image.Image:
    """The greyscale `alpha` of an object as a segmenter might find it.

    Args:
        hidden: Also leave out a part, as a table or the picture's edge would hide it.
    """
    true = np.asarray(alpha) > 127
    if not true.any():
        return alpha
    mask, inside = true.copy(), np.argwhere(true)
    size = float(np.ptp(inside, axis=0).max()) + 1
    if rng.random() < FILLED_GAPS:
        mask = ndimage.grey_closing(mask, _odd(size * rng.uniform(0.02, 0.09)))
    if rng.random() < LOST_THIN_PARTS:
        thick = ndimage.grey_opening(mask, _odd(size * rng.uniform(0.03, 0.08)))
        mask &= thick | (_smooth_noise(mask.shape, 4, rng) > rng.uniform(-0.5, 0.7))
    if rng.random() < LOST_PATCHES:
        mask &= _smooth_noise(mask.shape, int(rng.integers(5, 14)), rng) < rng.uniform(0.6, 1.3)
    if rng.random() < STRAY_THING:
        mask |= _blob(alpha.size, rng.choice(inside), size * rng.uniform(0.05, 0.25), rng)
    if hidden and rng.random() < 0.45:
        angle = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.4) * (rng.random() < 0.5)
        direction = np.array([np.cos(angle), np.sin(angle)])
        low, high = np.quantile(inside @ direction, [0, 1])
        reach = np.tensordot(direction, np.indices(mask.shape), 1)
        mask &= reach < low + (high - low) * rng.uniform(0.6, 0.92)
    elif hidden:
        place = rng.uniform(inside.min(axis=0), inside.max(axis=0))
        mask &= ~_blob(alpha.size, place, size * rng.uniform(0.2, 0.5), rng)
    if (mask & true).sum() < MIN_KEPT_SHARE * true.sum():
        mask = true
    spoiled = Image.fromarray(255 * mask.astype(np.uint8))
    return spoiled.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.8)))


def _odd(length: float) -> int:
    return 2 * round(length / 2) + 1


def _smooth_noise(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def _blob(
    size: tuple[int, int], place: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """A random polygon round the (row, column) `place`; it is often as narrow as a table's leg."""
    corners = int(rng.integers(4, 9))
    outline = np.exp(2j * np.pi * (np.arange(corners) + 0.6 * rng.random(corners)) / corners)
    outline = outline.real * rng.uniform(0.1, 1) + 1j * outline.imag
    outline = radius * outline * np.exp(2j * np.pi * rng.random()) + complex(place[1], place[0])
    blob = Image.new("1", size)
    ImageDraw.Draw(blob).polygon([(point.real, point.imag) for point in outline], 1)
    return np.asarray(blob)
