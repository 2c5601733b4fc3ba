"""Resampling whole groups, because clips of one uploader are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np

from cry_classifier.common.units import Array

MIN_GROUPS = 5


def resampled_counts(groups: Sequence[str], resamples: int) -> Iterator[Array]:
    """For each resample, how many times each clip was drawn. The draws are always the same."""
    names, group_of = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(resamples):
        yield np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[group_of]
