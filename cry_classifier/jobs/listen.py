"""Alerts for live sound, from the same scores and rules as `detect`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cry_classifier.annotations.events import Event, EventFinder, EventRules
from cry_classifier.audio.blocks import MAX_RATE, MIN_RATE
from cry_classifier.audio.resampling import resample
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.units import AnyPath, Samples, Seconds
from cry_classifier.inference.detector import DEFAULT_RULES, Detector

STEP_FRAMES = 4


@dataclass(frozen=True)
class Alert:
    event: Literal["start", "end"]
    time: Seconds
    """When the bout's sound began or ended, from the start of the stream."""
    score: float
    heard_at: Seconds
    """How much of the stream had been read when the alert was raised."""


def listen(
    blocks: Iterable[Samples],
    rate: int,
    *,
    model: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
) -> Iterator[Alert]:
    """Yield a start and an end for each bout in a stream of (channels, samples) or mono blocks.

    A bout ends once `rules.bout_gap` passes without a cry. If the stream ends, fails or is
    interrupted first, the bout's end is still yielded before the error is raised.
    """
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UsageError(f"The rate must be {MIN_RATE} to {MAX_RATE} Hz, not {rate}.")
    detector = Detector.load(model)
    detector.folder.load_network()
    received, stopped_by = 0, None

    def counted() -> Iterator[Samples]:
        nonlocal received, stopped_by
        try:
            for block in blocks:
                received += block.shape[-1]
                yield np.nan_to_num(np.atleast_2d(block).astype(np.float32), posinf=0, neginf=0)
        except (InputError, KeyboardInterrupt) as error:
            stopped_by = error

    finder = detector.finder(rules)
    alarm = _Alarm(finder, rules.bout_gap)
    resampled = resample(counted(), rate, detector.rate, detector.top_hz)
    try:
        for scores in detector.scores(resampled, STEP_FRAMES):
            yield from alarm.update(finder.push(scores.extent, scores.score), received / rate)
    except KeyboardInterrupt as error:
        stopped_by = error
    yield from alarm.update(finder.finish(received / rate), received / rate)
    yield from alarm.end(received / rate)
    if stopped_by:
        raise stopped_by


class _Alarm:
    """Turns cries into one start and one end a bout, without waiting for a cry to finish."""

    def __init__(self, finder: EventFinder, hold: Seconds) -> None:
        self._finder, self._hold = finder, hold
        self._bout: Event | None = None

    def update(self, closed: list[Event], clock: Seconds) -> Iterator[Alert]:
        candidate = self._finder.candidate
        ongoing = [candidate] if candidate and self._finder.is_cry(candidate) else []
        for cry in closed + ongoing:
            yield from self._end_before(cry.start, clock)
            if self._bout is None:
                self._bout = cry
                yield Alert("start", cry.start, cry.score, round(clock, 3))
            self._bout = replace(self._bout, end=cry.end, score=max(self._bout.score, cry.score))
        # A candidate that began within the hold time may yet turn out to go on with the bout.
        yield from self._end_before(candidate.start if candidate else self._finder.now, clock)

    def end(self, clock: Seconds) -> Iterator[Alert]:
        bout, self._bout = self._bout, None
        if bout:
            yield Alert("end", bout.end, bout.score, round(clock, 3))

    def _end_before(self, time: Seconds, clock: Seconds) -> Iterator[Alert]:
        if self._bout and round(time - self._bout.end, 6) > self._hold:
            yield from self.end(clock)
