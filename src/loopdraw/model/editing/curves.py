"""Places along loops, and which place on one loop answers to which on another."""

import numpy as np
from scipy.interpolate import pchip_interpolate

from loopdraw.geometry.polygons import centroid, equivalent_radius, points_along
from loopdraw.model.editing.kernels import cheapest_path, nearest_on_loops

SAMPLES = 128


def _lengths(loop: np.ndarray) -> np.ndarray:
    return np.hypot(*(np.roll(loop, -1, axis=0) - loop).T)


def vertex_shares(loop: np.ndarray) -> np.ndarray:
    """How far round the loop each vertex is, from 0 to 1."""
    lengths = _lengths(loop)
    return (np.cumsum(lengths) - lengths) / max(lengths.sum(), 1e-300)


def between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows of `values`, one for each vertex of a loop, at fractional indices."""
    index = places.astype(np.int64)
    share = (places - index)[:, None]
    return values[index] * (1 - share) + values[(index + 1) % len(values)] * share


def subdivided(loop: np.ndarray, count: int) -> np.ndarray:
    """The same polygon, with no edge longer than a `count`th of the way round."""
    lengths = _lengths(loop)
    cuts = np.ceil(lengths * count / max(lengths.sum(), 1e-300)).clip(min=1).astype(np.int64)
    return between(
        loop, np.interp(np.arange(cuts.sum()), np.cumsum([0, *cuts]), range(len(loop) + 1))
    )


def nearest_on(loop: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared distance from each query to `loop`, and the fractional index of the place."""
    first = np.zeros(len(queries), np.int64)
    found = nearest_on_loops(
        loop.copy(), np.array([0, len(loop)]), queries.copy(), first, first + 1
    )
    return found[:, 0] ** 2 + found[:, 1] ** 2, found[:, 4]


def paired(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points on two loops that answer to each other, in order, the corners of both among them."""
    even = np.arange(SAMPLES) / SAMPLES
    a, b = points_along(old, even), points_along(new, even)
    as_drawn = np.hypot(*(a[:, None] - b).transpose(2, 0, 1))
    b = (b - centroid(new)) * (equivalent_radius(old) / equivalent_radius(new)) + centroid(old)
    as_fitted = np.hypot(*(a[:, None] - b).transpose(2, 0, 1))
    cost = min(as_drawn, as_fitted, key=lambda c: c.min(axis=0).mean() + c.min(axis=1).mean())
    i, j = np.unravel_index(cost.argmin(), cost.shape)
    order = np.arange(SAMPLES + 1)
    path = cheapest_path(cost[np.ix_((order + i) % SAMPLES, (order + j) % SAMPLES)])[::-1]
    # A path may dwell on one point. Blurred, it moves on along both loops, so that none is lost.
    line = np.linspace(0, SAMPLES, len(path))[:, None]
    blur = np.hanning(9) / np.hanning(9).sum()
    bend = np.column_stack([np.convolve(column, blur, "same") for column in (path - line).T])
    bend[[0, -1]] = 0
    on_old, on_new = (line + 0.97 * bend).T / SAMPLES
    corners = [vertex_shares(loop[:: -(-len(loop) // (2 * SAMPLES))]) for loop in (old, new)]
    from_new = np.interp((corners[1] - j / SAMPLES) % 1, on_new, on_old)
    shares = np.unique(np.concatenate([on_old[:-1:2], (corners[0] - i / SAMPLES) % 1, from_new]))
    answers = np.interp(shares, on_old, on_new)
    return points_along(old, shares + i / SAMPLES), points_along(new, answers + j / SAMPLES)


def smoothly(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows at fractional indices, along the monotone cubic through them."""
    if len(values) < 2:
        return np.repeat(values, len(places), axis=0)
    return pchip_interpolate(range(len(values)), values, places.clip(max=len(values) - 1))
