"""The files that a job writes for one recording, and the journal that says whose they are.

The journal tells an old result, which a rerun replaces, from a person's work, which it keeps.
"""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

from cry_classifier.common.errors import InputError
from cry_classifier.common.storage import (
    GENERATED_MARK,
    PARTIAL_PREFIX,
    file_digest,
    json_text,
    read_json,
    short_digest,
    write_file,
)

JOURNAL, JOURNAL_FORMAT = ".cry-journal", 1
EARLIER = "cry-earlier"
EDITED = ".edited"
MAX_NAME_BYTES = 200  # leaves room for our suffixes in the usual 255
PROBES, PROBE_BYTES = 16, 1 << 16


@dataclass(frozen=True)
class Source:
    """Identifies a recording, also after it is moved or gone."""

    path: str
    """Absolute."""
    fingerprint: str
    """A digest of the file's size and of up to 1 MB of it, taken evenly."""

    @classmethod
    def of(cls, path: Path) -> Self:
        try:
            size = path.stat().st_size
            digest = hashlib.sha256(str(size).encode())
            with path.open("rb") as file:
                for position in range(0, size, max(size // PROBES, PROBE_BYTES)):
                    file.seek(position)
                    digest.update(file.read(PROBE_BYTES))
        except OSError as error:
            raise InputError(f"cannot read the file ({error.strerror}); check the path") from error
        return cls(os.path.abspath(path), digest.hexdigest()[:16])  # noqa: PTH100

    def is_at_same_place(self, earlier: "Source") -> bool:
        """Whether `earlier` had this path, or is this file before it was moved."""
        if os.path.realpath(earlier.path) == os.path.realpath(self.path):
            return True
        return earlier.fingerprint == self.fingerprint and not os.path.lexists(earlier.path)


@dataclass
class JournalEntry:
    """What was written under one output name."""

    source: Source
    files: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each suffix that was asked for, the suffix that the file got, and its SHA-256."""
    edited: list[str] = field(default_factory=list)
    """The suffixes that edited files were given when a new result took their names."""
    settings: str = ""
    result: Any = None

    @classmethod
    def read(cls, folder: Path, job: str, name: Path) -> Self | None:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = read_json(_entry_path(folder, job, name))
            if stored.pop("format") == JOURNAL_FORMAT:
                files = {wanted: (got, digest) for wanted, (got, digest) in stored["files"].items()}
                return cls(**stored | {"source": Source(**stored["source"]), "files": files})
        return None

    @property
    def suffixes(self) -> list[str]:
        return [suffix for suffix, _ in self.files.values()] + self.edited

    def to_text(self) -> str:
        return json_text({"format": JOURNAL_FORMAT, **asdict(self)})


def output_names(recording: Path) -> list[Path]:
    """The names that a recording's outputs can have: NAME, then PARENT/NAME, and so on."""
    *parents, name = Path(os.path.abspath(recording)).parts[1:]  # noqa: PTH100
    if len(os.fsencode(name)) > MAX_NAME_BYTES:
        name = f"{name[:40]}-{short_digest(name)}"
    return [Path(*parents[first:], name) for first in range(len(parents), -1, -1)]


def with_suffix(name: Path, suffix: str) -> Path:
    return Path(f"{name}{suffix}")


def numbered(suffix: str) -> Iterator[str]:
    """For ".txt": ".txt", ".2.txt", ".3.txt" and so on."""
    stem, _, extension = suffix.rpartition(".")
    yield suffix
    yield from (f"{stem}.{number}.{extension}" for number in count(2))


def remove_partial_files(folder: Path, recordings: Iterable[Path]) -> None:
    """Remove what a killed batch left of these recordings. Other shards' files are left alone."""
    if leftovers := list((folder / JOURNAL / "partial").glob(PARTIAL_PREFIX + "*")):
        ours = {_partial_path(folder, recording) for recording in recordings}
        for path in ours.intersection(leftovers):
            path.unlink(missing_ok=True)


class JournalledFiles(ABC):
    """Files that a new result replaces, unless a person made or edited them."""

    _entry: JournalEntry
    notes: list[str]

    @abstractmethod
    def path(self, suffix: str) -> Path: ...

    @abstractmethod
    def _save(self) -> None: ...

    def _write_file(self, path: Path, content: str | bytes) -> None:
        write_file(path, content)

    @property
    def existing(self) -> dict[str, Path]:
        """The files of the last result that are still there, by the suffix that was asked for."""
        paths = {wanted: self.path(got) for wanted, (got, _) in self._entry.files.items()}
        return {wanted: path for wanted, path in paths.items() if path.is_file()}

    def finished(self, settings: str) -> Any:
        """The result that was written with these settings, if all of its files are there."""
        is_whole = self._entry.settings == settings and len(self.existing) == len(self._entry.files)
        return self._entry.result if is_whole else None

    def write(
        self, files: Iterable[tuple[str, bytes]], settings: str = "", result: Any = None
    ) -> None:
        """Make `files`, as (suffix, content), the current result, in place of the last one."""
        self._entry.settings = ""
        written = {suffix: self._write_one(suffix, content) for suffix, content in files}
        for suffix in self._entry.files.keys() - written.keys():
            self._retire(suffix)
        self._entry.files, self._entry.settings, self._entry.result = written, settings, result
        self._save()

    def _write_one(self, wanted: str, content: bytes) -> tuple[str, str]:
        digest = hashlib.sha256(content).hexdigest()
        if last := self._entry.files.get(wanted):
            if last[1] == digest and self.path(last[0]).is_file():
                return last  # The result is unchanged, so a person's edits can stay in place.
            self._retire(wanted)
            self._save()  # Otherwise, after a kill, the new file would pass for an edited one.
        suffix = next(s for s in numbered(wanted) if _is_free_for(self.path(s), digest))
        self._write_file(self.path(suffix), content)
        if suffix != wanted:
            self.notes.append(
                f"{self.path(wanted)} is not known to be cry's own, so it was left alone; "
                f"the current result is {self.path(suffix).name}"
            )
        return suffix, digest

    def _retire(self, wanted: str) -> None:
        suffix, digest = self._entry.files.pop(wanted)
        if not (path := self.path(suffix)).is_file():
            return
        if file_digest(path) == digest:
            path.unlink()
            return
        stem, _, extension = wanted.rpartition(".")
        aside = next(s for s in numbered(f"{stem}{EDITED}.{extension}") if self._is_unused(s))
        path.rename(self.path(aside))
        self._entry.edited.append(aside)
        self.notes.append(f"your edits to {path} are now in {self.path(aside).name}")

    def _is_unused(self, suffix: str) -> bool:
        return not os.path.lexists(self.path(suffix))


class FolderFiles(JournalledFiles):
    """The files of a job that has one result for all of its inputs. A suffix is a whole name."""

    def __init__(self, folder: Path, journal_in: Path, job: str) -> None:
        self._folder, self._journal = folder, _entry_path(journal_in, job, Path())
        self._entry = JournalEntry.read(journal_in, job, Path()) or JournalEntry(Source("", ""))
        self.notes = []

    def path(self, suffix: str) -> Path:
        return self._folder / suffix

    def _save(self) -> None:
        write_file(self._journal, self._entry.to_text())


class OutputFiles(JournalledFiles):
    """One recording's files in an output folder. `notes` says what a person should know of them."""

    def __init__(self, folder: Path, job: str, source: Source, depth: int) -> None:
        """Take the name with `depth` parent folders, or a longer one if that is another's."""
        self._folder, self._job, self._entry = folder, job, JournalEntry(source)
        self.notes: list[str] = []
        names = output_names(Path(source.path))
        names.append(Path(short_digest(source.path), names[0]))
        earlier = next(filter(None, (self._own_entry(name) for name in reversed(names))), None)
        if earlier is None:
            self.name = self._claim(names[depth:])
            return
        self.name, self._entry = earlier
        if self._entry.source.fingerprint != source.fingerprint:
            self._move_to_earlier()
            self._entry = JournalEntry(source)
        self._entry.source = source
        if names.index(self.name) < depth:
            self._rename(names[depth])

    def path(self, suffix: str) -> Path:
        return with_suffix(self._folder / self.name, suffix)

    def _own_entry(self, name: Path) -> tuple[Path, JournalEntry] | None:
        entry = JournalEntry.read(self._folder, self._job, name)
        return (
            (name, entry) if entry and self._entry.source.is_at_same_place(entry.source) else None
        )

    def _claim(self, names: list[Path]) -> Path:
        for name in names:
            if self._try_to_claim(name):
                return name
        raise InputError(f"every name for it is taken in {self._folder}; use another folder")

    def _try_to_claim(self, name: Path) -> bool:
        path = _entry_path(self._folder, self._job, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Of jobs that run side by side, only one can create the entry.
        with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
            file.write(self._entry.to_text())
            return True
        return False

    def _rename(self, name: Path) -> None:
        """Move the files to `name`, if nothing is in the way."""
        if self._has_room_at(self._folder / name) and self._try_to_claim(name):
            self._move_files(self._folder / name)
            _entry_path(self._folder, self._job, self.name).unlink()
            self.name = name

    def _move_to_earlier(self) -> None:
        """Another recording had this path. Its results cannot be made again, so they are kept."""
        if any(self.path(suffix).is_file() for suffix in self._entry.suffixes):
            root = self._folder / EARLIER
            places = (root / str(number) for number in count(1))
            place = next(place for place in places if self._has_room_at(place / self.name))
            self._move_files(place / self.name)
            (root / GENERATED_MARK).touch()
            self.notes.append(f"the file has changed; its earlier results are now in {place}")

    def _has_room_at(self, base: Path) -> bool:
        return not any(os.path.lexists(with_suffix(base, s)) for s in self._entry.suffixes)

    def _move_files(self, base: Path) -> None:
        for suffix in self._entry.suffixes:
            if self.path(suffix).is_file():
                (target := with_suffix(base, suffix)).parent.mkdir(parents=True, exist_ok=True)
                self.path(suffix).rename(target)
                if (self.path(suffix).parent / GENERATED_MARK).exists():
                    (target.parent / GENERATED_MARK).touch()

    def _save(self) -> None:
        self._write_file(_entry_path(self._folder, self._job, self.name), self._entry.to_text())

    def _write_file(self, path: Path, content: str | bytes) -> None:
        write_file(path, content, _partial_path(self._folder, Path(self._entry.source.path)))


def _is_free_for(path: Path, digest: str) -> bool:
    return not os.path.lexists(path) or (path.is_file() and file_digest(path) == digest)


def _entry_path(folder: Path, job: str, name: Path) -> Path:
    return folder / JOURNAL / f"{job}-{short_digest(name.as_posix())}.json"


def _partial_path(folder: Path, recording: Path) -> Path:
    name = PARTIAL_PREFIX + short_digest(os.path.abspath(recording))  # noqa: PTH100
    return folder / JOURNAL / "partial" / name
