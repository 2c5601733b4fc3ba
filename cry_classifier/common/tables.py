"""Finding the header and the rows of a CSV or TSV, as people and spreadsheets save one."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cry_classifier.common.errors import InputError
from cry_classifier.common.text import FORMULA_STARTS, folded

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
FORMULA_ERROR = r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)"
MISSING = frozenset({"-", "?", "missing", "n/a", "na", "nan", "none", "null", "unknown"})


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def find_header(text: str, is_header: Callable[[Sequence[str]], bool]) -> Header | None:
    """The first line whose cells pass `is_header`. Titles and Excel's `sep=` may come before."""
    for number, line in enumerate(islice(io.StringIO(text, None), MAX_TITLE_LINES), 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if is_header(names := [cell.strip() for cell in cells]):
                return Header(number, separator, names)
    return None


def first_line(text: str) -> str:
    """The start of a table, to quote when it has no header."""
    return next((line for line in text.splitlines() if line.strip(SEPARATORS + ' "')), "")[:80]


def table_rows(table: Path, text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells, less blank rows and repeats of the header."""
    lines = islice(io.StringIO(text, None), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=False)
    try:
        for row in reader:
            cells = [_as_typed(cell.strip()) for cell in row]
            if any(cells[len(header.names) :]):
                raise csv.Error("it has more cells than the header; quote text with a separator")
            if any(cells) and cells != header.names:
                yield header.line + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{table}, line {header.line + reader.line_num}: {error}.") from error


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return (
        cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(FORMULA_STARTS) else cell
    )


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def check_cell(column: str, cell: str) -> None:
    """Raise ValueError for what nobody meant to put in a cell."""
    if "\0" in cell:
        raise ValueError(f"'{column}' is not text")
    if "\n" in cell:
        raise ValueError(f"'{column}' runs over several lines; a quote is left open")
    if re.fullmatch(FORMULA_ERROR, cell):
        raise ValueError(f"'{column}' holds a spreadsheet's error, {cell}; correct it")


def spelled_on_disk(path: str, root: Path) -> str:
    # macOS stores accents apart from their letters; a typed name has them joined.
    path = path.replace("\\", "/")
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next((spelling for spelling in spellings if (root / spelling).exists()), path)
