"""Time zones, as people name them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import folded

OFFSET = re.compile(r"(?:utc|gmt)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?")


@cache
def zone_named(name: str) -> tzinfo:
    """A place's zone, such as Europe/Paris in any case, or a fixed offset, such as UTC+1."""
    text = folded(name)
    if text in ("utc", "gmt", "z"):
        return UTC
    if offset := OFFSET.fullmatch(text):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    # "EST" is a zone too, but one without the daylight saving that people mean by it.
    if place := places().get(text.replace(" ", "_")):
        return ZoneInfo(place)
    raise UsageError(
        f"{name!r} is not a time zone. Name a place, as in Europe/Paris or America/Chicago, "
        "or give a fixed offset, as in UTC+1."
    )


@cache
def places() -> dict[str, str]:
    return {name.casefold(): name for name in sorted(available_timezones()) if "/" in name}
