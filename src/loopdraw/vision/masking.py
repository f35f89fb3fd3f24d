"""The mask of a picture's object: from its alpha, its plain background, or the segmenter."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from loopdraw.errors import InputError, warn
from loopdraw.geometry.stack import as_numbers
from loopdraw.io.photos import on_white
from loopdraw.vision.finding import Likeness, find_object, networks
from loopdraw.vision.framing import Difference, against_plain_background, has_cutout

WORKING_SIDE = 1_024  # pixels; larger pictures are searched at this size
MIN_SHADOW_SHARE = 0.02  # of a mask may be shadow, before the segmenter is asked
FRINGE, THIN = 0.008, 0.025  # shares of the picture's side


def object_mask(
    picture: Image.Image, likeness: Likeness | None, device: torch.device, point: Any, box: Any
) -> Image.Image | None:
    """The greyscale mask of an RGBA picture's object; None if the segmenter cannot be loaded.

    Args:
        likeness: As for `find_object`.
        point: (x, y) on the object in pixels, or None.
        box: (x0, y0, x1, y1) round it, or None.
    """
    point, box = _as_shares(point, box, picture.size)
    directed = point is not None or box is not None
    if has_cutout(picture) and not directed:
        return picture.getchannel("A")
    small = picture.reduce(-(-max(picture.size) // WORKING_SIDE))
    plain = None if directed else against_plain_background(small)
    if plain is not None and _is_alone(plain):
        return plain.mask.resize(picture.size, Image.Resampling.BILINEAR)
    try:
        networks(device)
    except InputError as error:
        if directed:
            raise
        kept = "all of the picture was used" if plain is None else "any shadow was kept"
        warn(f"{kept}, because {error}")
        return None
    mask = find_object(on_white(small), likeness, device, point, box)
    if plain is not None:
        mask = _trimmed(plain, mask)
    return mask.resize(picture.size, Image.Resampling.BILINEAR)


def _as_shares(
    point: Any, box: Any, size: tuple[int, int]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    picture = f"the picture of {size[0]} x {size[1]} pixels"
    if point is not None:
        point = as_numbers(point, "point")
        if point.shape != (2,) or (point < 0).any() or (point > size).any():
            raise InputError(f"point must be an x and a y within {picture}, not {point.tolist()}")
        point /= size
    if box is not None:
        given = as_numbers(box, "box")
        corners = np.sort(given.reshape(2, 2), axis=0).clip(0, size) if given.size == 4 else None
        if corners is None or np.ptp(corners, axis=0).min() < 2:
            raise InputError(
                f"box must be x0, y0, x1 and y1 round a part of {picture}, not {given.tolist()}"
            )
        box = (corners / size).ravel()
        if point is not None and ((point < box[:2]) | (point > box[2:])).any():
            raise InputError("the point lies outside the box")
    return point, box


def _is_alone(plain: Difference) -> bool:
    """Whether what stands on a plain background is one thing, and can have no shadow."""
    mask = np.asarray(plain.mask) > 127
    shaded = ndimage.binary_opening(mask & (np.asarray(plain.shaded) > 127), np.ones((2, 2)))
    pieces = ndimage.label(ndimage.maximum_filter(mask, int(THIN * max(mask.shape)) | 1))[1]
    return pieces == 1 and shaded.sum() < MIN_SHADOW_SHARE * mask.sum()


def _trimmed(plain: Difference, found: Image.Image) -> Image.Image:
    """Subtraction keeps slats and thin legs best, so the segmenter only takes away from it."""
    cover, side = np.asarray(plain.mask), max(found.size)
    inside = np.asarray(found) > 127
    beyond = (cover > 0) & ~ndimage.maximum_filter(inside, int(FRINGE * side) | 1)
    thick = ndimage.grey_opening(beyond, int(THIN * side) | 1)
    kept = (cover > 0) & ~thick & ~(beyond & (np.asarray(plain.shaded) > 127))
    pieces = ndimage.label(kept, np.ones((3, 3)))[0]
    kept &= np.isin(pieces, pieces[inside])
    return Image.fromarray(cover * kept) if kept.any() else found
