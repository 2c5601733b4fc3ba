"""From audio at a detector's own rate to scores for each frame, offline or as a stream.

Nothing outside this module knows about chunks, context or the network's inputs.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import Field

from cry_classifier.audio.channels import distinct
from cry_classifier.audio.cutting import in_lists
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.section import Count, Section, Share
from cry_classifier.features.mel import decibels
from cry_classifier.inference.cascade import Cascade, CascadeInfo
from cry_classifier.inference.model_folder import ModelFolder

CHUNK_FRAMES = 15_000
# A stream is scored this many frames at a time. The gate wakes the network well before its output
# is due, so a longer step while it sleeps costs an alert little.
STEP_FRAMES, SLEEPING_STEP_FRAMES = 12, 40
HEAP_BYTES = 30 << 20


class DetectorInfo(Section):
    threshold: Share
    stride: Count
    past_frames: Count
    future_frames: Count
    """How far the network sees each way. Chunks overlap by this much, so they have no seams."""
    cascade: CascadeInfo | None = None
    """None in format 1, whose one network has no state."""
    seen: dict[str, Literal["train", "validation"]]
    """Digests of the uploaders and other sources that it met, and in which split."""
    config: dict[str, Any]
    figures: dict[str, Any]
    false_bouts: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class FrameScores:
    """Consecutive frames, at least one. Both arrays are (channels, frames)."""

    extent: Array
    """Whether the frame lies within a cry, if there is crying about."""
    score: Array
    """How surely there is crying at the frame."""


def score_frames(
    folder: ModelFolder, info: DetectorInfo, blocks: Iterable[Samples], threads: int = 1
) -> Iterator[FrameScores]:
    """Score every frame of (channels, samples) blocks, in order and in flat memory."""
    # Once it has freed a block this large, glibc reuses each chunk's memory for the next.
    np.empty(HEAP_BYTES, np.uint8)
    chunker = _Chunker(folder, info, CHUNK_FRAMES)

    def chunks() -> Iterator[_Chunk]:
        # Joining a few blocks at a time saves copying what is held for each of them.
        for run in in_lists(blocks, CHUNK_FRAMES * folder.front_end.hop):
            yield from chunker.push(*run)
        yield from chunker.close()

    return map_in_threads(lambda chunk: _score(folder, info, chunk), chunks(), threads, 2 * threads)


class FrameStream(Protocol):
    """Gives the frames of `score_frames`, each soon after the audio that it depends on is in."""

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next step needs. A caller can hold its audio until then."""

    def push(self, block: Samples) -> list[FrameScores]:
        """Take a (channels, samples) block of any length."""

    def close(self) -> list[FrameScores]: ...


def frame_stream(folder: ModelFolder, info: DetectorInfo) -> FrameStream:
    if info.cascade:
        return _CascadeStream(partial(Cascade, folder, info.cascade, info.stride))
    return _ChunkStream(folder, info)


class _CascadeStream:
    def __init__(self, start_channel: Callable[[], Cascade]) -> None:
        self._start_channel, self._channels = start_channel, [start_channel()]

    @property
    def samples_wanted(self) -> int:
        is_awake = any(channel.is_awake for channel in self._channels)
        return self._channels[0].samples_wanted(STEP_FRAMES if is_awake else SLEEPING_STEP_FRAMES)

    def push(self, block: Samples) -> list[FrameScores]:
        self._channels += [self._start_channel() for _ in block[len(self._channels) :]]
        return self._joined(list(map(Cascade.push, self._channels, block)))

    def close(self) -> list[FrameScores]:
        return self._joined([channel.close() for channel in self._channels])

    @staticmethod
    def _joined(channels: list[Array]) -> list[FrameScores]:
        scores = np.array(channels)
        return [FrameScores(scores[:, 0], scores[:, 1])] if scores.size else []


class _ChunkStream:
    """For format 1, which must score each step's whole context again."""

    def __init__(self, folder: ModelFolder, info: DetectorInfo) -> None:
        self._folder, self._info = folder, info
        self._chunker = _Chunker(folder, info, STEP_FRAMES)

    @property
    def samples_wanted(self) -> int:
        return self._chunker.samples_wanted

    def push(self, block: Samples) -> list[FrameScores]:
        return [_score(self._folder, self._info, chunk) for chunk in self._chunker.push(block)]

    def close(self) -> list[FrameScores]:
        return [_score(self._folder, self._info, chunk) for chunk in self._chunker.close()]


@dataclass(frozen=True)
class _Chunk:
    """Some frames to score, within audio that has all of their context."""

    samples: Samples
    frames: slice


class _Chunker:
    """Cuts a stream into overlapping chunks of `min_frames` or more."""

    def __init__(self, folder: ModelFolder, info: DetectorInfo, min_frames: int) -> None:
        self._front_end, self._stride = folder.front_end, info.stride
        reach = self._front_end.frame_count(len(self._front_end.window) // 2)
        self._past = -(-(info.past_frames + reach) // info.stride) * info.stride
        self._future = info.future_frames + reach
        self._min_frames = max(min_frames, info.stride)
        self._held = np.zeros((1, 0), np.float32)
        self._done = 0  # The held frames that are scored already, and serve as context.

    @property
    def samples_wanted(self) -> int:
        frames = self._done + self._min_frames + self._future
        return frames * self._front_end.hop - self._held.shape[1]

    def push(self, *blocks: Samples) -> Iterator[_Chunk]:
        hop = self._front_end.hop
        self._held = np.concatenate([self._held, *blocks] if self._held.size else blocks, axis=1)
        while self.samples_wanted <= 0:
            ready = self._held.shape[1] // hop - self._future - self._done
            stop = self._done + min(ready, CHUNK_FRAMES) // self._stride * self._stride
            yield _Chunk(self._held[:, : (stop + self._future) * hop], slice(self._done, stop))
            spent = max(stop - self._past, 0)
            self._held, self._done = self._held[:, spent * hop :], stop - spent

    def close(self) -> Iterator[_Chunk]:
        if (stop := self._front_end.frame_count(self._held.shape[1])) > self._done:
            yield _Chunk(self._held, slice(self._done, stop))


def _score(folder: ModelFolder, info: DetectorInfo, chunk: _Chunk) -> FrameScores:
    scores = np.zeros((2, len(chunk.samples), chunk.frames.stop - chunk.frames.start), "f4")
    for channel in distinct(chunk.samples):
        scores[:, channel] = _score_channel(folder, info, chunk.samples[channel])[:, chunk.frames]
    return FrameScores(*scores)


def _score_channel(folder: ModelFolder, info: DetectorInfo, samples: Samples) -> Array:
    if info.cascade:
        return Cascade(folder, info.cascade, info.stride).close(samples)
    log_mel = decibels(folder.front_end.power(samples))
    if spare := -len(log_mel) % info.stride:
        log_mel = np.pad(log_mel, ((0, spare), (0, 0)), mode="edge")
    return np.vstack(folder.run(log_mel=log_mel[None]))
