"""Any stretch of a recording, without decoding all that comes before it.

The times are those of `Recording.blocks`. A short cut through a file is taken only if it arrives
at the duration that `Recording` found. Any other file is read from its start.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from cry_classifier.audio.blocks import Block
from cry_classifier.audio.containers import TrackReader, decode_container, in_blocks
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.decoding import libsndfile_blocks, open_compressed_wav, pcm_blocks
from cry_classifier.audio.headers import Header, read_header
from cry_classifier.audio.mp3_index import landmarks
from cry_classifier.audio.parts import Part, parts
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.tracks import open_track
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import AnyPath, Array, Samples, Seconds, Span

TOLERANCE: Seconds = 0.002
MARGIN: Seconds = 1.0
"""A decoder and a resampler need some sound around a stretch to get it right."""
SHORT: Seconds = 20.0
"""No short cut is quicker than decoding this much."""
KEPT_BEHIND: Seconds = 180.0
READ_TOGETHER: Seconds = 60.0
MAX_STAMP_WOBBLE: Seconds = 0.06  # FFmpeg misplaces the Vorbis frames at a change of block size.
MAX_MP3_PADDING: Seconds = 0.25

ShortCut = Callable[[Seconds, Seconds], tuple[Seconds, Iterable[Block]] | None]
"""Gives blocks that cover a stretch and the time at which they start, or None if in doubt."""


class SeekableRecording:
    """Reads stretches of a file whose `duration` is known. Threads may share it."""

    def __init__(self, path: AnyPath, duration: Seconds) -> None:
        self.path, self.duration = Path(path), duration
        self._lock = threading.Lock()
        self._file: BinaryIO | None = None
        self._short_cut: ShortCut | None = None
        self._cursor: _Cursor | None = None

    def read(self, start: Seconds, end: Seconds, rate: int) -> Samples:
        """(channels, samples) from `start` to `end`, with silence outside the recording."""
        first, stop = round(start * rate), round(end * rate)
        with self._lock:
            samples = self._read(max(first, 0), max(stop, 0), rate)
        before = min(max(-first, 0), stop - first)
        return np.pad(samples, ((0, 0), (before, stop - first - before - samples.shape[1])))

    def read_each(self, spans: Iterable[Span], rate: int) -> Iterator[Samples]:
        """Like `read` for spans in order, with those that begin close together read at once."""
        for _, close_together in groupby(spans, lambda span: span[0] // READ_TOGETHER):
            ranges = [(round(start * rate), round(end * rate)) for start, end in close_together]
            first, stop = ranges[0][0], ranges[-1][1]
            samples = self.read(first / rate, stop / rate, rate)
            yield from (samples[:, start - first : end - first] for start, end in ranges)

    def close(self) -> None:
        """Let go of the file. Another read opens it again."""
        with self._lock:
            file, self._file, self._short_cut, self._cursor = self._file, None, None, None
            if file:
                file.close()

    def _read(self, first: int, stop: int, rate: int) -> Samples:
        # A short cut that fails is no error yet: reading from the start tells what is wrong.
        with suppress(InputError, OSError, av.FFmpegError):
            if self._file is None and self.duration > SHORT and self.path.is_file():
                self._file = self.path.open("rb", buffering=0)
                self._short_cut = _find_short_cut(self._file, self.duration)
            start = max(min(first / rate, self.duration) - MARGIN, 0)
            if self._short_cut and (found := self._short_cut(start, stop / rate + MARGIN)):
                skipped, last = round(found[0] * rate), round(self.duration * rate)
                wanted = (first - skipped, min(stop, last) - skipped)
                return next(excerpts(_Decoded(self.path, found[1]).blocks(rate), [wanted]))
        cursor, self._cursor = self._cursor, None  # One that raises cannot go on.
        if not (cursor and cursor.rate == rate and cursor.kept_from <= first):
            cursor = _Cursor(self.path, rate)
        samples, self._cursor = cursor.read(first, stop), cursor
        return samples


class _Decoded(Recording):
    """Blocks from within a file, cleaned and resampled as all others are."""

    def __init__(self, path: Path, blocks: Iterable[Block]) -> None:
        super().__init__(path)
        self._blocks = blocks

    def _raw_blocks(self) -> Iterator[Block]:
        return iter(self._blocks)


class _Cursor:
    """Reads from the start of a file. It stays where it is, for the reads near by that follow."""

    def __init__(self, path: Path, rate: int) -> None:
        self.rate, self.kept_from = rate, 0
        self._blocks, self._kept_to = Recording(path).blocks(rate), 0
        self._kept: deque[Samples] = deque()

    def read(self, first: int, stop: int) -> Samples:
        while self._kept_to < stop and (block := next(self._blocks, None)) is not None:
            self._kept.append(block)
            self._kept_to += block.shape[1]
            oldest = min(first, self._kept_to) - KEPT_BEHIND * self.rate
            while self.kept_from + self._kept[0].shape[1] < oldest:
                self.kept_from += self._kept.popleft().shape[1]
        return next(excerpts(self._kept, [(first - self.kept_from, stop - self.kept_from)]))


def _find_short_cut(file: BinaryIO, duration: Seconds) -> ShortCut | None:
    status = os.fstat(file.fileno())
    whole = Part(file, 0, status.st_size)
    if header := read_header(whole, set()):
        is_one_file = next(parts(file, whole.size)).size == whole.size
        return _by_samples(header, duration) if is_one_file else None
    container, track = open_track(whole, set())
    form = container.format.name.split(",")[0]
    if form in ("flac", "mov", "ogg"):
        return _by_stamps(whole, container, track, duration)
    with container:
        stated = float((track.duration or 0) * (track.time_base or 0))
    if form == "mp3" and (index := _mp3_landmarks(file.name, status.st_mtime_ns, whole.size)):
        # The decoder drops the encoder's padding where the header says that the file ends.
        padding = MAX_MP3_PADDING if stated > duration - MAX_MP3_PADDING else 0
        if -TOLERANCE < index[1][-1] - duration < padding + TOLERANCE:
            return partial(_between_landmarks, whole, *index)
    return None


def _by_samples(header: Header, duration: Seconds) -> ShortCut | None:
    """For WAV and its kin, where a sample's place can be worked out."""
    rate, channels, pcm = header.encoding

    def stretch(start: Seconds, _: Seconds) -> tuple[Seconds, Iterable[Block]] | None:
        first = int(start) * rate  # A whole second falls on a sample at every rate.
        if pcm:
            rest = replace(header, sound=header.sound[first * pcm.width * channels :])
            return int(start), pcm_blocks(header.mended, rest, pcm)
        if (sound := open_compressed_wav(header)) is None or not sound.seekable():
            return None
        sound.seek(first)
        return int(start), libsndfile_blocks(sound)

    return stretch if _ends_at(stretch, duration) else None


