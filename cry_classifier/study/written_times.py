"""Dates with a time of day, as devices write them in names and people type them."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS) + "|sept"
YEAR = r"(?:19|20)\d\d"
# Each has three fields. Those with an order are always written in it.
DATES: tuple[tuple[str, DateOrder | None], ...] = (
    (rf"({YEAR})[-_./ 年](\d\d?)[-_./ 月](\d\d?)日?", "ymd"),
    (rf"({YEAR})([01]\d)([0-3]\d)", "ymd"),
    (rf"({YEAR})[-_. ]?({MONTH})[-_. ]?(\d\d?)", "ymd"),
    (rf"(\d\d?)(?:st|nd|rd|th)?[-_. ]{{0,2}}({MONTH})[-_., ]{{0,2}}({YEAR})", "dmy"),
    (rf"(?<![a-z])({MONTH})[-_. ]{{0,2}}(\d\d?)(?:st|nd|rd|th)?[-_, ]{{1,2}}({YEAR})", "mdy"),
    (rf"(\d\d?)[-_./ ](\d\d?)[-_./ ]({YEAR})", None),
    (rf"([0-3]\d)([0-3]\d)({YEAR})", None),
    (rf"(\d\d?)-({MONTH})-(\d\d)", "dmy"),  # Excel's
    (r"(?<!\d[-./])(\d\d?)[-./](\d\d?)[-./](\d\d)", None),
    (r"(\d\d)([01]\d)([0-3]\d)", "ymd"),  # hand-held recorders
)
# macOS and WhatsApp say "at" in the user's language.
BETWEEN = r"[-_,.$@/ ]{0,3}(?:(?:t|at|um|à|a las?|a la\(s\)|às|alle|om|kl\.?|klo|o|v|в)[-_ ]?)?"
HALF = r"[-_ ]?[ap]\.? ?m\.?(?![a-z])"
TIMES = (
    r"(?P<h>\d\d?)(?P<mark>[-_.:/ ])(?P<m>\d\d)(?:(?P=mark)|\.)(?P<s>\d\d)(?P<part>[.,]\d+)?",
    r"(?P<h>\d\d?)[h时時](?P<m>\d\d)(?:[m分](?:(?P<s>\d\d)[s秒]?)?)?",
    r"(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d)(?:(?P<part>\.\d+)|\d{3})?",
    r"(?P<h>\d\d?)[.:](?P<m>\d\d)",
    rf"(?P<h>\d\d|\d(?=.\d\d{HALF}))[-_/](?P<m>\d\d)",
    r"(?P<h>\d\d)(?P<m>\d\d)",
    rf"(?P<h>\d\d?)(?={HALF})",
)
ZONE = re.compile(
    r"[_ ]?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<h>\d\d?)(?:[:_]?(?P<m>00|30|45))?)?(?![a-z\d])"
)
DATE_PATTERNS = [(re.compile(rf"(?<!\d){pattern}"), order) for pattern, order in DATES]
TIME_PATTERNS = [re.compile(rf"{BETWEEN}{pattern}(?!\d)(?P<half>{HALF})?") for pattern in TIMES]
TIME_FIRST = re.compile(r"(?<!\d)(\d\d?(?:[-_.:]\d\d){1,2} ?[ap]m|\d\d?(?::\d\d){1,2})[-_, ]+$")
NEXT_DATE = re.compile(rf"{YEAR}([-_.])[01]\d\1[0-3]\d(?!\d)|\d\d?([-_.])\d\d?\2{YEAR}(?!\d)")
MAX_OFFSET = timedelta(hours=14)


@dataclass(frozen=True)
class WrittenTime:
    readings: list[datetime]
    """More than one if the order of day and month is open."""
    span: tuple[int, int]
    """Where it stands in the text."""
    digits: tuple[int, int] | None
    """Where the time of day stands, if it is a plain number, which a counter can be too."""


def plain(text: str) -> str:
    """In lower case, with ordinary spaces, and colons where a file system needed look-alikes."""
    return unicodedata.normalize("NFKC", text).lower().translate({0xA789: ":", 0x2236: ":"})


def written_times(text: str, order: DateOrder | None = None) -> list[WrittenTime]:
    """Each date with a time of day in `plain` text. The surest ways to write one come first."""
    found, taken = [], set[int]()
    for pattern, usual in DATE_PATTERNS:
        for day in _overlapping(pattern, text):
            if day.start() not in taken and (dates := _dates(day.groups(), usual, order)):
                taken.update(range(*day.span()))
                found += _with_time(text, day, dates)
    return found


def _overlapping(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """An id before a date must not use up the date's first digits."""
    position = 0
    while match := pattern.search(text, position):
        yield match
        position = match.start() + 1


