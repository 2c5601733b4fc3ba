"""From audio at a detector's own rate to scores for each frame, offline or as a stream.

Nothing outside this module knows about chunks, context or the network's inputs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cry_classifier.audio.channels import distinct
from cry_classifier.audio.cutting import gathered
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.section import Count, Section, Share
from cry_classifier.features.mel import decibels
from cry_classifier.inference.model_folder import ModelFolder

CHUNK_FRAMES = 6000
STEP_FRAMES = 4
HEAP_BYTES = 16 << 20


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
        for block in gathered(blocks, CHUNK_FRAMES * folder.front_end.hop // 2):
            yield from chunker.push(block)
        yield from chunker.close()

    return map_in_threads(lambda chunk: _score(folder, info, chunk), chunks(), threads)


class FrameStream:
    """Gives the frames of `score_frames`, each as soon as the audio that it depends on is in."""

    def __init__(self, folder: ModelFolder, info: DetectorInfo) -> None:
        self._folder, self._info = folder, info
        self._chunker = _Chunker(folder, info, STEP_FRAMES)

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next step needs. A caller can hold its audio until then."""
        return self._chunker.samples_wanted

    def push(self, block: Samples) -> list[FrameScores]:
        """Take a (channels, samples) block of any length."""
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

    def push(self, block: Samples) -> Iterator[_Chunk]:
        hop = self._front_end.hop
        self._held = np.concatenate([self._held, block], axis=1) if self._held.size else block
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
        log_mel = decibels(folder.front_end.power(chunk.samples[channel]))
        if spare := -len(log_mel) % info.stride:
            log_mel = np.pad(log_mel, ((0, spare), (0, 0)), mode="edge")
        scores[:, channel] = np.vstack(folder.run(log_mel=log_mel[None]))[:, chunk.frames]
    return FrameScores(*scores)
