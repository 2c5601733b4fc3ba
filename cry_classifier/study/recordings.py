"""A study's recordings: which files they are, whose, and when each began."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path, PureWindowsPath

from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.tables import spelled_on_disk
from cry_classifier.common.text import folded, some_of
from cry_classifier.common.units import AnyPath
from cry_classifier.jobs import batch
from cry_classifier.study.childproject import RAW, is_dataset, read_dataset
from cry_classifier.study.folders import Folders
from cry_classifier.study.starts import DateOrder, Start, find_start
from cry_classifier.study.table import Row, read_table

log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class StudyRecording:
    path: Path
    """Absolute."""
    name: str
    """Its path below the study's folder, with forward slashes."""
    child: str
    start: Start | None = None
    birth_date: date | None = None
    timezone: str | None = None
    """Where it was recorded, if the table says."""
    typed: str = field(default="", compare=False)
    """The path as the user would write it."""
    stated: frozenset[str] = field(default=frozenset(), compare=False)
    """Which of "child" and "start" a table or an option gave."""


def find_recordings(
    paths: AnyPath | Iterable[AnyPath],
    table: AnyPath | None = None,
    *,
    child: str | None = None,
    start: Start | None = None,
    date_order: DateOrder | None = None,
    archived: Collection[str] = (),
) -> list[StudyRecording | Failure]:
    """Each file that is named, the audio below each folder, and the files of each table.

    The child is `child`, else the table's, else that of the file's folders.
    The start is `start`, else the table's, else from the file's name or metadata.
    `archived` names recordings that the table may list, though their audio is gone.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given and table is not None:
        given, table = [table], None
    found: list[_File | Failure] = []
    for path in given:
        if _is_table(path):
            found += _listed(Path(path), date_order)
        else:
            found += _of_dataset(path) if is_dataset(path) else _below(path)
    found = _each_once(found)
    files = [item for item in found if isinstance(item, _File)]
    if start and len(files) > 1:
        raise UsageError(
            f"--start is for one recording, and there are {len(files)}. Give their starts in a "
            "table with --table, or put the date and time in their names."
        )
    folders = Folders(
        (file.given for file in files if file.given),
        [file.path for file in files if not file.given],
    )
    rows = [] if table is None else read_table(Path(table), date_order)
    of_children = {child_key(row.child): row for row in rows if row.child and not row.path}
    if table is not None and not of_children:
        found += _match_rows(Path(table), rows, files, archived)

    def described(file: _File) -> StudyRecording | Failure:
        row = file.row or Row(0, "")
        try:
            began = start or row.start or find_start(file.path, order=date_order)
        except InputError as error:
            return Failure(file.typed, str(error))
        whose = child or row.child or folders.child(file.path, file.given)
        about = of_children.get(child_key(whose), row)
        name = folders.name(file.path, file.given)
        told = {"child": child or row.child, "start": start or row.start}
        stated = frozenset(filter(told.get, told))
        return StudyRecording(
            file.path, name, whose, began, about.birth_date, about.timezone, file.typed, stated
        )

    recordings = [described(item) if isinstance(item, _File) else item for item in found]
    children = sorted({each.child for each in recordings if isinstance(each, StudyRecording)})
    if of_children and (unlisted := [c for c in children if child_key(c) not in of_children]):
        log.warning("%s has no row for these children: %s", table, some_of(unlisted))
    return recordings


def child_key(child: str) -> str:
    """The same for names that a spreadsheet or a typist makes of each other, such as 007 and 7."""
    return folded(child).lstrip("0")


@dataclass
class _File:
    typed: str
    path: Path
    given: Path | None = None
    """The folder that it was found below."""
    row: Row | None = None


def _absolute(path: AnyPath) -> Path:
    """Links are not followed, since a link's own name may say whose it is, and when."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_table(path: AnyPath) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in TABLE_SUFFIXES


def _below(path: AnyPath) -> Iterator[_File | Failure]:
    inputs = batch.find_inputs([path])
    given = _absolute(path) if Path(path).is_dir() else None
    for item in inputs:
        yield item if isinstance(item, Failure) else _File(item.file, _absolute(item.file), given)


