"""One recording as it is browsed: the detector's cries, under people's corrections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cry_classifier.annotations.review import Review
from cry_classifier.annotations.spans import without
from cry_classifier.common.units import Seconds, Span
from cry_classifier.inference.scores import Scores
from cry_classifier.review.labels import labelled
from cry_classifier.review.windows import peaks
from cry_classifier.study.result import Result


@dataclass(frozen=True)
class Cry:
    start: Seconds
    end: Seconds
    by_hand: bool
    """Whether it lies in a stretch that a person checked. If not, it is the detector's."""
    label: str | None


class Timeline:
    def __init__(self, review: Review, result: Result) -> None:
        self._review, self._result = review, result

    @cached_property
    def frame_scores(self) -> Scores:
        return self._result.frame_scores()

    def scores(self, start: Seconds, end: Seconds, points: int) -> list[float]:
        """The highest score in each of `points` equal parts."""
        highest = peaks(self.frame_scores, np.linspace(start, end, points + 1))
        return list(highest.astype(float).round(3).tolist())

    def cries(self, threshold: float | None = None) -> list[Cry]:
        marks = self._review.marks(self._result.fingerprint)
        found = without(self._detected(threshold), marks.observed_spans)
        cries = sorted([(*cry, False) for cry in found] + [(*cry, True) for cry in marks.cries])
        labels = labelled(self._review, self._result.fingerprint)
        spans, names = np.reshape(list(labels), (-1, 2)), list(labels.values())

        def label(start: Seconds, end: Seconds) -> str | None:
            first = np.searchsorted(spans[:, 1], start, "right")
            return names[first] if first < len(names) and spans[first, 0] < end else None

        return [Cry(start, end, by_hand, label(start, end)) for start, end, by_hand in cries]

    @property
    def checked(self) -> list[Span]:
        """The stretches in which a person has settled every cry."""
        return self._review.marks(self._result.fingerprint).observed_spans

    @property
    def not_recorded(self) -> list[Span]:
        observed = list(map(tuple, self._result.observed.tolist()))
        return without([(0.0, self._result.duration)], observed)

    def _detected(self, threshold: float | None) -> list[Span]:
        rules = self._result.provenance.rules
        if threshold in (None, rules.threshold):  # Saved scores are rounded, and these are not.
            return list(map(tuple, self._result.cries.tolist()))
        return self.frame_scores.detection(replace(rules, threshold=threshold, weak_gap=0)).cries
