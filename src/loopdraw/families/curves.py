"""Paths and cross-sections that solids are swept from."""

import numpy as np
from numpy.typing import ArrayLike


def rounded(corners: ArrayLike, reach: float = np.inf, steps: int = 4) -> np.ndarray:
    """An open path through (n, d) `corners`, each replaced by a quadratic Bézier arc.

    Args:
        reach: How far along each edge an arc extends; by default the arcs meet.
        steps: Segments in each arc.
    """
    path = np.asarray(corners, dtype=float)
    if reach == 0 or len(path) < 3:
        return path
    edges = np.diff(path, axis=0)
    share = np.minimum(reach / np.linalg.norm(edges, axis=1), 0.5)
    cuts = edges * share[:, None]
    t = np.linspace(0, 1, steps + 1)[:, None]
    arcs = path[1:-1, None] - (1 - t) ** 2 * cuts[:-1, None] + t**2 * cuts[1:, None]
    keep = np.ones(arcs.shape[:2], dtype=bool)
    keep[1:, 0] = share[1:-1] < 0.48  # arcs that meet share a point
    return np.vstack([path[0], arcs[keep], path[-1]])


def polygon(sides: int) -> np.ndarray:
    """A regular polygon of mean radius about 1 with a flat side to -v; a square has half-side 1."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides - np.pi / 2
    radius = 2**0.5 if sides == 4 else 2 / (1 + np.cos(np.pi / sides))
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def squircle(power: float, points: int = 24) -> np.ndarray:
    """The superellipse |u|^power + |v|^power = 1: a circle at 2, nearly a square at 10."""
    circle = polygon(points)
    circle /= np.linalg.norm(circle[0])
    return np.sign(circle) * np.abs(circle) ** (2 / power)


def lobed(lobes: int, depth: float) -> np.ndarray:
    """A melon's section: round lobes between creases `depth` deep."""
    angles = np.linspace(0, 2 * np.pi, lobes * max(4, 32 // lobes), endpoint=False)
    radii = 1 - depth + depth * np.abs(np.sin(angles * lobes / 2))
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def side_view(path: ArrayLike, x: float = 0.0) -> np.ndarray:
    """A path of (z, y) points as (x, y, z)."""
    z, y = np.asarray(path, dtype=float).T
    return np.column_stack([np.full(len(y), x), y, z])


def spread(low: float, high: float, count: int) -> np.ndarray:
    """`count` places between the ends, with equal gaps."""
    return np.linspace(low, high, count + 2)[1:-1]
