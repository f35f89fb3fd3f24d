"""Deformations: smooth maps of (u, v, height) space, for meshes and stacks alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from loopdraw.editing.values import Move, Rotate, Scale

STRETCH_EASE = 0.15  # of a stretched range: where at each end the stretching sets in


class Deformation(Protocol):
    """Takes (n, 3) points to their new places."""

    fineness: ClassVar[float]  # a factor on how closely a mesh is to follow it within a plane

    @property
    def span(self) -> tuple[float, float]:
        """The heights outside which it bends nothing."""

    @property
    def key_heights(self) -> tuple[float, ...]:
        """The heights at which it should be exact, the most important first."""

    def __call__(self, points: np.ndarray) -> np.ndarray: ...


def ease(shares: np.ndarray) -> np.ndarray:
    """A smooth step from exactly 0, at 0 and below, to exactly 1, at 1 and above."""
    return np.sin(np.clip(shares, 0, 1) * (np.pi / 2)) ** 2


class Falloff(NamedTuple):
    """A weight along the axis: 1 from `low` to `high`, fading as cos² to `start` and to `end`."""

    start: float
    low: float
    high: float
    end: float

    def __call__(self, heights: np.ndarray) -> np.ndarray:
        return ease(np.interp(heights, self, [0, 1, 1, 0]))

    def stopped(self, height: float, pins: Iterable[float]) -> "Falloff":
        """The falloff of an edit at `height`, ending no later than at the `pins` on each side."""
        start, low, high, end = self
        for pin in pins:
            if start < pin < height:
                start, low = pin, max(low, (pin + height) / 2)
            elif height < pin < end:
                end, high = pin, min(high, (pin + height) / 2)
        return Falloff(start, low, high, end)


@dataclass(frozen=True)
class Influence:
    """How much each point follows an edit, and about which centre it scales and turns."""

    height: float  # of the edit
    falloff: Falloff
    spine: np.ndarray  # (k, 3) centres by rising height
    membership: Callable[[np.ndarray], np.ndarray] | None = None  # 1 in the edited part

    def weights(self, points: np.ndarray) -> np.ndarray:
        """(n,) from 0 to 1."""
        weights = self.falloff(points[:, 2])
        if self.membership is not None:
            reached = np.flatnonzero(weights)
            weights[reached] *= self.membership(points[reached])
        return weights

    def centres(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) the spine at each point's height."""
        u, v, heights = self.spine.T
        return np.column_stack([np.interp(points[:, 2], heights, x) for x in (u, v)])


class Amount(NamedTuple):
    """A move within the plane, in numbers that are 0 for none and can be weighted."""

    offset: np.ndarray  # (2,)
    log_factor: np.ndarray  # (2,)
    radians: float

    @classmethod
    def of(cls, edit: Move) -> "Amount":
        """How far `edit` moves its loop."""
        none = np.zeros(2)
        if isinstance(edit, Scale):
            return cls(none, none + np.log(edit.factor), 0.0)
        if isinstance(edit, Rotate):
            return cls(none, none, np.radians(edit.degrees))
        return cls(np.array(edit.offset), none, 0.0)

    def displacements(self, arms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n, 2) for points at `arms` from their centre: factor^w, w radians and w offset.

        Each plane's map is invertible, and an edit is undone by its opposite.
        """
        w = weights[:, None]
        moves = w * self.offset
        if self.log_factor.any():
            moves += np.expm1(w * self.log_factor) * arms
        if self.radians:
            moves += (np.cos(w * self.radians) - 1) * arms
            moves += np.sin(w * self.radians) * arms[:, ::-1] * (-1, 1)
        return moves


@dataclass(frozen=True)
class Local:
    """A deformation that moves points within their planes, as far as an `influence` reaches."""

    influence: Influence
    fineness: ClassVar[float] = 1.0

    @property
    def span(self) -> tuple[float, float]:
        return self.influence.falloff.start, self.influence.falloff.end

    @property
    def key_heights(self) -> tuple[float, ...]:
        start, low, high, end = self.influence.falloff
        far = [x for x in (low, high) if abs(x - self.influence.height) > 0.1 * (end - start)]
        return self.influence.height, start, end, *far

    def displacements(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The (n, 2) moves of points that have these weights."""
        raise NotImplementedError

    def __call__(self, points: np.ndarray) -> np.ndarray:
        weights, moved = self.influence.weights(points), points.copy()
        reached = np.flatnonzero(weights)
        moved[reached, :2] += self.displacements(points[reached], weights[reached])
        return moved


@dataclass(frozen=True)
class Motion(Local):
    """A shift, a scaling or a turn."""

    amount: Amount

    def displacements(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.amount.displacements(points[:, :2] - self.influence.centres(points), weights)


@dataclass(frozen=True)
class Stretching:
    """Makes the heights in `span` `factor` times as long, with no crease at its ends."""

    span: tuple[float, float]
    factor: float
    fineness: ClassVar[float] = 1.0

    @property
    def key_heights(self) -> tuple[float, ...]:
        return self.span

    def heights(self, heights: np.ndarray) -> np.ndarray:
        """Where `heights` go."""
        low, high = self.span
        t, e = np.clip((heights - low) / (high - low), 0, 1), min(STRETCH_EASE, self.factor / 2)
        # The integral of a rate that rises over e, stays level, and falls over e.
        shares = (
            np.minimum(t, e) ** 2 / (2 * e) + (t - e).clip(0) - (t - 1 + e).clip(0) ** 2 / (2 * e)
        )
        return heights + (self.factor - 1) * (high - low) * shares / (1 - e)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([points[:, :2], self.heights(points[:, 2])])
