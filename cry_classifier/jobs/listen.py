"""Alerts from a source of live sound."""

from collections.abc import Iterable, Iterator

from numpy.typing import ArrayLike

from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.stream import Alert


def listen(
    blocks: Iterable[ArrayLike],
    rate: int,
    *,
    model: AnyPath | None = None,
    verifier: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
    after: Seconds = 0.0,
) -> Iterator[Alert]:
    """Yield a start and an end for each bout in `blocks`, which are as `Stream.push` takes them.

    A bout starts once it holds `after` seconds of crying, and ends once `rules.bout_gap` passes
    without a cry. If the source ends, fails or is interrupted first, the bout's end is still
    yielded before the error is raised.
    """
    yield from Detector.load(model, verifier).stream(rate, rules, after).follow(blocks)
