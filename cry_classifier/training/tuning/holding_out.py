"""Choosing what fine-tuning never hears: whole children, else later days, else the end."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cry_classifier.annotations.spans import intersection
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Seconds
from cry_classifier.training.tuning.marked import Marked

CHILDREN, DAYS, RECORDINGS, STRETCHES = "children", "days", "recordings", "stretches"
STRETCH_COUNT = 10


@dataclass(frozen=True)
class Split:
    unit: str
    """What is held out whole: one of the four names above."""
    train: dict[str, list[Marked]]
    held_out: dict[str, list[Marked]]
    """Both are by the units' names."""

    def for_intervals(
        self, durations: Mapping[Marked, Seconds], fewest: int
    ) -> tuple[str, list[list[Marked]]]:
        """The held-out units; or if they are too few, their recordings, or stretches of those."""
        if len(self.held_out) >= fewest or self.unit == STRETCHES:
            return self.unit, list(self.held_out.values())
        if len(recordings := members(self.held_out)) >= fewest:
            return RECORDINGS, [[each] for each in recordings]
        parts = (_stretches(each, durations[each]).values() for each in recordings)
        return STRETCHES, [stretch for part in parts for stretch in part]


def members(units: Mapping[str, list[Marked]]) -> list[Marked]:
    return [recording for unit in units.values() for recording in unit]


def hold_out(
    durations: Mapping[Marked, Seconds],
    originals: Mapping[Marked, Marked],
    learned: Container[str],
    share: float,
    seed: int,
) -> Split:
    """Units that share audio stay together. None is held out with a fingerprint in `learned`.

    The choice never depends on the marks or on any score.
    """
    in_order = sorted(durations, key=lambda each: _natural(each.name))
    by_child = sorted(in_order, key=lambda each: short_digest(seed, each.child))
    choices = {CHILDREN: {each: each.child for each in by_child}}
    starts = {each: each.start.replace(tzinfo=None) for each in in_order if each.start}
    if len(starts) == len(in_order):
        in_order.sort(key=starts.__getitem__)
        choices[DAYS] = {each: starts[each].date().isoformat() for each in in_order}
    choices[RECORDINGS] = {each: each.name for each in in_order}
    for unit, names in choices.items():
        if len(units := _joined(names, originals)) > 1:
            return _last_of(unit, units, learned, share)
    (only,) = set(originals.values())
    if any(each.fingerprint in learned for each in in_order):
        return Split(RECORDINGS, {only.name: in_order}, {})
    return _last_of(STRETCHES, _stretches(only, durations[only]), learned, share)


def _last_of(
    unit: str, units: dict[str, list[Marked]], learned: Container[str], share: float
) -> Split:
    new = [name for name, own in units.items() if not any(r.fingerprint in learned for r in own)]
    count = min(max(round(share * len(units)), share > 0), len(units) - 1)
    held_out = {name: units[name] for name in new[max(len(new) - count, 0) :]}
    return Split(unit, {n: own for n, own in units.items() if n not in held_out}, held_out)


def _joined(
    names: Mapping[Marked, str], originals: Mapping[Marked, Marked]
) -> dict[str, list[Marked]]:
    linked, units = DisjointSet(names.values()), defaultdict(list)
    for each, name in names.items():
        linked.merge(name, names[originals[each]])
    for each, name in names.items():
        units[" + ".join(sorted(linked.subset(name)))].append(each)
    return units


def _stretches(recording: Marked, duration: Seconds) -> dict[str, list[Marked]]:
    """Equal parts of the time from the first mark to the last, where anything is known."""
    marks = recording.marks
    observed = [(0.0, duration)] if marks.observed is None else marks.observed_spans
    known = np.ravel([*observed, *marks.windows])
    edges = np.ceil(np.linspace(known.min() // 1, known.max(), STRETCH_COUNT + 1)).tolist()
    stretches = {}
    for start, end in pairwise(edges):
        part = replace(
            marks,
            duration=duration,
            observed=intersection(observed, [(start, end)]),
            windows={span: said for span, said in marks.windows.items() if start <= span[0] < end},
        )
        if end > start and (part.observed or part.windows):
            stretches[f"{start:.0f} to {end:.0f} s"] = [replace(recording, marks=part)]
    return stretches or {recording.name: [recording]}


def _natural(name: str) -> list[tuple[str, int]]:
    """So that day-10 comes after day-9."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name)]
