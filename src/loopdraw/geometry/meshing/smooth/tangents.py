"""Tangents of a curve that is known at a few points and may have corners.

The tangent at a point is that of the circle through it and its neighbours. Where the curve is far
straighter on one side, that side's curvature is carried on instead, as in essentially
non-oscillatory interpolation (Harten, Engquist, Osher and Chakravarthy 1987). If both sides are,
the point is a corner. The same rule serves along a loop and from plane to plane.
"""

from typing import NamedTuple

import numpy as np

# Each pair is where a rule begins to apply, and where it applies in full.
SHARP_TURN = np.radians([12, 22])  # the turn that a corner needs, shared by up to two points
SHARP_RATIO = 3.0, 6.0  # its curvature over that of the next point
SHARED_PART = 0.04, 0.08  # the next point's turn over this one's, if they share a corner
STRAIGHT_RATIO = 3.0, 6.0  # a chord this many times as long as the next is straight
MAX_CORRECTION = np.radians(1.5)  # of a tangent, for the change of curvature


class Tangents(NamedTuple):
    """Arrays indexed by [side, point], where side 0 is before the point and side 1 after it."""

    bends: np.ndarray  # the angle between the chord and the curve, signed like the turn
    straighter: np.ndarray  # from 0 to 1: how surely the curve is far straighter on that side
    curvature: np.ndarray  # (points,), NaN at an end


def ramp(values: np.ndarray, span: tuple[float, float] | np.ndarray) -> np.ndarray:
    """0 below the `span`, 1 above it, and linear between; 0 for NaN."""
    return np.fmin(np.fmax((values - span[0]) / (span[1] - span[0]), 0), 1)


def estimate_tangents(turns: np.ndarray, lengths: np.ndarray, neighbours: np.ndarray) -> Tangents:
    """How the curve leaves each point on each side.

    Args:
        turns: (n,) the signed angle between the two chords; NaN where the curve ends or breaks.
        lengths: (2, n) the chords before and after each point.
        neighbours: (2, n) the points at their far ends.
    """
    curvature = 2 * turns / lengths.sum(axis=0)
    beyond = curvature[neighbours]
    shared = np.abs(turns) + np.fmax(turns[neighbours[::-1]] * np.sign(turns), 0)
    ratio = np.abs(curvature) / (np.abs(beyond) + 1e-9)
    sharp = ramp(shared, SHARP_TURN) * ramp(ratio, SHARP_RATIO)
    # Where the next point has a part of the turn, the corner lies between the two.
    part = turns[neighbours] / (turns + 1e-12)
    sharp *= 1 - np.take_along_axis(sharp, neighbours, axis=1) * ramp(part, SHARED_PART)
    long = ramp(lengths / lengths[::-1], STRAIGHT_RATIO)
    straighter = np.maximum(np.where(np.isnan(beyond), sharp[::-1], sharp), long)

    # The lesser change of curvature to either side makes the estimate exact for a cubic.
    rates = np.array([curvature - beyond[0], beyond[1] - curvature]) / lengths
    rate = np.nan_to_num(np.fmax(np.fmin(*rates), 0) + np.fmin(np.fmax(*rates), 0))
    correction = (rate * lengths[0] * lengths[1] / 6).clip(-MAX_CORRECTION, MAX_CORRECTION)
    circle = curvature * lengths / 2
    centred = circle + correction * [[-1], [1]]
    own = np.nan_to_num(beyond).clip(-np.abs(curvature), np.abs(curvature)) * lengths / 2
    own *= 1 - long
    followed = straighter[::-1] * (1 - straighter)
    bends = centred + straighter * (own - centred) + followed * (turns - own[::-1] - centred)

    # From an end, the chord's curve is the continuation of that at its other point.
    far = np.array([1, 0])[:, None], neighbours
    continued = (2 * bends - circle)[far] * (1 - straighter.max(axis=0))[neighbours]
    return Tangents(
        np.nan_to_num(np.where(np.isnan(turns), continued, bends)), straighter, curvature
    )
