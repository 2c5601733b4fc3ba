"""The recordings that fine-tuning is given: whose each is, and what is known of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from cry_classifier.annotations.agreement import ReviewedMarks
from cry_classifier.annotations.review import Review
from cry_classifier.annotations.review_truth import ReviewTruth
from cry_classifier.annotations.truth import Truth
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.outputs import Source
from cry_classifier.common.text import some_of
from cry_classifier.common.units import AnyPath
from cry_classifier.study.folders import UNNAMED_CHILD
from cry_classifier.study.recordings import StudyRecording, find_recordings

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Marked:
    path: Path
    name: str
    """Its path below the study's folder, which says nothing of this machine."""
    fingerprint: str
    child: str
    start: datetime | None
    marks: ReviewedMarks
    """With `observed` None, all of it is marked, and its `duration` is not to be trusted."""
    is_reviewed: bool = False
    """Whether the marks are a review's, whose corrected stretches were picked by hand."""


def marked_recordings(
    truth: Truth, audio: Sequence[AnyPath] = (), table: AnyPath | None = None
) -> list[Marked]:
    """A review knows its recordings. With one, `audio` or `table` says where they are now."""
    if not isinstance(truth, ReviewTruth):
        if not (audio or table):
            raise UsageError("Give the recordings that these marks belong to, with --audio.")
        found = _found(audio, table)
        truth = truth.covering([each.path for each in found])
        return [_with_marks(each, truth) for each in found]
    known = _reviewed(truth)
    if not (audio or table):
        return _still_there(list(known.values()))
    found = _found(audio, table)
    truth.check_knows_any([each.path for each in found])
    recordings = []
    for each in found:
        if before := known.get(Source.of(each.path).fingerprint):
            child = each.child if table else before.child
            recordings.append(replace(before, path=each.path, child=child))
    return recordings


def _found(audio: Sequence[AnyPath], table: AnyPath | None) -> list[StudyRecording]:
    found = find_recordings(audio, table)
    if any(isinstance(each, Failure) for each in found):
        # A name such as 03-04-2026 leaves the days in doubt, but says whose it is all the same.
        found = [
            each if isinstance(each, Failure) else replace(each, start=None)
            for each in find_recordings(audio, table, date_order="dmy")
        ]
    for each in found:
        if isinstance(each, Failure):
            raise InputError(f"{each.file}: {each.error}")
    return [each for each in found if isinstance(each, StudyRecording)]


def _with_marks(recording: StudyRecording, truth: Truth) -> Marked:
    path, start = recording.path, recording.start.time if recording.start else None
    try:
        fingerprint, marks = Source.of(path).fingerprint, truth.marks_of(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    marks = ReviewedMarks.of_cries(marks.cries, observed=marks.observed)
    return Marked(path, recording.name, fingerprint, recording.child, start, marks)


def _reviewed(truth: ReviewTruth) -> dict[str, Marked]:
    return {
        key: Marked(
            Path(r.path),
            r.name,
            key,
            r.child or UNNAMED_CHILD,
            r.start_time,
            marks,
            is_reviewed=True,
        )
        for key, r in Review(truth.path).recordings.items()
        if (marks := truth.reviewed.get(key))
    }


def _still_there(recordings: list[Marked]) -> list[Marked]:
    there = [
        each
        for each in recordings
        if each.path.is_file() and Source.of(each.path).fingerprint == each.fingerprint
    ]
    if gone := [each.name for each in recordings if each not in there]:
        problem = f"These have moved or changed since they were reviewed: {some_of(gone)}."
        if not there:
            raise InputError(f"{problem} Say where they are with --audio.")
        log.warning("%s They are left out. --audio says where the recordings are now.", problem)
    return there
