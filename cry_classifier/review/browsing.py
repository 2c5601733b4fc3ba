"""One recording as it is browsed: the detector's cries, under people's corrections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cry_classifier.annotations.review import Label, Review
from cry_classifier.annotations.spans import intersection, without
from cry_classifier.common.units import Seconds, Span
from cry_classifier.inference.scores import Scores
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
    def labels(self) -> dict[Span, str]:
        """Of a stretch that was cut up, the parts that hold no cry are left out."""
        key, checked = self._result.fingerprint, self.checked
        cries = [(cry.start, cry.end) for cry in self.cries()]
        given = {(each.start, each.end) for each in self._review.entries(Label, key)}
        return {
            span: label
            for span, label in labelled(self._review, key).items()
            if (span in given and not intersection([span], checked)) or intersection([span], cries)
        }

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


def labelled(review: Review, recording: str) -> dict[Span, str]:
    """In order. A label follows its cry when that is resized, and goes when it is deleted."""
    labels: dict[Span, str | None] = {}
    marks = review.marks(recording)
    cries, checked = marks.cries, marks.observed_spans
    for each in review.entries(Label, recording):
        span = (each.start, each.end)
        parts = without([span], checked) + [cry for cry in cries if _overlap(cry, span)]
        if parts:
            span = (min(start for start, _ in parts), max(end for _, end in parts))
            for earlier in [earlier for earlier in labels if _overlap(earlier, span)]:
                label = labels.pop(earlier)
                # Relabelling one cry of a labelled bout leaves the bout's other cries as they were.
                labels |= dict.fromkeys(without([earlier], [span]), label)
            labels[span] = each.label
    return {span: label for span, label in sorted(labels.items()) if label is not None}


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
