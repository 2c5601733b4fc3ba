"""From verdicts on a stratified sample to figures for the whole, with intervals.

Windows fall into cells, by stratum and by whether they are detected. Every cell's size is known,
so only the share of it that holds crying is estimated. Each figure follows from those shares, and
its interval from their beta posteriors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.common.units import Array, Seconds
from cry_classifier.review.windows import NOT_RECORDED, STRATA

CELLS = 2 * len(STRATA)
DETECTED = np.arange(CELLS) % 2 == 1
DRAWS = 2000
LEVEL = 0.95
MIN_VERDICTS = 2  # of each stratum
# A verdict does not say how much of its second is crying. These come from marked validation cries.
USUAL_FILLS = (0.55, 0.85)  # seconds of crying in a detected window
FILL_WITHOUT_HITS = 0.6
MISSED_FILL = (0.45, 1.15)  # of a missed window, against a detected one
FILL_ERROR = 0.06  # relative, of the detector's seconds in the windows that it rightly detects
CHILD_POOLING, DAY_POOLING = 2, 8  # Homes differ more than one home's days do.


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, draws: Array, digits: int = 3) -> Self | None:
        """None if there is nothing to divide by."""
        if not np.isfinite(value):
            return None
        low, high = np.nanquantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return cls(*(round(float(x), digits) for x in (value, min(low, value), max(high, value))))


def cells_of(strata: Array, detected_seconds: Array) -> Array:
    """Each window's cell. What was not recorded is in none, and gets `CELLS`."""
    return np.where(strata == NOT_RECORDED, CELLS, 2 * strata.astype(int) + (detected_seconds > 0))


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums by cell, over any set of windows."""

    windows: Array
    detected_seconds: Array
    judged: Array
    """The windows with a sure verdict."""
    cries: Array
    """Those of them that hold crying. One on which two reviewers differ counts as a half."""

    @classmethod
    def of_windows(cls, cells: Array, detected_seconds: Array) -> Self:
        return cls(_sums(cells), _sums(cells, detected_seconds), *np.zeros((2, CELLS)))

    @classmethod
    def of_verdicts(cls, cells: ArrayLike, cries: ArrayLike) -> Self:
        return cls(np.zeros(CELLS), np.zeros(CELLS), _sums(cells), _sums(cells, cries))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    @property
    def is_enough(self) -> bool:
        """Whether every stratum has been heard a few times, or half of a tiny one."""
        wanted = np.minimum(_by_stratum(self.windows) / 2, MIN_VERDICTS)
        return bool(self.judged.any() and (_by_stratum(self.judged) >= wanted).all())


NOTHING = Tally(*np.zeros((4, CELLS)))


@dataclass(frozen=True, eq=False)
class Estimator:
    """The same tally always gives the same figures."""

    tally: Tally
    shares: Array
    """Of each cell's windows, those that hold crying."""
    posterior: Array
    """(draws, cells) of the rate of crying."""
    fill: Seconds
    """The crying in a rightly detected window."""

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """From a tally that `is_enough`."""
        # A cell of a new model may have had no draw. Its stratum's share stands in for its own.
        of_stratum = _by_stratum(tally.cries) / np.maximum(_by_stratum(tally.judged), 1)
        shares = np.where(tally.judged, tally.cries / np.maximum(tally.judged, 1), of_stratum)
        prior = np.where(DETECTED, 0.5, np.repeat([stratum.prior for stratum in STRATA], 2))
        rng, rest = np.random.default_rng(0), tally.judged - tally.cries
        posterior = rng.beta(tally.cries + prior, rest + 0.5, (DRAWS, CELLS))
        hits = shares @ (tally.windows * DETECTED)
        fill = shares @ tally.detected_seconds / hits if hits else FILL_WITHOUT_HITS
        return cls(tally, shares, posterior, fill)

    def within(self, part: Tally, pooling: float) -> Self:
        """For one child or day, which has rates of its own around those of the whole.

        The whole's verdicts count as `pooling` of the part's own.
        """
        if np.array_equal(part.windows, self.tally.windows):
            return self
        shares = (part.cries + pooling * self.shares) / (part.judged + pooling)
        around = self.posterior.clip(1e-9, 1 - 1e-9)
        # A low rate varies by a factor, so there the whole counts as half a cry at least.
        weight = np.maximum(pooling, 0.5 / around)
        cries, rest = part.cries + weight * around, part.judged - part.cries + weight * (1 - around)
        return type(self)(part, shares, np.random.default_rng(1).beta(cries, rest), self.fill)

    @cached_property
    def _draws(self) -> Array:
        """Of `shares`. Judged windows are known, so only the others are drawn."""
        tally, rng = self.tally, np.random.default_rng(2)
        unheard = rng.binomial((tally.windows - tally.judged).astype(int), self.posterior)
        return np.asarray((tally.cries + unheard) / np.maximum(tally.windows, 1))

    def agreement(self) -> dict[str, Estimate | None]:
        """Precision, recall, F1 and kappa, over windows."""
        found, rest = self.tally.windows * DETECTED, self.tally.windows * ~DETECTED
        value, draws = (
            agreement(shares @ found, (1 - shares) @ found, shares @ rest, (1 - shares) @ rest)
            for shares in (self.shares, self._draws)
        )
        return {name: Estimate.of(float(value[name]), draws[name]) for name in value}

    def minutes_with_crying(self) -> Estimate | None:
        """The windows that hold any crying, counted whole."""
        windows = self.tally.windows / 60
        return Estimate.of(float(self.shares @ windows), self._draws @ windows, 2)

    def cry_minutes(self) -> Estimate | None:
        """The detector's minutes, less its false alarms and with its misses."""
        rng, found = np.random.default_rng(3), self.tally.detected_seconds / 60
        missed = self.tally.windows * ~DETECTED * self.fill / 60
        value = float(self.shares @ (found + missed * np.mean(MISSED_FILL)))
        draws = self._draws @ found * rng.normal(1, FILL_ERROR, DRAWS)
        draws += self._draws @ missed * rng.uniform(*MISSED_FILL, DRAWS)
        # An unusual fill may be the baby's way of crying, or a model that places edges badly.
        is_usual = USUAL_FILLS[0] <= self.fill <= USUAL_FILLS[1]
        to_usual = 1 if is_usual else np.mean(USUAL_FILLS) / self.fill
        return Estimate.of(value, draws * to_usual ** rng.random(DRAWS), 2)


def agreement(hits: Array, false: Array, missed: Array, neither: Array) -> dict[str, Array]:
    """From the four counts of a confusion table. NaN where there is nothing to divide by."""
    by_chance = (hits + false) * (false + neither) + (hits + missed) * (missed + neither)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "precision": hits / (hits + false),
            "recall": hits / (hits + missed),
            "f1": 2 * hits / (2 * hits + false + missed),
            "kappa": 2 * (hits * neither - false * missed) / by_chance,
        }


def _sums(cells: ArrayLike, values: ArrayLike | None = None) -> Array:
    return np.bincount(np.asarray(cells, int), values, CELLS + 1)[:CELLS].astype(float)


def _by_stratum(cells: Array) -> Array:
    return cells.reshape(-1, 2).sum(axis=1).repeat(2)
