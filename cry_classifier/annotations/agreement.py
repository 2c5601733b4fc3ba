"""How well detected cries agree with marked ones."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

from cry_classifier.common.units import Seconds, Span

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
    def between(cls, found: Sequence[Span], truth: Sequence[Span], duration: Seconds) -> Self:
        """Compare two sorted lists of spans, neither of which overlaps itself."""
        truth = [(start, min(end, duration)) for start, end in truth if start < duration]
        shared, matched, touching, first = 0.0, 0, 0, 0
        for start, end in found:
            while first < len(truth) and truth[first][1] <= start:
                first += 1
            index = first
            while index < len(truth) and truth[index][0] < end:
                true_start, true_end = truth[index]
                overlap = min(end, true_end) - max(start, true_start)
                shared += overlap
                matched += overlap > MIN_EVENT_OVERLAP * (
                    max(end, true_end) - min(start, true_start)
                )
                index += 1
            touching += index > first
        seconds = (sum(end - start for start, end in spans) for spans in (found, truth))
        found_seconds, true_seconds = seconds
        counts = (len(found), len(truth), matched, len(found) - touching)
        return cls(duration, found_seconds, true_seconds, shared, *counts)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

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
