"""Reading a CSV or TSV of `path,label[,group][,start,end][,split]`."""

import json
import logging
from itertools import zip_longest
from pathlib import Path

from cry_classifier.common.errors import InputError
from cry_classifier.common.tables import (
    MISSING,
    check_cell,
    find_header,
    first_line,
    spelled_on_disk,
    table_rows,
)
from cry_classifier.common.text import folded, printable, read_text
from cry_classifier.common.times import TimeColumn, decimal_marks
from cry_classifier.common.units import Seconds
from cry_classifier.corpus.columns import (
    IGNORE_MARK,
    TIMES,
    Column,
    assign_roles,
    is_header,
    split_named,
)
from cry_classifier.corpus.manifest import Clip

log = logging.getLogger(__name__)

ROUNDING: Seconds = 0.02


def read_table(table: Path) -> list[Clip]:
    """The table's rows. Their paths are as written, so relative to the table's folder."""
    text = read_text(table)
    if not (header := find_header(text, is_header)):
        raise InputError(
            f"{table} has no header with the columns path and label (and optionally group, "
            f"start, end and split). It starts with {first_line(text)!r}."
        )
    rows = dict(table_rows(table, text, header))
    columns = [
        Column(name, cells)
        for name, *cells in zip_longest(header.names, *rows.values(), fillvalue="")
    ]
    try:
        roles = assign_roles(columns)
    except ValueError as error:
        raise InputError(f"{table}, line {header.line}: {error}.") from None
    unused = (c for c in columns if c not in roles.values() and any(c.cells))
    if names := [c.name or "(no name)" for c in unused if not c.name.startswith(IGNORE_MARK)]:
        log.warning("%s: these columns are not used: %s", table, printable(", ".join(names)))

    timed = {role: column for role, column in roles.items() if role in TIMES}
    marks = decimal_marks(cell for column in timed.values() for cell in column.cells)
    times = {role: TimeColumn(role, column.meaning[1], marks) for role, column in timed.items()}
    clips = []
    for index, line in enumerate(rows):
        try:
            row = {role: column.cells[index] for role, column in roles.items()}
            clips.append(_clip(row, times, table.parent))
        except ValueError as error:
            raise InputError(f"{table}, line {line}: {error}.") from None
    return clips


def lists_clips(file: Path) -> bool:
    """Whether a file is a table of labelled clips. The output of `cry predict` is not."""
    with file.open("rb") as opened:
        start = opened.read(2**14)
    header = find_header(start.decode(json.detect_encoding(start), errors="replace"), is_header)
    return header is not None and "confident" not in header.names


def _clip(row: dict[str, str], times: dict[str, TimeColumn], root: Path) -> Clip:
    for role in ("path", "label", "group", "split"):
        if row.get(role) == "":
            raise ValueError(f"'{role}' is empty; fill it in on every row")
        check_cell(role, row.get(role, ""))
    if folded(row.get("group", "")) in MISSING:
        raise ValueError(
            f"the group {row['group']!r} reads as missing, so this clip could share a speaker "
            "with any other; name its speaker otherwise, or remove the row"
        )
    split = split_named(row.get("split", ""))
    if "split" in row and not split:
        raise ValueError(f"split is {row['split']!r}; use train, validation or test")
    start, end = _segment(row, times)
    path = spelled_on_disk(row["path"], root)
    return Clip(
        "", path, row["label"], row.get("group", ""), start=start, end=end, split=split or ""
    )


def _segment(
    row: dict[str, str], times: dict[str, TimeColumn]
) -> tuple[Seconds | None, Seconds | None]:
    start, end, duration = (
        times[role].seconds(row[role]) if row.get(role) else None
        for role in ("start", "end", "duration")
    )
    if duration is not None:
        implied = round((start or 0) + duration, 9)
        if end is not None and abs(end - implied) > ROUNDING:
            raise ValueError(
                f"start and duration end at {implied}, but end is {end}; correct one, or remove "
                "the duration column"
            )
        end = implied if end is None else end
    if end is not None and end <= (start or 0):
        raise ValueError(f"end ({end}) must be after start ({start or 0})")
    return start, end
