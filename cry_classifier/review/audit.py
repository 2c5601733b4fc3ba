"""A review's verdicts beside a detector's results, which need not be those that drew the sample."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache

import numpy as np

from cry_classifier.annotations.review import Review
from cry_classifier.common.errors import InputError
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Array, Seconds
from cry_classifier.review.estimates import Estimator, Tally, cells_of
from cry_classifier.review.sampling import Sample, Window
from cry_classifier.review.windows import Windows, seconds_in_windows
from cry_classifier.study.result import Result

Stretch = tuple[str, Seconds, Seconds]
"""A recording's fingerprint, and a start and an end in it."""


def strata_key(result: Result) -> str:
    """Names the model and rules of a result."""
    made_by = result.provenance
    rules = replace(made_by.rules, bout_gap=0)
    return short_digest(made_by.digest, made_by.verifier, asdict(rules))


def stored_windows(review: Review, result: Result, key: str) -> Windows:
    path = review.folder / "windows" / f"{result.fingerprint}-{key}.npz"
    if not path.exists():
        if key != strata_key(result):
            raise InputError(
                f"{path} is missing, and says how windows were drawn. Put it back, or run "
                "`cry review` once with the model and threshold that the review began with."
            )
        Windows.of(result.frame_scores(), result.cries, result.provenance.rules).save(path)
    return Windows.load(path)


class Audit:
    """Covers those of `results`, by fingerprint, that the review has enrolled."""

    def __init__(self, review: Review, results: Mapping[str, Result]) -> None:
        self.review, self._known = review, review.recordings
        self.results = {key: result for key, result in results.items() if key in self._known}
        self.sample = Sample(self.results, self._strata, review.seed)
        self._cells = lru_cache(4)(self._find_cells)
        self._totals: dict[str, Tally] = {}
        self._cell_of: dict[Window, int] = {}
        self._level_of: dict[Window, int] = {}

    def answers(self) -> dict[str, dict[Window, bool]]:
        """Each reviewer's sure verdicts."""
        answers: dict[str, dict[Window, bool]] = defaultdict(dict)
        for each in self.review.verdicts():
            if each.answer != "unsure" and each.recording in self.results:
                answers[each.reviewer][Window.of(each)] = each.answer == "cry"
        return answers

    def evidence(self) -> "Evidence":
        """Recordings that were added later count once the audit has caught up with them."""
        judged = set(map(Window.of, self.review.verdicts()))
        scope: set[str] = set()
        usable: list[Window] = []
        for last in sorted({self._known[key].intake for key in self.results}):
            wider = {key for key in self.results if self._known[key].intake <= last}
            if len(windows := self.sample.usable(judged, wider)) >= len(usable):
                scope, usable = wider, windows
        said: dict[Window, list[bool]] = defaultdict(list)
        for own in self.answers().values():
            for window, is_cry in own.items():
                said[window].append(is_cry)
        cries = {w: sum(said[w]) / len(said[w]) for w in sorted(usable) if w in said}
        return Evidence(self, scope, cries, unsure=len(usable) - len(cries))

    def total(self, recording: str) -> Tally:
        if recording not in self._totals:
            self._totals[recording] = Tally.of_windows(*self._cells(recording))
        return self._totals[recording]

    def total_between(self, recording: str, start: Seconds, end: Seconds) -> Tally:
        part = slice(round(start), round(end))
        return Tally.of_windows(*(each[part] for each in self._cells(recording)))

    def cell(self, window: Window) -> int:
        if window not in self._cell_of:
            self._cell_of[window] = int(self._cells(window.recording)[0][window.start])
        return self._cell_of[window]

    def level(self, window: Window) -> float:
        """The highest threshold at which the window is detected."""
        if window not in self._level_of:
            result = self.results[window.recording]
            levels = stored_windows(self.review, result, strata_key(result)).levels
            self._level_of[window] = int(levels[window.start])
        return self._level_of[window] / 100

    def _strata(self, recording: str) -> Array:
        drawn_by = self._known[recording].drawn_by
        return stored_windows(self.review, self.results[recording], drawn_by).strata

    def _find_cells(self, recording: str) -> tuple[Array, Array]:
        strata = self._strata(recording)
        seconds = seconds_in_windows(self.results[recording].cries, len(strata))
        return cells_of(strata, seconds), seconds


class Evidence:
    """The verdicts that are a random sample of the recordings in `scope`."""

    def __init__(
        self, audit: Audit, scope: Collection[str], cries: dict[Window, float], unsure: int
    ) -> None:
        self.audit, self.scope, self.cries, self.unsure = audit, scope, cries, unsure
        self._by_recording: dict[str, list[Window]] = defaultdict(list)
        for window in cries:
            self._by_recording[window.recording].append(window)
        self.estimator = self.estimator_of(scope)

    def estimator_of(self, recordings: Iterable[str]) -> Estimator | None:
        """From these recordings' own verdicts. None while there are too few."""
        tally = self.tally(recordings)
        return Estimator.of(tally) if tally.is_enough else None

    def tally(self, recordings: Iterable[str]) -> Tally:
        keys = sorted(recordings)
        windows = [window for key in keys for window in self._by_recording[key]]
        return sum(map(self.audit.total, keys), self._verdicts(windows))

    def tally_between(self, stretches: Sequence[Stretch]) -> Tally | None:
        """None if the audit does not cover them all."""
        if not all(key in self.scope for key, _, _ in stretches):
            return None
        windows = [
            window
            for key, start, end in stretches
            for window in self._by_recording[key]
            if round(start) <= window.start < round(end)
        ]
        return sum((self.audit.total_between(*each) for each in stretches), self._verdicts(windows))

    def _verdicts(self, windows: list[Window]) -> Tally:
        cries = np.array([self.cries[window] for window in windows])
        return Tally.of_verdicts(list(map(self.audit.cell, windows)), cries)
