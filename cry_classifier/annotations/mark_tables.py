"""Marks in a table: a CSV, also after a spreadsheet, ChildProject's, or a Raven selection table."""

import re
from collections.abc import Sequence
from pathlib import Path

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import CRY, Event
from cry_classifier.common.errors import InputError
from cry_classifier.common.tables import Header, find_header, table_rows
from cry_classifier.common.text import folded
from cry_classifier.common.times import TimeColumn, decimal_marks

BEGIN, END, OFFSET = "begin time (s)", "end time (s)", "file offset (s)"
SEGMENT = "segment_onset", "segment_offset"  # ChildProject's, in milliseconds
TIME_COLUMNS = ((BEGIN, END), SEGMENT, ("start", "end"), ("onset", "offset"))
LABEL_COLUMNS = (
    *("annotation", "label", "class", "type", "call type", "sound type", "tags"),
    *("vcm_type", "speaker_type"),
)
# Raven's own columns, most of which end with a unit. Any other was added by a person.
MEASUREMENT = re.compile(r"selection|view|channel|score|(begin|end) (file|path|date).*|.*\)|")


def marks_header(text: str) -> Header | None:
    return find_header(text, lambda names: bool(_time_columns(names)))


def _time_columns(names: Sequence[str]) -> list[tuple[str, str]]:
    return [pair for pair in TIME_COLUMNS if set(pair) <= set(map(folded, names))]


def table_annotations(path: Path, text: str, header: Header) -> list[Annotation]:
    """One for each recording that the table names, or one with no `file` if it names none."""
    names = [folded(name) for name in header.names]
    start, end = _time_columns(names)[0]
    raven = start == BEGIN
    rows = {
        line: dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        for line, cells in table_rows(path, text, header)
    }
    file_column = next((name for name in ("file", "begin path", "begin file") if name in names), "")
    files = list(dict.fromkeys(row[file_column] for row in rows.values() if row.get(file_column)))
    if raven and len(files) > 1 and OFFSET not in names:
        raise InputError(f"{path} spans several files. In Raven, add the measurement File Offset.")
    label_column = _label_column(names, raven)
    cells = (row[column] for row in rows.values() for column in (start, end))
    seconds = TimeColumn("a time", 0.001 if start in SEGMENT else 1, decimal_marks(cells)).seconds
    events: dict[str, dict[Event, None]] = {file: {} for file in files or [""]}
    for line, row in rows.items():
        if not (row[start] or row[end]):
            continue  # a recording with no cry
        try:
            if not (file := row.get(file_column)) and len(files) > 1:
                raise ValueError("it does not say which recording it is of")
            first, last = seconds(row[start]), seconds(row[end])
            if row.get(OFFSET):
                first, last = seconds(row[OFFSET]), round(seconds(row[OFFSET]) + last - first, 9)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
        label = row[label_column] if label_column else "" if raven else CRY
        if label_column == "vcm_type":
            label = CRY if label == "Y" else label or "NA"
        # Raven lists a selection once for each view of it.
        events[file or next(iter(events))][Event(first, last, label=label)] = None
    return [Annotation(events=list(marks), file=file) for file, marks in events.items()]


def _label_column(names: list[str], raven: bool) -> str | None:
    added = (name for name in names if raven and not MEASUREMENT.fullmatch(name))
    return next((name for name in LABEL_COLUMNS if name in names), next(added, None))
