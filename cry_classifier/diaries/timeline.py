"""One child's recordings joined in time, with every moment counted at most once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.spans import merged, total, without
from cry_classifier.common.units import Array, Seconds, Span
from cry_classifier.diaries.clock import SMALL_OVERLAP, Clock, readings, settle
from cry_classifier.diaries.intervals import DIGITS, as_spans, touching
from cry_classifier.diaries.notes import Note, Notes
from cry_classifier.diaries.settings import DiarySettings
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result
from cry_classifier.study.zones import zone_named


@dataclass(frozen=True)
class Placed:
    """A recording on a timeline."""

    recording: StudyRecording
    fingerprint: str
    provenance: Provenance
    start: Seconds
    duration: Seconds
    signal_seconds: Seconds
    counted: list[Span]
    """On the timeline: what has a signal, and was not heard in an earlier recording."""

    @property
    def overlaps(self) -> bool:
        lost = self.signal_seconds - total(self.counted)
        return lost > min(SMALL_OVERLAP, self.signal_seconds / 2)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times are moments of `clock`. Without one, they are seconds into a single recording."""

    child: str
    clock: Clock | None
    recordings: list[Placed]
    recorded: Array
    cries: Array
    pitches: Array

    @classmethod
    def join(
        cls, results: Sequence[Result], starts: Sequence[Seconds], clock: Clock | None
    ) -> Self:
        """Where recordings overlap, the one that began first counts."""
        placed, cries, pitches = [], [as_spans([])], [np.zeros(0, np.float32)]
        recent: list[Span] = []
        for start, result in sorted(zip(starts, results, strict=True), key=_earliest_longest):
            observed = list(map(tuple, (start + result.observed).round(DIGITS).tolist()))
            recent = [span for span in recent if span[1] > start]
            counted = without(observed, recent)
            recent = merged(recent + counted)
            own = (start + result.cries).round(DIGITS)
            for span in counted:
                rows = touching(own, *span)
                cries.append(own[rows].clip(*span))
                pitches.append(result.pitches[rows])
            facts = result.recording, result.fingerprint, result.provenance
            placed.append(Placed(*facts, start, result.duration, total(observed), counted))
        recorded = as_spans(merged(span for each in placed for span in each.counted))
        every = np.concatenate(cries)
        order = every[:, 0].argsort(kind="stable")
        every = every[order]
        # Two monitors of one name can log the same cry.
        every[:, 1] = np.maximum.accumulate(every[:, 1])
        every[1:, 0] = np.maximum(every[1:, 0], every[:-1, 1])
        child = results[0].recording.child
        return cls(child, clock, placed, recorded, every, np.concatenate(pitches)[order])

    @property
    def birth_date(self) -> date | None:
        return next(filter(None, (each.recording.birth_date for each in self.recordings)), None)


def _earliest_longest(pair: tuple[Seconds, Result]) -> tuple[Seconds, Seconds]:
    return pair[0], -pair[1].duration


def timelines_of(
    results: Sequence[Result], settings: DiarySettings, notes: Notes
) -> Iterator[Timeline]:
    """One child's timeline, then one for each recording with no start. Adds to `notes`."""
    results = _without_copies(results, notes)
    if dated := [(each, each.recording.start.time) for each in results if each.recording.start]:
        results_dated, times = zip(*dated, strict=True)
        in_table = next(filter(None, (each.recording.timezone for each in results)), None)
        source = "from the table" if in_table else "as given"
        clock = Clock.choose(in_table or settings.timezone, source, times)
        zone = zone_named(settings.recorder_timezone) if settings.recorder_timezone else clock.zone
        choices = [readings(time, zone) for time in times]
        starts = settle(choices, [each.duration for each in results_dated])
        twice = (r.file for r, each in zip(results_dated, choices, strict=True) if each[1:])
        notes.add(Note.REPEATED_HOUR, twice)
        timeline = Timeline.join(results_dated, starts, clock)
        notes.add(Note.OVERLAPS, (r.recording.name for r in timeline.recordings if r.overlaps))
        yield timeline
    for result in results:
        if not result.recording.start:
            notes.add(Note.NO_START, [result.file])
            yield Timeline.join([result], [0.0], None)


def _without_copies(results: Sequence[Result], notes: Notes) -> list[Result]:
    """Of copies, one with a start is kept. Files with no signal are alike without being copies."""
    kept: dict[object, Result] = {}
    for result in sorted(results, key=lambda r: (r.recording.start is None, r.file.count("/"))):
        first = kept.setdefault(result.digest if len(result.observed) else id(result), result)
        if first is not result:
            notes.add(Note.COPIES, [f"{result.file} (of {first.file})"])
    return list(kept.values())
