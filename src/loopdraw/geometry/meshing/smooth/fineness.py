"""How finely a curved surface is cut into flat faces."""

import numpy as np

from loopdraw.errors import check_positive

# As shares of the shape's size:
DEFAULT_TOLERANCE = 1 / 5000
MIN_TOLERANCE, MAX_TOLERANCE = 1 / 100_000, 1 / 100
MAX_EDGE, MAX_CURVED_EDGE = 1 / 40, 1 / 128  # along an angular loop, and along a curved one

# A facet shows by its angle long before it breaks the tolerance. Over the root of the tolerance:
FACET_ANGLE = 2.8  # the most that one face turns from the next, in radians: 2.3° by default,
MIN_EDGE = 0.28  # unless that needs shorter edges than this


def unit_tolerance(tolerance: object, size: float) -> float:
    """A `tolerance` in a shape's units, or None, as a share of its `size` within the limits."""
    if tolerance is None:
        return DEFAULT_TOLERANCE
    return min(max(check_positive("tolerance", tolerance) / size, MIN_TOLERANCE), MAX_TOLERANCE)


def pieces_needed(lengths: np.ndarray, turns: np.ndarray, tolerance: float) -> np.ndarray:
    """Into how many chords, not rounded, to cut curves of these `lengths` and total `turns`.

    A surface curves in two directions, so each gets half of the `tolerance`.
    """
    root = np.sqrt(tolerance)
    by_angle = np.minimum(turns / (FACET_ANGLE * root), lengths / (MIN_EDGE * root))
    return np.maximum(np.sqrt(lengths * turns / 4) / root, by_angle)
