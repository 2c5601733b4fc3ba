"""Reading a source in a thread of its own, and opening it again whenever it goes away."""

import threading
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from cry_classifier.audio.blocks import Block, check_limits
from cry_classifier.audio.recording import MAX_AMPLITUDE
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Seconds
from cry_classifier.monitor.clock import SystemClock
from cry_classifier.monitor.pipe import Pipe
from cry_classifier.monitor.source import Source, SourceLost

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 4.0
STABLE_AFTER: Seconds = 30.0
MAX_VALUES = 1 << 19  # 33 s of 16 kHz mono. With this much waiting, the reader waits too.
TICK: Seconds = 1.0
STALL: Seconds = 1.0
BURST: Seconds = 0.2
ROUNDING: Seconds = 1e-9


class Arrival(NamedTuple):
    block: Block
    time: Seconds
    """By the steady clock."""

    @property
    def seconds(self) -> Seconds:
        return self.block.samples.shape[1] / self.block.rate


class Delivery(NamedTuple):
    sound: list[Arrival]
    outage: str | None = None
    """Why the source went away after that sound."""
    is_last: bool = False


class Inbox:
    def __init__(self, source: Source, clock: SystemClock) -> None:
        self._source, self._clock = source, clock
        self._changed = threading.Condition()
        self._bell: SimpleQueue[None] = SimpleQueue()  # A signal handler may ring it.
        self._deliveries, self._values, self._seconds = [Delivery([])], 0, 0.0
        self._wanted: Seconds = 0.0
        self._last_arrival, self._follows_stall = clock.steady(), False
        self.is_stopping = False
        self.was_full = False
        """Whether the last `take` left sound waiting in the source."""
        self.error: BaseException | None = None
        if isinstance(source, Pipe):
            source.wanted = self._lacking
        self._thread = threading.Thread(target=self._read, name="cry-source", daemon=True)

    @property
    def is_full(self) -> bool:
        return self._values >= MAX_VALUES

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Have `take` finish with what has arrived. Any thread or signal handler may call this."""
        self.is_stopping = True
        self._bell.put(None)

    def close(self) -> None:
        self.stop()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(BURST)  # time for a camera to be told that we are leaving

    def take(self, wanted: Seconds) -> list[Delivery]:
        """All that has come, as soon as that is `wanted` seconds, or else after a tick."""
        with self._changed:
            self._wanted = wanted
            is_due = self._seconds > 0 and self._seconds >= wanted
        if not is_due:
            self._clock.wait(self._bell, TICK)
        if self._follows_stall:
            # Only the end of a burst shows whether its sound is new, or was held up.
            self._follows_stall = False
            self._clock.sleep(BURST)
        with self._changed:
            while not self._bell.empty():
                self._bell.get()
            taken, self._deliveries = self._deliveries, [Delivery([])]
            self.was_full = self.is_full
            self._values, self._seconds, self._wanted = 0, 0.0, 0.0
            self._changed.notify_all()
        return [*taken, Delivery([], is_last=True)] if self.is_stopping else taken

    def _lacking(self) -> Seconds:
        with self._changed:
            return self._wanted - self._seconds

    def _read(self) -> None:
        try:
            if self._source.is_live:
                self._read_for_ever()
            else:
                self._read_once()
        except BaseException as error:
            self.error = error
        finally:
            self._add(is_last=True)

    def _read_for_ever(self) -> None:
        pause = FIRST_PAUSE
        while not self.is_stopping:
            opened = self._clock.steady()
            try:
                self._read_once()
                why, least = "the stream ended", 0.0
            except InputError as error:
                why, least = str(error), error.retry_after if isinstance(error, SourceLost) else 0.0
            if self.is_stopping:
                return
            self._add(outage=why)
            if self._clock.steady() - opened > STABLE_AFTER:
                pause = FIRST_PAUSE
            with self._changed:
                self._changed.wait_for(lambda: self.is_stopping, max(pause, least))
            pause = min(2 * pause, LONGEST_PAUSE)

    def _read_once(self) -> None:
        for block in self._source.blocks():
            arrival = Arrival(block, self._clock.steady())
            check_limits(block.rate, len(block.samples), 0)
            if not block.from_integers:
                block.samples[~(np.abs(block.samples) < MAX_AMPLITUDE)] = 0
            with self._changed:
                self._deliveries[-1].sound.append(arrival)
                self._values += block.samples.size
                self._seconds += arrival.seconds
                self._follows_stall |= arrival.time - self._last_arrival > STALL
                self._last_arrival = arrival.time
                if self._seconds >= self._wanted - ROUNDING or self.is_full:
                    self._bell.put(None)
                while self.is_full and not self.is_stopping:
                    self._changed.wait()
            if self.is_stopping:
                return

    def _add(self, outage: str | None = None, is_last: bool = False) -> None:
        with self._changed:
            sound = self._deliveries.pop().sound
            self._deliveries += [Delivery(sound, outage, is_last), Delivery([])]
            self._bell.put(None)