def _dates(fields: tuple[str, ...], usual: DateOrder | None, order: DateOrder | None) -> list[date]:
    is_short = all(field.isdigit() and len(field) <= 2 for field in fields)
    orders: list[str] = [usual] if usual else ["dmy", "mdy", *["ymd"] * is_short]
    if order and (is_short or order in orders):
        orders = [order]
    dates = set()
    for each in orders:
        year, month, day = (fields[each.index(letter)] for letter in "ymd")
        names = [name[:3] for name in MONTHS]
        number = int(month) if month.isdigit() else 1 + names.index(month[:3])
        # Two digits are a year only if a recorder could have written it.
        if len(year) == 4 or (len(year) == 2 and 2000 + int(year) <= date.today().year + 1):
            with suppress(ValueError):
                dates.add(date(int(year) + 2000 * (len(year) == 2), number, int(day)))
    return sorted(dates)


def _with_time(text: str, day: re.Match[str], dates: list[date]) -> list[WrittenTime]:
    after = (pattern.match(text, day.end()) for pattern in TIME_PATTERNS)
    clock, start, end = next(filter(None, after), None), day.start(), day.end()
    if clock:
        end = clock.end()
        if NEXT_DATE.match(text, clock.start("h")):
            return []
        # With nothing between them, only all fourteen or twelve digits of a long date will do.
        if clock.start("h") == day.end() and day[0][-1].isdigit() and len(day[0]) != 8:
            return []
    elif (first := TIME_FIRST.search(text, 0, start)) and not text[end:][:1].isdigit():
        start = first.start()
        clock = next(filter(None, (pattern.fullmatch(first[1]) for pattern in TIME_PATTERNS)), None)
    if not (clock and (of_day := _time(clock.groupdict()))):
        return []
    is_iso = text[day.end() : clock.start("h")] == "t"
    zone, end = _zone(text, end, is_iso or ":" in clock[0], bool(clock.groupdict().get("s")))
    digits = clock.start("h"), clock.end()
    is_number = clock[0][digits[0] - clock.start() :].isdigit() and not (is_iso or zone)
    readings = [datetime.combine(each, of_day, zone) for each in dates]
    return [WrittenTime(readings, (start, end), digits if is_number else None)]


def _time(fields: dict[str, str]) -> time | None:
    hour, minute, second = (int(fields.get(name) or 0) for name in "hms")
    if fields["half"] and hour <= 12:
        hour = hour % 12 + 12 * ("p" in fields["half"])
    micro = int((fields.get("part") or ".")[1:7].ljust(6, "0"))
    return time(hour, minute, second, micro) if hour < 24 and max(minute, second) < 60 else None


def _zone(text: str, at: int, is_iso: bool, has_seconds: bool) -> tuple[timezone | None, int]:
    """The offset that follows a time, and where it ends."""
    zone = ZONE.match(text, at)
    if not (zone and (zone["utc"] or zone["sign"])):
        return None, at
    if zone["sign"] and not zone["utc"]:
        # "-01" may number a part, "-0600" may end a night, and "-0000" may start a count.
        is_whole = len(zone["h"]) == 2 and (zone["m"] or zone["sign"] == "+" or ":" in text)
        is_clear = zone["sign"] == "+" or ((is_iso or has_seconds) and int(zone["h"]))
        if not (is_whole and is_clear):
            return None, at
    offset = timedelta(hours=int(zone["h"] or 0), minutes=int(zone["m"] or 0))
    if offset > MAX_OFFSET:
        return None, at
    return timezone(-offset if zone["sign"] == "-" else offset), zone.end()
