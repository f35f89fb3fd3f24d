"""What a picture's colours say of a mask: whether it holds one material, and where that goes on."""

import numpy as np
from PIL import Image
from scipy import ndimage

FINENESS = 3  # pixels along the side of a mask's cell, so that thin legs stay connected
DARK_LEVELS = 12  # added to each channel, so that the noise of dark pixels is no hue
BINS = 40, 40, 8  # of the shares of red and of green, and of brightness
MIN_SHARE = 0.25  # of the pixels of a colour lie in a mask, if that colour is the object's


class Colours:
    """The colours of an RGB picture, for boolean masks of `side` cells square that cover it."""

    def __init__(self, picture: Image.Image, side: int) -> None:
        fine = picture.resize((FINENESS * side,) * 2, Image.Resampling.BILINEAR)
        levels = np.asarray(fine, np.float32) + DARK_LEVELS
        sums = levels.sum(axis=2, keepdims=True)
        hues = levels / sums  # chromaticities, which shading does not change
        self.hues = hues[FINENESS // 2 :: FINENESS, FINENESS // 2 :: FINENESS]
        shares = np.dstack([hues[..., :2], sums / (3 * (256 + DARK_LEVELS))])
        self.bins = np.ravel_multi_index(
            tuple((shares * BINS).astype(int).transpose(2, 0, 1)), BINS
        )

    def spread(self, mask: np.ndarray) -> float:
        """The mean distance of the chromaticities in `mask` from their median."""
        hues = self.hues[mask]
        return float(np.linalg.norm(hues - np.median(hues, axis=0), axis=1).mean())

    def grown(self, mask: np.ndarray) -> np.ndarray:
        """`mask`, `FINENESS` times as fine, with all that adjoins it in colours that are its own.

        This is histogram backprojection (Swain and Ballard 1991).
        """
        mask = mask.repeat(FINENESS, axis=0).repeat(FINENESS, axis=1)
        inside, everywhere = (self._histogram(bins) for bins in (self.bins[mask], self.bins))
        alike = (inside > MIN_SHARE * everywhere)[self.bins]
        return ndimage.binary_propagation(mask, np.ones((3, 3)), ndimage.maximum_filter(alike, 2))

    def _histogram(self, bins: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins.ravel(), minlength=np.prod(BINS)).astype(np.float32)
        return ndimage.gaussian_filter(counts.reshape(BINS), (0.6, 0.6, 1.0)).ravel()
