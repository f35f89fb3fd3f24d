"""Read photographs and masks, however they are stored. `pictures` writes renders."""

import os
import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pi_heif
from PIL import Image, ImageOps

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable
from loopdraw.limits import MAX_PHOTO_PIXELS

Picture: TypeAlias = PathLike | Image.Image | np.ndarray

_PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff"),
    *(".bmp", ".gif", ".ppm", ".pgm", ".avif", ".heic", ".heif"),
)
_MAX_ASPECT_ERROR = 0.02  # between the proportions of a mask and of its photograph


def load_photo(picture: Picture, enough: int | None = None) -> Image.Image:
    """A photograph as 8-bit RGBA, turned upright as its EXIF says.

    Args:
        picture: A file, a PIL image, or an array of shape (H, W) or (H, W, 1 to 4) that holds
            bytes, 16-bit integers, or floats from 0 to 1.
        enough: Lets a JPEG be decoded at a reduced size, with no side under this many pixels.
    """
    if isinstance(picture, str | os.PathLike):
        with about(picture):
            return _as_rgba(_read(check_readable(picture), enough))
    if isinstance(picture, Image.Image):
        return _as_rgba(ImageOps.exif_transpose(picture))
    return _from_array(np.asarray(picture))


def load_mask(mask: Picture, size: tuple[int, int]) -> Image.Image:
    """A mask as a grey image of `size` (width, height): 255 on the object and 0 off it.

    The object is the opaque part of `mask` or, if all of it is opaque, the light part.
    """
    with about(mask if isinstance(mask, str | os.PathLike) else "the mask"):
        image = load_photo(mask)
        if abs(image.width * size[1] / (image.height * size[0]) - 1) > _MAX_ASPECT_ERROR:
            raise InputError(
                f"is {image.width} x {image.height}, not in the proportions of its picture"
            )
        alpha = image.getchannel("A")
        cover = alpha if alpha.getextrema() != (255, 255) else image.convert("L")
        if cover.getbbox() is None:
            raise InputError("marks nothing: the object should be white, and the rest black")
        # Masks come as 0 and 255, as 0 and 1, or in a label's colour.
        brightest = int(np.asarray(cover).max())
        return cover.point(lambda v: v * 255 // brightest).resize(size, Image.Resampling.BILINEAR)


def on_white(picture: Image.Image) -> Image.Image:
    """An RGBA picture as RGB, on a white ground."""
    paper = Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    return paper


def image_files(folder: Path) -> list[Path]:
    """The photographs directly in `folder`, sorted, without hidden files."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def _read(path: Path, enough: int | None) -> Image.Image:
    Image.init()
    pi_heif.register_heif_opener()
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(
                path, formats=[name for name in _PILLOW_FORMATS if name in Image.OPEN]
            ) as image,
        ):
            if enough:
                image.draft(None, (enough, enough))
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            return ImageOps.exif_transpose(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"is past the limit of {MAX_PHOTO_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"is not a picture in one of {', '.join(_PILLOW_FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"is damaged or cut short: {error}") from error


def _as_rgba(image: Image.Image) -> Image.Image:
    if not image.width * image.height:
        raise InputError("the picture has no pixels")
    if image.mode[0] not in "IF":
        return image.convert("RGBA")
    values = np.asarray(image)  # Pillow would clip these to 255 rather than scale them
    rgba = _from_array(values)
    if (clear := image.info.get("transparency")) is not None:
        rgba.putalpha(Image.fromarray(values != clear))
    return rgba


def _from_array(values: np.ndarray) -> Image.Image:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    shaped = values.ndim in (2, 3) and values.shape[2:] in ((), (2,), (3,), (4,))
    if not shaped or not values.size or values.dtype.kind not in "buif":
        raise InputError(
            "a picture must be a path, a PIL image or numbers of shape (H, W) or (H, W, 1 to 4), "
            f"not {values.dtype} of shape {values.shape}"
        )
    if values.dtype != np.uint8:
        top = values.max()
        if not (values.min() >= 0 and top < 2**16):
            raise InputError("a picture's values must lie from 0 to 1, 255 or 65,535, with no NaN")
        white = 1 if top <= 1.001 else 255 if top <= 255 else 65535
        values = (values * np.float32(255 / white)).round().astype(np.uint8)
    return Image.fromarray(values).convert("RGBA")
