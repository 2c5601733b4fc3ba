"""Reading a person's marks from Audacity labels or a Praat TextGrid."""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import Event
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import AnyPath

# Praat reads only quoted text and free-standing numbers, and skips what follows a "!".
TEXTGRID_TOKEN = re.compile(
    r'"((?:[^"]|"")*)"|(?<!\S)([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?![^\s!])|(![^\r\n]*)'
)
CHRONOLOGICAL = "Praat chronological TextGrid text file"


def read_annotation(path: AnyPath) -> Annotation:
    """Every mark in an Audacity label file or a TextGrid, with its label as it was typed.

    A point is an event of no length. A TextGrid's intervals without text are left out.
    """
    text = _read_text(path := Path(path))
    is_textgrid = "ooTextFile" in text[:100] or CHRONOLOGICAL in text[:100]
    duration, events = _textgrid(text, path) if is_textgrid else (0.0, list(_audacity(text, path)))
    for event in events:
        if not (math.isfinite(event.end) and 0 <= event.start <= event.end):
            raise InputError(
                f"{path} has an interval from {event.start} to {event.end} s. Correct it."
            )
    return Annotation(
        events=sorted(events, key=lambda event: event.start),
        duration=max([duration, *(event.end for event in events)]),
        file=str(path),
    )


def _read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if data.startswith(b"ooBinaryFile"):
        raise InputError(f"{path} is a binary TextGrid. In Praat, use 'Save as text file'.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.decode("latin-1")  # Praat's own rule, and what its older releases write.


def _audacity(text: str, path: Path) -> Iterator[Event]:
    for number, line in enumerate(text.splitlines(), start=1):
        fields = line.replace('"', "").split(maxsplit=2)
        if not fields or fields[0] == "\\":  # A backslash starts a label's frequency range.
            continue
        try:
            # Audacity writes the system's decimal separator.
            start, end = (float(field.replace(",", ".")) for field in fields[:2])
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected START END LABEL, in seconds and divided by tabs, "
                f"but got {line[:60]!r}."
            ) from None
        yield Event(start, end, label="".join(fields[2:]).strip())


def _textgrid(text: str, path: Path) -> tuple[float, list[Event]]:
    """Praat's long, short and chronological formats."""
    tokens = iter(
        number or word.replace('""', '"')
        for word, number, comment in TEXTGRID_TOKEN.findall(text)
        if not comment
    )

    def mark(kind: str) -> Event:
        start = float(next(tokens))
        end = float(next(tokens)) if kind == "IntervalTier" else start
        return Event(start, end, label=next(tokens).strip())

    try:
        is_chronological = next(tokens) == CHRONOLOGICAL
        if not is_chronological and (stored := next(tokens)) != "TextGrid":
            raise InputError(f"{path} holds a Praat {stored}. Save the TextGrid alone.")
        _, end, tiers = islice(tokens, 3)
        events, kinds = [], {}
        for number in range(1, int(tiers) + 1):
            kinds[number], _, _, _ = islice(tokens, 4)
            size = 0 if is_chronological else int(next(tokens))
            events += [mark(kinds[number]) for _ in range(size)]
        if is_chronological:
            events = [mark(kinds[int(number)]) for number in tokens]
        return float(end), [event for event in events if event.label]
    except (StopIteration, KeyError, ValueError):
        raise InputError(f"{path} is not a whole TextGrid. Save it again as a text file.") from None
