"""Non-rigid registration: a smooth warp that takes one shape towards another, keeping planes flat.

At each height it scales and shifts the plane, and moves it along the axis. It is fitted by
non-rigid ICP (Amberg, Romdhani and Vetter 2007): pair nearest points, solve for the deformation by
least squares with a penalty on bending, and repeat. Outliers, such as a handle that only one of
the shapes has, are weighted down. It never folds, so a whole shape stays whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from loopdraw.geometry.frames import from_planes, to_planes
from loopdraw.geometry.spatial.nearest import nearest_both
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.distance import LoopPoints

KNOTS = 25  # evenly spread along the axis
# The distance, in the unit frame, beyond which a pair is an outlier, in each round.
TOLERANCES = np.geomspace(0.15, 0.02, 10)
# Penalties, beside a mean squared distance in the unit frame:
BENDING = 2e-6, 2e-5, 2e-5  # on the change of slope of the scales, the shifts and the heights
STIFF_BENDING = 1e-2, 1e-1, 1e-4
DRIFT = 1e-4, 1e-2, 1e-2  # on their sizes
OVAL = 3e-3  # on the difference between the scales of u and v
USUAL_RADIUS = 0.15  # further out than this, the scales bend less
SCALE_RANGE, STRETCH_RANGE = (0.4, 2.5), (0.5, 2.0)


@dataclass(frozen=True)
class ProfileWarp:
    """(u, v, h) goes to (u, v) (1 + scales(h)) + shifts(h) and h + lifts(h), in the unit frame."""

    knots: np.ndarray  # (K,) rising heights
    values: np.ndarray  # (K, 5) the two scales, the two shifts and the lift at each

    @classmethod
    def fit(
        cls,
        source: LoopPoints,
        target: LoopPoints,
        extent: Sequence[float],
        fixed: np.ndarray,
        stiff: bool = False,
    ) -> Self:
        """The warp from `source` to `target` that keeps `extent`, and the `fixed` heights still.

        A `stiff` one hardly bends, so that the straight parts of furniture stay straight.
        """
        knots = np.linspace(extent[0], extent[1], KNOTS)
        crowded = np.abs(knots[:, None] - fixed).min(axis=1, initial=np.inf) < np.diff(knots)[0] / 2
        crowded[[0, -1]] = False
        knots = np.union1d(knots[~crowded], fixed)
        free, count = ~np.isin(knots, fixed), len(knots)
        hats = np.column_stack([np.interp(source.points[:, 2], knots, e) for e in np.eye(count)])
        gaps = np.diff(knots) / np.ptp(knots)
        curvature = np.diff(np.diff(np.eye(count), axis=0) / gaps[:, None], axis=0)
        # A change of scale moves far points most, so it would kink a wide handle first.
        radii = (hats > 0).T * np.hypot(*source.points[:, :2].T)
        leverage = np.maximum(radii.max(axis=1)[1:-1, None] / USUAL_RADIUS, 1) ** 2
        curvatures, eye = (leverage * curvature, curvature, curvature), np.eye(count) / count
        penalties = zip(curvatures, STIFF_BENDING if stiff else BENDING, DRIFT)
        scale, shift, lift = (bend * c.T @ c + drift * eye for c, bend, drift in penalties)
        stiffness = np.kron(np.diag([1, 1, 0, 0]), scale) + np.kron(np.diag([0, 0, 1, 1]), shift)
        stiffness += OVAL * np.kron(np.outer([1, -1, 0, 0], [1, -1, 0, 0]), eye)
        liftable = free & np.r_[False, np.ones(count - 2, bool), False]

        values = np.zeros((count, 5))
        for tolerance in TOLERANCES:
            moved = _moved(source.points, hats @ values)
            weights, goals = _pairings(source._replace(points=moved), target, tolerance)
            offsets, matrix = goals - source.points, stiffness.copy()
            right = np.zeros((4, count))
            for d in range(2):
                design = np.hstack([hats * source.points[:, d, None], hats])
                rows = (np.array([[d], [2 + d]]) * count + np.arange(count)).ravel()
                matrix[np.ix_(rows, rows)] += design.T * weights @ design
                right[[d, 2 + d]] = (weights * offsets[:, d] @ design).reshape(2, count)
            values[:, :4] = _solved(matrix, right.ravel(), np.tile(free, 4)).reshape(4, count).T
            values[:, 4] = _solved(
                hats.T * weights @ hats + lift, weights * offsets[:, 2] @ hats, liftable
            )
            values[:, :2] = values[:, :2].clip(*np.subtract(SCALE_RANGE, 1))
            stretch = np.diff(values[:, 4]) / np.diff(knots)
            low, high = np.subtract(STRETCH_RANGE, 1)
            values[:, 4] /= max(1, stretch.min() / low, stretch.max() / high)
        return cls(knots, values)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) points (u, v, height) after the warp."""
        from scipy.interpolate import PchipInterpolator

        # Monotone cubics (Fritsch and Carlson 1980) leave no crease, and do not overshoot.
        curves = PchipInterpolator(self.knots, self.values)
        return _moved(points, curves(points[:, 2].clip(self.knots[0], self.knots[-1])))

    def of_vertices(self, vertices: np.ndarray, axis: str) -> np.ndarray:
        """(n, 3) points (x, y, z) after the warp along `axis`."""
        return from_planes(self(to_planes(vertices, axis)), axis)

    def of_stack(self, stack: LoopStack) -> LoopStack:
        """`stack` after the warp, point for point. Its planes move, and keep their order."""
        points = self(to_planes(stack.vertices, stack.axis))[:, :2]
        heights = self(np.column_stack([np.zeros((len(stack.heights), 2)), stack.heights]))[:, 2]
        loops = stack.packed._replace(points=np.ascontiguousarray(points))
        return stack.replace(heights=heights.clip(*stack.extent), loops=loops, extent=stack.extent)


def _moved(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    moved = points + values[:, 2:]
    moved[:, :2] += points[:, :2] * values[:, :2]
    return moved


def _pairings(
    moved: LoopPoints, target: LoopPoints, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each moved point, the total weight of its pairs in both directions, and their mean."""
    (forward, ahead), (backward, behind) = nearest_both(moved.points, target.points)
    own = np.r_[np.arange(len(forward)), behind]
    goals = np.vstack([target.points[ahead], target.points])
    weights = np.r_[moved.weights, target.weights] / (1 + np.r_[forward, backward] / tolerance**2)
    totals = np.bincount(own, weights) + 1e-300
    means = np.column_stack([np.bincount(own, weights * goal) / totals for goal in goals.T])
    return totals / totals.sum(), means


def _solved(matrix: np.ndarray, right: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The solution of a linear system in which the unknowns that are not `free` are 0."""
    solution = np.zeros(len(right))
    solution[free] = np.linalg.solve(matrix[np.ix_(free, free)], right[free])
    return solution
