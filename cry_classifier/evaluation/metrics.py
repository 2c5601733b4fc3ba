"""Classification figures over weighted clips.

They equal scikit-learn's, which the tests check, but are fast enough to bootstrap.
Classes with no clip are left out of every average.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.evaluation.bootstrap import resampled_counts

Figures = dict[str, float]
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
FIGURE_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "macro_auc": "Macro AUC",
}


@dataclass(frozen=True)
class Predictions:
    """Each clip's true class, its chosen class, and a (clips, classes) score to rank by."""

    truth: Array
    chosen: Array
    scores: Array
    strata: Array | None = None
    """Each clip's fold, say. AUC pairs clips within a stratum, where scores share a scale."""

    def confusion(self, weights: Array | None = None) -> Array:
        """True classes down, chosen classes across."""
        classes = self.scores.shape[1]
        cells = np.bincount(self.truth * classes + self.chosen, weights, classes**2)
        return cells.reshape(classes, classes)

    def figures(self, weights: Array | None = None) -> Figures:
        weights = np.ones(len(self.truth)) if weights is None else weights
        confusion = self.confusion(weights)
        return summarise(confusion) | {"macro_auc": macro(self.aucs(weights))}

    def aucs(self, weights: Array) -> Array:
        """By class, the chance that a clip of it outscores one of another. Ties count half."""
        return self._aucs(self.truth, weights, self._passed(weights))

    def macro_aucs(self, truths: Iterable[Array]) -> Array:
        """The macro AUC of the same scores against each of some other labellings."""
        weights = np.ones(len(self.truth))
        passed = self._passed(weights)
        return np.array([macro(self._aucs(truth, weights, passed)) for truth in truths])

    def intervals(self, groups: Sequence[str], resamples: int) -> dict[str, list[float]]:
        """95% intervals of each figure, over resamples of whole groups."""
        return intervals_of(self.resampled(groups, resamples), len(self.truth))

    def resampled(self, groups: Sequence[str], resamples: int) -> list[Figures]:
        return [self.figures(counts) for counts in resampled_counts(groups, resamples)]

    def _passed(self, weights: Array) -> Array:
        """(classes, 1 + clips): the weight passed so far, in each class's order."""
        return np.pad(np.cumsum(weights[self._places[0]], axis=1), ((0, 0), (1, 0)))

    def _aucs(self, truth: Array, weights: Array, passed: Array) -> Array:
        """Mann and Whitney's rank sums."""
        (_, below, through), strata = self._places, self._strata
        clips, classes = np.arange(len(truth)), self.scores.shape[1]
        cells = np.bincount(strata * classes + truth, weights, (strata.max() + 1) * classes)
        own = cells.reshape(-1, classes)
        totals = own.sum(axis=1)
        ranks = (passed[truth, below[truth, clips]] + passed[truth, through[truth, clips]]) / 2
        ranks -= (np.cumsum(totals) - totals)[strata]
        wins = np.bincount(truth, weights * ranks, classes) - np.square(own).sum(axis=0) / 2
        pairs = (own * (totals[:, None] - own)).sum(axis=0)
        return wins / np.where(pairs > 0, pairs, np.nan)

    @cached_property
    def _strata(self) -> Array:
        return np.zeros_like(self.truth) if self.strata is None else self.strata

    @cached_property
    def _places(self) -> tuple[Array, Array, Array]:
        """By class: the clips in order of stratum and score, and where their ties begin and end."""
        ranks = [np.unique(column, return_inverse=True)[1] for column in self.scores.T]
        keys = self._strata * len(self.truth) + np.array(ranks)
        below, through = (
            np.array([np.searchsorted(np.sort(row), row, side) for row in keys]) for side in SIDES
        )
        return keys.argsort(axis=1), below, through


def unseen_share(clips: int) -> float:
    """How common something may be that none of the clips showed: Clopper and Pearson's bound.

    A bootstrap cannot draw what it has not seen, and so would claim certainty.
    """
    return 1 - 0.025 ** (1 / clips)


def intervals_of(samples: Sequence[Figures], clips: int) -> dict[str, list[float]]:
    """95% intervals of figures from 0 to 1, over resamples of that many distinct clips."""
    bounds, unseen = {}, unseen_share(clips)
    for name in samples[0]:
        if values := [sample[name] for sample in samples if not np.isnan(sample[name])]:
            low, high = np.quantile(values, [0.025, 0.975]).tolist()
            bounds[name] = [min(low, 1 - unseen), max(high, unseen)]
    return bounds


def gain_interval(gain: float, resampled: Sequence[float], clips: int) -> list[float]:
    """The 95% interval of the difference between two models' figures on the same clips."""
    (low, high), unseen = np.quantile(resampled, [0.025, 0.975]).tolist(), unseen_share(clips)
    return [max(min(low, gain - unseen), -1.0), min(max(high, gain + unseen), 1.0)]


def macro(figures: Array) -> float:
    known = figures[~np.isnan(figures)]
    return float(known.mean()) if len(known) else np.nan


def by_class(confusion: Array) -> dict[str, Array]:
    right, true, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "precision": right / np.maximum(chosen, 1e-12),
        "recall": right / np.maximum(true, 1e-12),
        "f1": 2 * right / np.maximum(true + chosen, 1e-12),
    }


def summarise(confusion: Array) -> Figures:
    true, each = confusion.sum(axis=1), by_class(confusion)
    return {
        "accuracy": float(confusion.trace() / true.sum()),
        "balanced_accuracy": float(each["recall"][true > 0].mean()),
        "macro_f1": float(each["f1"][true > 0].mean()),
        "weighted_f1": float(each["f1"] @ true / true.sum()),
    }


def blind_guess(class_sizes: Array, guesses: Array) -> Figures:
    """The figures of guessing each class with the given chance, whatever the sound."""
    return summarise(np.outer(class_sizes, guesses)) | {"macro_auc": 0.5}
