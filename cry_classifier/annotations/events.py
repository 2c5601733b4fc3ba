"""From frame scores to cries and bouts, as the frames arrive."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import Array, Decibels, Hertz, Seconds, Span

CRY = "cry"
EDGE = 0.5
"""A cry starts and ends where the detector's extent output crosses this, or a lower threshold."""
WEAK = 0.5


@dataclass(frozen=True)
class EventRules:
    threshold: float | None = None
    """The score that a cry must reach. None is the one that the model was validated with."""
    min_length: Seconds = 0.15
    merge_gap: Seconds = 0.1
    """Cries this close together are joined into one."""
    bout_gap: Seconds = 5.0
    """Cries this close together are in one bout. For `listen`, this is the hold time."""
    weak_gap: Seconds = 0.0
    """Above 0, weak cries count too, if they are in a run with one that reaches the threshold.
    A weak cry scores at least a half, and a run's cries are at most this far apart."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise UsageError(f"The threshold must be above 0 and at most 1, not {self.threshold}.")
        for name in ("min_length", "merge_gap", "bout_gap", "weak_gap"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"The {name.replace('_', ' ')} must be 0 seconds or more.")
        for name, value in list(vars(self).items()):
            if value is not None:  # JSON cannot hold NumPy's numbers.
                object.__setattr__(self, name, float(value))

    def or_threshold(self, threshold: float | None) -> Self:
        """These rules, with `threshold` if they set none."""
        return replace(self, threshold=self.threshold or threshold)


DEFAULT_RULES = EventRules()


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
    score: float = 1.0
    """The detector's highest score within it. A person's mark has 1."""
    measures: Measures | None = None
    label: str = CRY

    def to_json(self) -> dict[str, Any]:
        return (
            {"start": self.start, "end": self.end, "score": self.score}
            | ({} if self.label == CRY else {"label": self.label})
            | (vars(self.measures) if self.measures else {})
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        rest = dict(stored)
        start, end, score = map(rest.pop, ("start", "end", "score"))
        label = rest.pop("label", CRY)
        return cls(start, end, score, Measures(**rest) if rest else None, label)


@dataclass(frozen=True)
class Bout:
    start: Seconds
    end: Seconds
    cries: int
    cry_seconds: Seconds


class EventFinder:
    """Finds the same cries however the frames are divided between calls of `push`.

    A candidate is a run of frames whose extent reaches `EDGE`, with short gaps bridged. It is a
    cry if it is long enough and its score reaches the threshold somewhere.
    """

    def __init__(self, rules: EventRules, frame: Seconds) -> None:
        assert rules.threshold, "the caller fills in the model's threshold"
        self.rules, self._threshold, self._frame = rules, rules.threshold, frame
        self._frames = 0
        self.candidate: Event | None = None
        self._run_end, self._run_is_sure = -math.inf, False
        self._waiting: list[Event] = []

    @property
    def now(self) -> Seconds:
        return self._time(self._frames)

    def is_cry(self, event: Event) -> bool:
        return event.score >= self._threshold and self._is_long_enough(event)

    def _is_long_enough(self, event: Event) -> bool:
        return round(event.end - event.start, 6) >= self.rules.min_length

    def push(self, extent: Array, score: Array) -> list[Event]:
        """Take the next frames' scores, and return the cries that can no longer grow."""
        above = extent >= min(EDGE, self._threshold)
        closed = []
        for first, stop in runs(above).tolist() if above.any() else ():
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
        if event is None or round(time - event.end, 6) <= self.rules.merge_gap:
            return []
        self.candidate = None
        is_weak = self.rules.weak_gap and event.score >= WEAK and self._is_long_enough(event)
        return self._join_run(event) if is_weak or self.is_cry(event) else []

    def _join_run(self, event: Event) -> list[Event]:
        """Weak cries wait until their run has a sure one."""
        if round(event.start - self._run_end, 6) > self.rules.weak_gap:
            self._waiting, self._run_is_sure = [], False
        self._waiting.append(event)
        self._run_end = event.end
        self._run_is_sure |= self.is_cry(event)
        if not self._run_is_sure:
            return []
        cries, self._waiting = self._waiting, []
        return cries

    def _time(self, frame: int) -> Seconds:
        return round(frame * self._frame, 3)


def runs(flags: Array) -> Array:
    """The (first, stop) index of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


class BoutFinder:
    """Groups cries, given in order, into bouts. Files and live streams both use it."""

    def __init__(self, gap: Seconds) -> None:
        self._gap = gap
        self._open: Bout | None = None

    def add(self, start: Seconds, end: Seconds) -> list[Bout]:
        """Take the next cry, and return the bout that it came too late to join, if any."""
        closed = self.close_before(start)
        bout = self._open or Bout(start, start, 0, 0.0)
        self._open = Bout(bout.start, end, bout.cries + 1, round(bout.cry_seconds + end - start, 3))
        return closed

    def close_before(self, time: Seconds) -> list[Bout]:
        """Return the open bout if no cry from `time` on could join it."""
        bout = self._open
        if bout is None or round(time - bout.end, 6) <= self._gap:
            return []
        self._open = None
        return [bout]


def find_bouts(cries: Iterable[Span], gap: Seconds) -> list[Bout]:
    finder = BoutFinder(gap)
    return [bout for cry in cries for bout in finder.add(*cry)] + finder.close_before(math.inf)
