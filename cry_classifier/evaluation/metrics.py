"""Classification figures over weighted clips.

They equal scikit-learn's, which the tests check, but are fast enough to bootstrap.
Classes with no clip are left out of every average.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cry_classifier.evaluation.bootstrap import resampled_counts
from cry_classifier.units import Array

Figures = dict[str, float]
FIGURE_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "macro_auc": "Macro AUC",
}


@dataclass(frozen=True)
class Answers:
    """Each clip's true class, its chosen class, and a (clips, classes) score to rank by."""

    truth: Array
    chosen: Array
    scores: Array

    def confusion(self, weights: Array | None = None) -> Array:
        """True classes down, chosen classes across."""
        classes = self.scores.shape[1]
        cells = np.bincount(self.truth * classes + self.chosen, weights, classes**2)
        return cells.reshape(classes, classes)

    def figures(self, weights: Array | None = None) -> Figures:
        weights = np.ones(len(self.truth)) if weights is None else weights
        confusion = self.confusion(weights)
        present = np.flatnonzero(confusion.sum(axis=1)).tolist()
        aucs = [self.auc(label, weights) for label in present] if len(present) > 1 else [np.nan]
        return summarise(confusion) | {"macro_auc": float(np.mean(aucs))}

    def auc(self, label: int, weights: Array) -> float:
        """The chance that a clip of the class outscores one of another, ties counting half."""
        ranks, is_label = self._ranks[label], self.truth == label
        own, other = (np.bincount(ranks, weights * part) for part in (is_label, ~is_label))
        pairs = own.sum() * other.sum()
        return float(own @ (np.cumsum(other) - other / 2) / pairs) if pairs else np.nan

    def intervals(self, groups: Sequence[str], resamples: int) -> dict[str, list[float]]:
        """95% intervals of each figure, over resamples of whole groups."""
        samples = [self.figures(counts) for counts in resampled_counts(groups, resamples)]
        bounds = {}
        for name in FIGURE_NAMES:
            if values := [sample[name] for sample in samples if not np.isnan(sample[name])]:
                bounds[name] = np.quantile(values, [0.025, 0.975]).tolist()
        return bounds

    @cached_property
    def _ranks(self) -> list[Array]:
        return [np.unique(column, return_inverse=True)[1] for column in self.scores.T]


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
