"""From frames to one answer: the majority vote and the calibrated probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cry_classifier.common.units import Array

MIN_CONFIDENT_PROBABILITY = 0.8


@dataclass(frozen=True)
class Tally:
    """For each class, the frames that it won and its summed probability. Tallies add up."""

    votes: Array
    mass: Array

    @classmethod
    def of(cls, probabilities: Array) -> Self:
        """Count (frames, classes) probabilities. The caller leaves out frames that have no vote."""
        votes = np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1])
        return cls(votes, probabilities.sum(axis=0, dtype=np.float64))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.votes + other.votes, self.mass + other.mass)

    @property
    def winner(self) -> int:
        """The class with the most frames. A tie goes to the most probable."""
        return int(np.argmax(np.where(self.votes == self.votes.max(), self.mass, -1)))

    @property
    def mean(self) -> Array:
        return self.mass / self.votes.sum()


def calibrated(mean: Array, weight: float, trained_rates: Array, base_rates: Array) -> Array:
    """Bayes' rule with the network's evidence raised to `weight`, on the last axis.

    The evidence is how far the mean frame probabilities are from the class shares that the
    network was trained on. A weight of 0, which a useless network earns, gives the base rates.
    """
    logits = weight * np.log(np.maximum(mean, 1e-9) / trained_rates) + np.log(base_rates)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
