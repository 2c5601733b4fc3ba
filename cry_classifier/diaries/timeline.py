"""One child's recordings joined in time, with every moment counted at most once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.spans import merged, total, without
from cry_classifier.common.units import Array, Seconds, Span
from cry_classifier.diaries.clock import (
    HOUR,
    Clock,
    clocks_of,
    is_overlap,
    readings,
    run_on,
    settle,
)
from cry_classifier.diaries.intervals import DIGITS, as_spans, touching
from cry_classifier.diaries.notes import Note, Notes
from cry_classifier.diaries.settings import DiarySettings
from cry_classifier.diaries.takes import end_to_end
from cry_classifier.study import childproject, table
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result
from cry_classifier.study.zones import zone_named

PADDING: Seconds = 0.5
"""The most by which another format changes a recording's length."""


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
        return bool(is_overlap(lost, self.signal_seconds))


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
    def join(cls, results: Sequence[tuple[Seconds, Result]], clock: Clock | None) -> Self:
        """From starts and results, in order. Where they overlap, the first counts."""
        placed, cries, pitches = [], [as_spans([])], [np.zeros(0, np.float32)]
        recent: list[Span] = []
        for start, result in results:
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
        child = placed[0].recording.child
        return cls(child, clock, placed, recorded, every, np.concatenate(pitches)[order])

    @property
    def birth_date(self) -> date | None:
        return next(filter(None, (each.recording.birth_date for each in self.recordings)), None)


def timelines_of(
    results: Sequence[Result], settings: DiarySettings, notes: Notes
) -> Iterator[Timeline]:
    """One child's timeline, then one for each recording with no start.

    A child who moves to another time zone gets another timeline there.
    """
    results = _without_copies(results, notes)
    for clock, stay in _stays([each for each in results if each.recording.start], settings, notes):
        timeline = Timeline.join(stay, clock)
        notes.add(Note.OVERLAPS, (r.recording.name for r in timeline.recordings if r.overlaps))
        yield timeline
    for result in results:
        if not result.recording.start:
            notes.add(Note.NO_START, [result.file])
            yield Timeline.join([(0.0, result)], None)


def _stays(
    dated: list[Result], settings: DiarySettings, notes: Notes
) -> list[tuple[Clock, list[tuple[Seconds, Result]]]]:
    """Each clock, with the moments at which its recordings begin."""
    began = [each.recording.start for each in dated if each.recording.start]
    times = [start.time for start in began]
    if first := next(filter(None, (each.recording.timezone for each in dated)), None):
        clocks = [Clock.named(each.recording.timezone or first, "from the table") for each in dated]
    elif settings.timezone:
        clocks = [Clock.named(settings.timezone, "as given")] * len(dated)
    else:
        clocks = clocks_of(times)
    recorder = settings.recorder_timezone and zone_named(settings.recorder_timezone)
    choices = [readings(t, recorder or clock.zone) for t, clock in zip(times, clocks, strict=True)]
    notes.add(Note.REPEATED_HOUR, (r.file for r, c in zip(dated, choices, strict=True) if c[1:]))
    durations = [each.duration for each in dated]
    settled = settle(choices, durations)
    # What a person wrote in a table, or said of the recorders' zone, stands.
    is_told = recorder or any(
        start.source in (table.SOURCE, childproject.SOURCE) for start in began
    )
    starts = settled if is_told else run_on(times, settled, durations)
    notes.add(
        Note.CLOCK_KEPT, (r.file for r, a, b in zip(dated, settled, starts, strict=True) if a != b)
    )
    in_turn = end_to_end(dated, starts)
    notes.add(
        Note.PARTS, (r.file for r, a, b in zip(dated, starts, in_turn, strict=True) if a != b)
    )
    stays: list[tuple[Clock, list[tuple[Seconds, Result]]]] = []
    end = -math.inf
    for start, result, clock in sorted(
        zip(in_turn, dated, clocks, strict=True), key=lambda each: (each[0], -each[1].duration)
    ):
        if not stays or (clock != stays[-1][0] and start > end + HOUR):
            stays.append((clock, []))
        stays[-1][1].append((start, result))
        end = max(end, start + result.duration)
    return stays


def _without_copies(results: Sequence[Result], notes: Notes) -> list[Result]:
    """Of copies, one with a start is kept. Files with no signal are alike without being copies."""
    by_digest: dict[object, Result] = {}
    by_stem: dict[Path, Result] = {}
    kept = []
    for result in sorted(results, key=lambda r: (r.recording.start is None, r.file.count("/"))):
        first = by_digest.setdefault(result.digest if len(result.observed) else id(result), result)
        namesake = by_stem.setdefault(Path(result.file).with_suffix(""), result)
        if first is result and _is_converted(result, namesake):
            first = namesake
        if first is result:
            kept.append(result)
        else:
            notes.add(Note.COPIES, [f"{result.file} (of {first.file})"])
    return kept


def _is_converted(result: Result, namesake: Result) -> bool:
    """As night.wav from night.m4a. With a start, it would show as an overlap."""
    is_as_long = abs(result.duration - namesake.duration) < PADDING
    return is_as_long and result.file != namesake.file and not result.recording.start
