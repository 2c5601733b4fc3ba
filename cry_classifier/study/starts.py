"""When a recording began, from its name or its metadata. docs/start-times.md has the rules."""

import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from cry_classifier.annotations import lena
from cry_classifier.audio.files import AUDIO_SUFFIXES, is_hidden
from cry_classifier.audio.metadata import is_set, read_head, recorded_at
from cry_classifier.common.errors import InputError
from cry_classifier.common.text import printable
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.study.written_times import DateOrder, WrittenTime, plain, written_times

__all__ = ["DateOrder", "Start", "find_start", "parse_start"]

log = logging.getLogger(__name__)

NAME = "its name"
# The time of the transfer to a computer, and the recorder's serial number.
LENA_EXPORT = re.compile(r"(?:(?<![a-z])e\d{8}_\d{6}_\d|(?<!\d)\d{8}_\d{6}_0)\d{5}(?!\d)")
NAMED_IN_UTC = re.compile(r"(?<![a-z])(pxl_|gmt|utc[-_ ]?)$")  # Pixel phones, Zoom meetings
# Zoom, Sony and Samsung recorders put the year first, whatever order the other files have.
YEAR_FIRST = re.compile(r"\d{6}(-\d{6}|_\d{4})(?!\d)|voice[ \d_]*\d{6}_\d{6}")
COUNTING_RECORDERS = re.compile(rb"TASCAM|OLYMPUS|XOLY|olym")
TIME_DIGITS = re.compile(r"([01]\d|2[0-3])[0-5]\d([0-5]\d(\d{3})?)?")
HEX_NAME = re.compile(r"[0-9A-F]{8}")
FIRST_AUDIOMOTH = 2017
MAX_DATED_FOLDERS = 4  # as in 2026/03/01/23/05.mp4
SAME_START = timedelta(minutes=2)


@dataclass(frozen=True)
class Start:
    time: datetime
    """Aware if its zone is known. In UTC it is the right moment, but may not be the local clock."""
    source: str
    """Where it came from, in words that follow "from", such as "its name"."""


def parse_start(text: str, source: str = "--start", order: DateOrder | None = None) -> Start:
    """A date with a time of day, as someone typed it or a spreadsheet saved it."""
    typed = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "", " ".join(plain(text).split()))
    for written in written_times(typed, order):
        if written.span == (0, len(typed)):
            return Start(_only_reading(written, repr(text)), source)
    raise InputError(
        f"{text!r} is not a date with a time of day. Write it as 2026-03-01 23:05, or with its "
        "offset from UTC as 2026-03-01T23:05+01:00."
    )


def start_by_modification(path: Path, duration: Seconds) -> Start:
    """For a file that ended when it was last changed."""
    ended = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return Start(ended - timedelta(seconds=duration), "its modification time")


def find_start(
    path: AnyPath, duration: Seconds | None = None, order: DateOrder | None = None
) -> Start | None:
    """The start in a recording's name or dated folders, else in its metadata, else None.

    Raises InputError if the day and the month could be either way round, and neither `order` nor
    the metadata says which. `duration` is by default the one that the file states.
    """
    path = Path(path).absolute()
    name = plain(path.stem)
    if LENA_EXPORT.search(name):
        return _lena_start(path)
    written, source = _in_name(path, name, order), NAME
    if not written:
        written, source = _below_dated_folders(path, name, order), "its name and folders"
    was_sent = bool(written) and name.startswith("whatsapp")
    is_settled = bool(written and len(written.readings) == 1 and not was_sent)
    stamp = recorded_at(path, duration, quick=is_settled)
    if written and is_settled:
        time = written.readings[0]
        if stamp and stamp.time.tzinfo and not time.tzinfo:
            zoned = time.replace(tzinfo=stamp.time.tzinfo)
            if stamp.zone_of_name or abs(zoned - stamp.time) < SAME_START:
                return Start(zoned, f"{source}, in the zone of {stamp.source}")
        return Start(time, source)
    if stamp and not (written and not was_sent and _is_far(stamp.time, written)):
        return Start(stamp.time, stamp.source)
    if written:
        source += " (when WhatsApp sent it)" * was_sent
        return Start(_only_reading(written, "its name"), source)
    return _hex_start(path) or _folder_start(path, order) or _lena_start(path)


def _only_reading(written: WrittenTime, where: str) -> datetime:
    if len(written.readings) > 1:
        days = " or ".join(f"{time.day} {time:%B %Y}" for time in written.readings)
        raise InputError(
            f"the date in {where} could be {days}; say which with --date-order dmy, mdy or ymd"
        )
    return written.readings[0]


def _is_far(time: datetime, written: WrittenTime) -> bool:
    """Whether it fits none of the readings, in any zone."""
    gaps = (time.replace(tzinfo=None) - each.replace(tzinfo=None) for each in written.readings)
    return min(map(abs, gaps)) > timedelta(hours=15)


def _times_in(text: str, order: DateOrder | None) -> list[WrittenTime]:
    return [each for each in written_times(text, order) if any(map(is_set, each.readings))]


