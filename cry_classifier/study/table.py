"""Reading a study's table of `path[,child][,start][,birth date][,time zone]`, or of children."""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cry_classifier.common import tables
from cry_classifier.common.errors import CryError, InputError, UsageError
from cry_classifier.common.text import folded, printable, read_text
from cry_classifier.study.starts import DateOrder, Start, parse_start
from cry_classifier.study.zones import zone_named

log = logging.getLogger(__name__)

SOURCE = "the table"
CHILD = "(child|baby|infant|kid|participant|subject|patient)"
# Matched against a name in lower case with nothing between its words.
SPELLINGS = {
    "path": "(audio|wav|sound|recording|rel|relative|full)?(file|path|filename|filepath)|audio|wav",
    "child": f"{CHILD}(id|name|no|nr|num|number|code)?",
    "start": "(recording|rec|local|utc)?((start|begin)(ed|s)?(date)?(and)?time|start|started|began"
    "|startedat|begin|datetime|timestamp|time|recorded(at)?)(local|utc|gmt)?",
    "date": "(recording|rec|start)?date(iso|recorded|ofrecording)?",
    "birth": f"{CHILD}?(birth(date|day)?|dateofbirth|dob|born)",
    "zone": "(time)?zone|tz",
}
# These stand in only where no column has one of the names above.
VAGUE = {"path": "recording(name)?", "child": "(study)?id|name|code|[ps]id|family(id)?"}
HINT = re.compile(r"(?i)[(\[](?![^)\]]*(utc|gmt)).*[)\]]")
EXCEL_EPOCH, EXCEL_DATE = datetime(1899, 12, 30), re.compile(r"[3-6]\d{4}([.,]\d+)?")
TIME_ONLY = re.compile(r"(?i)\d\d?([:.h]\d\d){0,2} ?([ap]\.?m\.?)?")


@dataclass(frozen=True)
class Row:
    line: int
    path: str
    """Empty in a table of children."""
    child: str | None = None
    start: Start | None = None
    birth_date: date | None = None
    timezone: str | None = None


def read_table(table: Path, order: DateOrder | None = None) -> list[Row]:
    """The rows, with their paths as written. A table that cannot be trusted is a UsageError."""
    try:
        names, cells = _cells(table)
    except InputError as error:
        raise UsageError(str(error)) from error
    order = order or _order_shown(names.values(), cells.values())
    in_utc = bool({"utc", "gmt"} & set(tables.words_of(names.get("start", ""))))
    rows, births = [], dict[str, date]()
    for line, named in cells.items():
        try:
            rows.append(row := _row(line, named, order, in_utc))
            if (
                row.child
                and (born := row.birth_date)
                and births.setdefault(row.child, born) != born
            ):
                raise ValueError(f"an earlier line gives {row.child} another birth date")
        except (ValueError, CryError) as error:
            raise UsageError(f"{table}, line {line}: {str(error).rstrip('.')}.") from None
    return rows


def _cells(table: Path) -> tuple[dict[str, str], dict[int, dict[str, str]]]:
    """The columns' names and, by line, the cells, each under its column's role."""
    if table.suffix.lower() in (".xls", ".xlsx", ".ods", ".numbers"):
        raise InputError(f"{table} is a spreadsheet. Save it as 'CSV UTF-8', and give that.")
    text = read_text(table)
    if not (header := tables.find_header(text, _is_header)):
        raise InputError(
            f"{table} has no header with the column path, and child or start (and optionally "
            "birth date and time zone), nor with just child and birth date. "
            f"It starts with {tables.first_line(text)!r}."
        )
    roles: dict[int, str] = {}
    for role in SPELLINGS:
        if len(rivals := _columns_for(role, header.names)) > 1:
            names = " and ".join(repr(header.names[index]) for index in rivals)
            raise InputError(
                f"{table}, line {header.line}: {names} could each be the {role}. "
                f"Name only the right one '{role}'."
            )
        roles |= dict.fromkeys(rivals, role)
    if unused := [name for index, name in enumerate(header.names) if name and index not in roles]:
        log.warning("%s: these columns are not used: %s", table, printable(", ".join(unused)))
    return {role: header.names[index] for index, role in roles.items()}, {
        line: {role: "".join(row[index : index + 1]) for index, role in roles.items()}
        for line, row in tables.table_rows(table, text, header)
    }


