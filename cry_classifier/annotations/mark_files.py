"""Which file of a folder holds a recording's marks, and which of a file's marks are its own."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path, PureWindowsPath

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.formats import rttm_id
from cry_classifier.annotations.reading import read_annotations
from cry_classifier.common.errors import InputError
from cry_classifier.common.outputs import (
    EDITED,
    JournalEntry,
    Source,
    numbered,
    output_names,
    with_suffix,
)
from cry_classifier.common.storage import file_digest, short_digest

is_file = os.path.isfile  # Path.is_file raises an error for a name that is too long.

LABEL_SUFFIXES = (".TextGrid", ".textgrid", ".txt", ".TXT")
EDITOR_SUFFIXES = (".eaf", ".selections.txt")
DATA_SUFFIXES = (".csv", ".rttm", ".json", ".its")
SUFFIXES = (*LABEL_SUFFIXES, *EDITOR_SUFFIXES, *DATA_SUFFIXES)
MAX_NAMED = 3


class Rank(IntEnum):
    """Of a recording's files, those of the first rank count."""

    LABELS_BY_HAND = 0
    """A TextGrid or Audacity file that a person made or changed, or an ELAN or Raven file that
    `detect` wrote and a person may have changed."""
    OTHER_BY_HAND = 1
    UNEDITED_LABELS = 2
    OTHER_DATA = 3
    """CSV, RTTM, JSON or .its, which a program may have made as well as a person."""
    UNEDITED = 4
    NOT_MARKS = 5


def files_of(folder: Path, recording: Path, source: Source | None) -> tuple[list[Path], bool]:
    """The files with the best claim to be its marks, and whether they are unedited output."""
    owner, found = None, []
    # The longest tail of the recording's path comes first, for folders that mirror the audio's.
    for name in reversed(output_names(recording)):
        base = folder / name
        ranks = dict(_ranked(folder / name.with_name(recording.stem)))
        entry = JournalEntry.read(folder, "detect", name)
        if entry and entry.source.fingerprint != (source or Source.of(recording)).fingerprint:
            owner = entry.source.path if _files_named(base) else owner
        else:
            ranks |= _ranked(base, entry, is_output=True)
        found += [ranks] if ranks else []
        if any(_is_labels(file) and rank != Rank.NOT_MARKS for file, rank in ranks.items()):
            found = [ranks]
            break
    for ranks in sorted(found, key=lambda ranks: min(ranks.values()) == Rank.NOT_MARKS):
        best = min(ranks.values())
        files = [file for file, rank in ranks.items() if rank == best]
        return files, best in (Rank.UNEDITED_LABELS, Rank.UNEDITED)
    if owner:
        raise InputError(
            f"the marks named {recording.name} in {folder} were made for other audio, from "
            f"{owner}; if they do fit this file, give their own path to --truth"
        )
    raise InputError(
        f"{folder} has no {recording.stem}.TextGrid or {recording.stem}.txt, nor marks of that "
        "name in another format"
    )


def _ranked(
    base: Path, entry: JournalEntry | None = None, is_output: bool = False
) -> Iterator[tuple[Path, Rank]]:
    written = entry.suffixes if entry else []
    digests = dict(entry.files.values()) if entry else {}
    for file in _files_named(base, written):
        suffix = file.name.removeprefix(base.name)
        if suffix in digests and file_digest(file) == digests[suffix]:
            yield file, Rank.UNEDITED_LABELS if _is_labels(file) else Rank.UNEDITED
        elif _is_labels(file):
            yield file, Rank.NOT_MARKS if _is_prose(file) else Rank.LABELS_BY_HAND
        elif file.suffix not in DATA_SUFFIXES:
            yield file, Rank.LABELS_BY_HAND if is_output else Rank.OTHER_BY_HAND
        elif suffix in written:
            yield file, Rank.OTHER_BY_HAND
        else:
            yield file, Rank.OTHER_DATA if _holds_marks(file) else Rank.NOT_MARKS


def _files_named(base: Path, more_suffixes: Iterable[str] = ()) -> list[Path]:
    suffixes = [*SUFFIXES, *(suffix for suffix in more_suffixes if suffix.endswith(SUFFIXES))]
    series = [numbered(f"{EDITED}.".join(suffix.rsplit(".", 1))) for suffix in SUFFIXES]
    series.append(f".Table.{number}.selections.txt" for number in count(1))  # Raven's own names
    for each in series:
        suffixes += takewhile(lambda suffix: is_file(with_suffix(base, suffix)), each)
    # Where case does not count, two suffixes name one file.
    files = filter(is_file, (with_suffix(base, suffix) for suffix in suffixes))
    return list({_identity(file): file for file in reversed(list(files))}.values())[::-1]


