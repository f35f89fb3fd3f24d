"""Deform some loops into others, by mean value coordinates (Hormann and Floater 2006)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.compiling import kernel
from loopdraw.editing.deformations import Local
from loopdraw.editing.outlines import PlaneLoops, main_outline
from loopdraw.geometry.indexing import offsets, successors
from loopdraw.geometry.polygons import (
    arc_lengths,
    centroid,
    equivalent_radius,
    is_hole,
    points_along,
)

MAX_MISMATCH = 1.8  # of two loops that stand for each other: distance in radii, plus size
MAX_CAGE_POINTS = 256  # a loop with more is simplified
ALIGNMENT_POINTS = 256


class Cage(NamedTuple):
    """Loops on one plane, and where their points go."""

    points: np.ndarray  # (n, 2)
    following: np.ndarray  # (n,) the next point in each one's loop
    moves: np.ndarray  # (n, 2)

    @classmethod
    def between(cls, before: PlaneLoops, after: PlaneLoops) -> "Cage":
        """From each loop of `before` to that of `after`."""
        pairs = [corresponding(*pair) for pair in zip(before, after)]
        points, targets = (np.vstack(side) for side in zip(*pairs))
        following = successors(offsets(np.array([len(loop) for loop, _ in pairs])))
        return cls(points, following, targets - points)

    def displacements(self, places: np.ndarray) -> np.ndarray:
        """The (n, 2) moves of any (u, v) `places`."""
        found = np.zeros((len(places), 2))
        _interpolate(np.array(places, order="C"), *self, found)
        return found


@dataclass(frozen=True)
class Warp(Local):
    """Takes the loops of some cages exactly to their targets, and what is near them along.

    Between two cages it is linear in height, as a loft is.
    """

    cages: dict[float, Cage]  # by rising height

    @property
    def key_heights(self) -> tuple[float, ...]:
        return *self.cages, *super().key_heights[1:]

    def displacements(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # The cages run along the spine, so that they fit a slanted part on every plane.
        here = self.influence.centres(np.array([[0, 0, self.influence.height]]))
        places = points[:, :2] - (self.influence.centres(points) - here)
        levels = np.interp(points[:, 2], list(self.cages), np.arange(len(self.cages)))
        found = np.zeros((len(points), 2))
        for level, cage in enumerate(self.cages.values()):
            rows = np.flatnonzero((shares := 1 - np.abs(levels - level)) > 0)
            found[rows] += shares[rows, None] * cage.displacements(places[rows])
        return weights[:, None] * found


def matches(old: PlaneLoops, new: PlaneLoops) -> dict[int, int]:
    """For each `old` loop that a `new` one stands for, which; greedily by place and size."""
    if not old or not new:
        return {}
    was, now = (
        np.array([(*centroid(loop), equivalent_radius(loop), is_hole(loop)) for loop in loops])
        for loops in (old, new)
    )
    apart = np.linalg.norm(was[:, None, :2] - now[:, :2], axis=2) / (was[:, 2:3] + now[:, 2])
    cost = apart + 0.7 * np.abs(np.log(was[:, 2:3] / now[:, 2]))
    cost[was[:, 3:] != now[:, 3]] = np.inf
    if (body := main_outline(old)) is not None and (new_body := main_outline(new)) is not None:
        cost[body, new_body] = -1
    found: dict[int, int] = {}
    while cost.min() < MAX_MISMATCH:
        i, j = np.unravel_index(cost.argmin(), cost.shape)
        found[int(i)] = int(j)
        cost[i], cost[:, j] = np.inf, np.inf
    return found


def corresponding(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two loops of one winding with points that correspond, and all the corners of both."""
    if len(old) == len(new):
        turn, cost = _best_turn(old, new)
        if cost < 2 * _best_turn(_evenly(old), _evenly(new))[1] + 1e-12 * np.ptp(old) ** 2:
            return old, np.roll(new, -turn, axis=0)
    old, new = _simplified(old), _simplified(new)
    start = _best_turn(_evenly(old), _evenly(new))[0] / ALIGNMENT_POINTS
    own, other = ((lengths := arc_lengths(loop))[:-1] / lengths[-1] for loop in (old, new))
    shares = np.unique(np.r_[own, (other - start) % 1].round(12) % 1)
    return points_along(old, shares), points_along(new, shares + start)


def _simplified(loop: np.ndarray) -> np.ndarray:
    if len(loop) <= MAX_CAGE_POINTS:
        return np.array(loop)
    ring = shapely.linearrings(loop).simplify(2e-3 * equivalent_radius(loop))
    return shapely.get_coordinates(ring)[:-1]


def _evenly(loop: np.ndarray) -> np.ndarray:
    return points_along(np.array(loop), np.arange(ALIGNMENT_POINTS) / ALIGNMENT_POINTS)


def _best_turn(old: np.ndarray, new: np.ndarray) -> tuple[int, float]:
    """The point of `new` to pair with the first of `old`, and the variance of the moves then."""
    a, b = ((loop - loop.mean(axis=0)) @ [1, 1j] for loop in (old, new))
    turn = int(np.fft.ifft(np.fft.fft(b) * np.fft.fft(a).conj()).real.argmax())
    return turn, float(np.mean(np.abs(np.roll(b, -turn) - a) ** 2))


@kernel(allocates=True)
def _interpolate(
    points: np.ndarray, cage: np.ndarray, following: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    radii = np.empty(len(cage))
    for p in range(len(points)):
        u, v, total, sum_u, sum_v = points[p, 0], points[p, 1], 0.0, 0.0, 0.0
        for i in range(len(cage)):
            radii[i] = np.sqrt((cage[i, 0] - u) ** 2 + (cage[i, 1] - v) ** 2)
        for i in range(len(cage)):
            j = following[i]
            au, av, bu, bv = cage[i, 0] - u, cage[i, 1] - v, cage[j, 0] - u, cage[j, 1] - v
            product = radii[i] * radii[j]
            divisor = product + au * bu + av * bv
            on_edge = divisor <= 1e-14 * product
            if on_edge:
                a, b, total, sum_u, sum_v = radii[j], radii[i], 0.0, 0.0, 0.0
            else:
                tangent = (au * bv - av * bu) / divisor  # of half the angle that the edge spans
                a, b = tangent / radii[i], tangent / radii[j]
            total += a + b
            sum_u += a * values[i, 0] + b * values[j, 0]
            sum_v += a * values[i, 1] + b * values[j, 1]
            if on_edge:
                break
        if total != 0:
            out[p, 0], out[p, 1] = sum_u / total, sum_v / total
