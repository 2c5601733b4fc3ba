"""The cry detector on a stream of audio, in flat memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from cry_classifier.audio.channels import distinct
from cry_classifier.audio.cutting import gathered
from cry_classifier.config.section import Count, Section, Share
from cry_classifier.detection.events import Event, EventFinder, EventRules
from cry_classifier.features import decibels
from cry_classifier.model_folder import BUNDLED, ModelFolder
from cry_classifier.units import AnyPath, Array, Samples, Seconds

CHUNK_FRAMES = 3000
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
class Scores:
    """The next frames' scores. With several channels, each frame takes the highest."""

    momentary: Array
    sustained: Array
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

    def finder(self, rules: EventRules) -> EventFinder:
        threshold = rules.threshold or self.info.threshold
        return EventFinder(rules, threshold, self.folder.front_end.frame_seconds)

    def hear(self, blocks: Iterable[Samples], rules: EventRules = DEFAULT_RULES) -> Heard:
        """Find the cries in (channels, samples) blocks at the detector's `rate`."""
        finder = self.finder(rules)
        events: list[Event] = []
        score, end, by_channel = 0.0, 0.0, np.zeros(1)
        for scores in self.scores(blocks):
            events += finder.push(scores.momentary, scores.sustained)
            score, end = max(score, float(scores.sustained.max())), scores.end
            by_channel = by_channel + scores.by_channel
        return Heard(events + finder.finish(end), round(score, 4), int(by_channel.argmax()))

    def scores(self, blocks: Iterable[Samples], min_frames: int = CHUNK_FRAMES) -> Iterator[Scores]:
        """Score each `min_frames` or more as soon as the audio that they depend on is in."""
        hop, stride = self.folder.front_end.hop, self.info.stride
        # The analysis window reaches past its frame too.
        reach = self.folder.front_end.frame_count(len(self.folder.front_end.window) // 2)
        past = -(-(self.info.past_frames + reach) // stride) * stride
        future = self.info.future_frames + reach
        held = np.zeros((1, 0), np.float32)
        held_from = done = 0  # in frames

        def advance(count: int) -> Scores:
            nonlocal held, held_from, done
            first = done - held_from
            by_channel = self._score(held[:, : (first + count + future) * hop])[..., first:][
                ..., :count
            ]
            done += count
            end = min(done * hop, held_from * hop + held.shape[1]) / self.rate
            spent = max(done - past - held_from, 0)
            held, held_from = held[:, spent * hop :], held_from + spent
            momentary, sustained = by_channel.max(axis=0)
            return Scores(momentary, sustained, np.square(by_channel[:, 1]).sum(axis=1), end)

        # Joining a few blocks at a time saves copying what is held for each of them.
        for block in gathered(blocks, min_frames * hop // 2):
            held = np.concatenate([held, block], axis=1) if held.size else block
            while (ready := held_from + held.shape[1] // hop - future - done) >= max(
                min_frames, stride
            ):
                yield advance(min(ready, CHUNK_FRAMES) // stride * stride)
        if left := held_from + self.folder.front_end.frame_count(held.shape[1]) - done:
            yield advance(left)

    def _score(self, samples: Samples) -> Array:
        """(channels, 2, frames): the momentary and the sustained score."""
        front_end = self.folder.front_end
        frames = front_end.frame_count(samples.shape[1])
        scores = np.zeros((len(samples), 2, frames), np.float32)
        for channel in distinct(samples):
            log_mel = decibels(front_end.power(samples[channel]))
            if spare := -frames % self.info.stride:
                log_mel = np.pad(log_mel, ((0, spare), (0, 0)), mode="edge")
            scores[channel] = np.concatenate(self.folder.run(log_mel=log_mel[None]))[:, :frames]
        return scores
