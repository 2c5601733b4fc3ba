"""A study's recordings: which files they are, whose, and when each began."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path, PurePosixPath

from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.tables import spelled_on_disk
from cry_classifier.common.text import folded, some_of
from cry_classifier.common.units import AnyPath
from cry_classifier.jobs import batch
from cry_classifier.study.childproject import RAW, is_dataset, read_dataset
from cry_classifier.study.starts import DateOrder, Start, find_start
from cry_classifier.study.table import Row, read_table

log = logging.getLogger(__name__)

UNNAMED_CHILD = "child"
TABLE_SUFFIXES = (".csv", ".tsv")
DATED_FOLDER = re.compile(r"20\d\d[-_.][01]\d[-_.][0-3]\d([-_ T].*)?")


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


def find_recordings(
    paths: AnyPath | Iterable[AnyPath],
    table: AnyPath | None = None,
    *,
    child: str | None = None,
    start: Start | None = None,
    date_order: DateOrder | None = None,
) -> list[StudyRecording | Failure]:
    """Each file that is named, the audio below each folder, and the files of each table.

    The child is `child`, else the table's, else the first folder below the one given.
    The start is `start`, else the table's, else from the file's name or metadata.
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
    if table is not None:
        found += _match_rows(Path(table), read_table(Path(table), date_order), files)
    root = _common_folder([file.given or file.path.parent for file in files])
    loose_root = _common_folder([file.path.parent for file in files if not file.given])

    def described(file: _File) -> StudyRecording | Failure:
        row = file.row or Row(0, "")
        try:
            began = start or row.start or find_start(file.path, order=date_order)
        except InputError as error:
            return Failure(file.typed, str(error))
        whose = child or row.child or _child_by_folder(file, loose_root)
        name = PurePosixPath(*file.path.parts[len(root.parts) :]).as_posix()
        return StudyRecording(
            file.path, name, whose, began, row.birth_date, row.timezone, file.typed
        )

    return [described(item) if isinstance(item, _File) else item for item in found]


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
    if not rows:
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


def _common_folder(folders: Sequence[Path]) -> Path:
    return Path(*os.path.commonprefix([folder.parts for folder in folders]))  # noqa: RUF071


def _child_by_folder(file: _File, loose_root: Path) -> str:
    """A lone file's folder is not taken for a child's name: it may be Downloads, or a login."""
    folders = file.path.parent.parts[len((file.given or loose_root).parts) :]
    if folders and not DATED_FOLDER.fullmatch(folders[0]):
        return folders[0]
    return (file.given and file.given.name) or UNNAMED_CHILD


def _match_rows(table: Path, rows: list[Row], files: list[_File]) -> list[Failure]:
    """Give each file its row. Returns a failure for each row whose file is nowhere."""
    by_path = {file.path: file for file in files}
    by_name = defaultdict(list)
    for file in files:
        for name in {folded(file.path.name), folded(file.path.stem)}:
            by_name[name].append(file)
    failures = []
    for row in rows:
        path = _absolute(table.parent / spelled_on_disk(row.path, table.parent))
        if path not in by_path and os.path.isfile(path):  # noqa: PTH113
            continue  # The table lists more than was asked for.
        matches = [by_path[path]] if path in by_path else _ending_alike(row.path, by_name)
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
