"""The one audio reader: any supported file as a stream of clean float blocks.

The decoding libraries load on first use, so training from prepared features needs none of them.
"""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cry_classifier.audio.blocks import BLOCK_VALUES, NOT_FINITE, Block, check_limits
from cry_classifier.audio.resampling import resample
from cry_classifier.common.errors import InputError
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
                samples = samples[np.arange(len(offset)) % len(samples)]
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
        import soundfile

        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError("this is not a regular file; for a stream, use `cry listen -`")
            with self.path.open("rb", buffering=0) as file:
                yield from _decode_file(file, self.notes)
        except OSError as error:
            raise InputError(f"cannot read the file ({error.strerror}); check the path") from error
        except soundfile.LibsndfileError as error:
            raise InputError(f"cannot decode it ({error.error_string}); export it again") from error

    def _finite(self, samples: Samples) -> Samples:
        if samples.size and not -MAX_AMPLITUDE < samples.min() <= samples.max() < MAX_AMPLITUDE:
            self.notes.add(NOT_FINITE)
            return np.where(np.abs(samples) < MAX_AMPLITUDE, samples, np.float32(0))
        return samples


def _decode_file(file: BinaryIO, notes: set[str]) -> Iterator[Block]:
    """Yield (channels, samples) blocks at their own rate, adding what was amiss to `notes`."""
    import soundfile

    from cry_classifier.audio.wav import decode_wav, outruns_header

    size = os.fstat(file.fileno()).st_size
    if size == 0:
        raise InputError("the file is empty (0 bytes); copy or record it again")
    head = file.read(512)
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise InputError("this is a web page, not audio; download the recording itself")

    is_wav = head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE"
    unfinished = is_wav and outruns_header(file, size, notes)
    if is_wav and not unfinished:
        file.seek(0)
        with suppress(soundfile.LibsndfileError):  # It may hold a codec that only FFmpeg has.
            return decode_wav(soundfile.SoundFile(os.dup(file.fileno())))

    from cry_classifier.audio.containers import decode_container

    return decode_container(file, notes, ignore_length=unfinished)


def wav_bytes(samples: Samples, rate: int, subtype: str = "PCM_16") -> bytes:
    """Encode in memory, so that a full disk is an ordinary OSError when the bytes are written."""
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, samples.T, rate, subtype, format="WAV")
    return buffer.getvalue()