def _by_stamps(
    part: Part, container: av.container.InputContainer, track: av.AudioStream, duration: Seconds
) -> ShortCut | None:
    """For formats in which FFmpeg seeks to a frame and knows its time."""
    tick, origin = float(track.time_base or 0), 0.0

    def decode(end: Seconds) -> tuple[Seconds, Iterable[Block]] | None:
        frames, starts, elapsed = [], [], 0.0
        for frame, stamp, seconds in TrackReader(part, container, track, set()).frames():
            if frame is None:
                return None
            frames.append(frame)
            if stamp is not None:
                starts.append(stamp - origin - elapsed)
            elapsed += seconds
            if len(starts) > 20 and starts[-1] + elapsed > end:
                break
        if not starts or np.ptp(starts) > MAX_STAMP_WOBBLE:
            return None
        start = float(np.median(starts))
        is_steady = np.mean(np.abs(np.subtract(starts, start)) < TOLERANCE) > 0.75
        return (start, in_blocks(iter(frames))) if is_steady else None

    def stretch(start: Seconds, end: Seconds) -> tuple[Seconds, Iterable[Block]] | None:
        if start < 2 * MARGIN:  # Only a decoder that starts afresh drops the encoder's delay.
            return 0.0, decode_container(part, set())
        container.seek(round((origin + start - MARGIN) / tick), stream=track)
        found = decode(end)
        return found if found and found[0] <= start else None

    if not (beginning := decode(-np.inf)):
        return None
    origin = beginning[0]
    # Dropouts, which stamps count and `Recording` may not, leave an MP4 short of packets.
    packed = track.frames * track.codec_context.frame_size / track.codec_context.sample_rate
    has_dropouts = 0 < packed < duration - TOLERANCE
    return stretch if not has_dropouts and _ends_at(stretch, duration) else None


def _ends_at(short_cut: ShortCut, duration: Seconds) -> bool:
    if not (found := short_cut(duration - 3 * MARGIN, duration + MARGIN)):
        return False
    end, blocks = found
    for block in blocks:
        if (end := end + block.samples.shape[1] / block.rate) > duration + TOLERANCE:
            return False
    return end > duration - TOLERANCE


@lru_cache(maxsize=128)
def _mp3_landmarks(path: str, _modified: int, size: int) -> tuple[Array, Array] | None:
    with Path(path).open("rb", buffering=0) as file:
        return landmarks(Part(file, 0, size))


def _between_landmarks(
    part: Part, positions: Array, times: Array, start: Seconds, end: Seconds
) -> tuple[Seconds, Iterable[Block]] | None:
    first = np.searchsorted(times, start, "right") - 1
    last = min(int(np.searchsorted(times, end)), len(times) - 1)
    blocks = list(
        decode_container(part.between(int(positions[first]), int(positions[last])), set())
    )
    seconds = sum(block.samples.shape[1] / block.rate for block in blocks)
    return (times[first], blocks) if abs(times[first] + seconds - times[last]) < TOLERANCE else None
