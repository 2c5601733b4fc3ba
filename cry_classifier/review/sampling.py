"""The order in which an audit draws windows: a stratified random sample wherever it is stopped.

Each window has a permanent random number, and each stratum is drawn from the smallest number up.
So every reviewer gets the same windows, and adding recordings wastes no verdict.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cry_classifier.annotations.review import Verdict
from cry_classifier.common.units import Array
from cry_classifier.review.windows import STRATA

MAX_DRAWS = 20_000  # of a stratum; more than a day's listening
MAX_PASSED_OVER = 2  # of a stratum, for windows that could not be played


@dataclass(frozen=True, order=True)
class Window:
    recording: str
    """The audio's fingerprint."""
    start: int

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        return cls(verdict.recording, int(verdict.start))

    @property
    def end(self) -> int:
        return self.start + 1


class Sample:
    """`strata` gives a recording's strata from its fingerprint."""

    def __init__(
        self, recordings: Iterable[str], strata: Callable[[str], Array], seed: int
    ) -> None:
        self._recordings = sorted(recordings)
        self._index = {recording: index for index, recording in enumerate(self._recordings)}
        sizes = np.zeros(len(STRATA), int)
        for own in map(strata, self._recordings):
            sizes += np.bincount(own, minlength=len(STRATA))[: len(STRATA)]
        limits = np.zeros(256)
        limits[: len(STRATA)] = MAX_DRAWS / np.maximum(sizes, 1)
        parts = [np.zeros((4, 0))]
        for recording, index in self._index.items():
            own = strata(recording)
            numbers = np.random.default_rng([seed, int(recording, 16)]).random(len(own))
            starts = np.flatnonzero(numbers < limits[own])
            parts.append(np.stack([numbers[starts], own[starts], starts * 0 + index, starts]))
        drawn = np.concatenate(parts, axis=1)
        drawn = drawn[:, np.argsort(drawn[0])]
        self._strata, self._indices, self._starts = drawn[1:].astype(int)
        turns = np.zeros(len(self._strata))
        for stratum, share in enumerate(allocation(sizes)):
            members = np.flatnonzero(self._strata == stratum)
            # The jitter hides the strata's rhythm, which would give the model's opinion away.
            jitter = np.random.default_rng([seed, stratum]).random(len(members))
            turns[members] = (np.arange(len(members)) + jitter) / (share or 1)
        self._order = np.argsort(turns)

    def __iter__(self) -> Iterator[Window]:
        return map(self._window, self._order)

    def __contains__(self, window: Window) -> bool:
        index = self._index.get(window.recording)
        return bool(((self._indices == index) & (self._starts == window.start)).any())

    def usable(self, judged: Iterable[Window], scope: Collection[str]) -> list[Window]:
        """The judged windows that are a random sample of the recordings in `scope`.

        In each stratum, they are those that come before the reviewers began to pass windows over.
        """
        in_scope = np.array([recording in scope for recording in self._recordings], bool)
        keys = [(self._index[w.recording] << 32) + w.start for w in judged if w.recording in scope]
        is_judged = np.isin((self._indices << 32) + self._starts, keys)
        usable = []
        for stratum in range(len(STRATA)):
            members = np.flatnonzero((self._strata == stratum) & in_scope[self._indices])
            in_turn = np.cumsum(~is_judged[members]) <= MAX_PASSED_OVER
            usable += list(map(self._window, members[in_turn & is_judged[members]]))
        return usable

    def _window(self, draw: int) -> Window:
        return Window(self._recordings[self._indices[draw]], int(self._starts[draw]))


def allocation(sizes: Array) -> Array:
    """Each stratum's share of the draws: its least, and the rest by Neyman's rule."""
    expected = np.array([stratum.expected for stratum in STRATA])
    least = np.array([stratum.least_share for stratum in STRATA]) * (sizes > 0)
    spread = sizes * np.sqrt(expected * (1 - expected))
    return np.asarray(least + (1 - least.sum()) * spread / (spread.sum() or 1))
