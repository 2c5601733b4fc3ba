"""Reading a CSV or TSV of `path,label[,group][,start,end][,split]`."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cry_classifier.common.errors import InputError
from cry_classifier.common.text import read_text
from cry_classifier.corpus.manifest import Clip, Split

REQUIRED = ("path", "label")
OPTIONAL = ("group", "start", "end", "split")
# Ignoring one of these would put a speaker on both sides of the split.
GROUP_LIKE = re.compile(
    r"(groups?|speaker|subject|uploader|baby|infant|child|participant)[ _-]?(id)?"
)
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}


def read_table(table: Path) -> list[Clip]:
    """The table's rows. Their paths are as written, so relative to the table's folder."""
    rows = _rows(table)
    line, header = next(rows, (1, []))
    names = [name.casefold() for name in header]
    _check_header(names, f"{table}, line {line}")
    clips = []
    for line, cells in rows:
        try:
            if any(cells[len(names) :]):
                raise ValueError("it has more cells than the header; quote text with a separator")
            clips.append(_clip(dict(zip(names, cells + [""] * len(names), strict=False)), table))
        except ValueError as error:
            raise InputError(f"{table}, line {line}: {error}.") from None
    return clips


def _rows(table: Path) -> Iterator[tuple[int, list[str]]]:
    text = read_text(table)
    header = next((line for line in text.splitlines() if line.strip(' \t,;|"')), "")
    separator = max(",;\t|", key=header.count)
    reader = csv.reader(
        io.StringIO(text, None), delimiter=separator, skipinitialspace=True, strict=False
    )
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{table}, line {reader.line_num}: {error}.") from error


def _check_header(names: list[str], where: str) -> None:
    if not set(REQUIRED) <= set(names):
        raise InputError(
            f"{where}: expected a header with path and label (and optionally "
            f"{', '.join(OPTIONAL)}), got {', '.join(filter(None, names))[:80]!r}. "
            "If that is a title, remove the line."
        )
    if repeated := [name for name in REQUIRED + OPTIONAL if names.count(name) > 1]:
        raise InputError(f"{where}: the column '{repeated[0]}' is there twice.")
    if "group" not in names and (alike := list(filter(GROUP_LIKE.fullmatch, names))):
        raise InputError(
            f"{where}: there is a column '{alike[0]}' but none called 'group'. "
            "Rename it to 'group', so that its values are kept apart in the split."
        )


def _clip(row: dict[str, str], table: Path) -> Clip:
    for name in (*REQUIRED, "group", "split"):
        if row.get(name) == "":
            raise ValueError(f"'{name}' is empty; fill it in on every row")
        if "\0" in row.get(name, ""):
            raise ValueError(f"'{name}' is not text")
        if "\n" in row.get(name, ""):
            raise ValueError(f"'{name}' runs over several lines; a quote is left open")
    start, end = (_seconds(row.get(name, ""), name) for name in ("start", "end"))
    if end is not None and end <= (start or 0):
        raise ValueError(f"end ({end}) must be after start ({start or 0})")
    clip = Clip("", _spelled_on_disk(row["path"], table.parent), row["label"], row.get("group", ""))
    if "split" in row:
        if row["split"].casefold() not in SPLIT_NAMES:
            raise ValueError(f"split is {row['split']!r}; use train, validation or test")
        clip = replace(clip, split=SPLIT_NAMES[row["split"].casefold()])
    return replace(clip, start=start, end=end)


def _spelled_on_disk(path: str, root: Path) -> str:
    # macOS stores accents apart from their letters; a typed name has them joined.
    path = path.replace("\\", "/")
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next((spelling for spelling in spellings if (root / spelling).exists()), path)


def _seconds(text: str, name: str) -> float | None:
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"the comma in {name} {text!r} may mark decimals or thousands; use a point"
        )
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError(f"{name} is {text!r}; give seconds, such as 12.5")
    return seconds
