"""From sound, and from the lack of it, to the monitor's events."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, Literal

import numpy as np

from cry_classifier.annotations.events import Event
from cry_classifier.audio.blocks import MAX_CHANNELS, Block
from cry_classifier.audio.cutting import in_lists
from cry_classifier.common.units import Decibels, Samples, Seconds
from cry_classifier.inference.stream import Alert, Stream
from cry_classifier.monitor.clips import Clips
from cry_classifier.monitor.clock import SoundClock
from cry_classifier.monitor.journal import Journal

log = logging.getLogger(__name__)

MIN_STEP = 2 * MAX_CHANNELS  # samples
CATCH_UP_VALUES = 1 << 15  # Larger steps through a backlog take much more memory.
FLAT = 1e-6  # Lossy codecs turn zeros into values far below this, and any microphone is above it.
QUIETEST: Decibels = -120.0
BRIEF_OUTAGE = timedelta(seconds=30)
"""Crying adds up over this, or a camera that keeps dropping would never reach `after`."""


@dataclass(frozen=True)
class MonitorEvent:
    event: Literal["start", "end", "lost", "restored"]
    time: Seconds
    """When the crying or the sound began or ended, in seconds of sound received."""
    at: datetime
    """The same moment by the local clock, with its UTC offset."""
    heard_at: Seconds
    """How much sound had been received when the event was raised."""
    score: float | None = None
    why: str | None = None
    """The cause of a `lost`."""

    def to_json(self) -> dict[str, Any]:
        fields = vars(self) | {"at": self.at.isoformat("T", "milliseconds")}
        return {name: value for name, value in fields.items() if value is not None}


class Hearing:
    """Runs the detector over one unbroken run of sound after another."""

    def __init__(
        self,
        new_stream: Callable[[int], Stream],
        clock: SoundClock,
        journal: Journal,
        clips: Clips | None,
        silence: Seconds,
        is_live: bool,
    ) -> None:
        self._new_stream, self._clock = new_stream, clock
        self._journal, self._clips = journal, clips
        self._silence = silence or math.inf
        # A recording is scored in the detector's own steps, so that its alerts are repeatable.
        self._catch_up = CATCH_UP_VALUES * is_live
        self._stream: Stream | None = None
        self._origin: Seconds = 0.0  # the position at which that stream began
        self._carried: Seconds = 0.0  # the crying in a bout that the last stream left open
        self._pushed, self._rate = 0, 1
        self._held: Samples = np.zeros((0, 0), np.float32)
        self._energy, self._energy_values = 0.0, 0
        self._reasons: set[str] = set()
        self.last_signal: Seconds = 0.0
        """The position at which the samples last changed."""
        self.is_crying = self.is_hearing = False

    @property
    def position(self) -> Seconds:
        return self._origin + self._pushed / self._rate

    @property
    def seconds_wanted(self) -> Seconds:
        """No event can come of less sound than this."""
        return (
            (self._stream.samples_wanted - self._held.shape[1]) / self._rate if self._stream else 0
        )

    @property
    def is_lost(self) -> bool:
        return bool(self._reasons)

    @property
    def is_silent(self) -> bool:
        return self.position - self.last_signal >= self._silence

    def take_level(self) -> Decibels | None:
        """The RMS level since the last call, relative to full scale, if any sound came."""
        energy, values = self._energy, self._energy_values
        self._energy, self._energy_values = 0.0, 0
        return 10 * math.log10(max(energy / values, 10 ** (QUIETEST / 10))) if values else None

    def hear(self, blocks: list[Block]) -> Iterator[MonitorEvent]:
        for (rate, channels), run in groupby(blocks, lambda b: (b.rate, len(b.samples))):
            if (rate, channels) != (self._rate, len(self._held)):
                yield from self._finish_sound()
                self._rate, self._held = rate, np.zeros((channels, 0), np.float32)
            for some in in_lists((block.samples for block in run), CATCH_UP_VALUES // channels):
                self._held = np.concatenate([self._held, *some], axis=1)
                while (held := self._held.shape[1]) >= (wanted := self._step()):
                    yield from self._push(max(wanted, min(held, self._catch_up // channels)))

    def lose(self, why: str) -> Iterator[MonitorEvent]:
        """The sound has stopped coming."""
        yield from self.close()
        yield from self._lost(why, self.position)

    def close(self) -> Iterator[MonitorEvent]:
        yield from self._finish_sound()
        self._journal.end(self.position)

    def _step(self) -> int:
        return max(self._stream.samples_wanted if self._stream else 0, MIN_STEP)

    def _push(self, length: int) -> Iterator[MonitorEvent]:
        samples, self._held = self._held[:, :length], self._held[:, length:]
        stream = self._stream = self._stream or self._start_stream()
        first = self._note_signal(samples)
        self._pushed += length
        if not (self.is_hearing or self.is_silent):
            self.is_hearing = True
            self._journal.begin(first)
            if self._reasons:
                self._reasons.clear()
                yield self._event("restored", first)
        self._energy += float(np.einsum("ij,ij", samples, samples))
        self._energy_values += samples.size
        if self._clips:
            self._clips.add(samples, self._rate)
        # Silence is scored too, so that a camera whose gate opens on a cry loses none of it.
        yield from self._alerts(stream.push(samples[0] if len(samples) == 1 else samples))
        if self.is_hearing and self.is_silent:
            if stream.is_in_bout:
                yield from self._finish_stream()
            self._journal.end(self.last_signal)
            why = f"the source has sent only digital silence for {self._silence:g} s"
            yield from self._lost(why, self.last_signal)
        # Silence counts as heard only once it has turned out to be short.
        known = self.last_signal if self._silence < math.inf else math.inf
        self._journal.advance(min(self._origin + stream.settled, known))

    def _note_signal(self, samples: Samples) -> Seconds:
        """Move `last_signal` on, and return the position at which these samples are first heard."""
        start, was_silent = self.position, self.is_silent
        if self.is_hearing and abs(samples[0, -1] - samples[0, -min(2, samples.shape[1])]) > FLAT:
            self.last_signal = start + samples.shape[1] / self._rate  # the usual case, cheaply
        elif len(changes := np.flatnonzero((np.abs(np.diff(samples)) > FLAT).any(axis=0))):
            self.last_signal = start + (int(changes[-1]) + 2) / self._rate
            return start + was_silent * int(changes[0]) / self._rate
        return start

    def _start_stream(self) -> Stream:
        def add(cry: Event) -> None:
            self._journal.add(replace(cry, start=origin + cry.start, end=origin + cry.end))

        stream, origin = self._new_stream(self._rate), self._origin
        stream.on_cry, stream.warns_of_silence = add, False
        if self._carried and self._outage_at(origin) <= BRIEF_OUTAGE:
            stream.carried = self._carried
        return stream

    def _outage_at(self, position: Seconds) -> timedelta:
        return self._clock.start_at(position) - self._clock.end_at(position)

    def _finish_sound(self) -> Iterator[MonitorEvent]:
        # A block that is no longer than it is wide would not show which of its axes is time.
        if (held := self._held.shape[1]) and (self._stream or held >= MIN_STEP):
            yield from self._push(held)
        yield from self._finish_stream()
        self._origin += self._held.shape[1] / self._rate
        self._held = self._held[:, :0]
        if self._clips:
            self._clips.cut()

    def _finish_stream(self) -> Iterator[MonitorEvent]:
        if stream := self._stream:
            yield from self._alerts(stream.close())
            self._carried = stream.carried
            self._stream, self._origin, self._pushed = None, self.position, 0

    def _alerts(self, alerts: list[Alert]) -> Iterator[MonitorEvent]:
        for alert in alerts:
            self.is_crying, position = alert.event == "start", self._origin + alert.time
            event = replace(self._event(alert.event, position), score=alert.score)
            if self.is_crying and self._clips:
                self._clips.keep(event.at, self.position - position)
            yield event

    def _lost(self, why: str, position: Seconds) -> Iterator[MonitorEvent]:
        is_first, is_new = not self._reasons, why not in self._reasons
        self.is_hearing = False
        self._reasons.add(why)
        if is_first:
            yield replace(self._event("lost", position), why=why)
        elif is_new:
            log.warning("Still not hearing: %s.", why)

    def _event(self, kind: Any, position: Seconds) -> MonitorEvent:
        timed = self._clock.start_at if kind in ("start", "restored") else self._clock.end_at
        return MonitorEvent(kind, round(position, 3), timed(position), round(self.position, 3))
