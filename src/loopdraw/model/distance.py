"""How far apart two stacks are: quickly, and with no noise from random sampling."""

from typing import NamedTuple, Self

import numpy as np

from loopdraw.geometry.indexing import successors
from loopdraw.geometry.spatial.nearest import nearest_both
from loopdraw.geometry.stack import LoopStack


class LoopPoints(NamedTuple):
    """Points along a stack's loops, weighted by the length that each stands for."""

    points: np.ndarray  # (n, 3) as (u, v, height)
    weights: np.ndarray  # (n,) with sum 1

    @classmethod
    def of(cls, stack: LoopStack) -> Self:
        """Two points on each edge. A stack with no loops counts as a point at the origin."""
        points, loop_starts, plane_starts = stack.packed
        edges = points[successors(loop_starts)] - points
        lengths = np.tile(np.hypot(*edges.T), 2)
        if not lengths.sum() > 0:
            return cls(np.zeros((1, 3)), np.ones(1))
        heights = np.tile(np.repeat(stack.heights, np.diff(loop_starts[plane_starts])), 2)
        flat = np.concatenate([points + 0.25 * edges, points + 0.75 * edges])
        return cls(np.column_stack([flat, heights]), lengths / lengths.sum())

    def distance(self, other: "LoopPoints") -> float:
        """The root of the Chamfer distance, which is a length."""
        (forward, _), (backward, _) = nearest_both(self.points, other.points)
        return float(np.sqrt(forward @ self.weights + backward @ other.weights))
