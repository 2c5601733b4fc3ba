"""The classes that people gave to cries, and the table of them that `cry prepare` reads."""

from collections.abc import Iterator
from pathlib import Path

from cry_classifier.annotations.review import Label, Review, ReviewedRecording
from cry_classifier.annotations.spans import without
from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import csv_text
from cry_classifier.common.units import Span
from cry_classifier.review.audit import path_from


def labelled(review: Review, recording: str) -> dict[Span, str]:
    """In order. A label follows its cry when that is resized, and goes when it is deleted."""
    labels: dict[Span, str | None] = {}
    marks = review.marks(recording)
    cries, checked = marks.cries, marks.observed_spans
    for each in review.entries(Label, recording):
        span = (each.start, each.end)
        parts = without([span], checked) + [cry for cry in cries if overlap(cry, span)]
        if parts:
            span = (min(start for start, _ in parts), max(end for _, end in parts))
            for earlier in [earlier for earlier in labels if overlap(earlier, span)]:
                label = labels.pop(earlier)
                # Relabelling one cry of a labelled bout leaves the bout's other cries as they were.
                labels |= dict.fromkeys(without([earlier], [span]), label)
            labels[span] = each.label
    return {span: label for span, label in sorted(labels.items()) if label is not None}


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def label_table(review: Review, folder: Path) -> str:
    """CSV with paths from `folder`."""
    recordings = review.recordings
    rows = [(recordings[key], labelled(review, key)) for key in recordings]
    if not (rows := [(recording, labels) for recording, labels in rows if labels]):
        raise UsageError("No cry has a class yet. Give some on the page's Label tab.")
    groups = _groups([recording for recording, _ in rows])
    return csv_text(
        [("path", "label", "group", "start", "end")]
        + [
            (f"./{path_from(folder, Path(recording.path))}", label, group, *span)
            for (recording, labels), group in zip(rows, groups, strict=True)
            for span, label in labels.items()
        ]
    )


def _groups(recordings: list[ReviewedRecording]) -> Iterator[str]:
    """Children if there are several. For one family, days, or recordings if undated."""
    if len({recording.child for recording in recordings}) > 1:
        return (recording.child or "unnamed child" for recording in recordings)
    return (recording.start[:10] if recording.start else recording.name for recording in recordings)
