"""Everything that an audit says of a detector."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.review.audit import Audit, Evidence
from cry_classifier.review.estimates import CHILD_POOLING, DRAWS, Estimate, Estimator, agreement

SWEEP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class ChildFigures:
    child: str | None
    verdicts: int
    recorded_minutes: float
    detected_minutes: float
    cry_minutes: Estimate | None


@dataclass(frozen=True)
class SweepPoint:
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class ReviewerAgreement:
    """Over the windows of which both were sure, as drawn: most of those are hard cases."""

    reviewers: tuple[str, str]
    windows: int
    same: float
    """The share with the same verdict."""
    kappa: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Agreement is over one-second windows. Estimates are None until there are enough verdicts."""

    verdicts: int
    """The windows that the figures rest on."""
    unsure: int
    recordings: int
    recordings_waiting: int
    """Added since the audit began, and left out until it has caught up with them."""
    recorded_minutes: float
    detected_minutes: float
    cry_minutes: Estimate | None = None
    """The detected minutes, corrected. Like them, it leaves out the pauses between cries."""
    minutes_with_crying: Estimate | None = None
    """The windows that hold any crying, counted whole."""
    precision: Estimate | None = None
    recall: Estimate | None = None
    f1: Estimate | None = None
    kappa: Estimate | None = None
    recordings_learned_from: int
    """The model was fitted on these, so the figures above flatter it."""
    held_out: dict[str, Estimate | None] | None
    """Precision, recall, F1 and kappa on the other recordings, if it was fitted on some."""
    children: list[ChildFigures] = field(default_factory=list)
    sweep: list[SweepPoint] = field(default_factory=list)
    reviewers: list[ReviewerAgreement]
    provenance: Provenance

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def figures_of(audit: Audit, learned_from: Callable[[str], bool]) -> Figures:
    evidence = audit.evidence()
    provenance = next(iter(audit.results.values())).provenance
    estimates: dict[str, Any] = {}
    if estimator := evidence.estimator:
        estimates = estimator.agreement() | {
            "cry_minutes": estimator.cry_minutes(),
            "minutes_with_crying": estimator.minutes_with_crying(),
            "sweep": list(_sweep(evidence, estimator)),
        }
    unseen = [recording for recording in evidence.scope if not learned_from(recording)]
    learned = len(evidence.scope) - len(unseen)
    held_out = evidence.estimator_of(unseen) if learned else None
    recorded, detected = _minutes(audit, evidence.scope)
    return Figures(
        verdicts=len(evidence.cries),
        unsure=evidence.unsure,
        recordings=len(evidence.scope),
        recordings_waiting=len(audit.results) - len(evidence.scope),
        recorded_minutes=recorded,
        detected_minutes=detected,
        recordings_learned_from=learned,
        held_out=held_out.agreement() if held_out else None,
        children=list(_children(evidence)),
        reviewers=list(_reviewers(audit)),
        provenance=provenance,
        **estimates,
    )


def _minutes(audit: Audit, recordings: Iterable[str]) -> tuple[float, float]:
    """Recorded and detected."""
    results = [audit.results[recording] for recording in sorted(recordings)]
    seconds = sum(np.array([np.diff(r.observed).sum(), np.diff(r.cries).sum()]) for r in results)
    recorded, detected = np.round(seconds / 60, 2).tolist()
    return recorded, detected


def _children(evidence: Evidence) -> Iterator[ChildFigures]:
    by_child = defaultdict(list)
    for recording, result in evidence.audit.results.items():
        if recording in evidence.scope:
            by_child[result.recording.child].append(recording)
    for child, recordings in by_child.items():
        tally, study = evidence.tally(recordings), evidence.estimator
        corrected = study.within(tally, CHILD_POOLING).cry_minutes() if study else None
        recorded, detected = _minutes(evidence.audit, recordings)
        yield ChildFigures(child, int(tally.judged.sum()), recorded, detected, corrected)


def _sweep(evidence: Evidence, estimator: Estimator) -> Iterator[SweepPoint]:
    """What each --threshold would give. A judged window stands for its share of its cell."""
    audit, tally = evidence.audit, estimator.tally
    cells = np.array(list(map(audit.cell, evidence.cries)))
    levels = np.array(list(map(audit.level, evidence.cries)))
    cries = np.array(list(evidence.cries.values()))
    weights = tally.windows[cells] / tally.judged[cells]
    for threshold in SWEEP:
        found = levels >= threshold
        counts = [
            weights[side] @ said[side] for side in (found, ~found) for said in (cries, 1 - cries)
        ]
        figures = agreement(*counts)
        ratios = (float(figures[name]) for name in ("precision", "recall", "f1"))
        yield SweepPoint(threshold, *(None if np.isnan(x) else round(x, 3) for x in ratios))


def _reviewers(audit: Audit) -> Iterator[ReviewerAgreement]:
    for (one, first), (other, second) in combinations(sorted(audit.answers().items()), 2):
        pairs = [(first[window], second[window]) for window in first.keys() & second.keys()]
        if pairs:
            kinds = [(True, True), (True, False), (False, True), (False, False)]
            counts = np.array(list(map(pairs.count, kinds)), float)
            draws = np.random.default_rng(0).dirichlet(counts + 0.5, DRAWS).T
            kappa = Estimate.of(float(agreement(*counts)["kappa"]), agreement(*draws)["kappa"])
            same = round(float(counts[0] + counts[3]) / len(pairs), 3)
            yield ReviewerAgreement((one, other), len(pairs), same, kappa)
