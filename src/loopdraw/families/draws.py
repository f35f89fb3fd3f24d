"""Seeded random numbers for the dimensions and options of procedural shapes."""

import math
import random
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class Draws:
    """A random stream. The order of the calls matters: changing it changes every shape."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)

    def __call__(self, low: float, high: float, usual: float | None = None) -> float:
        """A number in the range: uniform, or most often near `usual`."""
        if usual is None:
            return self._random.uniform(low, high)
        return self._random.triangular(low, high, usual)

    def ratio(self, low: float, high: float) -> float:
        """A number in the range whose logarithm is uniform."""
        return math.exp(self(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included."""
        return self._random.randint(low, high)

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return self._random.random() < probability

    def maybe(self, probability: float, low: float, high: float) -> float:
        """A number in the range with this probability, otherwise 0."""
        return self(low, high) if self.chance(probability) else 0.0

    def pick(self, *options: T) -> T:
        """One of `options`; repeating one makes it likelier."""
        return self._random.choice(options)

    def weighted(self, shares: Mapping[T, float]) -> T:
        """A key of `shares`, with probability in proportion to its value."""
        return self._random.choices(list(shares), list(shares.values()))[0]
