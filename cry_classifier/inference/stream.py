"""Alerts for live sound, from the same scores and rules as `Detector.detect`."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.events import BoutFinder, Event, EventFinder, EventRules
from cry_classifier.audio.arrays import as_array, as_float, time_axis
from cry_classifier.audio.blocks import MAX_CHANNELS
from cry_classifier.audio.dead_air import MIN_DEAD
from cry_classifier.audio.recording import MAX_AMPLITUDE
from cry_classifier.audio.resampling import Resampler
from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import Array, Samples, Seconds
from cry_classifier.inference.frame_scoring import FrameScores, FrameStream

log = logging.getLogger(__name__)

STEP_WHILE_CRYING: Seconds = 0.64  # Only an end can come next, and that is not urgent.
# A cry is one breath. Only a merge gap that bridges the pause for the next makes longer ones.
LONG_CRY: Seconds = 5.0  # About one in a hundred is longer,
LONGEST_CRY: Seconds = 7.0  # and one in a thousand is longer than this.
BREATH_PAUSE: Seconds = 0.2


@dataclass(frozen=True)
class Alert:
    event: Literal["start", "end"]
    time: Seconds
    """When the bout's sound began or ended, from the start of the stream."""
    score: float
    heard_at: Seconds
    """How much of the stream had been pushed when the alert was raised."""


class Stream:
    """Takes live audio block by block, and returns one start and one end for each bout.

    A start comes once the bout holds `after` seconds of crying, and does not wait for its cry to
    finish. A bout with less gives no alerts. Get a stream from `Detector.stream`.
    """

    def __init__(
        self,
        frames: FrameStream,
        cries: EventFinder,
        resampler: Resampler,
        provenance: Provenance,
        after: Seconds = 0.0,
    ) -> None:
        _check_can_alert(cries.rules, after)
        self.rate, self.provenance = resampler.rate, provenance
        self.crying = False
        """Whether a bout has started and not yet ended."""
        self.on_cry: Callable[[Event], None] = lambda cry: None
        """Called with each finished cry, whether or not its bout gives an alert."""
        self.warns_of_silence = True
        self.carried: Seconds = 0.0
        """The crying in a bout that a break in the sound cut off. Set before the first push, it
        counts towards `after` if that bout goes on. `close` leaves here what the next may take."""
        self._after, self._bout_start, self._bout_seconds = after, math.inf, 0.0
        self._frames, self._cries, self._resampler = frames, cries, resampler
        self._bouts, self._bout_score = BoutFinder(cries.rules.bout_gap), 0.0
        self._buffer = _BlockBuffer()
        self._due, self._closed = 0, False
        self._constant_samples = 0

    @property
    def duration(self) -> Seconds:
        """How much audio has been pushed."""
        return round(self._buffer.received / self.rate, 3)

    @property
    def settled(self) -> Seconds:
        """Every cry that starts before this time has finished."""
        candidate = self._cries.candidate
        return candidate.start if candidate else self._cries.now

    @property
    def is_in_bout(self) -> bool:
        """Whether a bout is open, even one that has not earned its start yet."""
        return self._bout_start < math.inf

    @property
    def samples_wanted(self) -> int:
        """No alert can come before this many more samples, so a reader may wait for them all."""
        return self._due - self._buffer.received + 1

    def push(self, block: ArrayLike) -> list[Alert]:
        """Take the next samples, in any shape and type that `Detector.detect` takes."""
        if self._closed:
            raise UsageError("This stream is closed. Start another with Detector.stream.")
        self._buffer.add(block)
        if self._buffer.received <= self._due:  # Most blocks end here, which keeps them cheap.
            return []
        alerts = self._alerts(self._score_buffer())
        wanted = self._frames.samples_wanted * self.rate / self._resampler.new_rate
        wanted = max(wanted, self.crying * STEP_WHILE_CRYING * self.rate)
        self._due = self._buffer.received + max(math.ceil(wanted) - 1, 0)
        return alerts

    def follow(self, blocks: Iterable[ArrayLike]) -> Iterator[Alert]:
        """Push each block, then close. If the source raises, an open bout still gets its end."""
        if isinstance(blocks, np.ndarray) and _may_be_audio(blocks.shape):
            raise UsageError(
                f"This takes blocks, and an array of shape {blocks.shape} may be one whole "
                "recording. If it is, give [audio]. If each row is a block, give list(array)."
            )
        try:
            for block in blocks:
                yield from self.push(block)
        except (Exception, KeyboardInterrupt, SystemExit):
            yield from self.close()
            raise
        yield from self.close()

    def close(self) -> list[Alert]:
        """Score what is left, and end any open bout. Closing again returns nothing."""
        if self._closed:
            return []
        self._closed = True
        scores = self._score_buffer()
        for tail in self._resampler.close():
            scores += self._frames.push(tail)
        alerts = self._alerts(scores + self._frames.close())
        alerts += self._add(self._cries.finish(self.duration))
        self.carried = self._crying_so_far()
        alerts += self._end_before(math.inf)
        # A bout is still open if the stream's end cut its only cry below the minimum length.
        return alerts + self._end(self.duration)

    def _score_buffer(self) -> list[FrameScores]:
        if (samples := self._buffer.take()) is None:
            return []
        if self.warns_of_silence:
            self._warn_if_dead(samples)
        return self._frames.push(self._resampler.push(samples))

    def _warn_if_dead(self, samples: Samples) -> None:
        """A muted microphone sends zeros, which would pass for a quiet baby."""
        before = self._constant_samples
        # Two samples settle nearly every step, which keeps this cheap.
        varies = samples.item(0, 0) != samples.item(0, -1) or (samples != samples[:, :1]).any()
        self._constant_samples = 0 if varies else before + samples.shape[1]
        if before < MIN_DEAD * self.rate <= self._constant_samples:
            log.warning("There has been no signal for %.0f s. Is the microphone muted?", MIN_DEAD)

    def _alerts(self, scores: list[FrameScores]) -> list[Alert]:
        alerts = []
        for part in scores:
            alerts += self._add(self._cries.push(part.extent.max(axis=0), part.score.max(axis=0)))
            # A candidate that began within the bout gap may yet turn out to go on with the bout.
            alerts += self._end_before(self.settled)
            if (candidate := self._cries.candidate) and self._cries.is_cry(candidate):
                alerts += self._start(candidate)
        return alerts

    def _add(self, cries: list[Event]) -> list[Alert]:
        alerts = []
        for cry in cries:
            alerts += self._end_before(cry.start) + self._start(cry)
            self._bouts.add(cry.start, cry.end)
            self._bout_seconds += cry.end - cry.start
            self.on_cry(cry)
        return alerts

    def _start(self, cry: Event) -> list[Alert]:
        self._bout_start = min(self._bout_start, cry.start)
        self._bout_score = max(self._bout_score, cry.score)
        if self.crying or round(self._crying_so_far() + cry.end - cry.start, 6) < self._after:
            return []
        self.crying = True
        return [Alert("start", self._bout_start, self._bout_score, self.duration)]

    def _crying_so_far(self) -> Seconds:
        goes_on = min(self._bout_start, self.duration) <= self._cries.rules.bout_gap
        return self._bout_seconds + goes_on * self.carried

    def _end_before(self, time: Seconds) -> list[Alert]:
        return [alert for bout in self._bouts.close_before(time) for alert in self._end(bout.end)]

    def _end(self, time: Seconds) -> list[Alert]:
        alerts = [Alert("end", time, self._bout_score, self.duration)] if self.crying else []
        self.crying, self._bout_score = False, 0.0
        self._bout_start, self._bout_seconds = math.inf, 0.0
        return alerts


