"""Sound from a pipe: raw PCM, or a stream with a header."""

import logging
import math
from collections.abc import Callable, Iterator
from io import BufferedIOBase, RawIOBase
from typing import Any

from cry_classifier.audio.arrays import checked_rate
from cry_classifier.audio.blocks import MAX_CHANNELS, Block
from cry_classifier.audio.parts import starts_a_file
from cry_classifier.audio.pcm import PCM_FORMATS
from cry_classifier.audio.pcm_check import likelier_options
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.units import Seconds
from cry_classifier.monitor.source import BLOCK

log = logging.getLogger(__name__)

HEAD_BYTES, MAX_READ = 64, 1 << 16
MP3_TAGS = (b"ID3\x03", b"ID3\x04")
STREAM_FORMATS = "aac,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpegts,nut,ogg,w64,wav"
CHECK_FRAMES = 9600  # a whole number of samples in every format
MIN_BYTE_VALUES = 12  # With fewer it is next to silence, which looks alike in every format.
NEEDS_RATE = "Raw PCM does not say its rate. Give it, as in: cry listen - --rate 16000"


class Pipe:
    """Sound from a binary stream. Raw PCM needs its `rate`, and by default is mono s16le.

    A header, such as that of WAV or Ogg, overrides the description. Nothing is ever dropped, so
    a recording may be sent faster than it plays.
    """

    is_live = False

    def __init__(
        self,
        stream: BufferedIOBase,
        rate: int | None = None,
        format: str | None = None,
        channels: int = 1,
    ) -> None:
        self._stream, self._channels, self._is_stated = stream, channels, format is not None
        self.wanted: Callable[[], Seconds] = lambda: 0.0
        """How much sound the monitor is waiting for. Waking for less costs more than scoring it."""
        self._rate = None if rate is None else checked_rate(rate)
        self._form = (format or "s16le").lower().replace("_", "")  # arecord writes S16_LE
        if self._form not in PCM_FORMATS:
            raise UsageError(f"Unknown PCM format {format!r}. Use: {', '.join(PCM_FORMATS)}.")
        if not 1 <= channels <= MAX_CHANNELS:
            raise UsageError(f"The channels must number 1 to {MAX_CHANNELS}, not {channels}.")

    def __str__(self) -> str:
        return "the pipe"

    def blocks(self) -> Iterator[Block]:
        if not (head := self._stream.read(HEAD_BYTES)):
            raise InputError("No sound arrived on standard input. Check the command that sends it.")
        has_header = head.startswith(MP3_TAGS) or starts_a_file(head)
        if has_header or self._rate is None:
            yield from self._decoded(head, has_header)
        else:
            pcm = PCM_FORMATS[self._form]
            frames = self._whole_frames(head, pcm.width * self._channels, self._rate)
            for data in self._checked(frames):
                yield Block(self._rate, pcm.decode(data, self._channels), pcm.kind != "float")

    def _decoded(self, head: bytes, has_header: bool) -> Iterator[Block]:
        import av

        from cry_classifier.monitor.demuxing import QUICK_LOOK, stream_blocks

        limits = {"format_whitelist": STREAM_FORMATS, "protocol_whitelist": "none"}
        options = QUICK_LOOK | limits | {"formatprobesize": str(MAX_READ)}
        is_heard, cause = False, "it holds none"
        try:
            with av.open(_Rejoined(head, self._stream), "r", options=options) as opened:
                for block in stream_blocks(opened, math.inf):
                    is_heard = True
                    yield block
        except av.FFmpegError as error:
            if is_heard:
                raise InputError(f"The piped stream broke off ({error.strerror}).") from None
            cause = str(error.strerror)
        if not (is_heard or has_header):
            raise UsageError(NEEDS_RATE)
        if not is_heard:
            raise InputError(
                f"No sound could be read from the piped stream ({cause}). Some files, such as "
                "M4A, cannot be read from a pipe: give those to `cry detect`."
            )

    def _whole_frames(self, held: bytes, frame_bytes: int, rate: int) -> Iterator[bytes]:
        size, more = round(BLOCK * rate) * frame_bytes, held
        while more:
            lacking = math.ceil(self.wanted() * rate) * frame_bytes - len(held)
            more = self._stream.read(lacking) if lacking > 0 else self._stream.read1(MAX_READ)
            held += more
            whole = len(held) // frame_bytes * frame_bytes
            if whole >= (size if more else 1):
                yield held[:whole]
                held = held[whole:]

    def _checked(self, frames: Iterator[bytes]) -> Iterator[bytes]:
        """Pass `frames` on, and check that the first sound looks like the format."""
        size, held = CHECK_FRAMES * PCM_FORMATS[self._form].width * self._channels, b""
        for data in frames:
            yield data
            held += data
            while len(held) >= size and len(set(held[:size])) < MIN_BYTE_VALUES:
                held = held[size:]
            if len(held) >= size:
                break
        if len(held) >= size // 8 and len(set(held[:size])) >= MIN_BYTE_VALUES:
            self._check(held[:size])
        yield from frames

    def _check(self, data: bytes) -> None:
        if not (options := likelier_options(data, self._form, self._channels)):
            return
        doubt = f"The input does not look like {self._channels}-channel {self._form}"
        if "--format" in options and not self._is_stated:
            raise InputError(
                f"{doubt}, so no cry would be heard. Try {options}. "
                f"If it is {self._form} after all, give --format {self._form}."
            )
        log.warning("%s, so cries may be missed. Try %s.", doubt, options)


class _Rejoined(RawIOBase):
    """A stream with its first bytes put back, whose reads return as soon as there is anything."""

    def __init__(self, head: bytes, stream: BufferedIOBase) -> None:
        self._head, self._stream = head, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._stream.read1(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        return len(data)
