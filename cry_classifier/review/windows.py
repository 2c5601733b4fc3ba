"""A recording as one-second windows: what the detector says of each, and its stratum."""

import io
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.annotations.events import EDGE, EventRules
from cry_classifier.annotations.spans import seconds_before
from cry_classifier.common.storage import write_file
from cry_classifier.common.units import Array
from cry_classifier.inference.scores import Scores

NOT_RECORDED = 255
SURE, LIKELY, POSSIBLE, HINT, FAINT = 0.95, 0.5, 0.2, 0.11, 0.07  # chosen on validation days
NEARBY = 30  # windows
LOW_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, EDGE)


@dataclass(frozen=True)
class Stratum:
    name: str
    expected: float
    """A guess at the share of its windows that hold crying. It only decides how many are drawn."""
    least_share: float
    """Of the draws, so that precision is measured even where crying is rare."""
    prior: float = 0.5
    """The cries that the intervals imagine beside those heard. Jeffreys' prior has a half."""


STRATA = (
    Stratum("detected, surely", 0.95, 0.07),
    Stratum("detected", 0.7, 0.08),
    Stratum("beside a likely cry", 0.4, 0.07),
    Stratum("beside a possible cry", 0.15, 0.05, prior=0.3),
    # These hold most of a day, so half a cry among their few draws would outweigh all the rest.
    Stratum("a faint sign, and a hint nearby", 0.02, 0.05, prior=0.15),
    Stratum("a hint nearby", 0.003, 0.05, prior=0.05),
    Stratum("no sign of crying", 0.001, 0.2, prior=0.13),
)


def seconds_in_windows(spans: ArrayLike, count: int) -> Array:
    """How much of each of the first `count` windows lies in the spans, which do not overlap."""
    edges = np.reshape(np.asarray(spans, float), (-1, 2))
    return np.diff(seconds_before(edges, np.arange(count + 1))).round(6)


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i runs from i to i + 1 s. A recording's last part of a second is left out."""

    strata: Array
    """An index into `STRATA`, or `NOT_RECORDED`."""
    levels: Array
    """The highest threshold, in hundredths, at which a cry touches the window."""

    @classmethod
    def of(cls, scores: Scores, cries: ArrayLike, rules: EventRules) -> Self:
        count = int(scores.summary.duration)
        detected = seconds_in_windows(cries, count) > 0
        peak = _peaks(scores, np.arange(count + 1.0))
        strata = stratify(detected, peak)
        strata[seconds_in_windows(scores.summary.observed_spans, count) == 0] = NOT_RECORDED
        return cls(strata, _levels(scores, rules, count))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(stored["strata"], stored["levels"])

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, strata=self.strata, levels=self.levels)
        write_file(path, buffer.getvalue())


def stratify(detected: Array, peak: Array) -> Array:
    """Crying comes in bouts, so a window's neighbours say much about it."""
    hinted = _within(peak >= HINT, NEARBY)
    conditions = [
        detected & (peak >= SURE),
        detected,
        _within(detected | (peak >= LIKELY), 1),
        _within(peak >= POSSIBLE, 1),
        _within(peak >= FAINT, 1) & hinted,
        hinted,
    ]
    return np.select(conditions, range(len(conditions)), len(conditions)).astype(np.uint8)


def _peaks(scores: Scores, edges: Array) -> Array:
    """The highest score between each two times."""
    values = np.append(scores.values, np.float32(0))
    frames = (edges / scores.frame_seconds + 1e-6).astype(int).clip(0, len(values) - 1)
    return np.maximum.reduceat(values[: frames[-1] + 1], frames)[:-1]


def _within(flags: Array, reach: int) -> Array:
    so_far = np.cumsum(np.pad(flags, (reach + 1, reach)))
    return so_far[2 * reach + 1 :] > so_far[: len(flags)]


def _levels(scores: Scores, rules: EventRules, count: int) -> Array:
    """From `EDGE` up, a threshold only chooses among the same cries. Below it, they also grow."""
    levels = np.zeros(count, np.uint8)
    for threshold in LOW_THRESHOLDS:
        for cry in scores.events(replace(rules, threshold=threshold, weak_gap=0)):
            touched = levels[int(cry.start) : math.ceil(cry.end)]
            level = cry.score if threshold == EDGE else threshold
            np.maximum(touched, int(100 * level + 1e-6), out=touched)
    return levels
