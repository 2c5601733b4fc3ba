"""Keeping count of the cries and of the time heard, for the log and for today's total."""

import logging
from datetime import date, datetime, time, timedelta
from itertools import pairwise

from cry_classifier.annotations.events import Event
from cry_classifier.annotations.listen_log import LoggedCry, LogWriter, Stretch, read_log
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Seconds
from cry_classifier.monitor.clock import SoundClock
from cry_classifier.monitor.outlet import Outlet

log = logging.getLogger(__name__)

STRETCH: Seconds = 60.0  # A power cut loses at most this, and an SD card bears the writes.
HINDSIGHT: Seconds = 5.0  # It takes later sound to tell a delay from a dropout.
MAX_DRIFT = timedelta(seconds=0.5)
MAX_UNWRITTEN = 7 * 24 * 60  # A week of stretches waits for a full disk to be cleared.
CLOSE_WITHIN: Seconds = 10.0


class Journal:
    """Takes positions in seconds of sound, and keeps clock times."""

    def __init__(self, clock: SoundClock, writer: LogWriter | None) -> None:
        self._clock, self._writer = clock, writer
        self._disk = Outlet("the log", writer.append, MAX_UNWRITTEN) if writer else None
        self._heard_from: Seconds | None = None
        self._written_to: datetime | None = None
        self._cries: list[Event] = []
        self._day: date | None = None
        self._day_seconds: Seconds = 0.0

    def begin(self, position: Seconds) -> None:
        if self._heard_from is None:
            self._heard_from, self._written_to = position, None

    def add(self, cry: Event) -> None:
        self._cries.append(cry)
        self._day_seconds += self._within_day(*self._timed(cry)[:2])

    def advance(self, settled: Seconds) -> None:
        """All sound up to `settled` was heard, and all of its cries have been added."""
        if self._heard_from is not None and settled - HINDSIGHT >= self._heard_from + STRETCH:
            cut = settled - HINDSIGHT
            self._write(min([cut, *(cry.start for cry in self._cries if cry.end > cut)]))

    def end(self, position: Seconds) -> None:
        self._write(position)
        self._heard_from, self._cries = None, []

    def close(self) -> bool:
        """Whether everything reached the log."""
        return not self._disk or (self._disk.close(CLOSE_WITHIN) and not self._disk.error)

    def seconds_on(self, day: date) -> Seconds:
        """The crying so far on this local day, with what earlier runs logged."""
        if day != self._day:
            self._day = day
            spans = [*self._logged(day), *(self._timed(cry)[:2] for cry in self._cries)]
            self._day_seconds = sum(self._within_day(*span) for span in spans)
        return self._day_seconds

    def _write(self, end: Seconds) -> None:
        if (start := self._heard_from) is None or end <= start:
            return
        for first, last in pairwise([start, *self._clock.dropouts(start, end), end]):
            cries = [
                self._timed(Event(max(cry.start, first), min(cry.end, last), cry.score))
                for cry in self._cries
                if cry.start < last and cry.end > first
            ]
            began, ended = self._clock.start_at(first), self._clock.end_at(last)
            if self._written_to and abs(began - self._written_to) < MAX_DRIFT:
                began = self._written_to  # Drift is no gap.
            if self._disk and began < ended:
                self._disk.put(Stretch(began, ended, tuple(cries)))
            self._written_to = ended
        self._heard_from, self._cries = end, [cry for cry in self._cries if cry.end > end]

    def _timed(self, cry: Event) -> LoggedCry:
        start = self._clock.start_at(cry.start)
        return LoggedCry(start, start + timedelta(seconds=cry.end - cry.start), cry.score)

    def _within_day(self, start: datetime, end: datetime) -> Seconds:
        if self._day is None:
            return 0.0
        midnight = datetime.combine(self._day, time())
        first, last = midnight.astimezone(), (midnight + timedelta(days=1)).astimezone()
        return max((min(end, last) - max(start, first)).total_seconds(), 0.0)

    def _logged(self, day: date) -> list[tuple[datetime, datetime]]:
        if not self._writer:
            return []
        # Yesterday's last stretch can reach past midnight.
        paths = [self._writer.path_of(day - timedelta(days=back)) for back in (1, 0)]
        try:
            return [
                (found.start_time + timedelta(seconds=a), found.start_time + timedelta(seconds=b))
                for path in paths
                if path.exists()
                for found in read_log(path)
                if found.start_time
                for a, b in found.cries
            ]
        except (InputError, OSError) as error:
            log.warning("Today's crying is counted from now on: %s", error)
            return []
