"""The headers of WAV, Wave64, AIFF and CAF, whose faults libraries pass over in silence."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from cry_classifier.audio.blocks import TRUNCATED, UNFINISHED
from cry_classifier.audio.parts import Part
from cry_classifier.audio.pcm import PCM_FORMATS, PcmFormat
from cry_classifier.common.errors import InputError

MAX_CHUNKS = 1000  # No real file has as many before its sound.
ENDLESS = 1 << 62
EXTENSIBLE = 0xFFFE
WAV_KINDS = {1: "signed", 3: "float", 6: "alaw", 7: "mulaw"}
APPLE_KINDS = {
    **dict.fromkeys((b"", b"none", b"twos", b"sowt", b"in24", b"in32", b"lpcm"), "signed"),
    **{b"fl32": "float", b"fl64": "float", b"alaw": "alaw", b"ulaw": "mulaw"},
}

Order = Literal["<", ">"]


class Encoding(NamedTuple):
    rate: int
    channels: int
    pcm: PcmFormat | None
    """None if the sound is compressed."""


@dataclass(frozen=True)
class Header:
    encoding: Encoding
    sound: range
    """Its bytes in the file."""
    mended: Part
    """The file as it would be had the header been finished."""
    is_wav: bool


def _encoding(rate: float, channels: int, kind: str | None, width: int, order: Order) -> Encoding:
    known = (pcm for pcm in PCM_FORMATS.values() if (pcm.kind, pcm.width) == (kind, width))
    pcm = next(known, None) if channels else None
    return Encoding(
        round(rate) if 0 < rate < 1e9 else 0, channels, pcm and replace(pcm, order=order)
    )


def _wav_encoding(chunk: bytes, order: Order) -> Encoding:
    tag, channels, rate, frame_bytes, bits = struct.unpack_from(f"{order}HHI4xHH", chunk)
    if tag == EXTENSIBLE:  # Writers of RIFX disagree on the order of these bytes.
        tag = max(chunk[24:28])
    width = -(-bits // 8)
    kind = "unsigned" if (tag, width) == (1, 1) else WAV_KINDS.get(tag)
    return _encoding(
        rate, channels, kind if frame_bytes == width * channels else None, width, order
    )


def _aiff_encoding(chunk: bytes, _: Order) -> Encoding:
    channels, bits, exponent, mantissa, codec = struct.unpack_from(">H4xHHQ4s", chunk)
    kind = APPLE_KINDS.get(codec.rstrip(b"\0").lower())
    rate = mantissa * 2.0 ** min(exponent - 16383 - 63, 0)  # an 80-bit float
    width = 1 if kind in ("alaw", "mulaw") else -(-bits // 8)
    return _encoding(rate, channels, kind, width, "<" if codec == b"sowt" else ">")


def _caf_encoding(chunk: bytes, _: Order) -> Encoding:
    rate, codec, flags, frame_bytes, channels, bits = struct.unpack_from(">d4sII4xII", chunk)
    kind = "float" if codec == b"lpcm" and flags & 1 else APPLE_KINDS.get(codec)
    width = bits // 8 if 8 * frame_bytes == bits * channels else 0
    return _encoding(rate, channels, kind, width, "<" if flags & 2 else ">")


@dataclass(frozen=True)
class _Layout:
    """How a format lays out its chunks."""

    signature: bytes
    order: Order
    encoding: Callable[[bytes, Order], Encoding] = _wav_encoding
    encoding_chunk: bytes = b"fmt "
    sound_chunk: bytes = b"data"
    sound_prefix: int = 0
    first_chunk: int = 12
    name_bytes: int = 4
    length_bytes: int = 4
    counts_head: bool = False
    alignment: int = 2

    @property
    def head_bytes(self) -> int:
        return self.name_bytes + self.length_bytes

    @property
    def byteorder(self) -> Literal["little", "big"]:
        return "little" if self.order == "<" else "big"

    def chunk(self, part: Part, position: int) -> tuple[bytes, range]:
        """The name of the chunk at `position`, and the bytes that it claims."""
        head, start = part.at(position, self.head_bytes), position + self.head_bytes
        length = int.from_bytes(head[self.name_bytes :], self.byteorder)
        length = max(length - self.counts_head * self.head_bytes, 0)
        return head[:4], range(start, start + min(length, ENDLESS))

    def padded_end(self, content: range) -> int:
        return content.stop + -len(content) % self.alignment

    def with_length(self, part: Part, start: int) -> Part:
        """`part` with the chunk whose content starts at `start` running to the end."""
        length = part.size - start + self.counts_head * self.head_bytes
        field = min(length, 256**self.length_bytes - 1).to_bytes(self.length_bytes, self.byteorder)
        return part.patched(start - self.length_bytes, field)


LAYOUTS = (
    _Layout(rb"(RIFF|RF64|BW64)....WAVE", "<"),
    _Layout(rb"RIFX....WAVE", ">"),
    _Layout(
        rb"riff.{20}wave",
        "<",
        first_chunk=40,
        name_bytes=16,
        length_bytes=8,
        counts_head=True,
        alignment=8,
    ),
    _Layout(rb"FORM....AIF[FC]", ">", _aiff_encoding, b"COMM", b"SSND", sound_prefix=8),
    _Layout(
        rb"caff",
        ">",
        _caf_encoding,
        b"desc",
        sound_prefix=4,
        first_chunk=8,
        length_bytes=8,
        alignment=1,
    ),
)


def read_header(part: Part, notes: set[str]) -> Header | None:
    """None for other formats, and for a header that leaves the sound undescribed."""
    head = part.at(0, 40)
    layout = next((each for each in LAYOUTS if re.match(each.signature, head, re.DOTALL)), None)
    if layout is None:
        return None
    position, long_length, encoding = layout.first_chunk, None, None
    for _ in range(MAX_CHUNKS):
        name, content = layout.chunk(part, position)
        if content.start > part.size:
            return None
        if name == b"ds64":  # RF64 keeps the sound's length here.
            long_length = int.from_bytes(part.at(content.start + 8, 7), "little")
        elif name == layout.encoding_chunk:
            described = part.at(content.start, min(len(content), 40)).ljust(40, b"\0")
            encoding = layout.encoding(described, layout.order)
        elif name == layout.sound_chunk and encoding:
            if long_length is not None:
                content = range(content.start, content.start + long_length)
            start, stop = content.start + layout.sound_prefix, min(content.stop, part.size)
            if name == b"SSND":  # It may state some more bytes to skip.
                start += int.from_bytes(part.at(content.start, 4))
            if _is_unfinished(part, layout, content, notes):
                part, stop = layout.with_length(part, content.start), part.size
            return Header(encoding, range(start, stop), part, head[8:12] == b"WAVE")
        position = layout.padded_end(content)
    # FFmpeg would go on through any silence, 8 bytes at a time.
    raise InputError("its header is damaged and does not lead to any sound; export it again")


def _is_unfinished(part: Part, layout: _Layout, stated: range, notes: set[str]) -> bool:
    """Whether the sound goes on to the end of the file, whatever the header says."""
    if stated.stop > part.size:
        if _is_placeholder(len(stated)):
            return True
        notes.add(TRUNCATED)
        return False
    end = layout.padded_end(stated)
    # Some writers leave out the bytes that pad a chunk.
    if part.size - end <= 8 or any(_is_metadata(part, layout, at) for at in (end, stated.stop)):
        return False
    notes.add(UNFINISHED)
    return True


def _is_placeholder(length: int) -> bool:
    """Writers to a pipe state about the longest length that they can."""
    return any(0 <= limit - length <= 1 << 24 for limit in (1 << 31, 1 << 32, ENDLESS))


def _is_metadata(part: Part, layout: _Layout, position: int) -> bool:
    name, content = layout.chunk(part, position)
    is_chunk = name.strip().replace(b"_", b"").isalnum() and content.stop <= part.size + 8
    return is_chunk or name.startswith((b"ID3", b"TAG", b"APET", b"(c) "))
