"""Paths and basic shapes as polylines, in their own user units."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from loopdraw.io.svg.styles import Style
from loopdraw.io.svg.values import numbers

_CURVE_ERROR = 2e-4  # of the size of the subpath that the curve belongs to
_QUARTER_TURN = np.linspace(0, np.pi / 2, 29)  # steps that keep a circle within that error
_QUARTER = np.column_stack([np.cos(_QUARTER_TURN), np.sin(_QUARTER_TURN)]).round(15)
_CIRCLE = np.array([_QUARTER, _QUARTER[::-1] * [-1, 1], -_QUARTER, _QUARTER[::-1] * [1, -1]])
_POLYGONS = re.compile(r"(?:M[-+\d.,eEL\s]+[Zz]\s*)+")  # as our own planes are written

BASIC_SHAPES = ("rect", "circle", "ellipse", "line", "polyline", "polygon")


class Subpath(NamedTuple):
    """(n, 2) `points`. If it is `closed`, the first is not repeated."""

    points: np.ndarray
    closed: bool


def basic_shape(tag: str, style: Style, size: Callable[[str], float]) -> list[Subpath]:
    """One of the `BASIC_SHAPES`. `size` gives the length of an attribute, or 0."""
    if tag == "line":
        return [Subpath(np.array([[size("x1"), size("y1")], [size("x2"), size("y2")]]), False)]
    if tag in ("polyline", "polygon"):
        return _polyline(style.get("points", ""), tag == "polygon")
    # A radius that is not given is the same as the other.
    given = [name for name in ("rx", "ry") if style.get(name, "auto") != "auto"] or ["rx"]
    radii = np.array([size("r")] * 2 if tag == "circle" else [size(given[0]), size(given[-1])])
    if tag != "rect":
        points = _CIRCLE[:, :-1].reshape(-1, 2) * radii + [size("cx"), size("cy")]
        return [Subpath(points, True)] if radii.min() > 0 else []
    low, sides = np.array([size("x"), size("y")]), np.array([size("width"), size("height")])
    if not sides.min() > 0:
        return []
    if not radii.min() > 0:
        return [Subpath(low + sides * [[0, 0], [1, 0], [1, 1], [0, 1]], True)]
    radii = np.minimum(radii, sides / 2)
    centres = low + radii + (sides - 2 * radii) * [[1, 1], [0, 1], [0, 0], [1, 0]]
    return _subpath((centres[:, None] + _CIRCLE * radii).reshape(-1, 2), True)


def path_data(data: str) -> list[Subpath]:
    """The subpaths of a `d` attribute, up to any error in it, as a browser draws them."""
    data = data.removeprefix("path(").strip("\"')")
    if _POLYGONS.fullmatch(data):
        return [each for run in data.split("M")[1:] for each in _polyline(run, True)]
    import svgelements

    path = svgelements.Path()
    with suppress(ValueError, TypeError, AttributeError, IndexError):
        path.parse(data)
    runs: list[list[Any]] = []
    ended = True
    for segment in path:
        if isinstance(segment, svgelements.Move):
            ended = True
        elif segment.start is not None and segment.end is not None:
            if ended:
                runs.append([])
            runs[-1].append(segment)
            ended = isinstance(segment, svgelements.Close)
    return [
        each
        for run in runs
        for each in _subpath(_flatten(run), isinstance(run[-1], svgelements.Close))
    ]


def _polyline(text: str, closed: bool) -> list[Subpath]:
    values = numbers(text)
    return _subpath(np.reshape(values[: len(values) // 2 * 2], (-1, 2)), closed)


def _subpath(points: np.ndarray, closed: bool) -> list[Subpath]:
    """The subpath without repeated points, or none if it has no size."""
    if len(points) < 2 or not (size := np.ptp(points, axis=0).max()):
        return []
    kept = ~(np.abs(points - np.roll(points, -1, axis=0)).max(axis=1) <= 1e-9 * size)
    kept[-1] |= not closed
    return [Subpath(points[kept], closed)]


def _flatten(run: list[Any]) -> np.ndarray:
    """Points along svgelements' segments. Curves get the steps that their bend needs."""
    controls = [_control_points(segment) for segment in run]
    flat = np.array([point for points in controls for point in points])
    tolerance = _CURVE_ERROR * max(np.ptp(flat.real), np.ptp(flat.imag)) or 1.0
    points = controls[0][:1]
    for segment, control in zip(run, controls):
        if hasattr(segment, "sweep") and segment.sweep:
            radius = max(segment.rx, segment.ry)
            steps = _steps(radius * segment.sweep**2, max(tolerance, _CURVE_ERROR * radius / 100))
            along = np.asarray(segment.npoint(np.linspace(0, 1, steps + 1)[1:-1])).reshape(-1, 2)
            points += (along @ [1, 1j]).tolist()
        elif len(control) == 4:
            a, b, c, d = control
            steps = _steps(6 * max(abs(a - 2 * b + c), abs(b - 2 * c + d)), tolerance)
            square, cube = 3 * (a - 2 * b + c), d - a + 3 * (b - c)
            times = (step / steps for step in range(1, steps))
            points += [a + t * (3 * (b - a) + t * (square + t * cube)) for t in times]
        points.append(control[-1])
    return np.array(points).view(np.float64).reshape(-1, 2)


def _control_points(segment: Any) -> list[complex]:
    """The ends of a segment, with the two inner control points of a cubic if it is a curve."""
    start, end = complex(segment.start.x, segment.start.y), complex(segment.end.x, segment.end.y)
    if hasattr(segment, "control1"):
        return [start, *(complex(p.x, p.y) for p in (segment.control1, segment.control2)), end]
    if hasattr(segment, "control"):
        control = complex(segment.control.x, segment.control.y)
        return [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end]
    if hasattr(segment, "sweep") and segment.sweep:
        return [start, complex(*segment.point(0.5)), end]
    return [start, end]


def _steps(bend: float, tolerance: float) -> int:
    """A chord strays by an eighth of the second derivative, `bend`, times its step squared."""
    return int(np.nan_to_num(min((bend / (8 * tolerance)) ** 0.5, 1000))) + 1
