"""When a sound was made, on a machine whose clock can step and from a source whose clock drifts."""

import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from queue import Empty, SimpleQueue
from typing import NamedTuple

from cry_classifier.common.units import Seconds

PRECISION: Seconds = 0.01
MAX_STEPS = 1000
MIN_DROPOUT: Seconds = 0.5
RACING_GAIN: Seconds = 5.0
RACING_WINDOW: Seconds = 2.0
EPSILON: Seconds = 0.001  # Positions are rounded to this.


class SystemClock:
    """All that the monitor knows of time, so that a simulation can stand in."""

    def steady(self) -> Seconds:
        """Never steps. On Linux it also counts the time for which the machine is suspended."""
        if hasattr(time, "CLOCK_BOOTTIME"):
            return time.clock_gettime(time.CLOCK_BOOTTIME)
        return time.monotonic()

    def epoch(self) -> Seconds:
        """The Unix time at which `steady` was 0. It changes when the system clock is set."""
        return time.time() - self.steady()

    def wait(self, bell: SimpleQueue[None], timeout: Seconds) -> None:
        with suppress(Empty):
            bell.get(timeout=timeout)

    def sleep(self, seconds: Seconds) -> None:
        time.sleep(seconds)

    def local(self, steady: Seconds) -> datetime:
        return datetime.fromtimestamp(round(self.epoch() + steady, 3), UTC).astimezone()


class _Step(NamedTuple):
    until: Seconds
    lag: Seconds


class SoundClock:
    """Maps a position, in seconds of sound received, to the time at which that sound was made.

    A block's lag is its arrival time less its position. A delay raises the lag for a while, and a
    dropout or a slow camera raises it for good. So the true lag at a position is the least that
    was seen from there on. That needs no timestamps, which cameras often get wrong.
    """

    def __init__(self, system: SystemClock, may_be_recording: bool) -> None:
        self._system, self._may_be_recording = system, may_be_recording
        self.received: Seconds = 0.0
        self._steps: deque[_Step] = deque(maxlen=MAX_STEPS)  # with ever greater lags
        self._marks: deque[tuple[Seconds, Seconds]] = deque(maxlen=2)  # (arrival, lag)
        self._last_lag: Seconds | None = None
        self._is_racing = False

    def note(self, seconds: Seconds, arrived: Seconds) -> None:
        """Take the next block's length, and the steady time at which its end came."""
        self.received += seconds
        lag, steps = arrived - self.received, self._steps
        if self._last_lag is None:
            self._last_lag = lag
        while steps and steps[-1].lag >= lag:
            steps.pop()
        is_same = steps and lag - steps[-1].lag < PRECISION
        steps.append(_Step(self.received, steps.pop().lag if is_same else lag))
        if not self._marks or arrived - self._marks[-1][0] >= RACING_WINDOW:
            self._marks.append((arrived, lag))
        self._is_racing = self._may_be_recording and self._marks[0][1] - lag > RACING_GAIN

    def start_at(self, position: Seconds) -> datetime:
        """The time of something that starts at `position`: after a dropout there, if any."""
        return self._system.local(position + self._lag(position + EPSILON))

    def end_at(self, position: Seconds) -> datetime:
        return self._system.local(position + self._lag(position - EPSILON))

    def age(self, position: Seconds) -> Seconds:
        """How long ago the sound at `position` was made."""
        return self._system.steady() - position - self._lag(position - EPSILON)

    def dropouts(self, start: Seconds, end: Seconds) -> list[Seconds]:
        """The positions between these two at which sound is missing."""
        return [
            before.until
            for before, after in pairwise(self._steps)
            if start + EPSILON < before.until < end - EPSILON
            and after.lag - before.lag >= MIN_DROPOUT
        ]

    def _lag(self, position: Seconds) -> Seconds:
        if self._last_lag is None:
            return self._system.steady()
        lag = self._steps[-1].lag
        for step in reversed(self._steps):
            if step.until < position:
                break
            lag = step.lag
        # A recording that is sent faster than it plays is timed as if it played.
        self._last_lag = max(lag, self._last_lag) if self._is_racing else lag
        return self._last_lag
