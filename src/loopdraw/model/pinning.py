"""Give a generated stack exactly the user's loops on some planes, with no step beside them.

Each generated loop on a pinned plane is moved onto the user's loop. The same move, fading with
distance, is applied to the loops that continue it.
"""

from collections.abc import Sequence

import numpy as np

from loopdraw.editing.places import loops_alongside
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole, signed_distance
from loopdraw.geometry.stack import LoopStack

REACH = 0.3  # of the planes; a move also fades out by the next pinned plane
BUMP = 0.3  # of a loop's radius; a move beyond this belongs to a part, such as a handle
BUMP_REACH = 0.05  # of the planes, over which that fades
CORNER = 0.5  # radians, that an outline turns by at a corner
# How unlike two loops may be and still be the same part; see `_unlikeness`.
MAX_MATCH, MAX_CONTINUATION = 2.0, 1.2
SLACK = 0.03  # of the stack's longest side, added to a loop's radius in judging how far it moved


def pin_planes(made: LoopStack, given: LoopStack, planes: Sequence[int]) -> tuple[LoopStack, int]:
    """`made` on the planes of `given`, with exactly the loops of `given` at the indices `planes`.

    Both stacks are in one frame. Also returns how many loops there had no counterpart.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and `sample` needs none

    loops, pinned = [list(plane) for plane in loops_alongside(given, made)], sorted(set(planes))
    moved = [[loop.copy() for loop in plane] for plane in loops]
    slack, unmatched = SLACK * np.ptp(given.bounds, axis=0).max(), 0
    for k in pinned:
        costs = _unlikeness(loops[k], given.loops[k], slack)
        pairs = [pair for pair in zip(*linear_sum_assignment(costs)) if costs[pair] < MAX_MATCH]
        unmatched += sum(costs.shape) - 2 * len(pairs)
        for step in (-1, 1):
            gaps = [step * (other - k) for other in pinned if step * (other - k) > 0]
            reach = min([REACH * len(loops), *gaps])
            chains = [(i, loops[k][i], _moves(loops[k][i], given.loops[k][j])) for i, j in pairs]
            for distance in range(1, int(np.ceil(reach))):
                if not 0 <= (plane := k + step * distance) < len(loops) or not chains:
                    break
                last = [loops[plane - step][i] for i, _, _ in chains]
                costs = _unlikeness(last, loops[plane], slack)
                chains = [
                    (j, *chains[row][1:])
                    for row, j in zip(*linear_sum_assignment(costs))
                    if costs[row, j] < MAX_CONTINUATION
                ]
                fading = 1 - distance / np.array([reach, min(reach, 1 + BUMP_REACH * len(loops))])
                for j, source, moves in chains:
                    faded = np.tensordot(fading.clip(0), moves, 1)
                    moved[plane][j] += _carried(faded, source, loops[plane][j])
    whole = [given.loops[k] if k in pinned else plane for k, plane in enumerate(moved)]
    return given.replace(loops=whole), unmatched


def _unlikeness(a: Sequence[np.ndarray], b: Sequence[np.ndarray], slack: float) -> np.ndarray:
    """(len(a), len(b)): the distance between centres in radii, plus the log ratio of the radii."""
    first, second = (
        np.reshape([(*centroid(x), equivalent_radius(x), is_hole(x)) for x in loops], (-1, 4))
        for loops in (a, b)
    )
    first = first[:, None]
    radii = np.stack(np.broadcast_arrays(first[..., 2], second[:, 2])) + slack
    apart = np.linalg.norm(first[..., :2] - second[:, :2], axis=2) / radii.max(axis=0)
    return apart + np.abs(np.log(radii[0] / radii[1])) + 1e3 * (first[..., 3] != second[:, 3])


def _spreads(loop: np.ndarray) -> np.ndarray:
    """Twice the deviation of the enclosed area along u and v: for a circle, its radius."""
    a = loop - centroid(loop)
    b = np.roll(a, -1, axis=0)
    cross = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
    variances = cross @ (a * a + a * b + b * b) / (6 * cross.sum() + 1e-300)
    sides = np.ptp(loop, axis=0) + 1e-100  # they bound it, even for a loop that crosses itself
    return (2 * np.sqrt(np.abs(variances))).clip(0.1 * sides, sides)


def _moves(loop: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(2, n, 2) two moves that together take `loop` onto `target`: a broad one, and its bumps."""
    scale = _spreads(target) / _spreads(loop)
    placed = (loop - centroid(loop)) * scale + centroid(target)
    rest = np.array([signed_distance(target, u, v)[1:] for u, v in placed]) - placed
    # Nearest points alone would cut the corners of `target`, so each corner pulls a point too.
    edges = np.roll(target, -1, axis=0) - target
    bend = np.angle(edges @ [1, 1j] * (np.roll(edges, 1, axis=0) @ [1, -1j]))
    for corner in target[np.abs(bend) > CORNER]:
        nearest = np.square(placed + rest - corner).sum(axis=1).argmin()
        rest[nearest] = corner - placed[nearest]
    lengths = np.linalg.norm(rest, axis=1, keepdims=True)
    broad = rest * (lengths < BUMP * _spreads(target).max())
    return np.stack([placed - loop + broad, rest - broad])


def _carried(moves: np.ndarray, source: np.ndarray, loop: np.ndarray) -> np.ndarray:
    """The `moves` of the points of `source`, for the points of `loop` that lie like them."""
    source, moves = (np.linspace(x, np.roll(x, -1, axis=0), 4, False) for x in (source, moves))
    source, moves = (x.swapaxes(0, 1).reshape(-1, 2) for x in (source, moves))  # along the edges
    own, others = ((x - centroid(x)) / _spreads(x) for x in (loop, source))
    weights = 1 / (np.square(own[:, None] - others).sum(axis=2) + 1e-3) ** 3
    scale = min(1.0, _spreads(loop).max() / _spreads(source).max())
    return scale * (weights @ moves) / weights.sum(axis=1, keepdims=True)
