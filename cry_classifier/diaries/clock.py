"""A child's clock: its time zone, and where on it each recording begins.

A moment is a number of seconds since 1970, so that differences are right across a clock change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
from tzlocal import get_localzone

from cry_classifier.common.units import Array, Seconds
from cry_classifier.study.zones import places, zone_named

HOUR, DAY = 3600, 86400
STATED = "as the recordings state"
SMALL_OVERLAP: Seconds = 60.0
"""Files that follow each other can seem to overlap by this much, if their names give minutes."""


@dataclass(frozen=True)
class Clock:
    zone: tzinfo
    name: str
    source: str
    """Why this zone, in words that follow its name."""

    @classmethod
    def named(cls, name: str, source: str) -> Self:
        return cls(zone_named(name), str(zone_named(name)), source)

    def at(self, moment: Seconds) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)

    def moment_of(self, day: date, hour: int, fold: int = 0) -> Seconds:
        return datetime.combine(day, time(hour, fold=fold), self.zone).timestamp()

    def days_over(self, start: Seconds, end: Seconds, first_hour: int) -> Iterator[date]:
        """The days that share time with start to end. Each has the date on which it begins."""
        day = self.at(start).date()
        if start < self.moment_of(day, first_hour):
            day -= timedelta(1)
        while self.moment_of(day, first_hour) < end:
            yield day
            day += timedelta(1)

    def hour_edges(self, day: date, first_hour: int) -> Array:
        """When each of a day's 23, 24 or 25 hours begins, and when the last one ends."""
        start, end = (self.moment_of(day + timedelta(later), first_hour) for later in (0, 1))
        if end - start == DAY:
            return start + HOUR * np.arange(25.0)
        hours = (divmod(first_hour + later, 24) for later in range(24))
        edges = {self.moment_of(day + timedelta(d), h, fold) for d, h in hours for fold in (0, 1)}
        return np.array([*sorted(edge for edge in edges if start <= edge < end), end])


def clocks_of(starts: Sequence[datetime]) -> list[Clock]:
    """A clock for each start where no zone was named: one for all, unless the child travelled."""
    # A start in UTC says nothing of the local clock.
    stated = tuple((start.timestamp(), offset) for start in starts if (offset := start.utcoffset()))
    if _fits(local := get_localzone(), stated):
        return [Clock(local, str(local), "this computer's zone")] * len(starts)
    zones = list(dict.fromkeys(zone for s in starts if s.utcoffset() and (zone := s.tzinfo)))
    if len(zones) > 1 and (place := _place_with(stated)):
        return [Clock(place, " and ".join(map(str, zones)), STATED)] * len(starts)
    own = ((start.utcoffset() and start.tzinfo) or zones[0] for start in starts)
    return [Clock(zone, str(zone), STATED) for zone in own]


def _fits(zone: tzinfo, stated: Sequence[tuple[Seconds, timedelta]]) -> bool:
    return all(datetime.fromtimestamp(at, zone).utcoffset() == offset for at, offset in stated)


@lru_cache(8)
def _place_with(stated: tuple[tuple[Seconds, timedelta], ...]) -> tzinfo | None:
    return next((zone for zone in map(ZoneInfo, places().values()) if _fits(zone, stated)), None)


def readings(start: datetime, zone: tzinfo) -> list[Seconds]:
    """The moments that a start can mean: two in the hour that comes twice, else one.

    A time that the clocks skipped is from a recorder that had not been put forward yet.
    """
    if start.tzinfo:
        return [start.astimezone(UTC).timestamp()]
    first, second = (start.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return [first, second] if first < second else [first]


def is_overlap(shared: Array | Seconds, duration: Seconds) -> Array:
    """Whether a recording shares more time with another than its rounded start explains."""
    return np.asarray(shared > min(SMALL_OVERLAP, duration / 2))


def settle(choices: Sequence[list[Seconds]], durations: Sequence[Seconds]) -> list[Seconds]:
    """One of each recording's `readings`: that which best follows on from the others."""
    starts = np.array([np.nan if each[1:] else each[0] for each in choices])
    lengths = np.array(durations)

    def misfit(choice: tuple[int, Seconds]) -> tuple[bool, Seconds]:
        index, start = choice
        end = start + durations[index]
        shared = np.minimum(end, starts + lengths) - np.maximum(start, starts)
        gaps = np.minimum(abs(start - starts - lengths), abs(starts - end))
        nearest = float(np.nanmin(gaps, initial=HOUR / 2))
        return bool(is_overlap(shared, durations[index]).any()), nearest

    while left := [(i, at) for i in np.flatnonzero(np.isnan(starts)).tolist() for at in choices[i]]:
        index, start = min(left, key=misfit)
        starts[index] = start
    return list(starts.tolist())


def run_on(
    times: Sequence[datetime], starts: Sequence[Seconds], durations: Sequence[Seconds]
) -> list[Seconds]:
    """The `starts`, put right where a recorder ran through a clock change and took no notice.

    Its files then follow each other by their written `times`, yet overlap or lie an hour apart.
    """
    placed, lengths = np.array(starts), np.array(durations)
    written = np.array([np.nan if t.tzinfo else t.replace(tzinfo=UTC).timestamp() for t in times])
    offsets = (written - placed).round()
    if len(set(offsets[~np.isnan(offsets)])) < 2:
        return list(starts)
    for index in written.argsort(kind="stable"):
        start, length, ends = starts[index], durations[index], placed + lengths
        shared = np.minimum(start + length, ends) - np.maximum(start, placed)
        overlaps = is_overlap(shared[written < written[index]], length).any()
        follows = ((placed < start) & (abs(start - ends) < SMALL_OVERLAP)).any()
        gaps = np.where(written < written[index], abs(written[index] - written - lengths), np.inf)
        if (overlaps or not follows) and gaps[last := gaps.argmin()] < SMALL_OVERLAP:
            placed[index] += offsets[index] - offsets[last]
            offsets[index] = offsets[last]
    return list(placed.tolist())
