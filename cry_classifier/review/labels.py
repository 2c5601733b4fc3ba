"""The table of labelled cries that `cry prepare` reads."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from cry_classifier.annotations.review import Label, Review, ReviewedRecording
from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import csv_text, some_of
from cry_classifier.review.browsing import Timeline
from cry_classifier.review.enrolling import path_from
from cry_classifier.study.result import Result

log = logging.getLogger(__name__)


def label_table(review: Review, results: Mapping[str, Result], folder: Path) -> str:
    """CSV with paths from `folder`. Only of `results`, since other paths may hold other audio."""
    known = {key: each for key, each in review.recordings.items() if review.entries(Label, key)}
    if absent := [each.name for key, each in known.items() if key not in results]:
        log.warning(
            "These have changed, are missing or were not given, so their labels are left out: %s",
            some_of(absent),
        )
    rows = [(known[key], Timeline(review, results[key]).labels) for key in known if key in results]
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
