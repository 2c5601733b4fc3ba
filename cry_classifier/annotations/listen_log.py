"""The log of `cry listen`: each cry, and the time that was really heard. See docs/formats.md.

A line holds one stretch of time with all of its cries, so a line that is lost leaves that time
unheard, and never makes it look quiet.
"""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from cry_classifier.annotations.annotation import Annotation, Provenance
from cry_classifier.annotations.events import Event
from cry_classifier.common.errors import InputError
from cry_classifier.common.text import slug
from cry_classifier.common.units import AnyPath, Seconds, Span

log = logging.getLogger(__name__)

FORMAT = 1
KEY = "cry-log"
SUFFIX = ".cries.jsonl"
MAX_GAP = timedelta(hours=1)
"""A longer gap starts another annotation."""


class LoggedCry(NamedTuple):
    start: datetime
    end: datetime
    score: float


@dataclass(frozen=True)
class Stretch:
    """A time that was heard without a break. Its times have fixed UTC offsets."""

    start: datetime
    end: datetime
    cries: tuple[LoggedCry, ...] = ()


class LogWriter:
    """Appends to one file for each local day. A stretch is on the disk when `append` returns."""

    def __init__(self, folder: AnyPath, name: str, provenance: Provenance) -> None:
        self.folder, self._name = Path(folder), name
        self._header = {KEY: FORMAT, "name": name, "provenance": asdict(provenance)}
        self._left_at: tuple[Path, int] | None = None

    def path_of(self, day: date) -> Path:
        return self.folder / f"{slug(self._name)}-{day}{SUFFIX}"

    def append(self, stretch: Stretch) -> None:
        cries = [_times(cry) | {"score": cry.score} for cry in stretch.cries]
        text = json.dumps(_times(stretch) | {"cries": cries}) + "\n"
        path = self.path_of(stretch.start.date())
        self.folder.mkdir(parents=True, exist_ok=True)
        size = path.stat().st_size if path.exists() else 0
        if self._left_at != (path, size):
            # The line break shuts off whatever a power cut left unfinished.
            text = "\n" * bool(size) + json.dumps(self._header) + "\n" + text
        try:
            with path.open("ab") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
                self._left_at = (path, file.tell())
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)  # A full disk takes half a line, which reads as damage.
            raise
        if not size and os.name == "posix":
            _sync_folder(self.folder)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _times(span: Stretch | LoggedCry) -> dict[str, Any]:
    return {key: getattr(span, key).isoformat("T", "milliseconds") for key in ("start", "end")}


def is_log(path: AnyPath) -> bool:
    """Whether this is a log file, or a folder with log files directly in it."""
    return bool(log_files(path))


def log_files(path: AnyPath) -> list[Path]:
    path = Path(path)
    files = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
    return [file for file in files if file.is_file() and _is_log_file(file)]


def _is_log_file(path: Path) -> bool:
    if path.name.endswith(SUFFIX):
        return True
    try:
        with path.open("rb") as file:
            return f'{{"{KEY}":'.encode() in file.read(32)
    except OSError:
        return False


def read_log(path: AnyPath) -> list[Annotation]:
    """What a log file, or a folder of them, holds, in order of name and time.

    An annotation runs on over midnight and over restarts. Another begins after an hour without
    sound, and where the model, its rules or the UTC offset changed.
    """
    if not (files := log_files(path)):
        raise InputError(f"{path} is not a log of `cry listen --log`, and holds none.")
    entries = (entry for file in files for entry in _entries(file))
    ordered = sorted(entries, key=lambda entry: (entry.name, entry.stretch.start))
    return [_annotation(run) for run in _runs(ordered)]


class _Entry(NamedTuple):
    file: Path
    name: str
    provenance: Provenance
    stretch: Stretch


def _entries(path: Path) -> Iterator[_Entry]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    header, damaged = None, 0
    for line in filter(bytes.strip, lines):
        try:
            stored = json.loads(line.strip(b"\0"))  # A power cut can leave zeros in a file.
            if KEY in stored:
                if stored[KEY] > FORMAT:
                    raise InputError(f"{path} is from a newer release. Upgrade cry to read it.")
                header = str(stored["name"]), Provenance.from_json(stored["provenance"])
            elif header:
                cries = (LoggedCry(*_span(cry), float(cry["score"])) for cry in stored["cries"])
                yield _Entry(path, *header, Stretch(*_span(stored), tuple(cries)))
            else:
                damaged += 1
        except (ValueError, KeyError, TypeError):
            damaged += 1
    if damaged:
        log.warning("%s has %d damaged line(s), whose time counts as not recorded.", path, damaged)


def _span(stored: dict[str, Any]) -> tuple[datetime, datetime]:
    start, end = (datetime.fromisoformat(stored[key]) for key in ("start", "end"))
    if start.tzinfo is None or end < start:
        raise ValueError(stored)
    return start, end


def _runs(entries: Iterable[_Entry]) -> Iterator[list[_Entry]]:
    def kind(entry: _Entry) -> object:
        return entry.name, entry.provenance, entry.stretch.start.utcoffset()

    run: list[_Entry] = []
    for entry in entries:
        if run and (
            kind(entry) != kind(run[-1]) or entry.stretch.start - run[-1].stretch.end > MAX_GAP
        ):
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _annotation(run: list[_Entry]) -> Annotation:
    first = run[0]

    def seconds(time: datetime) -> Seconds:
        return max(round((time - first.stretch.start).total_seconds(), 3), 0.0)

    observed: list[Span] = []
    for entry in run:
        start, end = seconds(entry.stretch.start), seconds(entry.stretch.end)
        if observed and start <= observed[-1][1]:
            start, end = observed[-1][0], max(observed.pop()[1], end)
        observed.append((start, end))
    cries = sorted({cry for entry in run for cry in entry.stretch.cries})
    events = [Event(seconds(cry.start), seconds(cry.end), cry.score) for cry in cries]
    return Annotation(
        events=events,
        duration=max([observed[-1][1], *(event.end for event in events)]),
        observed=observed,
        file=str(first.file),
        start_time=first.stretch.start,
        child=first.name,
        provenance=first.provenance,
    )
