"""Texture pictures, which go back into files byte for byte unless they were changed."""

import io
import warnings
from pathlib import Path, PureWindowsPath

from PIL import Image

from loopdraw.errors import InputError
from loopdraw.files import check_readable
from loopdraw.io.meshes.contents import file_beside
from loopdraw.limits import MAX_PHOTO_PIXELS, MAX_TEXTURE_BYTES

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "DDS", "PPM", "TGA")
_SUFFIXES = {"PNG": "png", "JPEG": "jpg"}  # the formats that every viewer reads
_ENCODED = "loopdraw encoded"  # a key of `Image.info`, which copies of a picture keep
_PILLOW_ERRORS = OSError, ValueError, SyntaxError, Image.DecompressionBombError


def find_beside(folder: Path, name: str) -> Path:
    """A material or texture file. A path from its author's computer is tried by its last part."""
    last = PureWindowsPath(name).name
    try:
        return check_readable(file_beside(folder, name), MAX_TEXTURE_BYTES)
    except InputError:
        for path in folder.iterdir():
            if path.name.casefold() == last.casefold():
                return check_readable(path, MAX_TEXTURE_BYTES)
        raise


def open_texture(data: bytes, name: str) -> Image.Image:
    """The picture in `data`, whose pixels are decoded on first use. Errors call it `name`."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except _PILLOW_ERRORS as error:
        raise InputError(f"the texture {name} is damaged, or in an unknown format") from error
    if image.width * image.height > MAX_PHOTO_PIXELS:
        raise InputError(f"the texture {name} is past the limit of {MAX_PHOTO_PIXELS:,} pixels")
    image.info[_ENCODED] = data
    return image


def encode_texture(image: Image.Image) -> tuple[bytes, str]:
    """The picture as a PNG or JPEG file, and that file's suffix."""
    try:
        if data := image.info.get(_ENCODED):
            read = Image.open(io.BytesIO(data), formats=_FORMATS)
            never_decoded = bool(getattr(image, "tile", None))
            if read.format in _SUFFIXES and (never_decoded or read.tobytes() == image.tobytes()):
                return data, _SUFFIXES[read.format]
        file = io.BytesIO()
        plain = image.mode in ("L", "LA", "P", "RGB", "RGBA")
        (image if plain else image.convert("RGBA")).save(file, "PNG")
    except _PILLOW_ERRORS as error:
        raise InputError("one of the mesh's textures is damaged") from error
    return file.getvalue(), "png"


class TextureFiles:
    """Gathers the texture files to write beside a mesh, with names that begin with `stem`."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._names: dict[bytes, str] = {}

    def add(self, image: Image.Image) -> str:
        """The name of the picture's file. Equal pictures share one."""
        data, suffix = encode_texture(image)
        return self._names.setdefault(data, f"{self._stem}_texture{len(self._names)}.{suffix}")

    @property
    def files(self) -> dict[str, bytes]:
        """The bytes for each name."""
        return {name: data for data, name in self._names.items()}