def _listed(table: Path, order: DateOrder | None) -> list[_File | Failure]:
    """A table that is given as a path stands for the files that it lists."""
    folder, rows = _absolute(table.parent), read_table(table, order)
    paths = dict.fromkeys(_absolute(folder / spelled_on_disk(row.path, folder)) for row in rows)
    files = [
        _File(str(path), path, folder if path.is_relative_to(folder) else None)
        for path in paths
        if os.path.isfile(path)  # noqa: PTH113
    ]
    if not any(row.path for row in rows):
        return [Failure(str(table), "this table lists no recordings")]
    return [*files, *_match_rows(table, rows, files)]


def _of_dataset(folder: AnyPath) -> Iterator[_File | Failure]:
    for each in read_dataset(folder):
        if each.path.is_file():
            row = Row(0, each.filename, each.child, each.start, each.birth_date)
            yield _File(str(each.path), each.path, _absolute(Path(folder, RAW)), row)
        else:
            problem = "the dataset lists it, but it is not there; with DataLad, run `datalad get`"
            yield Failure(str(each.path), problem)


def _each_once(found: list[_File | Failure]) -> list[_File | Failure]:
    first: dict[Path | Failure, _File | Failure] = {}
    for item in found:
        first.setdefault(item.path if isinstance(item, _File) else item, item)
    return list(first.values())


def _match_rows(
    table: Path, rows: list[Row], files: list[_File], archived: Collection[str] = ()
) -> list[Failure]:
    """Give each file its row. Returns a failure for each row whose file is nowhere."""
    by_path = {file.path: file for file in files}
    by_name = defaultdict(list)
    for file in files:
        for name in _bare_names(file.path.name):
            by_name[name].append(file)
    failures, gone = [], {name for each in archived for name in _bare_names(each)}
    for row in rows:
        path = _absolute(table.parent / spelled_on_disk(row.path, table.parent))
        if path not in by_path and os.path.isfile(path):  # noqa: PTH113
            continue  # The table lists more than was asked for.
        matches = [by_path[path]] if path in by_path else _ending_alike(row.path, by_name)
        if not matches and folded(PureWindowsPath(row.path).name) in gone:
            continue
        if not matches:
            problem = f"line {row.line} of {table} lists it, but there is no such recording"
            failures.append(Failure(row.path, problem))
        elif len(matches) > 1:
            raise UsageError(
                f"{table}, line {row.line}: {row.path!r} could be any of "
                f"{some_of([file.typed for file in matches])}. Add its folder."
            )
        else:
            _give_row(matches[0], row, table)
    if unlisted := [file.typed for file in files if not file.row]:
        log.warning(
            "%s has no row for these, so each one's child and start come from its folder and "
            "name: %s",
            table,
            some_of(unlisted, most=20),
        )
    return failures


def _bare_names(path: str) -> set[str]:
    return {folded(Path(path).name), folded(Path(path).stem)}


def _ending_alike(written: str, by_name: dict[str, list[_File]]) -> list[_File]:
    """A table may give bare names, leave out the extension, or come from another computer."""
    *folders, name = (folded(part) for part in re.split(r"[\\/]", written))
    folders = [folder for folder in folders if folder not in ("", ".", "..")]

    def is_alike(file: _File) -> bool:
        own = file.path.parent.parts
        if re.match(r"[\\/~]|[A-Za-z]:", written):  # Only the part below the study is the same.
            own = own[len(file.given.parts) :] if file.given else ()
        return all(a == folded(b) for a, b in zip(folders[::-1], own[::-1], strict=False))

    return list(filter(is_alike, by_name.get(name, ())))


def _give_row(file: _File, row: Row, table: Path) -> None:
    if file.row and (file.row.child, file.row.start) != (row.child, row.start):
        raise UsageError(
            f"{table}, lines {file.row.line} and {row.line}: both are about {file.typed}, and "
            "they differ. Keep one."
        )
    file.row = row
