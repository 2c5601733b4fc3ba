"""A timeline cut as a parent would tell it: a night that crosses midnight is one night."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from cry_classifier.annotations.spans import merged
from cry_classifier.common.units import Seconds, Span
from cry_classifier.diaries.clock import HOUR, Clock
from cry_classifier.diaries.episodes import Episode, Episodes, Quiet, Time, time_at
from cry_classifier.diaries.intervals import as_spans, joined, seconds_between, within

NOON = 12
LONGEST: Seconds = 26 * HOUR
"""A day-long recording is told whole, even when it runs over or the clocks change."""


@dataclass(frozen=True)
class Period:
    child: str
    recording: str | None
    """The name of a recording with no start."""
    start: Time
    end: Time
    recorded_seconds: Seconds
    unrecorded_seconds: Seconds
    cry_seconds: Seconds
    episodes: list[Episode]
    longest_quiet: Quiet | None

    @property
    def crosses_midnight(self) -> bool:
        return (
            len({time.date() for time in (self.start, self.end) if isinstance(time, datetime)}) > 1
        )


def periods_of(found: Episodes, first_hour: int) -> Iterator[Period]:
    timeline = found.timeline
    covered = merged((each.start, each.start + each.duration) for each in timeline.recordings)
    spans = covered
    if timeline.clock:
        spans = list(_cut(covered, found, timeline.clock, first_hour or NOON))
    for start, end in spans:
        heard, crying = (
            float(seconds_between(within(each, start, end), np.array([start, end]))[0])
            for each in (timeline.recorded, timeline.cries)
        )
        yield Period(
            timeline.child,
            None if timeline.clock else timeline.recordings[0].recording.name,
            time_at(timeline, start),
            time_at(timeline, end),
            heard,
            end - start - heard,
            crying,
            found.starting(start, end),
            found.longest_quiet(start, end),
        )


def _cut(covered: list[Span], found: Episodes, clock: Clock, hour: int) -> Iterator[Span]:
    """At each `hour` that falls in a long gap, and at the others only in a long run."""

    def turns(start: Seconds, end: Seconds) -> list[Seconds]:
        return [clock.moment_of(day, hour) for day in clock.days_over(start, end, hour)][1:]

    runs: list[Span] = []
    for start, end in joined(
        as_spans(merged([*covered, *map(tuple, found.spans.tolist())])), HOUR
    ).tolist():
        if runs and not turns(runs[-1][1] - 1, start + 1):
            start = runs.pop()[0]
        runs.append((start, end))
    for start, end in runs:
        cuts = np.array(turns(start, end) if end - start > LONGEST else [])
        # An episode is told whole, so a cut within one moves to its end.
        for first, last in found.spans.tolist() if len(cuts) else ():
            cuts[(first < cuts) & (cuts < last)] = last
        yield from pairwise(sorted({start, *cuts.tolist(), end}))
