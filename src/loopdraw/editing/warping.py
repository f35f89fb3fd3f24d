"""Deform some loops into others.

Space follows the affine map that fits the loops best. What that leaves is spread from them by
inverse square distance (Shepard 1968), integrated along each edge. Those weights are positive, so
unlike mean value coordinates they do not overshoot outside a loop or in its bays.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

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
    moves: np.ndarray  # (n, 2) beyond those of the affine map
    centre: np.ndarray
    affine: np.ndarray  # (3, 2): the move is (u - centre u, v - centre v, 1) times this

    @classmethod
    def between(cls, before: PlaneLoops, after: PlaneLoops) -> "Cage":
        """From each loop of `before` to that of `after`."""
        pairs = [corresponding(*pair) for pair in zip(before, after)]
        points, targets = (np.vstack(side) for side in zip(*pairs))
        following = successors(offsets(np.array([len(loop) for loop, _ in pairs])))
        rows = np.c_[points - (centre := points.mean(axis=0)), np.ones(len(points))]
        affine = np.linalg.lstsq(rows, targets - points)[0]
        return cls(points, following, targets - points - rows @ affine, centre, affine)

    def displacements(self, places: np.ndarray) -> np.ndarray:
        """The (n, 2) moves of any (u, v) `places`."""
        found = np.zeros((len(places), 2))
        _interpolate(np.array(places, order="C"), *self[:3], np.empty((2, len(self.points))), found)
        return found + (places - self.centre) @ self.affine[:2] + self.affine[2]


@dataclass(frozen=True)
class Warp(Local):
    """Takes the loops of some cages exactly to their targets, and what is near them along.

    Between two cages it is linear in height, as a loft is. With a `profile`, a point there goes
    where its like on each cage goes, so that the old wall's slants and kinks leave no ripples.
    """

    cages: dict[float, Cage]  # by rising height
    profile: np.ndarray | None = None  # (m, 4): rising heights, and the body's centre and radius
    # It bends the edges of rings that lie close together, between which any error is a crease.
    fineness: ClassVar[float] = 5.0

    @property
    def key_heights(self) -> tuple[float, ...]:
        return *self.cages, *super().key_heights[1:]

    def displacements(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # The cages run along the spine, so that they fit a slanted part on every plane.
        here = self.influence.centres(np.array([[0, 0, self.influence.height]]))
        places = points[:, :2] - (self.influence.centres(points) - here)
        levels = np.interp(points[:, 2], list(self.cages), np.arange(len(self.cages)))
        centres, radii = self._body_at(points[:, 2])
        arms, found = (places - centres) / radii, -places
        for level, (height, cage) in enumerate(self.cages.items()):
            rows = np.flatnonzero((shares := 1 - np.abs(levels - level)) > 0)
            centre, radius = self._body_at(np.array([height]))
            likes = centre + radius * arms[rows]
            found[rows] += shares[rows, None] * (likes + cage.displacements(likes))
        return weights[:, None] * found

    def _body_at(self, heights: np.ndarray) -> list[np.ndarray]:
        """The (n, 2) centres and (n, 1) radii of the `profile`."""
        levels, *columns = np.array([[0, 0, 0, 1]]).T if self.profile is None else self.profile.T
        return np.hsplit(np.column_stack([np.interp(heights, levels, x) for x in columns]), [2])


def matches(old: PlaneLoops, new: PlaneLoops) -> dict[int, int]:
    """For each `old` loop that a `new` one stands for, which; by place and size.

    They may have moved and grown together, if that pairs more of them.
    """
    if not old or not new:
        return {}
    was, now = np.vstack(old), np.vstack(new)
    scales = np.ptp(now, axis=0) / np.ptp(was, axis=0)
    fitted = [(loop - was.min(axis=0)) * scales + now.min(axis=0) for loop in old]
    return max(_greedy_matches(old, new), _greedy_matches(fitted, new), key=len)


def _greedy_matches(old: PlaneLoops, new: PlaneLoops) -> dict[int, int]:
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


@kernel()
def _interpolate(
    points: np.ndarray,
    cage: np.ndarray,
    following: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    radii, lengths = scratch[0], scratch[1]
    for i in range(len(cage)):
        j = following[i]
        lengths[i] = np.sqrt((cage[j, 0] - cage[i, 0]) ** 2 + (cage[j, 1] - cage[i, 1]) ** 2)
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
                weight = lengths[i] / (divisor * (radii[i] + radii[j]))
                a, b = weight * radii[j], weight * radii[i]
            total += a + b
            sum_u += a * values[i, 0] + b * values[j, 0]
            sum_v += a * values[i, 1] + b * values[j, 1]
            if on_edge:
                break
        if total != 0:
            out[p, 0], out[p, 1] = sum_u / total, sum_v / total
