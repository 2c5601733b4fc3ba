"""Alerts from a source of live sound."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.audio.blocks import MAX_CHANNELS
from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.stream import Alert


def listen(
    blocks: Iterable[ArrayLike],
    rate: int,
    *,
    model: AnyPath | None = None,
    verifier: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
) -> Iterator[Alert]:
    """Yield a start and an end for each bout in `blocks`, which are as `Stream.push` takes them.

    A bout ends once `rules.bout_gap` passes without a cry. If the source ends, fails or is
    interrupted first, the bout's end is still yielded before the error is raised.
    """
    if isinstance(blocks, np.ndarray) and _may_be_audio(blocks.shape):
        raise UsageError(
            f"This takes blocks, and an array of shape {blocks.shape} may be one whole recording. "
            "If it is, give [audio]. If each row is a block, give list(array)."
        )
    stream = Detector.load(model, verifier).stream(rate, rules)
    try:
        for block in blocks:
            yield from stream.push(block)
    except (Exception, KeyboardInterrupt, SystemExit):
        yield from stream.close()
        raise
    yield from stream.close()


def _may_be_audio(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and min(shape) <= MAX_CHANNELS)
