"""Blends: a path between two latents that keeps to the prior, walked at an even pace.

Between two shapes, a straight line of latents passes through half handles. So both ends are
carried to the flow's noise, where every point is a plausible shape, and the line is drawn there
(as in Song, Meng and Ermon 2021). The flow lingers and then hurries along that line, so the path
is measured in decoded shapes and reparametrised by arc length.
"""

from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import check_count
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.limits import MAX_SHAPES_PER_CALL
from loopdraw.model.distance import LoopPoints
from loopdraw.model.inputs import is_shape
from loopdraw.model.loose_parts import is_closed, join_loose_parts

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel

MEETING_TIME = 0.5  # of the flow, at which the line is drawn; earlier, a blend strays from its ends
FIRST_STOPS, ADDED_STOPS, ROUNDS = 9, 4, 2  # decoded to measure the path; added in its long steps


class BlendPath:
    """The path from latent `a` to latent `b`."""

    def __init__(self, model: "LoopModel", a: np.ndarray, b: np.ndarray) -> None:
        self.prior, self.ends = model.prior, np.stack([a, b])
        # Narrow Gaussians say nothing sound about a new shape, so with those the line is straight.
        self.time = MEETING_TIME if self.prior.is_learned else 1.0
        self.states = self.prior.to_noise(self.ends, self.time)
        self.misses = self.ends - self.prior.from_noise(self.states, self.time)
        stops = np.linspace(0, 1, FIRST_STOPS)
        shapes = dict(zip(stops, map(LoopPoints.of, model.decode(self._along_line(stops)))))
        for round_ in range(ROUNDS + 1):
            stops = np.array(sorted(shapes))
            steps = np.array([shapes[s].distance(shapes[t]) for s, t in pairwise(stops)])
            if round_ < ROUNDS:
                added = (stops[:-1] + stops[1:])[steps.argsort()[-ADDED_STOPS:]] / 2
                shapes |= zip(added, map(LoopPoints.of, model.decode(self._along_line(added))))
        lengths = np.r_[0, (steps + 1e-9).cumsum()]
        self.stops, self.lengths = stops, lengths / lengths[-1]

    def _along_line(self, positions: np.ndarray) -> np.ndarray:
        weights = np.column_stack([1 - positions, positions])
        return self.prior.from_noise(weights @ self.states, self.time) + weights @ self.misses

    def latents(self, shares: np.ndarray) -> np.ndarray:
        """(n, latent) at these `shares` of the path's length. Beyond its ends it runs straight."""
        along = self._along_line(np.interp(shares, self.lengths, self.stops))
        within = (shares > 0) & (shares < 1)
        return np.where(within[:, None], along, _straight(self.ends, shares))


def _straight(ends: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - shares, shares]) @ ends


@lru_cache(maxsize=8)  # a slider asks for the same path many times a second
def _path(model: "LoopModel", prior: object, a: bytes, b: bytes) -> BlendPath:
    return BlendPath(model, *(np.frombuffer(end, np.float32) for end in (a, b)))


def blend(model: "LoopModel", a: Any, b: Any, t: Any) -> tuple[np.ndarray, list[LoopStack]]:
    """The latents and stacks at the shares `t`, from one shape or latent to another."""
    shares = as_numbers(t, "t").reshape(-1)
    check_count("the number of blends", len(shares), 0, MAX_SHAPES_PER_CALL)
    both_shapes = is_shape(a) and is_shape(b)  # which are fitted in one batch, as that is quicker
    ends = model.encode([a, b]) if both_shapes else np.stack(list(map(model.latent_of, (a, b))))
    if model.default_prior == "normal":  # as in the paper
        latents = _straight(ends, shares).astype(np.float32)
        return latents, model.decode(latents)
    path = _path(model, model.prior, ends[0].tobytes(), ends[1].tobytes())
    latents = path.latents(shares).astype(np.float32)
    stacks = model.decode(latents)
    if model.config.one_piece:
        given = [x if is_shape(x) else model.decode(z) for x, z in zip((a, b), ends)]
        if all(is_closed(shape, model.axis) for shape in given):
            stacks = list(map(join_loose_parts, stacks))
    return latents, stacks
