"""What a file's own metadata says of when it was recorded."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from cry_classifier.audio.parts import Part
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Seconds

MAX_CHUNKS, MAX_TEXT_BYTES, HEAD_BYTES = 100, 1 << 16, 1 << 13
AUDIOMOTH = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \(UTC(?:([+-])(\d\d?)(?::([ \d]\d))?)?\)"
)
# The model's name, and then the start and the end as YYMMDDHHMMSS.
OLYMPUS = re.compile(rb"(?:olym|XOLY).{30,60}?(?<!\d)(\d{12})\d{12}", re.DOTALL)
# These put the time of the export in a Broadcast Wave header.
EDITORS = re.compile(rb"(?i)reaper|pro ?tools|adobe|logic|nuendo|cubase|ardour|wavelab|izotope")


@dataclass(frozen=True)
class Stamp:
    """A start as a device stated it. In UTC, it says nothing of the local clock."""

    time: datetime
    source: str
    zone_of_name: bool = False
    """Whether the device is known to name its files in this time's zone."""


def is_set(time: datetime) -> bool:
    """A clock that nobody set counts from 1904, 1970, 1980, 2000 or 2001."""
    return 1980 < time.year < 2100 and (time.year, time.month) not in ((2000, 1), (2001, 1))


def read_head(path: Path) -> bytes:
    """The start of a file, where a recorder leaves its name. Empty if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(HEAD_BYTES)
    return b""


def recorded_at(path: Path, duration: Seconds | None = None, quick: bool = False) -> Stamp | None:
    """The start, if the file states one. `quick` looks only at a recorder's own headers.

    Android states the end, so `duration` is subtracted; by default the one that the file states.
    """
    # Whoever decodes the file reports its faults.
    with suppress(OSError, InputError), path.open("rb") as file:
        part = Part(file, 0, path.stat().st_size)
        for stamp in _stamps(part, duration, quick):
            if is_set(stamp.time):
                return stamp
    return None


def _stamps(part: Part, duration: Seconds | None, quick: bool) -> Iterator[Stamp]:
    """The most telling come first."""
    head, chunks = part.at(0, HEAD_BYTES), dict(_wav_chunks(part))
    # Converters keep the comment, in a tag of their own format.
    if said := AUDIOMOTH.search((head + chunks.get(b"LIST", b"")).decode("latin-1")):
        offset = timedelta(hours=int(said[3] or 0), minutes=int(said[4] or 0))
        with suppress(ValueError):
            zone = timezone(-offset if said[2] == "-" else offset)
            time = datetime.strptime(said[1], "%H:%M:%S %d/%m/%Y").replace(tzinfo=zone)
            yield Stamp(time, "its AudioMoth comment", zone_of_name=True)
    if guano := re.search(rb"(?m)^\s*Timestamp\s*:(.*)", chunks.get(b"guan", b"")):
        yield from _iso(guano[1].decode("latin-1"), "its GUANO timestamp")
    if (bext := chunks.get(b"bext")) and not EDITORS.search(bext[256:288]):
        fields = re.fullmatch(rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)", bext[320:338])
        if fields and fields.groups()[3:] != (b"00",) * 3:  # Midnight stands for no time.
            text = b"%b-%b-%bT%b:%b:%b" % fields.groups()
            yield from _iso(text.decode(), "its Broadcast Wave header")
    if olympus := OLYMPUS.search(head):
        with suppress(ValueError):
            yield Stamp(datetime.strptime(olympus[1].decode(), "%y%m%d%H%M%S"), "its Olympus tag")
    if not quick and head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide"):
        yield from _mp4_stamps(part, duration)


def _mp4_stamps(part: Part, duration: Seconds | None) -> Iterator[Stamp]:
    from cry_classifier.audio.tracks import open_track

    container, track = open_track(part, set())
    with container:
        tags, handler = dict(container.metadata), track.metadata.get("handler_name")
        length = timedelta(seconds=duration or (container.duration or 0) / 1e6)
    # Apple's own dates outlast an export, which renews the creation time.
    yield from _iso(tags.get("com.apple.quicktime.creationdate", ""), "its QuickTime creation date")
    memo_date = _box(part, range(part.size), b"moov", b"udta", b"date")
    text = part.at(memo_date.start, min(len(memo_date), 40)).decode("latin-1")
    yield from _iso(text, "its Voice Memos date")
    # FFmpeg joins a tag that stands twice.
    for created in _iso(tags.get("creation_time", "").split(";")[0], "its MP4 creation time"):
        time = created.time.replace(tzinfo=created.time.tzinfo or UTC)
        if not is_set(time):
            return
        if handler == "SoundHandle" or any(key.startswith("com.android.") for key in tags):
            yield Stamp(time - length, f"{created.source} less its length (Android states the end)")
        else:
            yield Stamp(time, created.source)


def _iso(text: str, source: str) -> Iterator[Stamp]:
    if re.search(r"[T ]\d\d:?\d\d", text := text.strip("\0 \t\r\n")):
        with suppress(ValueError):
            yield Stamp(datetime.fromisoformat(text), source)


def _wav_chunks(part: Part) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each chunk of metadata, before or after the sound."""
    head, position = part.at(0, 36), 12
    for _ in range(MAX_CHUNKS if head[8:12] == b"WAVE" else 0):
        if len(chunk := part.at(position, 8)) < 8:
            return
        name, length = chunk[:4], int.from_bytes(chunk[4:], "little")
        if name == b"data" and head[12:16] == b"ds64":
            length = int.from_bytes(head[28:36], "little")
        elif name in (b"bext", b"guan", b"LIST"):
            yield name, part.at(position + 8, min(length, MAX_TEXT_BYTES))
        position += 8 + length + length % 2


def _box(part: Part, within: range, name: bytes, *inner: bytes) -> range:
    """The content of an MP4 box, by the names that lead to it. Empty if there is none."""
    position = within.start
    while position + 8 <= within.stop:
        head = part.at(position, 16)
        size, skip = int.from_bytes(head[:4]), 8
        if size == 1:
            size, skip = int.from_bytes(head[8:]), 16
        if size < skip or position + size > within.stop:
            break
        if head[4:8] == name:
            content = range(position + skip, position + size)
            return _box(part, content, *inner) if inner else content
        position += size
    return range(0)
