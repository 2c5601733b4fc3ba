"""Reading marks from every format that `detect` writes, and from LENA's."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cry_classifier.annotations.annotation import MEASURES, Annotation
from cry_classifier.annotations.elan import elan_annotation
from cry_classifier.annotations.events import CRY, Event
from cry_classifier.annotations.lena import lena_annotation
from cry_classifier.annotations.mark_tables import marks_header, table_annotations
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.units import AnyPath

# Praat reads only quoted text and free-standing numbers, and skips what follows a "!".
TEXTGRID_TOKEN = re.compile(
    r'"((?:[^"]|"")*)"|(?<!\S)([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?![^\s!])|(![^\r\n]*)'
)
CHRONOLOGICAL = "Praat chronological TextGrid text file"
RTTM_LINE = re.compile(r"^[ \t]*SPEAKER\s", re.MULTILINE)
NOT_SPACE = re.compile(r"\S")
XML_READERS = {"ANNOTATION_DOCUMENT": elan_annotation, "ITS": lena_annotation}


def read_annotation(path: AnyPath) -> Annotation:
    """Every mark in a file of one recording, with its label as it was typed.

    The file is in any format that `detect` writes, or LENA's. A point is an event of no length.
    A TextGrid's intervals without text are left out.
    """
    marks, *others = read_annotations(path)
    if others:
        raise InputError(
            f"{path} holds the marks of {1 + len(others)} recordings. Use read_annotations, or "
            "Truth(path).marks_of(recording)."
        )
    return replace(marks, file=marks.file or str(Path(path)))


def read_annotations(path: AnyPath) -> list[Annotation]:
    """The marks of each recording in a file. `file` is its name there, if the format has names."""
    text = _read_text(path := Path(path))
    return [_checked(marks, path) for marks in _parse(text, path) or [Annotation()]]


def _parse(text: str, path: Path) -> list[Annotation]:
    """By its content, since people save marks under any name."""
    start = text.lstrip()[:100]
    if start.startswith("<"):
        return [_xml(text, path)]
    if start.startswith(("{", "[")):
        return _json(text, path)
    if "ooTextFile" in start or CHRONOLOGICAL in start:
        duration, events = _textgrid(text, path)
        return [Annotation(events=events, duration=duration)]
    if RTTM_LINE.search(text):
        return _rttm(text, path)
    if header := marks_header(text):
        return table_annotations(path, text, header)
    return [Annotation(events=list(_audacity(text, path)))]


def _checked(marks: Annotation, path: Path) -> Annotation:
    for event in marks.events:
        if not (math.isfinite(event.end) and 0 <= event.start <= event.end):
            raise InputError(
                f"{path} has an interval from {event.start} to {event.end} s. Correct it."
            )
    return replace(
        marks,
        events=sorted(marks.events, key=lambda event: event.start),
        duration=max([marks.duration, *(event.end for event in marks.events)]),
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
                f"or a table with the columns start and end, but got {line[:60]!r}."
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


def _xml(text: str, path: Path) -> Annotation:
    try:
        root = ElementTree.fromstring(text.lstrip())
        if root.tag not in XML_READERS:
            raise InputError(f"{path} is XML, but not an ELAN or LENA file.")
        return XML_READERS[root.tag](root)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole ELAN or LENA file ({error}).") from None


def _json(text: str, path: Path) -> list[Annotation]:
    """JSON Lines, also after an editor has spread each over many lines, or an array."""
    stored, decoder, at = [], json.JSONDecoder(), 0
    try:
        while start := NOT_SPACE.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            stored += value if isinstance(value, list) else [value]
        return [_from_json(each) for each in stored if "error" not in each]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. Correct it.") from None
    except (KeyError, TypeError, ValueError, AttributeError, UsageError):
        raise InputError(
            f"{path} is not JSON as `cry detect` writes it, with a start and an end in seconds "
            "for each of its events."
        ) from None


def _from_json(stored: dict[str, Any]) -> Annotation:
    def whole(event: dict[str, Any]) -> dict[str, Any]:
        """A person who adds an event gives it no score, and may leave notes in it."""
        measures = {name: event[name] for name in MEASURES} if event.keys() >= {*MEASURES} else {}
        times = {edge: float(event[edge]) for edge in ("start", "end")}
        return (
            times
            | measures
            | {"score": event.get("score", 1.0), "label": str(event.get("label", CRY))}
        )

    plain = {"file": str(stored.get("file", "")), "duration": float(stored.get("duration", 0))}
    return Annotation.from_json(stored | plain | {"events": list(map(whole, stored["events"]))})


def _rttm(text: str, path: Path) -> list[Annotation]:
    events: dict[str, list[Event]] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if (fields := line.split())[:1] != ["SPEAKER"]:
            continue  # comments, and other kinds of record
        try:
            start, length = (float(field.replace(",", ".")) for field in fields[3:5])
            label = "" if fields[7] == "<NA>" else fields[7]
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {number}: this is not RTTM: {line[:60]!r}.") from None
        events.setdefault(fields[1], []).append(Event(start, round(start + length, 6), label=label))
    return [
        Annotation(events=marks, file=name, recording_id=name) for name, marks in events.items()
    ]
