"""Episodes as people mean them, and the quiet between them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self, TypeAlias

from cry_classifier.annotations.spans import without
from cry_classifier.common.units import Array, Hertz, Seconds
from cry_classifier.diaries import intervals
from cry_classifier.diaries.intervals import DIGITS, as_spans
from cry_classifier.diaries.settings import DiarySettings
from cry_classifier.diaries.timeline import Timeline

Time: TypeAlias = datetime | Seconds
"""In the child's zone. For a recording with no start, the seconds into it."""

SEAM: Seconds = 6.0
"""A recorder may lose less than this between files. It is not counted, but ends no stretch."""


@dataclass(frozen=True, slots=True)
class Episode:
    start: Time
    end: Time
    span_seconds: Seconds
    """From its first cry to its last, with the pauses, as a paper diary counts it."""
    cry_seconds: Seconds
    unrecorded_seconds: Seconds
    """How much of its span was not recorded."""
    cries: int
    pitch_median: Hertz | None


class Quiet(NamedTuple):
    start: Time
    end: Time
    seconds: Seconds


def time_at(timeline: Timeline, moment: Seconds) -> Time:
    return timeline.clock.at(moment) if timeline.clock else round(moment, DIGITS)


def pitch_or_none(hertz: float) -> Hertz | None:
    return None if hertz != hertz else round(hertz, 1)


@dataclass(frozen=True, eq=False)
class Episodes:
    """A timeline's episodes, and the recorded stretches that have none."""

    timeline: Timeline
    episodes: list[Episode]
    spans: Array
    quiet: Array

    @classmethod
    def find(cls, timeline: Timeline, settings: DiarySettings) -> Self:
        cries = timeline.cries
        rows = intervals.groups(cries, settings.episode_gap)
        spans = cries[rows, [0, 1]]
        crying = intervals.seconds_between(cries, spans)[:, 0]
        rows, spans, crying = (x[crying >= settings.min_episode] for x in (rows, spans, crying))
        lengths = (spans[:, 1] - spans[:, 0]).round(DIGITS)
        unheard = lengths - intervals.seconds_between(timeline.recorded, spans)[:, 0]
        pitches = intervals.medians_between(cries[:, 0], timeline.pitches, spans.ravel())[::2]
        columns = (spans, lengths, crying, unheard.clip(0).round(DIGITS), rows, pitches)
        episodes = [
            Episode(
                time_at(timeline, start),
                time_at(timeline, end),
                span,
                cried,
                missed,
                last - first + 1,
                pitch_or_none(hertz),
            )
            for (start, end), span, cried, missed, (first, last), hertz in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
        stretches = intervals.joined(timeline.recorded, SEAM)
        quiet = as_spans(without(stretches.tolist(), spans.tolist()))
        return cls(timeline, episodes, spans, quiet)

    def starting(self, start: Seconds, end: Seconds) -> list[Episode]:
        first, stop = self.spans[:, 0].searchsorted([start, end])
        return self.episodes[first:stop]

    def longest_quiet(self, start: Seconds, end: Seconds) -> Quiet | None:
        if not len(quiet := intervals.within(self.quiet, start, end)):
            return None
        seconds = intervals.seconds_between(self.timeline.recorded, quiet)[:, 0]
        first, last = quiet[seconds.argmax()].tolist()
        return Quiet(
            time_at(self.timeline, first), time_at(self.timeline, last), float(seconds.max())
        )
