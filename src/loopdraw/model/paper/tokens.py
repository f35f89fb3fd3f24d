"""Loops as the paper's tokens (section 3.1): u1, v1, ..., uN, vN and a level-up flag.

A sequence ends with the end token, zeros with the flag set. The paper has no token for a plane
that misses the shape, so later loops would slide down a plane. Ours is a large anticlockwise
circle, which no real loop can resemble, since they all run clockwise.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from loopdraw.geometry.polygons import oriented, points_along, signed_area

END_TOLERANCE = 0.02  # on the root mean square of an end token's coordinates
_EMPTY_RADIUS = 0.25


def canonical(loop: np.ndarray, points: int) -> np.ndarray:
    """`points` points at equal steps along `loop`: clockwise, from its point of least u + v."""
    clockwise = oriented(loop, hole=True)
    started = np.roll(clockwise, -clockwise.sum(axis=1).argmin(), axis=0).astype(np.float64)
    return points_along(started, np.arange(points) / points)


def largest_first(loops: Iterable[np.ndarray]) -> list[np.ndarray]:
    """`loops` by falling area, which is their order in a sequence."""
    return sorted(loops, key=lambda loop: -abs(signed_area(loop)))


@cache
def empty_token(points: int) -> np.ndarray:
    """The token of a plane with no loops."""
    angles = np.linspace(-0.75 * np.pi, 1.25 * np.pi, points, endpoint=False)
    circle = _EMPTY_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.append(circle, 1).astype(np.float32)


def plane_tokens(loops: Sequence[np.ndarray], points: int) -> np.ndarray:
    """The tokens of one plane's (N, 2) loops, as they are. Only the first has its flag set."""
    if not len(loops):
        return empty_token(points)[None].copy()
    flags = np.arange(len(loops)) == 0
    return np.column_stack([np.reshape(loops, (len(loops), -1)), flags]).astype(np.float32)


def to_tokens(planes: Iterable[Sequence[np.ndarray]], points: int, stop: str) -> np.ndarray:
    """The (T, 2 `points` + 1) sequence of some `planes`. `stop` "end" drops trailing empty ones."""
    ready = [[canonical(loop, points) for loop in largest_first(loops)] for loops in planes]
    while stop == "end" and ready and not ready[-1]:
        ready.pop()
    end = np.eye(1, 2 * points + 1, 2 * points, dtype=np.float32)
    return np.concatenate([*(plane_tokens(loops, points) for loops in ready), end])


def transformed(tokens: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """A (T, 2N + 1) sequence with its loops scaled about the axis, then shifted.

    Args:
        changes: (planes, 3) the log scale and the shifts along u and v, for each plane.
    """
    planes = (tokens[:, -1].cumsum().astype(int) - 1).clip(0, len(changes) - 1)
    own = (changes[planes] * ~(is_empty(tokens) | is_end(tokens))[:, None])[:, None]
    loops, result = as_loops(tokens) * np.exp(own[..., :1]) + own[..., 1:], tokens.copy()
    result[:, :-1] = loops.reshape(len(tokens), -1)
    return result


def is_end(tokens: np.ndarray) -> np.ndarray:
    """Which of the (..., 2N + 1) `tokens` end a sequence."""
    return (tokens[..., -1] > 0.5) & (np.square(tokens[..., :-1]).mean(-1) < END_TOLERANCE**2)


def is_empty(tokens: np.ndarray) -> np.ndarray:
    """Which of the (..., 2N + 1) `tokens` stand for a plane with no loops."""
    return (tokens[..., -1] > 0.5) & (signed_area(as_loops(tokens)) > np.pi * _EMPTY_RADIUS**2 / 8)


def as_loops(tokens: np.ndarray) -> np.ndarray:
    """The (..., N, 2) points of tokens."""
    return tokens[..., :-1].reshape(*tokens.shape[:-1], tokens.shape[-1] // 2, 2).astype(np.float64)
