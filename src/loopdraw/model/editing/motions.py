"""How one loop moved, as a warp of the plane that can be applied in part."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from loopdraw.editing.outlines import turn_matrix
from loopdraw.geometry.polygons import centroid, equivalent_radius
from loopdraw.model.editing.curves import between, nearest_on, paired

WHOLLY = np.ones(4)
NOISE = 1e-7  # of a loop's radius


@dataclass(frozen=True)
class Motion:
    """x -> centre + shift + turn(stretch(x - centre)) + the residue nearest to x."""

    loop: np.ndarray
    centre: np.ndarray
    shift: np.ndarray
    stretch: np.ndarray  # symmetric (2, 2)
    turn: float
    residue: np.ndarray | None = None  # for each vertex of `loop`
    span: np.ndarray | float = np.inf  # the half-axes of an ellipse past which no stretch is added

    @classmethod
    def affine(cls, old: np.ndarray, new: np.ndarray) -> Self:
        """The nearest affine map between loops whose vertices answer to each other."""
        centre, before, after = centroid(old), old.mean(axis=0), new.mean(axis=0)
        linear = np.eye(2) + np.linalg.lstsq(old - before, new - after - (old - before))[0].T
        turn = float(np.arctan2(linear[1, 0] - linear[0, 1], np.trace(linear)))
        shift = after + linear @ (centre - before) - centre
        return cls(old, centre, shift, turn_matrix(-turn) @ linear, turn)

    @classmethod
    def between(cls, old: np.ndarray, new: np.ndarray) -> Self:
        """The motion from one loop to any other that winds the same way."""
        if old.shape == new.shape:
            # A square that starts at another corner has not turned, so the least turn goes first.
            spectra = [np.fft.fft((loop - loop.mean(axis=0)) @ [1, 1j]) for loop in (old, new)]
            start = int(np.fft.ifft(spectra[0].conj() * spectra[1]).real.argmax())
            for rolled in (np.roll(new, -start, axis=0), new):
                if (motion := cls.affine(old, rolled)).explains(old, rolled):
                    return motion
        before, after = paired(old, new)
        scale, centre = equivalent_radius(new) / equivalent_radius(old), centroid(old)
        if np.median(np.hypot(*(after - before).T)) < 0.02 * equivalent_radius(
            old
        ):  # a local change
            return cls(before, centre, np.zeros(2), np.eye(2), 0.0, after - before)
        motion = cls(before, centre, centroid(new) - centre, scale * np.eye(2), 0.0)
        return replace(motion, residue=after - motion.apply(before))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The farthest that the shift, the stretch, the turn and the residue each move a point."""
        spokes = self.loop - self.centre
        residue = np.zeros((1, 2)) if self.residue is None else self.residue
        moves = self.shift[None], spokes @ (self.stretch - np.eye(2)), spokes * self.turn, residue
        return np.array([np.hypot(*move.T).max() for move in moves])

    @property
    def still(self) -> bool:
        return bool(self.sizes.max() < NOISE * equivalent_radius(self.loop))

    def confined_to(self, points: np.ndarray) -> Self:
        """The same motion near `points`. Without this, widening a chair's back flings its arms."""
        halves = np.abs(points - self.centre).max(axis=0)
        return replace(self, span=1.5 * halves + 0.5 * halves.min())

    def explains(self, old: np.ndarray, new: np.ndarray) -> bool:
        """Whether this is an affine motion that takes `old` to `new`."""
        return self.residue is None and np.abs(
            self.apply(old) - new
        ).max() < NOISE * equivalent_radius(old)

    def apply(self, points: np.ndarray, gains: np.ndarray = WHOLLY) -> np.ndarray:
        """`points` moved by a share of the shift, the stretch, the turn and the residue."""
        spokes = points - self.centre
        inside = 1 / np.hypot(*(spokes / self.span).T).clip(min=1)[:, None]
        stretched = spokes + gains[1] * inside * spokes @ (self.stretch - np.eye(2))
        moved = (
            self.centre + gains[0] * self.shift + stretched @ turn_matrix(gains[2] * self.turn).T
        )
        if self.residue is None:
            return moved
        near = between(
            np.hstack([self.loop - self.centre, self.residue]), nearest_on(self.loop, points)[1]
        )
        # A narrower section takes a smaller residue, or it would turn inside out.
        fit = np.minimum(np.hypot(*spokes.T) / (np.hypot(*near[:, :2].T) + 1e-300), 1)
        return moved + gains[3] * fit[:, None] * near[:, 2:]