def _check_can_alert(rules: EventRules, after: Seconds) -> None:
    if not 0 <= after < math.inf:
        raise UsageError("--after must be 0 seconds or more.")
    if rules.min_length > LONGEST_CRY and rules.merge_gap < BREATH_PAUSE:
        raise UsageError(
            f"A cry is one breath, so a minimum length of {rules.min_length:g} s would leave the "
            f"alerts all but off. To wait for that much crying, use --after {rules.min_length:g}."
        )


def warn_if_alerts_are_rare(rules: EventRules) -> None:
    if rules.min_length >= LONG_CRY and rules.merge_gap < BREATH_PAUSE:
        log.warning(
            "Few single cries last %g s, so most bouts will give no alert. To wait for that much "
            "crying, use --after in place of --min-length.",
            rules.min_length,
        )


def _may_be_audio(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and min(shape) <= MAX_CHANNELS)


class _BlockBuffer:
    """Holds blocks as they come, and converts them only when they are taken."""

    def __init__(self) -> None:
        self.received = 0
        self._held: list[Array] = []
        self._channels, self._time_axis = 0, 1

    def add(self, block: ArrayLike) -> None:
        array = as_array(block)
        if array.size:
            # Audio libraries reuse their buffers, so this keeps a copy.
            self._held.append(self._channels_first(array).copy())
            self.received += array.size // self._channels

    def take(self) -> Samples | None:
        held, self._held = self._held, []
        if not held:
            return None
        samples = np.concatenate([as_float(block) for block in held], axis=1)
        samples[~(np.abs(samples) < MAX_AMPLITUDE)] = 0
        return samples

    def _channels_first(self, block: Array) -> Array:
        if block.ndim == 1:
            block = block[None]
        else:
            # Earlier blocks settle the layout of one that is too short to show it.
            if block.ndim != 2 or block.shape[1 - self._time_axis] != self._channels:
                self._time_axis = time_axis(block.shape)
            block = block if self._time_axis else block.T
        if self._channels not in (0, len(block)):
            raise UsageError(
                f"This block has {len(block)} channels, and earlier ones had {self._channels}."
            )
        self._channels = len(block)
        return block
