"""Reading a ChildProject dataset as it stands, and writing annotations for its importer."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from cry_classifier.common import tables
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.outputs import FolderFiles
from cry_classifier.common.storage import as_bytes
from cry_classifier.common.text import csv_text, folded, read_text, some_of
from cry_classifier.common.units import AnyPath
from cry_classifier.study.starts import Start, parse_start

if TYPE_CHECKING:
    from cry_classifier.study.result import Result

log = logging.getLogger(__name__)

SET = "cry"
SOURCE = "the dataset's recordings.csv"
RAW = "recordings/raw"
INDEX = "import.csv"
INDEX_COLUMNS = (
    *("set", "recording_filename", "time_seek", "range_onset", "range_offset", "raw_filename"),
    "format",
)
SEGMENT_COLUMNS = ("segment_onset", "segment_offset", "speaker_type", "vcm_type", "ling_type")
CHILD_CRYING = ("CHI", "Y", 0)

Cells = dict[str, str]


@dataclass(frozen=True)
class DatasetRecording:
    filename: str
    """Its `recording_filename`, which is its path below recordings/raw."""
    path: Path
    child: str
    start: Start | None
    birth_date: date | None
    milliseconds: int | None
    """Its length, if the dataset states one."""


def is_dataset(folder: AnyPath) -> bool:
    if not (folder and isinstance(folder, str | os.PathLike)):
        return False
    paths = (_table_path(Path(folder), name) for name in ("recordings", "children"))
    return all(map(os.path.isfile, paths))


def read_dataset(folder: AnyPath, quiet: bool = False) -> list[DatasetRecording]:
    """The recordings, less those that are discarded or whose child is."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100
    try:
        children = _rows(folder, "children", "child_id")
        rows = _rows(folder, "recordings", "recording_filename")
    except InputError as error:
        raise UsageError(str(error)) from error
    kept, broken = [], []
    for name, row in rows.items():
        child = children.get(row.get("child_id", ""), {})
        if _is_on(row, "discard") or _is_on(child, "discard"):
            continue
        try:
            kept.append(_recording(folder, name, row, child))
        except (ValueError, InputError) as error:
            raise UsageError(f"{folder / 'metadata'}, {name}: {str(error).rstrip('.')}.") from None
        broken += [name] * _is_on(row, "might_feature_gaps")
    if len(kept) < len(rows) and not quiet:
        log.info(
            "Recordings that the dataset discards, which are left out: %d", len(rows) - len(kept)
        )
    if broken and not quiet:
        log.warning(
            "The dataset says that these might have gaps, so clock times after a gap are early: %s",
            some_of(broken),
        )
    return kept


def _table_path(folder: Path, name: str) -> Path:
    return folder / "metadata" / f"{name}.csv"


def _rows(folder: Path, name: str, key: str) -> dict[str, Cells]:
    """Tables in a folder of the same name, often confidential ones, override the main one."""
    rows = _read(_table_path(folder, name), key)
    others = (folder / "metadata" / name).rglob("*.csv")
    # DataLad leaves a broken link for a table that one has no right to.
    for path in sorted(filter(Path.is_file, others), key=lambda path: path.name, reverse=True):
        for value, cells in _read(path, key).items():
            rows.get(value, {}).update(cells)
    return rows


def _read(path: Path, key: str) -> dict[str, Cells]:
    """Each row's cells that are not empty, by its cell in the column `key`."""
    text, rows = read_text(path), dict[str, Cells]()
    if not (header := tables.find_header(text, lambda names: key in names)):
        raise InputError(f"{path} has no column {key}. It starts with {tables.first_line(text)!r}.")
    for line, cells in tables.table_rows(path, text, header):
        row = {name: cell for name, cell in zip(header.names, cells, strict=False) if cell}
        if key not in row or row[key] in rows:
            raise InputError(f"{path}, line {line}: each row needs a {key} of its own.")
        rows[row[key]] = row
    return rows


def _known(row: Cells, column: str) -> str:
    return "" if folded(cell := row.get(column, "")) in tables.MISSING else cell


def _is_on(row: Cells, column: str) -> bool:
    return row.get(column) in ("1", "1.0")


def _iso(day: str) -> date:
    try:
        return datetime.strptime(day, "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"write the date {day!r} as ChildProject does, like 2026-03-01") from None


def _recording(folder: Path, name: str, row: Cells, child: Cells) -> DatasetRecording:
    if "child_id" not in row:
        raise ValueError("it has no child_id")
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError("a recording_filename must lie below recordings/raw")
    day, time, length = (_known(row, column) for column in ("date_iso", "start_time", "duration"))
    # ChildProject's own spelling, for a date of birth that says nothing of the age.
    birth = "" if child.get("dob_accuracy") == "innacurate" else _known(child, "child_dob")
    raw = folder / RAW
    return DatasetRecording(
        name,
        raw / tables.spelled_on_disk(name, raw),
        row["child_id"],
        parse_start(f"{_iso(day)} {time}", SOURCE) if day and time else None,
        _iso(birth) if birth else None,
        int(float(length)) if length else None,
    )


def export(datasets: Sequence[AnyPath], results: Sequence["Result"], out: Path) -> None:
    """Write each dataset's annotations below `out`, numbered if there are several."""
    for number, dataset in enumerate(datasets, start=1):
        folder = out / ("childproject" + f"-{number}" * (len(datasets) > 1))
        index = write_annotations(read_dataset(dataset, quiet=True), results, folder)
        log.info(
            "For ChildProject, copy %s into %s and run: child-project import-annotations %s "
            "--annotations %s",
            *(folder / "annotations", dataset, dataset, index),
        )


def write_annotations(
    recordings: Iterable[DatasetRecording], results: Iterable["Result"], out: AnyPath
) -> Path:
    """Write the set annotations/cry below `out`, and return the index to import it with.

    Only time with a signal is in the index's ranges, so ChildProject's rates leave out the rest.
    """
    by_path = {each.path: each for each in recordings}
    index, makers, texts = [], set(), {}
    for result in results:
        if not (recording := by_path.get(result.recording.path)):
            continue
        # The importer refuses a range that ends a millisecond after the stated length.
        cries, ranges = (
            np.rint(1000 * spans).astype(int).clip(0, recording.milliseconds).tolist()
            for spans in (result.cries, result.observed)
        )
        name = f"{recording.filename}.csv"
        segments = ((start, end, *CHILD_CRYING) for start, end in cries if end > start)
        texts[f"annotations/{SET}/raw/{name}"] = csv_text([SEGMENT_COLUMNS, *segments])
        index += [
            (SET, recording.filename, 0, start, end, name, "csv")
            for start, end in ranges
            if end > start
        ]
        made_by = result.provenance
        makers.add(f"cry {made_by.version}, model {made_by.digest}, {made_by.rules}")
    about = {
        "method": "automated",
        "segmentation": SET,
        "segmentation_type": "restrictive",
        "sampling_method": "none",
        "has_speaker_type": "Y",
        "has_vcm_type": "Y",
        "notes": "Model-labelled crying only. Any baby's cry is given to the key child. "
        + "; ".join(sorted(makers)),
    }
    texts[f"annotations/{SET}/metannots.yml"] = yaml.safe_dump(about)
    texts[INDEX] = csv_text([INDEX_COLUMNS, *index])
    files = FolderFiles(Path(out), Path(out), "childproject")
    files.write((name, as_bytes(text)) for name, text in texts.items())
    for note in files.notes:
        log.warning("%s", note)
    return files.existing[INDEX]
