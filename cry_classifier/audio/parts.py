"""Recordings that were joined end to end, as `cat` does. Decoders stop after the first."""

import io
import re
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import BinaryIO, Self

HEAD_BYTES = 64
SCAN_BYTES = 1 << 18
MIN_FILE_BYTES = 1024


class Part:
    """A range of a file's bytes, as a file of its own."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self.name, self.size = file.name, stop - start
        self._file, self._start, self._position = file, start, 0
        self._patch_at, self._patch = 0, b""

    def patched(self, position: int, content: bytes) -> Self:
        """A copy that reads as if `content` stood at `position`."""
        part = copy(self)
        part._patch_at, part._patch = position, content
        return part

    def between(self, start: int, stop: int) -> "Part":
        return Part(self._file, self._start + start, self._start + stop)

    def at(self, position: int, count: int) -> bytes:
        if (count := min(count, self.size - position)) <= 0:
            return b""
        self._file.seek(self._start + position)
        data = self._file.read(count)
        offset = self._patch_at - position
        if self._patch and -len(self._patch) < offset < count:
            before, patch = data[: max(offset, 0)], self._patch[max(-offset, 0) :]
            return (before + patch + data[len(before) + len(patch) :])[:count]
        return data

    def read(self, size: int = -1) -> bytes:
        data = self.at(self._position, self.size if size < 0 else size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = min(max((0, self._position, self.size)[whence] + offset, 0), self.size)
        return self._position

    def tell(self) -> int:
        return self._position

    def find(self, marker: bytes, start: int) -> Iterator[int]:
        for position in range(start, self.size, SCAN_BYTES):
            data, found = self.at(position, SCAN_BYTES + len(marker) - 1), -1
            while (found := data.find(marker, found + 1)) >= 0:
                yield position + found


def _chunk_length(part: Part) -> int:
    head = part.at(0, 28)
    size = head[20:28] if head[12:16] == b"ds64" else head[4:8]
    return 8 + int.from_bytes(size, "big" if head[:4] in (b"RIFX", b"FORM") else "little")


def _boxes_length(part: Part) -> int:
    position = 0
    while len(head := part.at(position, 16)) >= 8 and not (position and head[4:8] == b"ftyp"):
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if size < 8:
            break
        position += size
    return position


@dataclass(frozen=True)
class _Signature:
    pattern: bytes
    """Matches the start of such a file."""
    marker: bytes
    offset: int = 0
    """Where in the file `marker` stands. It is much faster to search for than `pattern`."""
    stated_length: Callable[[Part], int] | None = None
    """Saves the search, if the header is right."""
    after: bytes = b""
    """The next file starts only after these bytes."""

    def starts(self, part: Part, position: int) -> bool:
        return bool(re.match(self.pattern, part.at(position, HEAD_BYTES), re.DOTALL))


# MPEG streams, MP3 and AAC have no end, so their decoders go on into the next file.
SIGNATURES = (
    _Signature(rb"(RIFF|RIFX|RF64|BW64)....WAVE", b"WAVE", 8, _chunk_length),
    _Signature(rb"RIFF....AVI LIST", b"AVI LIST", 8, _chunk_length),
    _Signature(rb"FORM....AIF[FC]", b"AIF", 8, _chunk_length),
    _Signature(rb"\0\0\0.ftyp[ -~]{4}", b"ftyp", 4, _boxes_length),
    _Signature(rb"riff\x2e\x91\xcf\x11", b"riff\x2e\x91\xcf\x11"),  # Wave64
    _Signature(rb"caff\0\x01\0\0desc", b"desc", 8),
    _Signature(rb"\.snd\0\0..{5}\0\0\0[\x01-\x1b]", b".snd"),
    _Signature(rb"fLaC[\0\x80]\0\0\x22", b"fLaC"),
    _Signature(rb"FLV\x01.\0\0\0\x09", b"FLV\x01"),
    _Signature(rb"TTA1\x01\0", b"TTA1"),
    _Signature(rb"NIST_1A\n", b"NIST_1A\n"),
    _Signature(rb"Creative Voice File", b"Creative Voice File"),
    _Signature(rb"wvpk.{12}\0{4}.{5}[\x18-\x1f]", b"wvpk"),  # WavPack's block at time 0
    _Signature(rb"#!AMR(-WB)?\n", b"#!AMR"),
    _Signature(rb"\x1a\x45\xdf\xa3.{1,40}(matroska|webm)", b"\x1a\x45\xdf\xa3"),
    _Signature(rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),  # ASF
    _Signature(rb"\xb7\xd8\0\x20\x37\x49\xda\x11", b"\xb7\xd8\0\x20\x37\x49\xda\x11"),  # WTV
    _Signature(rb"FWS[\x01-\x32]....[\x50-\x88]\0", b"FWS"),  # SWF
    _Signature(rb"CWS[\x06-\x32]....\x78[\x01\x5e\x9c\xda]", b"CWS"),  # compressed SWF
    _Signature(rb"\.RMF\0\0\0[\x10\x12]", b".RMF"),  # RealMedia
    _Signature(rb"nut/multimedia container\0", b"nut/multimedia container"),
    _Signature(rb"MMMD....CNTI", b"CNTI", 8),  # SMAF, the ringtones of old phones
    # The formats of games: CRI's ADX, Argonaut's ASF, Nintendo's AST, Loki's SMJPEG and id's RoQ.
    _Signature(rb"\x80\0..\x03\x12\x04[\x01-\x06]\0[\0-\x02]", b"\x03\x12\x04", 4),
    _Signature(rb"ASF\0[\x01\x02]\0[\x01\x02]\0", b"ASF\0"),
    _Signature(rb"STRM....\0[\0\x01]\0\x10\0", b"STRM"),
    _Signature(rb"\0\nSMJPEG", b"SMJPEG", 2),
    _Signature(rb"\x84\x10\xff{4}.\0.\x10", b"\x84\x10\xff\xff\xff\xff"),
    # Westwood's AUD has no name. It starts with its rate, and each chunk has this marker.
    _Signature(
        rb"(\x11\x2b|\x22\x56|\x44\xac).{8}[\0-\x03][\x01\x63].{4}\xaf\xde\0\0", b"\xaf\xde\0\0", 16
    ),
    # An Ogg opens with a first page for each of its tracks.
    _Signature(rb"OggS\0\x02\0{8}", b"OggS\0\x02", after=b"OggS\0\0"),
)


def starts_a_file(head: bytes) -> bool:
    return any(re.match(signature.pattern, head, re.DOTALL) for signature in SIGNATURES)


def may_hold_another(part: Part, read_to: int) -> bool:
    """For a format with no signature here: whether its name comes again in what was not read."""
    head = part.at(0, HEAD_BYTES)
    # Other first bytes, such as a size or a stream's sync word, recur within one file.
    if not head[:3].isalpha() or starts_a_file(head):
        return False
    return next(part.find(head[:4], read_to), part.size) < part.size - MIN_FILE_BYTES


def parts(file: BinaryIO, size: int) -> Iterator[Part]:
    """Each recording in the file: nearly always one, the whole of it."""
    start = 0
    while start < size:
        stop = start + _first_length(Part(file, start, size))
        yield Part(file, start, stop)
        start = stop


def _first_length(rest: Part) -> int:
    own = next((signature for signature in SIGNATURES if signature.starts(rest, 0)), None)
    if own is None:
        return rest.size
    length = own.stated_length(rest) if own.stated_length else 0
    if length and (length == rest.size or starts_a_file(rest.at(length, HEAD_BYTES))):
        return length
    first = next(rest.find(own.after, 0), rest.size) if own.after else own.offset + 1
    starts = (found - own.offset for found in rest.find(own.marker, first))
    return next((start for start in starts if own.starts(rest, start)), rest.size)
