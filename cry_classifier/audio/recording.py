"""The one audio reader: any supported file as a stream of clean float blocks.

The decoding libraries load on first use, so training from prepared features needs none of them.
"""

import io
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from cry_classifier.audio.blocks import BLOCK_VALUES, NOT_FINITE, Block, check_limits
from cry_classifier.audio.channels import with_channels
from cry_classifier.audio.decoding import decode_file
from cry_classifier.audio.resampling import resample
from cry_classifier.common.errors import InputError
from cry_classifier.common.parallel import stop_if_abandoned
from cry_classifier.common.units import AnyPath, Samples, Seconds

# Every decoder's first block holds this many, so that a file and its array get the same offset.
OFFSET_SAMPLES = BLOCK_VALUES // 4
MAX_CACHED_VALUES = 16 * BLOCK_VALUES
# Far above any real scale of float audio, and low enough for its power to fit float32.
MAX_AMPLITUDE = 1e12


class Recording:
    """An audio file that can be read any number of times, in flat memory.

    `rate` is known after the first block; `duration` and `notes` after one whole read.
    Reading raises `InputError` if the file cannot be used.
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        self.rate = 0
        self.duration: Seconds = 0.0
        self.notes: set[str] = set()
        self._cached: list[Block] | None = None

    def blocks(self, rate: int | None = None, flat_to: float | None = None) -> Iterator[Samples]:
        """Yield (channels, samples) blocks at `rate`, or at the file's own first rate.

        Giving `flat_to`, the highest frequency that will be used, makes resampling cheaper.
        """
        for own_rate, run in groupby(self._cached or self._decode(), lambda block: block.rate):
            samples = (block.samples for block in run)
            yield from resample(samples, own_rate, rate or self.rate, flat_to)

    def read(self, rate: int | None = None) -> Samples:
        """The whole recording as (channels, samples)."""
        return np.concatenate(list(self.blocks(rate)), axis=1)

    def _decode(self) -> Iterator[Block]:
        kept: list[Block] = []
        duration, values, offset = 0.0, 0, None
        for block in self._raw_blocks():
            stop_if_abandoned()
            samples = block.samples if block.from_integers else self._finite(block.samples)
            if samples.size == 0:
                continue
            check_limits(block.rate, len(samples), duration)
            duration += samples.shape[1] / block.rate
            if offset is None:
                # A DC offset would become a click wherever the audio is padded or resampled.
                self.rate = block.rate
                first = samples[:, :OFFSET_SAMPLES]
                offset = first.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
            if len(samples) != len(offset):
                samples = with_channels(samples, len(offset))
            samples -= offset
            block = Block(block.rate, samples)
            values += samples.size
            if values <= MAX_CACHED_VALUES:
                kept.append(block)
            else:
                kept.clear()
            yield block
        if offset is None:
            raise InputError("the file holds no sound, only a header; record it again")
        self.duration, self._cached = duration, kept

    def _raw_blocks(self) -> Iterator[Block]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError("this is not a regular file; for a stream, use `cry listen -`")
            with self.path.open("rb", buffering=0) as file:
                yield from decode_file(file, self.notes)
        except OSError as error:
            raise InputError(f"cannot read the file ({error.strerror}); check the path") from error

    def _finite(self, samples: Samples) -> Samples:
        if samples.size and not -MAX_AMPLITUDE < samples.min() <= samples.max() < MAX_AMPLITUDE:
            self.notes.add(NOT_FINITE)
            return np.where(np.abs(samples) < MAX_AMPLITUDE, samples, np.float32(0))
        return samples


def wav_bytes(samples: Samples, rate: int, subtype: str = "PCM_16") -> bytes:
    """Encode in memory, so that a full disk is an ordinary OSError when the bytes are written."""
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, samples.T, rate, subtype, format="WAV")
    return buffer.getvalue()
