"""Cut out an object that needs no segmenter, and crop it as the network expects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from loopdraw.errors import InputError
from loopdraw.io.photos import on_white

FILL = 0.92  # the share of the crop that the object's longer side spans
BRIGHTNESS = 175  # objects are exposed alike, so that a white one shows on the white ground
MIN_CLEAR_SHARE = 0.02  # of a picture is transparent, if its alpha marks the object

# Subtracting a plain background. Differences of colour are in levels from 0 to 255.
WORKING_SIDE = 512  # pixels
FITTED_SHARE = 0.7  # of the border's pixels, the best, go into each refit of the background
PLAIN_SHARE, PLAIN_ERROR = 0.8, 14  # so much of the border must be so near the fit
SHADOW_SHARE, SHADOW_CONTRAST = 0.3, 45  # a shadow's most: of the median contrast, and in levels
SHADOW_TINT, DARKEST_SHADOW = 0.1, 0.25  # a shadow dims all channels alike, to no less than this
SPECK_SHARE = 0.02  # components under this share of the largest are dropped


@dataclass(frozen=True)
class Crop:
    """What the network is shown."""

    image: Image.Image  # square RGB
    silhouette: Image.Image | None  # None if the object could not be told from its background
    window: tuple[float, float, float]  # left, top and side of the crop, in the source's pixels

    def mirrored(self) -> "Crop":
        """The crop flipped from left to right."""
        silhouette = self.silhouette and ImageOps.mirror(self.silhouette)
        return Crop(ImageOps.mirror(self.image), silhouette, self.window)

    def coverage(self) -> np.ndarray:
        """The silhouette at half size, from 0 to 127; -127 all over if there is none."""
        if self.silhouette is None:
            return np.full((self.image.height // 2, self.image.width // 2), -127, np.int8)
        return (np.asarray(self.silhouette.reduce(2)) // 2).astype(np.int8)


class Difference(NamedTuple):
    """A picture less its plain background, as greyscale images."""

    mask: Image.Image  # what differs from the background
    shaded: Image.Image  # what has the colour of the background in shadow


def crop_object(picture: Image.Image, size: int, mask: Image.Image | None = None) -> Crop:
    """Crop an RGBA picture to `size` pixels square round its object.

    The object is given by the greyscale `mask`, or else by alpha, or else by a plain background.
    Failing all three, the whole picture is used.
    """
    if mask is None and has_cutout(picture):
        mask = picture.getchannel("A")
    if mask is None:
        mask = (plain := against_plain_background(picture)) and plain.mask
    if mask is None:
        window = _square((0, 0, *picture.size), 1.0)
        return Crop(on_white(_crop(picture, window, size)), None, window)

    box = _solid_part(mask).getbbox()
    if box is None:
        raise InputError("shows nothing: it is wholly transparent")
    window = _square(box, FILL)
    cutout = picture.copy()
    cutout.putalpha(mask)
    cutout = _crop(cutout, window, size)
    return Crop(on_white(_exposed(cutout)), cutout.getchannel("A"), window)


def _solid_part(mask: Image.Image) -> Image.Image:
    """Without the faint fringes and shadows that cut-outs carry."""
    faint = int(np.asarray(mask).max()) // 4
    return mask.point([0] * (faint + 1) + [255] * (255 - faint))


def has_cutout(picture: Image.Image) -> bool:
    """A few clear pixels, such as a screenshot's rounded corners, do not cut anything out."""
    clear = sum(picture.getchannel("A").histogram()[:128])
    return clear > MIN_CLEAR_SHARE * picture.width * picture.height


def against_plain_background(picture: Image.Image) -> Difference | None:
    """What differs from a background that is one colour, or one even gradient, round the border."""
    from scipy import ndimage

    small = on_white(picture).reduce(-(-max(picture.size) // WORKING_SIDE))
    pixels = np.asarray(small, np.float32)
    rows, columns = np.indices(pixels.shape[:2], np.float32) / max(small.size)
    terms = np.stack([np.ones_like(rows), rows, columns, rows * rows], axis=2)
    border = np.ones(pixels.shape[:2], bool)
    border[2:-2, 2:-2] = False
    colours, places = pixels[border], terms[border]
    errors = np.abs(colours - np.median(colours, axis=0)).max(axis=1)
    for _ in range(3):  # the object may touch the border, so fit only the better part of it
        agreeing = errors <= max(np.quantile(errors, FITTED_SHARE), 4)
        ground = np.linalg.lstsq(places[agreeing], colours[agreeing])[0]
        errors = np.abs(colours - places @ ground).max(axis=1)
    if np.mean(errors < PLAIN_ERROR) < PLAIN_SHARE:
        return None

    contrast = np.abs(pixels - terms @ ground).max(axis=2)
    noise = 5 + 3 * np.median(errors)
    if not (contrast > noise).any():
        raise InputError("shows nothing but a plain background")
    # Soft shadows and JPEG ringing are faint beside the object itself.
    level = max(noise, min(SHADOW_SHARE * np.median(contrast[contrast > noise]), SHADOW_CONTRAST))
    pieces = ndimage.label(contrast > level, np.ones((3, 3)))[0]
    areas = np.bincount(pieces.ravel())
    areas[0] = 0
    kept = ndimage.binary_dilation((areas > SPECK_SHARE * areas.max())[pieces])
    cover = np.clip(contrast / level - 0.5, 0, 1) * kept
    dimming = (pixels + 8) / np.maximum(terms @ ground + 8, 8)
    shaded = (np.ptp(dimming, axis=2) < SHADOW_TINT) & (dimming.min(axis=2) > DARKEST_SHADOW)
    maps = (
        Image.fromarray((255 * each).astype(np.uint8)).resize(
            picture.size, Image.Resampling.BILINEAR
        )
        for each in (cover, shaded & (dimming.mean(axis=2) < 1))
    )
    return Difference(*maps)


def _square(box: tuple[int, int, int, int], fill: float) -> tuple[float, float, float]:
    left, top, right, bottom = box
    side = max(right - left, bottom - top) / fill
    return (left + right - side) / 2, (top + bottom - side) / 2, side


def _crop(picture: Image.Image, window: tuple[float, float, float], size: int) -> Image.Image:
    """The window, which may reach past the picture, resampled without aliasing."""
    factor = max(1, int(window[2] / size / 3))
    left, top, side = (value / factor for value in window)
    x, y = int(np.floor(left)), int(np.floor(top))
    around = picture.reduce(factor).crop((x, y, x + int(side) + 2, y + int(side) + 2))
    box = (left - x, top - y, left - x + side, top - y + side)
    return around.resize((size, size), Image.Resampling.BICUBIC, box)


def _exposed(cutout: Image.Image) -> Image.Image:
    pixels = np.asarray(cutout)
    inside = pixels[pixels[..., 3] > pixels[..., 3].max() // 2]
    if not len(inside):
        return cutout
    brightest = np.sort(inside[:, :3].max(axis=1))[len(inside) * 9 // 10]
    levels = np.minimum(np.arange(256) * min(BRIGHTNESS / max(brightest, 1), 2.0), 255)
    return cutout.point([*levels.astype(int).tolist() * 3, *range(256)])