def _is_header(names: Sequence[str]) -> bool:
    roles = {role for role in SPELLINGS if _columns_for(role, names)}
    is_of_children = "child" in roles and "start" not in roles and roles & {"birth", "zone"}
    return len(roles) > 1 and ("path" in roles or bool(is_of_children))


def _columns_for(role: str, names: Sequence[str]) -> list[int]:
    keys = ["".join(tables.words_of(HINT.sub("", name))) for name in names]
    for spellings in (role, SPELLINGS[role], VAGUE.get(role, role)):
        if found := [index for index, key in enumerate(keys) if re.fullmatch(spellings, key)]:
            return found
    return []


def _order_shown(names: Iterable[str], rows: Iterable[dict[str, str]]) -> DateOrder | None:
    """One 13/03/2026 settles every date of a table, unless a 03/14/2026 stands against it."""
    for name in names:  # as in "start (dd/mm/yyyy)"
        if hint := re.search(r"\b(d+\Wm+|m+\Wd+)\Wy", name.lower()):
            return "dmy" if hint[0].startswith("d") else "mdy"
    cells = (row.get(role, "") for row in rows for role in ("start", "date", "birth"))
    dates = [found for cell in cells if (found := re.match(r"(\d\d?)\D(\d\d?)\D(\d+)", cell))]
    # In 26/03/01, the first may be the year.
    day_first = any(int(each[1]) > 12 and len(each[3]) == 4 for each in dates)
    month_first = any(int(each[2]) > 12 for each in dates)
    if day_first == month_first:
        return None
    return "dmy" if day_first else "mdy"


def _row(line: int, cells: dict[str, str], order: DateOrder | None, in_utc: bool) -> Row:
    for role, cell in cells.items():
        tables.check_cell(role, cell)
    for role in ("path", "child"):
        if cells.get(role) == "":
            raise ValueError(f"'{role}' is empty; fill it in on every row")
    start, day, birth, zone = (
        "" if folded(cell := cells.get(role, "")) in tables.MISSING else cell
        for role in ("start", "date", "birth", "zone")
    )
    if day and TIME_ONLY.fullmatch(start):
        start = f"{_date(day, order)} {start}"
    elif day and not start and ":" in day:
        start = day
    if zone:
        zone_named(zone)
    began = _start(start, order) if start else None
    if began and in_utc and not began.time.tzinfo:
        began = Start(began.time.replace(tzinfo=UTC), SOURCE)
    return Row(
        line,
        cells.get("path", ""),
        cells.get("child"),
        began,
        _date(birth, order) if birth else None,
        zone or None,
    )


def _start(text: str, order: DateOrder | None) -> Start:
    if (serial := EXCEL_DATE.fullmatch(text)) and serial[1]:
        seconds = round(float(text.replace(",", ".")) * 86400)
        return Start(EXCEL_EPOCH + timedelta(seconds=seconds), SOURCE)
    return parse_start(text, SOURCE, order)


def _date(text: str, order: DateOrder | None) -> date:
    if EXCEL_DATE.fullmatch(text):
        return _start(f"{text[:5]}.0", order).time.date()
    with suppress(InputError):  # A spreadsheet may add midnight to it.
        return parse_start(text, SOURCE, order).time.date()
    try:
        return parse_start(f"{text} 00:00", SOURCE, order).time.date()
    except InputError:
        raise ValueError(
            f"{text!r} is not a clear date. Write it as 2026-03-01, or give --date-order"
        ) from None
