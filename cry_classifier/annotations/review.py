"""What people decided about a study's recordings: a log that is only ever appended to."""

import json
import logging
import math
import os
import secrets
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.spans import merged, without
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.storage import LOCK_FILE, write_file
from cry_classifier.common.units import AnyPath, Seconds, Span

log = logging.getLogger(__name__)

REVIEW_FORMAT = 1
REVIEW_FOLDER, LOG_FILE = "cry-review", "review.jsonl"
Answer = Literal["cry", "not a cry", "unsure"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: str = ""
    at: str = ""
    reviewer: str = ""


@dataclass(frozen=True, kw_only=True)
class ReviewedRecording(Entry):
    """A later entry for the same audio replaces this one, as when the file has moved."""

    type: Literal["recording"] = "recording"
    recording: str
    """The audio's fingerprint."""
    name: str
    path: str
    """Stored from the review's folder, so that a study can move with its review."""
    child: str | None
    start: str | None
    """ISO 8601, if it is known when the recording began."""
    duration: Seconds
    intake: int
    """Recordings that joined the audit together have the same number, from 0."""
    drawn_by: str = ""
    """Names the model and rules whose scores put its windows into strata."""
    stated: list[str] = field(default_factory=list)
    """Which of "child" and "start" a table or an option gave. Later runs keep those."""

    @property
    def start_time(self) -> datetime | None:
        return datetime.fromisoformat(self.start) if self.start else None


@dataclass(frozen=True, kw_only=True)
class _AboutSpan(Entry):
    recording: str
    start: Seconds
    end: Seconds

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end < math.inf:
            raise UsageError(f"A stretch cannot run from {self.start} to {self.end} s.")


@dataclass(frozen=True, kw_only=True)
class Verdict(_AboutSpan):
    """Whether there is any crying in a window that the audit drew."""

    type: Literal["verdict"] = "verdict"
    answer: Answer


@dataclass(frozen=True, kw_only=True)
class Correction(_AboutSpan):
    """From start to end, these are all the cries. Adding, deleting and resizing all say that."""

    type: Literal["correction"] = "correction"
    cries: list[Span]


@dataclass(frozen=True, kw_only=True)
class Label(_AboutSpan):
    """A cry's class. None takes it away."""

    type: Literal["label"] = "label"
    label: str | None


@dataclass(frozen=True, kw_only=True)
class Classes(Entry):
    type: Literal["classes"] = "classes"
    classes: list[str]


@dataclass(frozen=True, kw_only=True)
class Undo(Entry):
    type: Literal["undo"] = "undo"
    undoes: str


@dataclass(frozen=True, kw_only=True)
class _Header(Entry):
    type: Literal["review"] = "review"
    format: int
    seed: int


E = TypeVar("E", bound=Entry)
AnyEntry = ReviewedRecording | Verdict | Correction | Label | Classes | Undo | _Header
_ENTRY: TypeAdapter[AnyEntry] = TypeAdapter(Annotated[AnyEntry, Field(discriminator="type")])


def is_review(path: AnyPath) -> bool:
    """Whether this is a review's folder, or its log."""
    return os.path.isfile(_log_path(path))  # noqa: PTH113


def default_folder(paths: Iterable[AnyPath]) -> Path:
    """A review is kept in the folder that all of `paths` share."""
    absolute = (Path(os.path.abspath(path)) for path in paths)  # noqa: PTH100
    folders = [path if path.is_dir() else path.parent for path in absolute]
    return Path(os.path.commonpath(folders), REVIEW_FOLDER)


def _log_path(path: AnyPath) -> Path:
    return Path(path) if Path(path).name == LOG_FILE else Path(path, LOG_FILE)


class Review:
    """A stored review. Several processes may add to it; `refresh` reads what the others added."""

    def __init__(self, folder: AnyPath) -> None:
        self.path = _log_path(folder).resolve()
        self.folder = self.path.parent
        if not is_review(self.path):
            raise UsageError(f"{folder} holds no review. `cry review` makes one.")
        self._entries: dict[str, AnyEntry] = {}
        self._index: dict[tuple[type, str | None], list[Any]] = {}
        self._last_line, self._bytes_read, self._lines_read = b"", 0, 0
        self.refresh()
        seeds = {header.seed for header in self.entries(_Header)}
        if len(seeds) != 1:
            raise InputError(
                f"{self.path} must start with one review's first line, and has {len(seeds)}. "
                "Only copies of the same review can be joined."
            )
        self.seed = seeds.pop()

    @classmethod
    def create(cls, folder: AnyPath, seed: int | None = None) -> Self:
        """Open the review in `folder`, and start one if there is none."""
        path = _log_path(folder)
        if not is_review(path):
            seed = secrets.randbits(48) if seed is None else seed
            header = _stamped(_Header(format=REVIEW_FORMAT, seed=seed))
            path.parent.mkdir(parents=True, exist_ok=True)
            with _lock(path.parent):
                if not is_review(path):
                    write_file(path, _line(header))
        return cls(folder)

    def add(self, *entries: AnyEntry) -> list[str]:
        """Returns their ids once they are on the disk. Raises OSError if they are not."""
        stamped = list(map(_stamped, entries))
        try:
            lines = b"".join(map(_line, stamped))
        except ValidationError as error:
            raise UsageError(f"This cannot be saved: {error.errors()[0]['msg']}.") from None
        with _lock(self.folder), self.path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            # A line that a power cut left unfinished must not spoil the next.
            file.write(b"\n" * (file.read(1) != b"\n") + lines)
            file.flush()
            os.fsync(file.fileno())
        self.refresh()
        return [entry.id for entry in stamped]

    def refresh(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._bytes_read - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:  # A copy was put in its place.
                self._entries, self._last_line = {}, b""
                self._bytes_read = self._lines_read = file.seek(0)
            lines = file.readlines()
        for line in lines:
            entry = self._parsed(line) if line.strip() else None
            if not line.endswith(b"\n") and entry is None:
                break  # It may still be being written.
            self._bytes_read += len(line)
            self._last_line = line
            self._lines_read += line.endswith(b"\n")
            if entry:
                self._entries.setdefault(entry.id or repr(entry), entry)
            elif line.strip():
                log.warning(
                    "Line %d of %s is damaged, and is left out.", self._lines_read, self.path
                )
        if lines:
            self._index = _indexed(self._entries.values())

    def _parsed(self, line: bytes) -> AnyEntry | None:
        try:
            stored = json.loads(line)
            if stored.get("format", 0) > REVIEW_FORMAT:
                raise InputError(
                    f"{self.path} has format {stored['format']}, and this release of cry reads up "
                    f"to {REVIEW_FORMAT}. Upgrade cry to use it."
                )
            return _ENTRY.validate_python(stored)
        except (ValueError, TypeError, AttributeError, UsageError):
            return None

    def entries(self, kind: type[E], recording: str | None = None) -> list[E]:
        """Those of one kind that have not been undone, oldest first."""
        return self._index.get((kind, recording), [])

    @property
    def recordings(self) -> dict[str, ReviewedRecording]:
        """By fingerprint, with absolute paths."""
        keys = dict.fromkeys(each.recording for each in self.entries(ReviewedRecording))
        return {key: self._located(key) for key in keys}

    def _located(self, recording: str) -> ReviewedRecording:
        """The latest entry whose file is here: a joined copy's paths are another computer's."""
        entries = [
            replace(each, path=os.path.normpath(self.folder / each.path))
            for each in reversed(self.entries(ReviewedRecording, recording))
        ]
        return next((each for each in entries if os.path.isfile(each.path)), entries[0])  # noqa: PTH113

    def verdicts(self, recording: str | None = None) -> list[Verdict]:
        """Each reviewer's last word on each window."""
        given = self.entries(Verdict, recording)
        return list({(v.reviewer, v.recording, v.start): v for v in given}.values())

    def windows(self, recording: str) -> dict[Span, bool]:
        """Whether each audited window holds any crying, where all who were sure agree."""
        answers: dict[Span, set[bool]] = {}
        for verdict in self.verdicts(recording):
            if verdict.answer != "unsure":
                answers.setdefault((verdict.start, verdict.end), set()).add(verdict.answer == "cry")
        return {span: said.pop() for span, said in sorted(answers.items()) if len(said) == 1}

    def marks(self, recording: str) -> Annotation:
        """The cries in the stretches that were corrected by hand, which are its `observed`."""
        cries: list[Span] = []
        checked: list[Span] = []
        for each in self.entries(Correction, recording):
            checked.append((each.start, each.end))
            cries = merged([*without(cries, checked[-1:]), *each.cries])
        known = self._located(recording)
        return Annotation.of_cries(
            cries,
            observed=merged(checked),
            duration=known.duration,
            file=known.path,
            child=known.child,
            start_time=known.start_time,
        )

    @property
    def classes(self) -> list[str]:
        return next((each.classes for each in reversed(self.entries(Classes))), [])


def _indexed(entries: Collection[AnyEntry]) -> dict[tuple[type, str | None], list[Any]]:
    """By kind, and by kind and recording."""
    undone = {entry.undoes for entry in entries if isinstance(entry, Undo)}
    index: dict[tuple[type, str | None], list[Any]] = {}
    for entry in entries:
        if entry.id not in undone:
            for recording in {None, getattr(entry, "recording", None)}:
                index.setdefault((type(entry), recording), []).append(entry)
    return index


def _lock(folder: Path) -> Any:
    from filelock import FileLock

    return FileLock(folder / LOCK_FILE)


def _stamped(entry: E) -> E:
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return replace(entry, id=entry.id or secrets.token_hex(6), at=now)


def _line(entry: Entry) -> bytes:
    fields = asdict(entry)
    _ENTRY.validate_python(fields)
    return json.dumps({"type": fields["type"], **fields}, allow_nan=False).encode() + b"\n"
