"""How well detected cries agree with marked ones."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import pairwise
from typing import Self

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import DEFAULT_RULES
from cry_classifier.annotations.spans import intersection, overlapping, total
from cry_classifier.common.units import Seconds, Span

MIN_EVENT_OVERLAP = 0.5  # intersection over union
LONGEST_CRY: Seconds = 3.0
"""One cry is one breath. A longer mark is of an episode, with the pauses in it."""


@dataclass(frozen=True, kw_only=True)
class ReviewedMarks(Annotation):
    """What a review knows of a recording. The events and `observed` are its corrected stretches."""

    windows: Mapping[Span, bool] = field(default_factory=dict)
    """Whether each window of the audit holds any crying."""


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
    episodes: int = 0
    """Marks longer than one cry."""
    pause_seconds: Seconds = 0.0
    """The pauses between the cries that were found in episodes. They are no misses."""
    windows: int = 0
    found_windows: int = 0
    true_windows: int = 0
    shared_windows: int = 0

    @classmethod
    def between(
        cls, found: Annotation, truth: Annotation, longest_cry: Seconds = LONGEST_CRY
    ) -> Self:
        """Compare the cries of one recording, within the spans that `truth` observed."""
        if found.provenance is None:  # A person's marks may end long before their recording does.
            ends = (end for _, end in found.cries)
            found = replace(found, duration=max(found.duration, truth.duration, *ends))
        scored = [(0.0, found.duration)]
        if truth.observed is not None:
            scored = intersection(scored, truth.observed_spans)
        cries, marks = intersection(found.cries, scored), intersection(truth.cries, scored)
        episodes = [(start, end) for start, end in marks if end - start > longest_cry]
        gap = (found.provenance.rules if found.provenance else DEFAULT_RULES).bout_gap
        events = _joined_within(episodes, cries, gap)
        pairs = list(overlapping(events, marks))
        matches = (
            end - start > MIN_EVENT_OVERLAP * (max(*event, *mark) - min(*event, *mark))
            for (event, mark), (start, end) in zip(pairs, intersection(events, marks), strict=True)
        )
        verdicts = truth.windows if isinstance(truth, ReviewedMarks) else {}
        fired = {window for window, _ in overlapping(sorted(verdicts), found.cries)}
        return cls(
            duration=total(intersection(scored, found.observed_spans)),
            found_seconds=total(cries),
            true_seconds=total(marks),
            shared_seconds=total(intersection(cries, marks)),
            found_events=len(events),
            true_events=len(marks),
            matched_events=sum(matches),
            false_alarms=len(events) - len({event for event, _ in pairs}),
            episodes=len(episodes),
            pause_seconds=total(events) - total(cries),
            windows=len(verdicts),
            found_windows=len(fired),
            true_windows=sum(verdicts.values()),
            shared_windows=sum(verdicts[window] for window in fired),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __radd__(self, other: int) -> Self:
        """For `sum`, which starts from 0."""
        return self if other == 0 else NotImplemented

    def figures(self) -> dict[str, float | None]:
        """A figure is None where there is nothing to divide by."""
        # Pauses count towards recall alone: in precision they would water down the false alarms.
        covered = self.shared_seconds + self.pause_seconds
        wrong = self.found_seconds - self.shared_seconds
        claimed = self.found_seconds * covered / self.shared_seconds if covered else wrong
        windows = (self.shared_windows, self.found_windows, self.true_windows)
        ratios = {
            **_ratios("frame", covered, claimed, self.true_seconds),
            "frame_kappa": _kappa(covered, covered + wrong, self.true_seconds, self.duration),
            **_ratios("event", self.matched_events, self.found_events, self.true_events),
            "false_alarms_per_hour": (3600 * self.false_alarms, self.duration),
        }
        if self.windows:
            ratios |= _ratios("window", *windows) | {"window_kappa": _kappa(*windows, self.windows)}
        return {name: round(a / b, 4) if b > 1e-9 else None for name, (a, b) in ratios.items()}


def _ratios(unit: str, shared: float, found: float, true: float) -> dict[str, tuple[float, float]]:
    return {
        f"{unit}_precision": (shared, found),
        f"{unit}_recall": (shared, true),
        f"{unit}_f1": (2 * shared, found + true),
    }


def _kappa(shared: float, found: float, true: float, everything: float) -> tuple[float, float]:
    """Cohen's, as a numerator and a denominator."""
    everything = max(everything, found + true - shared)  # Marks can lie in audio with no signal.
    by_chance = 2 * found * true
    return 2 * shared * everything - by_chance, (found + true) * everything - by_chance


def _joined_within(episodes: Sequence[Span], cries: Sequence[Span], gap: Seconds) -> list[Span]:
    """`cries`, joined across each pause of at most `gap` that lies within an episode."""
    pauses = [(a[1], b[0]) for a, b in pairwise(cries) if 0 < b[0] - a[1] <= gap]
    bridged = {
        pause
        for pause, (start, end) in overlapping(pauses, episodes)
        if start < pause[0] and pause[1] < end
    }
    joined: list[Span] = []
    for start, end in cries:
        if joined and (joined[-1][1], start) in bridged:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


FIGURES = list(Agreement(windows=1).figures())
"""Every figure's name. Only a review's agreement has those of windows."""
