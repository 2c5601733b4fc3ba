"""An annotation in the formats that annotation and analysis tools read."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from cry_classifier.annotations.annotation import MEASURES, Annotation
from cry_classifier.annotations.elan import elan_text
from cry_classifier.annotations.events import CRY
from cry_classifier.common.text import csv_text, printable
from cry_classifier.common.units import Span

CSV_COLUMNS = ["file", "bout", "start", "end", "score", *MEASURES]
CSV_HEADER = csv_text([CSV_COLUMNS])
RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Score\tAnnotation\n"
)


def as_json(found: Annotation) -> str:
    return json.dumps(found.to_json()) + "\n"


def as_csv(found: Annotation) -> str:
    """A row a cry. A file with none has one row of blanks, so that it is seen to be done."""
    rows = found.rows() or [{"file": found.file}]
    return csv_text([row.get(column) for column in CSV_COLUMNS] for row in rows)


def as_audacity(found: Annotation) -> str:
    return "".join(f"{e.start:.3f}\t{e.end:.3f}\t{printable(e.label)}\n" for e in found.events)


def rttm_id(name: str) -> str:
    """RTTM's fields are divided by white space, so a name can hold none."""
    return printable(re.sub(r"[\s/]", "_", name))


def as_rttm(found: Annotation) -> str:
    name = rttm_id(found.recording_id or Path(found.file).stem or "audio")
    return "".join(
        f"SPEAKER {name} 1 {e.start:.3f} {e.end - e.start:.3f} <NA> <NA> "
        f"{rttm_id(e.label) or '<NA>'} {e.score} <NA>\n"
        for e in found.events
    )


def as_raven(found: Annotation) -> str:
    """A selection table. Each box spans the band that the detector hears."""
    channel = getattr(found, "channel", 0) + 1
    return RAVEN_HEADER + "".join(
        f"{number}\tSpectrogram 1\t{channel}\t{e.start:.4f}\t{e.end:.4f}\t0\t4000\t{e.score}\t"
        f"{printable(e.label)}\n"
        for number, e in enumerate(found.events, start=1)
    )


def _tiers(found: Annotation) -> list[tuple[str, str, list[Span]]]:
    """The name, label and spans of a tier of cries, one of bouts, and one for each other label."""
    others = sorted({event.label for event in found.events} - {CRY})
    return [
        ("cries", CRY, found.cries),
        ("bouts", "bout", [(bout.start, bout.end) for bout in found.bouts]),
        *((label, label, found.spans(label)) for label in others),
    ]


def as_elan(found: Annotation) -> str:
    return elan_text(found, _tiers(found))


def as_textgrid(found: Annotation) -> str:
    end = max(found.duration, 0.001, *(event.end for event in found.events))
    tiers = _tiers(found)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
    lines += [f"xmax = {end}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, label, spans) in enumerate(tiers, start=1):
        name, label = (text.replace('"', '""') for text in (name, label))
        intervals = list(_tiled(spans, label, end))
        tier = ['class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end}"]
        tier.append(f"intervals: size = {len(intervals)}")
        for index, (start, stop, text) in enumerate(intervals, start=1):
            tier.append(f"intervals [{index}]:")
            tier += [f"    xmin = {start}", f"    xmax = {stop}", f'    text = "{text}"']
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in tier)]
    return "\n".join(lines) + "\n"


def _tiled(spans: list[Span], label: str, end: float) -> Iterable[tuple[float, float, str]]:
    """Praat wants a tier covered from end to end, with no empty interval."""
    time = 0.0
    for start, stop in [*spans, (end, end)]:
        if start > time:
            yield time, start, ""
        if stop > start:
            yield start, stop, label
        time = stop


@dataclass(frozen=True)
class Format:
    suffix: str
    render: Callable[[Annotation], str]
    header: str = ""
    holds_many_files: bool = True


FORMATS = {
    "json": Format(".json", as_json),
    "csv": Format(".csv", as_csv, CSV_HEADER),
    "rttm": Format(".rttm", as_rttm),
    "audacity": Format(".txt", as_audacity, holds_many_files=False),
    "textgrid": Format(".TextGrid", as_textgrid, holds_many_files=False),
    "elan": Format(".eaf", as_elan, holds_many_files=False),
    "raven": Format(".selections.txt", as_raven, holds_many_files=False),
}
