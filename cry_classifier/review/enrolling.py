"""Which recordings a review holds: where each one is, whose it is, and when it began."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from cry_classifier.annotations.review import Entry, Review, ReviewedRecording
from cry_classifier.common.progress import track
from cry_classifier.common.text import printable, some_of
from cry_classifier.review.audit import stored_windows, strata_key
from cry_classifier.study.result import Result
from cry_classifier.study.starts import Start, start_by_modification
from cry_classifier.study.zones import zone_named

log = logging.getLogger(__name__)


def on_local_clock(
    result: Result, use_modified_time: bool, zone: tzinfo | None, recorder_zone: tzinfo | None
) -> Result:
    """With its start as the family's clock showed it, which says what day it is of."""
    recording, start = result.recording, result.recording.start
    if start is None and use_modified_time:
        start = start_by_modification(recording.path, result.duration)
    if start is None:
        return result
    zone = zone_named(recording.timezone) if recording.timezone else zone
    time = start.time.replace(tzinfo=start.time.tzinfo or recorder_zone)
    is_stated = not recording.start or (time.tzinfo and (zone or not start.time.tzinfo))
    if time.tzinfo and (is_stated or not time.utcoffset()):
        time = time.astimezone(zone)
    stated = recording.stated | {"start"} if is_stated else recording.stated
    recording = replace(recording, start=replace(start, time=time), stated=stated)
    return replace(result, recording=recording)


def enrol(review: Review, found: Mapping[str, Result]) -> dict[str, Result]:
    """Add the recordings that are new to the review, and note those that have moved.

    Returns them with the children and starts that earlier runs were told.
    """
    known = review.recordings
    results = {key: _as_told(result, known.get(key)) for key, result in found.items()}
    intake = max((each.intake + 1 for each in known.values()), default=0)
    entries = []
    for fingerprint, result in track(results.items(), "Sampling", len(results)):
        recording, before = result.recording, known.get(fingerprint)
        path = recording.path.parent.resolve() / recording.path.name
        now = ReviewedRecording(
            recording=fingerprint,
            name=recording.name,
            path=str(path),
            child=recording.child,
            start=recording.start.time.isoformat() if recording.start else None,
            stated=sorted(recording.stated),
            duration=result.duration,
            intake=before.intake if before else intake,
            drawn_by=before.drawn_by if before else strata_key(result),
        )
        if before is None:
            stored_windows(review, result, now.drawn_by)
        if before is None or replace(before, **vars(Entry())) != now:
            entries.append(replace(now, path=path_from(review.folder, path)))
    paths = {os.path.normpath(review.folder / entry.path) for entry in entries}
    for fingerprint, before in known.items():
        if before.path in paths and fingerprint not in results and review.verdicts(fingerprint):
            log.warning(
                "%s has changed, so it is reviewed afresh. Its earlier verdicts are kept, and "
                "count again if the old file comes back.",
                printable(before.name),
            )
    guessed = [each.file for each in results.values() if "child" not in each.recording.stated]
    if guessed and any(results[key].recording.child != found[key].recording.child for key in found):
        log.warning(
            "An earlier run named the children, but these go by their folders: %s. "
            "Give --table or --child again.",
            some_of(guessed),
        )
    _note_conversions(results.values())
    if entries:
        review.add(*entries)
    return results


def _note_conversions(results: Iterable[Result]) -> None:
    first: dict[object, Result] = {}
    for result in results:
        recording = result.recording
        when = recording.start.time if recording.start else recording.path.parent
        other = first.setdefault((recording.child, when, recording.path.stem), result)
        if other is not result and abs(other.duration - result.duration) < 1:
            log.warning(
                "%s looks like %s in another format. Both count in the audit's minutes, so keep "
                "one of them out of the study.",
                *map(printable, (result.file, other.file)),
            )


def _as_told(result: Result, before: ReviewedRecording | None) -> Result:
    """Else a run without the table would merge children, or let one straddle a split."""
    if before is None:
        return result
    recording = result.recording
    kept = set(before.stated) - recording.stated
    if "child" in kept and before.child:
        recording = replace(recording, child=before.child)
    if "start" in kept and before.start_time:
        recording = replace(recording, start=Start(before.start_time, "the review"))
    return replace(result, recording=replace(recording, stated=recording.stated | kept))


def path_from(folder: Path, path: Path) -> str:
    """Relative, unless the two are on different drives."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
