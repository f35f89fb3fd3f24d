"""The default colours, and parsing of the user's."""

from typing import Any

import numpy as np
from PIL import ImageColor

from loopdraw.errors import InputError
from loopdraw.geometry.stack import as_numbers

BACKGROUND = "#faf8f5"
SOLID = "#8fbcd4"
LOOP = "#17405e"
LOOP_RAMP = ("#27408b", "#1c86b0", "#25b39a")  # loops with no solid, from first plane to last
HIGHLIGHT = "#ff5a2a"
SHADOW = "#2b2f3d"
LABEL = "#4a4f5c"


def as_colours(colour: Any, name: str = "colour") -> np.ndarray:
    """(n, 3) values from 0 to 1, given a CSS colour, or RGB rows of floats or of bytes."""
    if isinstance(colour, str):
        try:
            return np.array([ImageColor.getrgb(colour)[:3]]) / 255
        except ValueError as error:
            raise InputError(f"{name} must be like 'teal' or '#8fbcd4', not {colour!r}") from error
    values = np.atleast_2d(as_numbers(colour, name))
    if np.asarray(colour).dtype == np.uint8 or values.max(initial=0) > 1:
        values /= 255
    if values.ndim != 2 or values.shape[1] != 3 or ((values < 0) | (values > 1)).any():
        raise InputError(f"{name} must be red, green and blue, from 0 to 1 or from 0 to 255")
    return np.ascontiguousarray(values)


def as_bytes(colour: Any, name: str = "colour") -> tuple[int, ...]:
    """One colour as (red, green, blue) from 0 to 255. An error calls it `name`."""
    return tuple(round(255 * value) for value in as_colours(colour, name)[0])
