"""A diary's minutes, corrected for the errors that an audit found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cry_classifier.annotations.review import Review
from cry_classifier.diaries.days import Day
from cry_classifier.review.audit import Audit
from cry_classifier.review.estimates import CHILD_POOLING, DAY_POOLING, NOTHING, Estimate
from cry_classifier.study.result import Result


@dataclass(frozen=True)
class Corrections:
    """Minutes of crying. A sum is None unless the audit covers all of its days."""

    verdicts: int
    total: Estimate | None
    by_child: dict[str, Estimate | None]


def corrected(
    by_child: Mapping[str, Sequence[Day]], review: Review, results: Mapping[str, Result]
) -> tuple[list[Day], Corrections] | None:
    """The days with their `corrected_minutes`. None if there are too few verdicts."""
    evidence = Audit(review, results).evidence()
    if not (study := evidence.estimator):
        return None
    days, children, whole = [], {}, NOTHING
    for child, own_days in by_child.items():
        tallies = [evidence.tally_between(day.counted) for day in own_days]
        own = study.within(sum(filter(None, tallies), NOTHING), CHILD_POOLING)
        for day, tally in zip(own_days, tallies, strict=True):
            if tally and day.recorded_seconds:
                day = replace(day, corrected_minutes=own.within(tally, DAY_POOLING).cry_minutes())
            days.append(day)
        children[child] = own.cry_minutes() if all(tallies) else None
        whole += own.tally
    total = replace(study, tally=whole).cry_minutes() if all(children.values()) else None
    return days, Corrections(len(evidence.cries), total, children)