def _identity(file: Path) -> object:
    return file.stat().st_ino or str(file).casefold()


def _is_labels(file: Path) -> bool:
    is_raven = re.search(r"\.selections(\.edited)?(\.\d+)?\.txt$", file.name)
    return file.suffix in LABEL_SUFFIXES and not is_raven


def _is_prose(file: Path) -> bool:
    """Notes that happen to have the recording's name: text in which no line has two times."""
    if file.suffix.lower() != ".txt":
        return False
    data = file.read_bytes().replace(b"\0", b"")
    return bool(data.strip()) and not re.search(rb'\d"?[ \t,;]+"?\d', data)


def _holds_marks(file: Path) -> bool:
    with suppress(InputError):
        return bool(_by_stem(file))
    return False


def marks_in(file: Path, recording: Path) -> Annotation | None:
    """The marks that `file` has for this recording, whose `file` is the name that it goes by there.

    None if the format lists only recordings that have marks, and this one is not listed.
    """
    by_stem = _by_stem(file)
    if "" in by_stem:  # The format names no recording.
        return by_stem[""][0]
    for name in _rttm_ids(recording):
        if listed := [marks for marks in by_stem.get(name, ()) if marks.recording_id]:
            return listed[0]
    if fitting := _closest(by_stem.get(recording.stem, []), recording):
        if len(fitting) > 1:
            raise InputError(f"{file} has marks for {_named(fitting)}, and either may be this one")
        return fitting[0]
    every = [marks for group in by_stem.values() for marks in group]
    if len(every) == 1 and file.name.startswith(f"{recording.stem}."):
        return every[0]
    if every[0].recording_id:
        return None
    raise InputError(not_named(file, recording))


def not_named(file: Path, recording: Path) -> str:
    every = [marks for group in _by_stem(file).values() for marks in group]
    return (
        f"{file} has marks for {_named(every)}, and not for {recording.name}; if they are its "
        f"marks, correct the name in the file"
    )


def _rttm_ids(recording: Path) -> Iterator[str]:
    """Those that `detect` can have given it, the most particular first."""
    for name in reversed(output_names(recording)):
        yield f"{rttm_id(name.stem)}-{short_digest(name.as_posix())}"
        yield from (rttm_id(each.as_posix()) for each in (name, name.parent / name.stem))


def _closest(candidates: list[Annotation], recording: Path) -> list[Annotation]:
    """Those whose paths end most like the recording's, which may have been moved or converted."""
    own = Path(os.path.abspath(recording))  # noqa: PTH100

    def likeness(marks: Annotation) -> tuple[int, bool]:
        named = PureWindowsPath(marks.file)  # It takes both kinds of slash.
        folders = zip(named.parent.parts[::-1], own.parent.parts[::-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], folders)))
        return shared, named.name == own.name

    def is_another(marks: Annotation) -> bool:
        named = Path(marks.file)
        is_alike = named.name == own.name and is_file(named) and is_file(own)
        return is_alike and Source.of(named).fingerprint != Source.of(own).fingerprint

    best = max(map(likeness, candidates), default=None)
    return [marks for marks in candidates if likeness(marks) == best and not is_another(marks)]


def _named(annotations: list[Annotation]) -> str:
    more = len(annotations) - MAX_NAMED
    return ", ".join(marks.file for marks in annotations[:MAX_NAMED]) + f" and {more} more" * (
        more > 0
    )


def _by_stem(file: Path) -> dict[str, list[Annotation]]:
    version = None
    with suppress(OSError):  # Reading it says what is wrong.
        status = file.stat()
        version = status.st_ino, status.st_size, status.st_ctime_ns
    # A file of a whole study is read once, and not once for each recording.
    is_large = version and version[1] > 1 << 16
    return (_read_by_stem if is_large else _read_by_stem.__wrapped__)(file, version)


@lru_cache(2)
def _read_by_stem(file: Path, version: object) -> dict[str, list[Annotation]]:
    by_stem: dict[str, list[Annotation]] = {}
    for marks in read_annotations(file):
        by_stem.setdefault(marks.recording_id or PureWindowsPath(marks.file).stem, []).append(marks)
    return by_stem
