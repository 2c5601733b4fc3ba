"""The monitor: a source, the detector, and all that is told of what it hears."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.annotations.listen_log import LogWriter
from cry_classifier.audio.dead_air import MIN_DEAD
from cry_classifier.common.errors import InputError, UsageError, require_extra
from cry_classifier.common.storage import GENERATED_MARK
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.stream import warn_if_alerts_are_rare
from cry_classifier.monitor.backlog import Backlog
from cry_classifier.monitor.clips import Clips
from cry_classifier.monitor.clock import SoundClock, SystemClock
from cry_classifier.monitor.hearing import Hearing, MonitorEvent
from cry_classifier.monitor.inbox import TICK, Arrival, Inbox
from cry_classifier.monitor.journal import Journal
from cry_classifier.monitor.source import LOST_AFTER, NO_SOUND, Source

DEFAULT_NAME = "nursery"
CLIP_MEGABYTES = 200.0
STALE_AFTER: Seconds = 30.0
"""Crying that reaches us later than this is logged, but does not turn the sensor on."""
BUFFERED: Seconds = 1.0  # A camera's first sound may be this old, and still count as new.
SENSORS_EVERY: Seconds = 10.0
MIN_SILENCE: Seconds = 1.0


class Monitor:
    """Listens while it is iterated over, and yields each `MonitorEvent`. It runs once.

    `source` is a camera's URL, a `Microphone` or a `Pipe`. A bout gives its start once it holds
    `after` seconds of crying. Digital silence for `silence` seconds is a loss of sound, unless
    that is 0. `mqtt` is a broker's URL, and `log` and `clips` are folders. `ca_file` holds the
    certificates to trust for the camera and the broker, in place of the system's.
    """

    def __init__(
        self,
        source: str | Source,
        *,
        name: str = DEFAULT_NAME,
        after: Seconds = 0.0,
        silence: Seconds = MIN_DEAD,
        mqtt: str | None = None,
        ca_file: AnyPath | None = None,
        log: AnyPath | None = None,
        clips: AnyPath | None = None,
        clips_megabytes: float = CLIP_MEGABYTES,
        model: AnyPath | None = None,
        rules: EventRules = DEFAULT_RULES,
        clock: SystemClock | None = None,
    ) -> None:
        if not (name := " ".join(name.split())) or not name.isprintable():
            raise UsageError("The monitor's name must be some text, such as nursery.")
        if not (silence == 0 or silence >= MIN_SILENCE):
            raise UsageError(f"--silence must be {MIN_SILENCE:g} s or more, or 0 to allow any.")
        if not clips_megabytes > 0:
            raise UsageError("The limit for the clips must be more than 0 MB.")
        detector = Detector.load(model)
        if isinstance(source, str):
            from cry_classifier.monitor.camera import Camera

            source = Camera(source, ca_file, detector.rate)
        self.source, self.name, self._broker = source, name, None
        if mqtt is not None:
            require_extra("listen", "paho")
            from cry_classifier.monitor.mqtt import Broker

            self._broker = Broker(mqtt, name, ca_file)
        new_stream = partial(detector.stream, rules=rules, after=after)
        provenance = new_stream(detector.rate).provenance  # Bad rules fail here, and not at night.
        warn_if_alerts_are_rare(rules)
        writer = None if log is None else LogWriter(_writable(log), name, provenance)
        folder = None if clips is None else _writable(clips, GENERATED_MARK)

        self._system = clock or SystemClock()
        self._clock = SoundClock(self._system, may_be_recording=not source.is_live)
        self._inbox, self._backlog = Inbox(source, self._system), Backlog()
        self._journal = Journal(self._clock, writer)
        self._clips = Clips(folder, name, clips_megabytes * 1e6) if folder else None
        self._hearing = Hearing(
            new_stream, self._clock, self._journal, self._clips, silence, source.is_live
        )
        self._has_run = self._is_on = self._is_catching_up = False
        self._sensors_at = self._restored_at = -math.inf

    def __repr__(self) -> str:
        return f"<Monitor {self.name!r} of {self.source}>"

    def run(self) -> None:
        """Listen until the source ends or `stop` is called, for the broker and the log alone."""
        for _ in self:
            pass

    def stop(self) -> None:
        """End any open bout, and finish. Any thread or signal handler may call this."""
        self._inbox.stop()

    def __iter__(self) -> Iterator[MonitorEvent]:
        if self._has_run:
            raise UsageError("This monitor has run already. Make another.")
        self._has_run = True
        try:
            if self._broker:
                self._broker.start()
            self._inbox.start()
            try:
                yield from self._published(self._listen())
            except (Exception, KeyboardInterrupt, SystemExit):
                yield from self._published(self._hearing.close())
                raise
            yield from self._published(self._hearing.close())
        finally:
            is_saved = self._close()
        if not is_saved:
            raise InputError("Some of the log or the clips could not be written. Check the disk.")

    def _listen(self) -> Iterator[MonitorEvent]:
        hearing, steady = self._hearing, self._system.steady
        last_sound = steady()
        while True:
            for sound, outage, is_last in self._inbox.take(hearing.seconds_wanted):
                if sound:
                    # If this process was held up itself, only this shows the gap.
                    yield from self._check_gap(sound[0].time - sound[0].seconds - last_sound)
                    yield from self._hear(sound)
                    last_sound = steady()
                    self._publish()
                if outage:
                    yield from hearing.lose(outage)
                if is_last:
                    return self._check_ending()
            if (gap := steady() - last_sound) > TICK / 2:
                yield from self._check_gap(gap)
                if not self._is_on:  # Only new sound is a reason to repeat an alert.
                    self._publish()

    def _check_gap(self, gap: Seconds) -> Iterator[MonitorEvent]:
        if gap >= LOST_AFTER and not self._hearing.is_lost:
            yield from self._hearing.lose(NO_SOUND)

    def _hear(self, sound: list[Arrival]) -> Iterator[MonitorEvent]:
        if self.source.is_live:
            whole, sound = sound, self._backlog.affordable(sound)
            # A machine that skips sound is always behind, and must alert all the same.
            self._is_catching_up = self._inbox.was_full and sound is whole
        for arrival in sound:
            self._clock.note(arrival.seconds, arrival.time)
        took, since = 0.0, self._system.steady()
        for event in self._hearing.hear([arrival.block for arrival in sound]):
            took += self._system.steady() - since
            yield event
            since = self._system.steady()
        took += self._system.steady() - since
        self._backlog.note(sum(arrival.seconds for arrival in sound), took)

    def _check_ending(self) -> None:
        if self._inbox.error:
            raise self._inbox.error
        if self._hearing.is_silent and not (self._hearing.last_signal or self._inbox.is_stopping):
            raise InputError(
                "Only digital silence arrived. Is the microphone muted, or is the program that "
                "records it not allowed to use it?"
            )

    def _published(self, events: Iterator[MonitorEvent]) -> Iterator[MonitorEvent]:
        for event in events:
            if event.event == "restored" and self.source.is_live:
                self._restored_at = self._system.steady()
            self._sensors_at = -math.inf
            self._publish()
            yield event

    def _publish(self) -> None:
        if not self._broker:
            return
        hearing, now = self._hearing, self._system.steady()
        self._is_on = hearing.is_crying and (self._is_on or not self._is_stale())
        state = {"crying": "ON" if self._is_on else "OFF"}
        if now - self._sensors_at >= SENSORS_EVERY:
            seconds = self._journal.seconds_on(self._system.local(now).date())
            state["minutes_today"] = f"{seconds / 60:.2f}"
            if (level := hearing.take_level()) is not None:
                state["level"], self._sensors_at = f"{level:.1f}", now
        self._broker.update(**state, availability="online" if hearing.is_hearing else "offline")

    def _is_stale(self) -> bool:
        """Whether the sound being scored is old, or from a time when the sensor was offline."""
        limit = min(STALE_AFTER, self._system.steady() - self._restored_at + BUFFERED)
        return self._is_catching_up or self._clock.age(self._hearing.position) > limit

    def _close(self) -> bool:
        """Whether all that was to be written reached the disk."""
        with ExitStack() as last:
            last.callback(self._inbox.close)
            if self._broker:
                last.callback(self._broker.close)
            list(self._hearing.close())  # A loop that was left early has its cries logged too.
        return all([self._journal.close(), not self._clips or self._clips.close()])


def _writable(path: AnyPath, mark: str | None = None) -> Path:
    """The folder, which is made if need be, and then gets `mark`."""
    folder = Path(path).expanduser().absolute()
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True)
            if mark:
                (folder / mark).touch()
    except OSError as error:
        raise UsageError(f"Cannot make the folder {path}: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"This user may not write to {path}. Choose another folder.")
    return folder
