"""Resampling whole groups, because clips of one speaker are not independent."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cry_classifier.common.units import Array

MIN_GROUPS = 5


class Units(NamedTuple):
    """What a bootstrap draws."""

    names: list[str]
    """The unit that each clip belongs to."""
    kind: Literal["groups", "each group's classes", "clips"]


def resampling_units(groups: Sequence[str], labels: Sequence[object] | Array) -> Units:
    """The coarsest units of which there are enough for a bootstrap to vary.

    Those are the groups; else each group's clips of one class, which err together; else the clips.
    """
    if len(set(groups)) >= MIN_GROUPS:
        return Units(list(groups), "groups")
    cells = [repr((group, str(label))) for group, label in zip(groups, labels, strict=True)]
    if len(set(cells)) >= MIN_GROUPS:
        return Units(cells, "each group's classes")
    return Units(list(map(str, range(len(groups)))), "clips")


def resampled_counts(units: Sequence[str], resamples: int) -> Iterator[Array]:
    """For each resample, how many times each clip was drawn. The draws are always the same."""
    names, unit_of = np.unique(units, return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(resamples):
        yield np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[unit_of]
