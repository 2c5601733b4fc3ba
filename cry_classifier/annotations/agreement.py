"""How well detected cries agree with marked ones."""

from dataclasses import astuple, dataclass, replace
from typing import Self

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.spans import intersection, overlapping, total
from cry_classifier.common.units import Seconds

MIN_EVENT_OVERLAP = 0.5  # intersection over union


@dataclass(frozen=True)
class Agreement:
    """Counts, so that the agreements of several files add up."""

    duration: Seconds = 0.0
    found_seconds: Seconds = 0.0
    true_seconds: Seconds = 0.0
    shared_seconds: Seconds = 0.0
    found_events: int = 0
    true_events: int = 0
    matched_events: int = 0
    false_alarms: int = 0
    """Found cries that touch no marked one."""

    @classmethod
    def between(cls, found: Annotation, truth: Annotation) -> Self:
        """Compare the cries of one recording, within the spans that `truth` observed."""
        if found.provenance is None:  # A person's marks may end long before their recording does.
            ends = (end for _, end in found.cries)
            found = replace(found, duration=max(found.duration, truth.duration, *ends))
        scored = [(0.0, found.duration)]
        if truth.observed is not None:
            scored = intersection(scored, truth.observed_spans)
        cries, marks = intersection(found.cries, scored), intersection(truth.cries, scored)
        pairs, shared = list(overlapping(cries, marks)), intersection(cries, marks)
        matches = (
            end - start > MIN_EVENT_OVERLAP * (max(*cry, *mark) - min(*cry, *mark))
            for (cry, mark), (start, end) in zip(pairs, shared, strict=True)
        )
        return cls(
            duration=total(intersection(scored, found.observed_spans)),
            found_seconds=total(cries),
            true_seconds=total(marks),
            shared_seconds=total(shared),
            found_events=len(cries),
            true_events=len(marks),
            matched_events=sum(matches),
            false_alarms=len(cries) - len({cry for cry, _ in pairs}),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __radd__(self, other: int) -> Self:
        """For `sum`, which starts from 0."""
        return self if other == 0 else NotImplemented

    def figures(self) -> dict[str, float | None]:
        """A figure is None where there is nothing to divide by."""
        ratios = {
            "frame_precision": (self.shared_seconds, self.found_seconds),
            "frame_recall": (self.shared_seconds, self.true_seconds),
            "frame_f1": (2 * self.shared_seconds, self.found_seconds + self.true_seconds),
            "event_precision": (self.matched_events, self.found_events),
            "event_recall": (self.matched_events, self.true_events),
            "event_f1": (2 * self.matched_events, self.found_events + self.true_events),
            "false_alarms_per_hour": (3600 * self.false_alarms, self.duration),
        }
        return {name: round(a / b, 4) if b else None for name, (a, b) in ratios.items()}
