"""SVG's lengths, transforms, view boxes and colours. Matrices are 3 x 3, for column vectors."""

import colorsys
import math
import re
from functools import lru_cache

import numpy as np
from tinycss2.color4 import parse_color

Box = tuple[float, float, float, float]  # x, y, width, height
Colour = tuple[float, float, float, float]  # red, green, blue and alpha, from 0 to 1

IDENTITY = np.eye(3)
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6, "q": 0.25}
MILLIMETRES_PER_PIXEL = 25.4 / 96
FONT_SIZE = 16.0

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"({_NUMBER})([a-zA-Z]*%?)")
_FUNCTION = re.compile(r"(\w+)\s*\(([^()]*)\)")
_PIXELS = {"": 1.0, "px": 1.0, "rem": FONT_SIZE} | {
    unit: length / MILLIMETRES_PER_PIXEL for unit, length in MILLIMETRES.items()
}
_DEGREES = {"rad": 180 / math.pi, "grad": 0.9, "turn": 360.0}
_ORIGIN_KEYWORDS = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}


def numbers(text: str) -> list[float]:
    """All the numbers in a list, however they are parted."""
    return [float(number) for number in re.findall(_NUMBER, text)]


def quantity(text: str | None) -> tuple[float, str] | None:
    """The number and the unit of a value such as "2.5mm"; None if it is not one."""
    found = _QUANTITY.fullmatch((text or "").strip())
    return (float(found[1]), found[2].lower()) if found else None


def parse_length(
    text: str | None, whole: float, default: float = 0.0, font: float = FONT_SIZE
) -> float:
    """A length in user units. Percentages are of `whole`, and an em is `font` long."""
    amount, unit = quantity(text) or (default, "")
    scale = _PIXELS.get(unit) or {"%": whole / 100, "em": font, "ex": font / 2}.get(unit)
    return default if scale is None else amount * scale


def fraction(text: str | None) -> float:
    """An opacity, from 0 to 1; 1 if there is none."""
    return 1.0 if text is None else min(max(parse_length(text, 1.0, 1.0), 0.0), 1.0)


def affine(a: float, b: float, c: float, d: float, e: float, f: float) -> np.ndarray:
    """The matrix that SVG writes as matrix(a b c d e f)."""
    return np.array([[a, c, e], [b, d, f], [0, 0, 1]], np.float64)


def translation(x: float, y: float) -> np.ndarray:
    """The matrix that moves by (x, y)."""
    return affine(1, 0, 0, 1, x, y)


def onto_box(box: Box) -> np.ndarray:
    """The matrix that takes the unit square to `box`."""
    return affine(box[2], 0, 0, box[3], box[0], box[1])


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 2) `points` moved by `matrix`."""
    return points if matrix is IDENTITY else points @ matrix[:2, :2].T + matrix[:2, 2]


def transform(text: str, origin: str | None, box: Box) -> np.ndarray:
    """A `transform`, written as an attribute or in CSS, about its `transform-origin` in `box`."""
    matrix = IDENTITY
    for name, arguments in _FUNCTION.findall(text):
        step = _transform_function(name.lower(), _QUANTITY.findall(arguments), box)
        if step is None:  # one fault voids the whole list
            return IDENTITY
        matrix = matrix @ step
    words = [*(origin or "0 0").lower().split()[:2], "center", "center"][:2]
    if words[0] in ("top", "bottom") or words[1] in ("left", "right"):
        words.reverse()
    x, y = (
        box[i] + parse_length(_ORIGIN_KEYWORDS.get(w, w), box[2 + i]) for i, w in enumerate(words)
    )
    return translation(x, y) @ matrix @ translation(-x, -y) if x or y else matrix


def _transform_function(name: str, given: list[tuple[str, str]], box: Box) -> np.ndarray | None:
    if name in ("translatey", "skewy"):
        given = [("0", ""), *given]
    plain = [float(amount) / (100 if unit == "%" else 1) for amount, unit in given]
    angles = [math.radians(float(amount) * _DEGREES.get(unit, 1)) for amount, unit in given]
    match name, len(given):
        case "matrix", 6:
            return affine(*plain)
        case "translate" | "translatex" | "translatey" | "translate3d", 1 | 2 | 3:
            shifts = [parse_length("".join(each), side) for each, side in zip(given, box[2:])]
            return translation(*[*shifts, 0][:2])
        case "scale", 1 | 2:
            return affine(plain[0], 0, 0, plain[-1], 0, 0)
        case "scalex", 1:
            return affine(plain[0], 0, 0, 1, 0, 0)
        case "scaley", 1:
            return affine(1, 0, 0, plain[0], 0, 0)
        case "rotate" | "rotatez", 1 | 3:
            cos, sin, (x, y) = math.cos(angles[0]), math.sin(angles[0]), plain[1:] or (0, 0)
            return translation(x, y) @ affine(cos, sin, -sin, cos, 0, 0) @ translation(-x, -y)
        case "skew" | "skewx" | "skewy", 1 | 2:
            return affine(1, math.tan([*angles, 0][1]), math.tan(angles[0]), 1, 0, 0)
    return None


def view_box(text: str | None) -> Box | None:
    """A `viewBox`, or None if there is no valid one."""
    match numbers(text or ""):
        case [x, y, width, height] if width > 0 and height > 0:
            return x, y, width, height
    return None


def fit_view(view: Box, port: Box, aspect: str) -> np.ndarray:
    """The matrix that shows the box `view` in the viewport `port`, by `preserveAspectRatio`."""
    scales = np.divide(port[2:], view[2:])
    if "none" not in aspect:
        scales[:] = scales.max() if "slice" in aspect else scales.min()
    shares = [0 if f"{k}Min" in aspect else 1 if f"{k}Max" in aspect else 0.5 for k in "xY"]
    spare = port[2:] - scales * view[2:]
    x, y = port[:2] + spare * shares - scales * view[:2]
    return affine(scales[0], 0, 0, scales[1], x, y)


@lru_cache(maxsize=4096)
def colour(text: str) -> Colour | None:
    """A CSS colour, or None if `text` is not one."""
    found = parse_color(text)
    if found is None or isinstance(found, str):
        return None
    first, second, third = (value or 0.0 for value in found.coordinates)
    if found.space == "hsl":
        first, second, third = colorsys.hls_to_rgb(first / 360, third / 100, second / 100)
    elif found.space == "hwb":  # only its palest channel matters here
        first = second = third = second / max(second + third, 100)
    elif found.space in ("lab", "lch", "oklab", "oklch"):  # only its lightness
        first = second = third = first / (1 if found.space.startswith("ok") else 100)
    return first, second, third, found.alpha
