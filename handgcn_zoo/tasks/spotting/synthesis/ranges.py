"""Ranges that the parameters of a synthetic movement are drawn from."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from numpy.random import Generator


class Range(NamedTuple):
    """A uniform distribution between `low` and `high`, or a log-uniform one with `is_logarithmic`."""

    low: float
    high: float
    is_logarithmic: bool = False

    def sample(self, rng: Generator) -> float:
        """Draw one value."""
        if self.is_logarithmic:
            return math.exp(rng.uniform(math.log(self.low), math.log(self.high)))
        return rng.uniform(self.low, self.high)

    def sample_count(self, rng: Generator) -> int:
        """Draw one value, rounded to an integer."""
        return round(self.sample(rng))


def sample_sign(rng: Generator) -> int:
    """Draw -1 or 1."""
    return 1 if rng.random() < 0.5 else -1


def sample_key[Key](weights: Mapping[Key, float], rng: Generator) -> Key:
    """Draw a key of `weights`, with a probability that is proportional to its value."""
    remainder = rng.random() * sum(weights.values())
    for key, weight in weights.items():
        remainder -= weight
        if remainder < 0:
            return key
    return max(weights, key=weights.__getitem__)
