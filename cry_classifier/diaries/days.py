"""A timeline cut into days and clock hours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date as Date
from datetime import datetime
from typing import NamedTuple

import numpy as np

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.spans import intersection
from cry_classifier.common.units import Array, Hertz, Seconds
from cry_classifier.diaries import intervals
from cry_classifier.diaries.clock import DAY, HOUR, Clock
from cry_classifier.diaries.episodes import Episode, Episodes, Time, pitch_or_none, time_at
from cry_classifier.diaries.intervals import DIGITS, seconds_between
from cry_classifier.diaries.timeline import Placed, Timeline
from cry_classifier.review.estimates import Estimate

BRIEF_GAP: Seconds = 120.0


class CountedSpan(NamedTuple):
    """Seconds into a recording that a day's figures come from."""

    fingerprint: str
    start: Seconds
    end: Seconds


@dataclass(frozen=True, slots=True)
class Hour:
    """Where nothing was recorded, the figures are None."""

    hour: int
    """On the clock, or else the whole hours since the recording began."""
    start: Time
    recorded_seconds: Seconds
    cry_seconds: Seconds | None
    episode_seconds: Seconds | None
    episodes: int | None
    """How many start in it."""
    pitch_median: Hertz | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Day:
    """One child's day. A recording with no start has days of its own, from its beginning."""

    child: str
    date: Date | None
    """The date on which it begins."""
    age_days: int | None
    recorded_seconds: Seconds
    cry_seconds: Seconds | None
    """All crying, in an episode or not. None if nothing was recorded."""
    corrected_minutes: Estimate | None = None
    """Its crying, corrected by an audit that covers the day."""
    episode_seconds: Seconds | None
    """The part of the episodes' spans that falls in this day, and was recorded."""
    longest_quiet_seconds: Seconds | None
    pitch_median: Hertz | None
    episodes: list[Episode] = field(repr=False)
    """Those that start in this day."""
    hours: list[Hour] = field(repr=False)
    counted: list[CountedSpan] = field(repr=False)
    recordings: list[Placed] = field(repr=False)
    clock: Clock | None = field(repr=False)
    edges: Array = field(repr=False)
    """Of its hours. These and the spans below are times on the child's timeline."""
    recorded: Array = field(repr=False)
    episode_spans: Array = field(repr=False)
    brief_spans: Array = field(repr=False)
    """Roughly where the crying outside episodes is."""

    @property
    def day_seconds(self) -> Seconds:
        return round(float(self.edges[-1] - self.edges[0]), DIGITS)

    @property
    def provenances(self) -> list[Provenance]:
        return list(dict.fromkeys(each.provenance for each in self.recordings))


def days_of(found: Episodes, first_hour: int) -> Iterator[Day]:
    """Each day that a recording reaches into, even one with no signal."""
    timeline = found.timeline
    if not (clock := timeline.clock):
        (only,) = timeline.recordings
        for start in range(0, max(math.ceil(only.duration), 1), DAY):
            end = min(start + DAY, max(only.duration, 0.001))
            yield _day(found, None, np.append(np.arange(start, end, HOUR), end), [only])
        return
    by_date: dict[Date, list[Placed]] = {}
    for each in timeline.recordings:
        for day in clock.days_over(
            each.start, round(each.start + each.duration, DIGITS), first_hour
        ):
            by_date.setdefault(day, []).append(each)
    for day in sorted(by_date):
        yield _day(found, day, clock.hour_edges(day, first_hour), by_date[day])


def _day(found: Episodes, day: Date | None, edges: Array, recordings: list[Placed]) -> Day:
    timeline, start, end = found.timeline, float(edges[0]), float(edges[-1])
    rows = intervals.touching(timeline.cries, start, end)
    cries, pitches = timeline.cries[rows], timeline.pitches[rows]
    recorded = intervals.within(timeline.recorded, start, end)
    spans = intervals.within(found.spans, start, end)
    heard_spans = intervals.as_spans(intersection(spans.tolist(), recorded.tolist()))
    by_hour = [seconds_between(each, edges) for each in (recorded, cries, heard_spans)]
    heard, crying, in_episodes = (round(float(each.sum()), DIGITS) for each in by_hour)
    by_hour += [
        np.diff(found.spans[:, 0].searchsorted(edges)),
        intervals.medians_between(cries[:, 0], pitches, edges),
    ]
    (pitch,) = intervals.medians_between(cries[:, 0], pitches, edges[[0, -1]]).tolist()
    quiet, born = found.longest_quiet(start, end), timeline.birth_date
    # A cry is in an episode if an odd number of the episodes' edges come before its middle.
    is_brief = found.spans.ravel().searchsorted(cries.mean(axis=1)) % 2 == 0
    return Day(
        child=timeline.child,
        date=day,
        age_days=(day - born).days if day and born else None,
        recorded_seconds=heard,
        cry_seconds=crying if heard else None,
        episode_seconds=in_episodes if heard else None,
        longest_quiet_seconds=(quiet.seconds if quiet else 0.0) if heard else None,
        pitch_median=pitch_or_none(pitch),
        episodes=found.starting(start, end),
        hours=[
            _hour(timeline, *row)
            for row in zip(*(each.tolist() for each in (edges[:-1], *by_hour)), strict=True)
        ],
        counted=[
            CountedSpan(each.fingerprint, *(round(time - each.start, DIGITS) for time in span))
            for each in recordings
            for span in intersection(each.counted, [(start, end)])
        ],
        recordings=recordings,
        clock=timeline.clock,
        edges=edges,
        recorded=recorded,
        episode_spans=heard_spans,
        brief_spans=intervals.joined(cries[is_brief].clip(start, end), BRIEF_GAP),
    )


def _hour(
    timeline: Timeline,
    moment: Seconds,
    heard: Seconds,
    crying: Seconds,
    in_episodes: Seconds,
    episodes: int,
    pitch: float,
) -> Hour:
    start = time_at(timeline, moment)
    hour = start.hour if isinstance(start, datetime) else int(start // HOUR)
    if not heard:
        return Hour(hour, start, 0.0, None, None, None, None)
    return Hour(hour, start, heard, crying, in_episodes, episodes, pitch_or_none(pitch))
