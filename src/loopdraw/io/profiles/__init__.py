"""`revolve`: a side profile from an SVG, a table, a picture or an array, as a stack."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from loopdraw.errors import InputError, about, check_count, check_positive
from loopdraw.geometry.profiles import section_of_curves, section_of_ink, section_of_points
from loopdraw.geometry.resample import check_points
from loopdraw.geometry.revolving import revolve_section
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.photos import IMAGE_SUFFIXES, load_photo
from loopdraw.io.profiles.sketches import WORKING_SIDE, find_ink
from loopdraw.io.profiles.tables import load_profile_table
from loopdraw.limits import MAX_COORDINATE, MAX_PLANES

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def revolve(
    profile: Any,
    *,
    half: bool | None = None,
    height_mm: float | None = None,
    planes: int | None = None,
    points: int = 96,
) -> LoopStack:
    """Turn a side profile about its upright axis.

    Args:
        profile: Half or all of the outline: an SVG file, a CSV file, (n, 2) points as (radius,
            height), or a dark drawing on paper as a file, a PIL image or an array of pixels.
        half: Whether it shows one side of the axis only. By default this is found from its shape.
        height_mm: Scale it to this height.
        planes: How many, evenly spaced. By default 80, and more at corners and level faces.
        points: In each loop.

    Returns:
        A stack of circles about the Y axis. Points and tables keep their heights, and a drawing
        stands on y = 0. It is in mm if the file or `height_mm` gives a size.
    """
    check_points(points)
    if planes is not None:
        check_count("planes", planes, 2, MAX_PLANES)
    if height_mm is not None:
        check_positive("height_mm", height_mm)
    if half not in (None, True, False):
        raise InputError(f"half must be True, False or None, not {half!r}")
    with about(profile if isinstance(profile, str | os.PathLike) else "the profile"):
        section, units = _section(profile, half)
        stack = revolve_section(section, planes, points).replace(units=units)
    if height_mm is None:
        return stack
    return stack.transformed(height_mm / np.ptp(stack.extent)).replace(units="mm")


def _section(profile: Any, half: bool | None) -> tuple[shapely.Geometry, str | None]:
    """The half section, and its units."""
    if isinstance(profile, str | os.PathLike):
        path = Path(profile)
        if (suffix := path.suffix.lower()) == ".svg":
            from loopdraw.io.svg import load_curves

            curves, left_edge, units = load_curves(path)
            return _standing(section_of_curves(curves, half, left_edge)), units
        if suffix in TABLE_SUFFIXES:
            rows, units, radial = load_profile_table(path)
            return section_of_points(_checked(rows), half or radial or half), units
        if suffix not in IMAGE_SUFFIXES:
            raise InputError("a profile must be an SVG drawing, a CSV table or a picture")
    elif not isinstance(profile, Image.Image):
        pixels = isinstance(profile, np.ndarray) and profile.ndim > 1 and profile.shape[1] > 8
        if not pixels or len(profile) <= 8:
            return section_of_points(_checked(as_numbers(profile, "its points")), half), None
    return _standing(section_of_ink(*find_ink(load_photo(profile, WORKING_SIDE)), half)), None


def _checked(points: np.ndarray) -> np.ndarray:
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 2:
        raise InputError(f"2 or more (radius, height) points are needed, not shape {points.shape}")
    if np.abs(points).max() > MAX_COORDINATE:
        raise InputError(f"its coordinates must lie within ±{MAX_COORDINATE:g}")
    return points


def _standing(section: shapely.Geometry) -> shapely.Geometry:
    return shapely.transform(section, lambda xy: xy - [0, section.bounds[1]])
