"""LENA's .its files: what its software made of one export of a recorder."""

import re
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import Event
from cry_classifier.common.units import Seconds

MAX_CLOCK_SLIP: Seconds = 60.0


class Session(NamedTuple):
    """The recorder's run from one pause to the next. The audio has no gap between two."""

    start: Seconds
    end: Seconds
    clock: datetime
    """When it began, in UTC."""


def sessions(its: Element) -> list[Session]:
    # The summaries at the file's end have elements of the same name.
    return [
        Session(
            _seconds(element.attrib["startTime"]),
            _seconds(element.attrib["endTime"]),
            datetime.fromisoformat(element.attrib["startClockTime"]),
        )
        for element in its.iterfind("ProcessingUnit/Recording")
    ]


def was_paused(runs: list[Session]) -> bool:
    """Whether the first session's clock would misplace a later one."""
    slips = ((run.clock - runs[0].clock).total_seconds() - run.start for run in runs)
    return any(abs(slip) > MAX_CLOCK_SLIP for slip in slips)


def lena_annotation(its: Element) -> Annotation:
    """The cries within the key child's segments, near and faint."""
    cries = [
        Event(_seconds(value), _seconds(segment.attrib[key.replace("start", "end")]))
        for segment in its.iter("Segment")
        for key, value in segment.items()
        if key.startswith("startCry")
    ]
    runs = sessions(its)
    return Annotation(
        events=cries,
        duration=max((run.end for run in runs), default=0.0),
        observed=[(run.start, run.end) for run in runs] or None,
        start_time=runs[0].clock if runs and not was_paused(runs) else None,
    )


def _seconds(period: str) -> Seconds:
    return float(re.sub(r"^PT?|S$", "", period))