def _in_name(path: Path, name: str, order: DateOrder | None) -> WrittenTime | None:
    usual = _times_in(name, None) if YEAR_FIRST.match(name) else []
    written = next(iter(usual or _times_in(name, order)), None)
    if not written or _is_counter(path, name, written.digits):
        return None
    if NAMED_IN_UTC.search(name[: written.span[0]]):
        readings = [time.replace(tzinfo=time.tzinfo or UTC) for time in written.readings]
        return WrittenTime(readings, written.span, None)
    return written


def _below_dated_folders(path: Path, name: str, order: DateOrder | None) -> WrittenTime | None:
    """A date in the folders and the time in the name, as cameras file their clips."""
    folders = "".join(f"{plain(folder)}/" for folder in path.parts[-1 - MAX_DATED_FOLDERS : -1])
    # A word may stand before the time, as in 2026-03-01/rec_23-05-10.wav.
    word = re.match(r"[^\W\d]*[-_ ]?(?=\d\d?[-_.:h]\d\d[-_.:m]\d\d|\d{6})|", name)
    skipped = word.end() if word else 0
    for written in _times_in(folders + name[skipped:], order):
        start, end = (at - len(folders) for at in written.span)
        if start < 0 < end:
            digits = written.digits and tuple(at - len(folders) + skipped for at in written.digits)
            # In 2026-03-01/01/02.wav, both numbers may well count something.
            is_split = name[skipped:][:end].isdigit() and end <= 2
            is_date = digits and name[digits[0] : digits[1]] in re.sub(r"\D", "", folders)
            if not (is_split or is_date or _is_counter(path, name, digits)):
                return written
    return None


def _is_counter(path: Path, name: str, digits: tuple[int, ...] | None) -> bool:
    """Sony's 260301_0105 has a time where Tascam's and Olympus's have the file's number."""
    if not digits:
        return False
    first, stop = digits
    own = name[first:stop]
    if len(own) > 4 and re.search(r"\d", name[:first]):
        return False  # Six digits after a date are a time, even just after midnight.
    if b"SONY IC RECORDER" in (head := read_head(path)):
        return False
    if len(own) == 4 and COUNTING_RECORDERS.search(head):
        return True
    series = sorted({own, *(other[first:stop] for other in _names_like(path, name))})
    if not all(map(TIME_DIGITS.fullmatch, series)):
        return True
    lowest, highest = int(series[0]), int(series[-1])
    # A count that passed a hundred would have had numbers that are no time, such as 0160.
    counts_up = lowest // 100 == highest // 100 and 0 < highest - lowest < 2 * len(series)
    return counts_up or 0 < highest < 100


def _hex_start(path: Path) -> Start | None:
    """Early AudioMoths name a file by its seconds since 1970. Other ids can look the same."""
    if not HEX_NAME.fullmatch(path.stem):
        return None
    names = sorted({path.stem, *filter(HEX_NAME.fullmatch, _recordings_in(path.parent))})
    own, first, last = (
        datetime.fromtimestamp(int(name, 16), UTC) for name in (path.stem, names[0], names[-1])
    )
    fits = first.year >= FIRST_AUDIOMOTH and last.year <= date.today().year
    return Start(own, "its AudioMoth name") if fits and not "".join(names).isdigit() else None


def _folder_start(path: Path, order: DateOrder | None) -> Start | None:
    """A folder that is named for the one recording in it."""
    name = plain(path.parent.name)
    if len(_recordings_in(path.parent)) > 1 or LENA_EXPORT.search(name):
        return None
    written, source = _in_name(path.parent, name, order), "its folder's name"
    return Start(_only_reading(written, source), source) if written else None


def _lena_start(path: Path) -> Start | None:
    with suppress(OSError, ElementTree.ParseError, KeyError, ValueError):
        runs = lena.sessions(ElementTree.parse(path.with_suffix(".its")).getroot())
        if lena.was_paused(runs):
            log.warning(
                "%s has no one start, since the LENA recorder was paused. Split it at the "
                "recordings of its .its file, and give their starts in a table.",
                printable(path.name),
            )
        elif runs and is_set(runs[0].clock):
            return Start(runs[0].clock, "its LENA .its file")
    return None


def _names_like(path: Path, name: str) -> list[str]:
    """The names beside it that differ only in their digits."""
    return _names_by_shape(path.parent, _changed(path.parent)).get(_shape(name), [])


def _recordings_in(folder: Path) -> list[str]:
    return _stems(folder, _changed(folder))


def _shape(name: str) -> str:
    return re.sub(r"\d", "0", name)


def _changed(folder: Path) -> int | None:
    with suppress(OSError):
        return folder.stat().st_mtime_ns
    return None


@lru_cache(16)
def _names_by_shape(folder: Path, changed: int | None) -> dict[str, list[str]]:
    by_shape: dict[str, list[str]] = {}
    for name in map(plain, _stems(folder, changed)):
        by_shape.setdefault(_shape(name), []).append(name)
    return by_shape


@lru_cache(16)
def _stems(folder: Path, changed: int | None) -> list[str]:
    """The recordings' names. A folder is listed again only when it has `changed`."""
    with suppress(OSError):
        files = (Path(name) for name in os.listdir(folder) if not is_hidden(name))  # noqa: PTH208
        return [file.stem for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    return []
