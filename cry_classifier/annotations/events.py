"""From frame scores to cries and bouts, as the frames arrive."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import Array, Decibels, Hertz, Seconds

EDGE = 0.5
"""A cry's edges are where the extent crosses this, or the threshold if that is lower."""


@dataclass(frozen=True)
class EventRules:
    threshold: float | None = None
    """The score that a cry must reach. None is the one that the model was validated with."""
    min_length: Seconds = 0.15
    merge_gap: Seconds = 0.1
    """Cries this close together are one."""
    bout_gap: Seconds = 5.0
    """Cries this close together are in one bout. For `listen`, this is the hold time."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise UsageError(f"The threshold must be above 0 and at most 1, not {self.threshold}.")
        for name in ("min_length", "merge_gap", "bout_gap"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"The {name.replace('_', ' ')} must be 0 seconds or more.")


@dataclass(frozen=True)
class Measures:
    """Pitch is None for a cry with no voiced part. The level is RMS, relative to full scale."""

    pitch_median: Hertz | None
    pitch_min: Hertz | None
    pitch_max: Hertz | None
    level: Decibels


@dataclass(frozen=True)
class Event:
    start: Seconds
    end: Seconds
    score: float
    measures: Measures | None = None


@dataclass(frozen=True)
class Bout:
    start: Seconds
    end: Seconds
    cries: int
    cry_seconds: Seconds


class EventFinder:
    """Finds the same cries however the frames are divided between calls of `push`.

    A candidate is a run of frames above the edge, bridging short gaps. It is a cry if it is long
    enough and its score reaches the threshold somewhere.
    """

    def __init__(self, rules: EventRules, threshold: float, frame: Seconds) -> None:
        self._rules, self._threshold, self._frame = rules, threshold, frame
        self._frames = 0
        self.candidate: Event | None = None

    @property
    def now(self) -> Seconds:
        return self._time(self._frames)

    def is_cry(self, event: Event) -> bool:
        length = round(event.end - event.start, 6)
        return event.score >= self._threshold and length >= self._rules.min_length

    def push(self, extent: Array, score: Array) -> list[Event]:
        """Take the next frames' scores, and return the cries that can no longer grow."""
        above = extent >= min(EDGE, self._threshold)
        closed = []
        for first, stop in runs(above).tolist():
            start, end = self._time(self._frames + first), self._time(self._frames + stop)
            closed += self._close_before(start)
            run = Event(start, end, round(float(score[first:stop].max()), 4))
            held = self.candidate or run
            self.candidate = Event(held.start, run.end, max(held.score, run.score))
        self._frames += len(extent)
        return closed + self._close_before(self.now)

    def finish(self, duration: Seconds) -> list[Event]:
        if self.candidate:
            self.candidate = replace(
                self.candidate, end=min(self.candidate.end, round(duration, 3))
            )
        return self._close_before(math.inf)

    def _close_before(self, time: Seconds) -> list[Event]:
        event = self.candidate
        if event is None or round(time - event.end, 6) <= self._rules.merge_gap:
            return []
        self.candidate = None
        return [event] if self.is_cry(event) else []

    def _time(self, frame: int) -> Seconds:
        return round(frame * self._frame, 3)


def runs(flags: Array) -> Array:
    """The (first, stop) index of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def bouts(events: Iterable[Event], gap: Seconds) -> list[Bout]:
    found: list[Bout] = []
    for event in events:
        bout = Bout(event.start, event.start, 0, 0.0)
        if found and round(event.start - found[-1].end, 6) <= gap:
            bout = found.pop()
        seconds = round(bout.cry_seconds + event.end - event.start, 3)
        found.append(Bout(bout.start, event.end, bout.cries + 1, seconds))
    return found
