"""The cry detector on a stream of audio, in flat memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from cry_classifier.annotations.events import Event, EventFinder, EventRules
from cry_classifier.audio.channels import distinct
from cry_classifier.audio.cutting import gathered
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.units import AnyPath, Array, Samples, Seconds
from cry_classifier.config.section import Count, Section, Share
from cry_classifier.features.mel import decibels
from cry_classifier.inference.model_folder import BUNDLED, ModelFolder

CHUNK_FRAMES = 6000
HEAP_BYTES = 16 << 20
DEFAULT_RULES = EventRules()


class DetectorInfo(Section):
    threshold: Share
    stride: Count
    past_frames: Count
    future_frames: Count
    """How far the network sees each way. Chunks overlap by this much, so they have no seams."""
    seen: dict[str, Literal["train", "validation"]]
    """Digests of the uploaders and other sources that it met, and in which split."""
    config: dict[str, Any]
    figures: dict[str, Any]


@dataclass(frozen=True)
class _Chunk:
    """Some frames to score, within audio that has all of their context."""

    samples: Samples
    frames: slice
    end: Seconds


@dataclass(frozen=True)
class Scores:
    """The next frames' scores. With several channels, each frame takes the highest."""

    extent: Array
    """Whether the frame lies within a cry, if there is crying about."""
    score: Array
    """How surely there is crying at the frame."""
    by_channel: Array
    """How much crying each channel holds, in no particular unit."""
    end: Seconds


@dataclass(frozen=True)
class Heard:
    events: list[Event]
    score: float
    channel: int
    """The channel with the most crying."""


@dataclass(frozen=True)
class Detector:
    folder: ModelFolder
    info: DetectorInfo

    @classmethod
    def load(cls, model: AnyPath | None = None) -> Self:
        """Open a detector's model folder, or by default the bundled one."""
        folder = ModelFolder.open(model or BUNDLED, "detector")
        return cls(folder, folder.info(DetectorInfo))

    @property
    def rate(self) -> int:
        return self.folder.front_end.rate

    @property
    def top_hz(self) -> float:
        """The highest frequency that it uses: the `flat_to` of a cheaper resampling for it."""
        front_end = self.folder.front_end
        top_bin = np.flatnonzero(front_end.filters.any(axis=1))[-1]
        return float(top_bin * self.rate / len(front_end.window))

    def finder(self, rules: EventRules) -> EventFinder:
        threshold = rules.threshold or self.info.threshold
        return EventFinder(rules, threshold, self.folder.front_end.frame_seconds)

    def hear(
        self, blocks: Iterable[Samples], rules: EventRules = DEFAULT_RULES, threads: int = 1
    ) -> Heard:
        """Find the cries in (channels, samples) blocks at the detector's `rate`."""
        finder = self.finder(rules)
        events: list[Event] = []
        score, end, by_channel = 0.0, 0.0, np.zeros(1)
        for scores in self.scores(blocks, threads=threads):
            events += finder.push(scores.extent, scores.score)
            score, end = max(score, float(scores.score.max())), scores.end
            by_channel = by_channel + scores.by_channel
        return Heard(events + finder.finish(end), round(score, 4), int(by_channel.argmax()))

    def scores(
        self, blocks: Iterable[Samples], min_frames: int = CHUNK_FRAMES, threads: int = 1
    ) -> Iterator[Scores]:
        """Score each `min_frames` or more as soon as the audio that they depend on is in."""
        # Once it has freed a block this large, glibc reuses each chunk's memory for the next.
        np.empty(HEAP_BYTES, np.uint8)
        return map_in_threads(self._score, self._chunks(blocks, min_frames), threads)

    def _chunks(self, blocks: Iterable[Samples], min_frames: int) -> Iterator[_Chunk]:
        front_end, stride = self.folder.front_end, self.info.stride
        hop, reach = front_end.hop, front_end.frame_count(len(front_end.window) // 2)
        past = -(-(self.info.past_frames + reach) // stride) * stride
        future = self.info.future_frames + reach
        held = np.zeros((1, 0), np.float32)
        held_from = done = 0  # in frames

        def chunk(count: int) -> _Chunk:
            first = done - held_from
            end = min((done + count) * hop, held_from * hop + held.shape[1]) / self.rate
            return _Chunk(
                held[:, : (first + count + future) * hop], slice(first, first + count), end
            )

        # Joining a few blocks at a time saves copying what is held for each of them.
        for block in gathered(blocks, min_frames * hop // 2):
            held = np.concatenate([held, block], axis=1) if held.size else block
            complete = held_from + held.shape[1] // hop - future
            while complete - done >= max(min_frames, stride):
                count = min(complete - done, CHUNK_FRAMES) // stride * stride
                yield chunk(count)
                done += count
                spent = max(done - past - held_from, 0)
                held, held_from = held[:, spent * hop :], held_from + spent
        if left := held_from + front_end.frame_count(held.shape[1]) - done:
            yield chunk(left)

    def _score(self, chunk: _Chunk) -> Scores:
        scores = np.zeros((len(chunk.samples), 2, chunk.frames.stop - chunk.frames.start), "f4")
        for channel in distinct(chunk.samples):
            log_mel = decibels(self.folder.front_end.power(chunk.samples[channel]))
            if spare := -len(log_mel) % self.info.stride:
                log_mel = np.pad(log_mel, ((0, spare), (0, 0)), mode="edge")
            scores[channel] = np.vstack(self.folder.run(log_mel=log_mel[None]))[:, chunk.frames]
        extent, score = scores.max(axis=0)
        return Scores(extent, score, np.square(scores[:, 1]).sum(axis=1), chunk.end)
