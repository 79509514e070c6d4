"""A generative model of what real hands do between gestures. `tools/fit_idle_motion.py` fits the packaged one."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.utils.typing import Array

MODEL_PATH = Path(__file__).with_name("idle_motion.npz")


@dataclass(frozen=True, eq=False)
class IdleMotion:
    """A mixture of low-rank Gaussians over the cosine transforms of short segments.

    Attributes:
        basis: `(steps, frequencies)`, from the coefficients to a segment's steps.
        weights: `(components,)`, which sum to 1.
        means: `(components, frequencies * 66)`.
        factors: `(components, rank, frequencies * 66)`.
    """

    basis: Array
    weights: Array
    means: Array
    factors: Array

    def sample(self, rng: Generator) -> Array:
        """Return `(steps, 22, 3)`, in a segment's space."""
        index = rng.choice(len(self.weights), p=self.weights / self.weights.sum())
        factors = self.factors[index]
        coefficients = self.means[index] + rng.standard_normal(len(factors), np.float32) @ factors
        return (self.basis @ coefficients.reshape(self.basis.shape[1], -1)).reshape(-1, JOINT_COUNT, 3)


@functools.cache
def load_idle_motion() -> IdleMotion:
    """Return the packaged model."""
    with np.load(MODEL_PATH) as arrays:
        return IdleMotion(**{name: array.astype(np.float32) for name, array in arrays.items()})
