"""Many shapes on one labelled sheet."""

import math
from collections.abc import Iterable
from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

from loopdraw.errors import InputError, check_count
from loopdraw.geometry.rendering import palette
from loopdraw.geometry.rendering.views import render
from loopdraw.limits import MAX_ANIMATION_PIXELS, MAX_PICTURE_SIDE


def contact_sheet(
    shapes_or_images: Iterable[Any],
    columns: int | None = None,
    size: int = 256,
    labels: Iterable[object] | None = None,
    **options: Any,
) -> Image.Image:
    """One picture with a grid of shapes, row by row.

    Args:
        shapes_or_images: Anything that `render` takes, PIL images, or None for an empty cell.
        columns: Cells in a row; by default the sheet is about twice as wide as it is tall.
        size: The side of a cell in pixels.
        labels: A caption for each cell.
        **options: Those of `render`, such as `shading`; `bounds` gives all shapes one scale.
    """
    items = list(shapes_or_images)
    check_count("size", size, 1, MAX_PICTURE_SIDE)
    check_count("the number of pictures", len(items), 1, MAX_ANIMATION_PIXELS // size**2)
    captions = [] if labels is None else [" ".join(str(label).split()) for label in labels]
    if labels is not None and len(captions) != len(items):
        raise InputError(f"there are {len(items)} pictures but {len(captions)} labels")
    if columns is None:
        columns = len(items) if len(items) <= 5 else math.ceil(math.sqrt(2 * len(items)))
    columns = min(check_count("columns", columns, 1, 2**31), len(items))

    type_size = max(11, size // 18)
    height = size + (2 * type_size if captions else 0)
    backdrop = options.get("background", palette.BACKGROUND)
    fill = (0, 0, 0, 0) if backdrop is None else palette.as_bytes(backdrop, "background")
    sheet = Image.new("RGBA", (columns * size, math.ceil(len(items) / columns) * height), fill)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(type_size)
    for index, item in enumerate(items):
        left, top = index % columns * size, index // columns * height
        if item is not None:
            tile = item if isinstance(item, Image.Image) else render(item, size, **options)
            tile = ImageOps.pad(tile.convert("RGBA"), (size, size), Image.Resampling.LANCZOS)
            sheet.alpha_composite(tile, (left, top))
        if captions:
            caption = captions[index]
            kept = min(len(caption), size)
            while kept and font.getlength(caption) > size - 8:
                kept -= 1
                caption = f"{caption[:kept]}..."
            pen.text((left + size / 2, top + size), caption, palette.LABEL, font, anchor="ma")
    return sheet if backdrop is None else sheet.convert("RGB")
