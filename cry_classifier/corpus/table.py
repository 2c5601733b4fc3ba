"""Reading a CSV or TSV of `path,label[,group][,start,end][,split]`."""

import csv
import io
import json
import logging
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from cry_classifier.common.errors import InputError
from cry_classifier.common.text import folded, printable, read_text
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
from cry_classifier.corpus.times import TimeColumn, decimal_marks

log = logging.getLogger(__name__)

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
ROUNDING: Seconds = 0.02
FORMULA_ERROR = r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)"
NO_GROUP = frozenset({"-", "?", "missing", "n/a", "na", "nan", "none", "null", "unknown"})


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_table(table: Path) -> list[Clip]:
    """The table's rows. Their paths are as written, so relative to the table's folder."""
    text = read_text(table)
    if not (header := _find_header(text)):
        first = next((line for line in text.splitlines() if line.strip(SEPARATORS + ' "')), "")
        raise InputError(
            f"{table} has no header with the columns path and label (and optionally group, "
            f"start, end and split). It starts with {first[:80]!r}."
        )
    rows = dict(_rows(table, text, header))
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
    header = _find_header(start.decode(json.detect_encoding(start), errors="replace"))
    return header is not None and "confident" not in header.names


def _find_header(text: str) -> Header | None:
    """The first line that names a path and a label. Titles and Excel's `sep=` may come before."""
    for number, line in enumerate(islice(io.StringIO(text, None), MAX_TITLE_LINES), 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if is_header(names := [cell.strip() for cell in cells]):
                return Header(number, separator, names)
    return None


def _rows(table: Path, text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells, less blank rows and repeats of the header."""
    lines = islice(io.StringIO(text, None), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=False)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header.names) :]):
                raise csv.Error("it has more cells than the header; quote text with a separator")
            if any(cells) and cells != header.names:
                yield header.line + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{table}, line {header.line + reader.line_num}: {error}.") from error


def _clip(row: dict[str, str], times: dict[str, TimeColumn], root: Path) -> Clip:
    for role in ("path", "label", "group", "split"):
        if row.get(role) == "":
            raise ValueError(f"'{role}' is empty; fill it in on every row")
        if "\0" in row.get(role, ""):
            raise ValueError(f"'{role}' is not text")
        if "\n" in row.get(role, ""):
            raise ValueError(f"'{role}' runs over several lines; a quote is left open")
        if re.fullmatch(FORMULA_ERROR, row.get(role, "")):
            raise ValueError(f"'{role}' holds a spreadsheet's error, {row[role]}; correct it")
    if folded(row.get("group", "")) in NO_GROUP:
        raise ValueError(
            f"the group {row['group']!r} reads as missing, so this clip could share a speaker "
            "with any other; name its speaker otherwise, or remove the row"
        )
    split = split_named(row.get("split", ""))
    if "split" in row and not split:
        raise ValueError(f"split is {row['split']!r}; use train, validation or test")
    start, end = _segment(row, times)
    path = _spelled_on_disk(row["path"], root)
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


def _spelled_on_disk(path: str, root: Path) -> str:
    # macOS stores accents apart from their letters; a typed name has them joined.
    path = path.replace("\\", "/")
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next((spelling for spelling in spellings if (root / spelling).exists()), path)
