"""Testing against chance, when the clips of one group are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np

from cry_classifier.common.units import Array


def shuffled_labels(labels: Array, groups: Sequence[str], count: int) -> Iterator[Array]:
    """Labellings that are as likely as the true one if the sound tells nothing. Always the same.

    A group's clips of one class stay together. Groups with as many classes swap their sets of
    classes, and each then assigns its new classes at random.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    cells, cell_of = np.unique(np.c_[group_of, labels], axis=0, return_inverse=True)
    cell_groups, cell_labels = cells.T
    kinds = np.bincount(cell_groups)[cell_groups]
    places = np.lexsort((cell_groups, kinds))
    rng = np.random.default_rng(0)
    for _ in range(count):
        turn = rng.permutation(group_of.max() + 1)[cell_groups]
        shuffled = np.empty_like(cell_labels)
        shuffled[places] = cell_labels[np.lexsort((rng.random(len(cells)), turn, kinds))]
        yield shuffled[cell_of.ravel()]


def p_value(observed: float, by_chance: Array) -> float:
    return (1 + np.sum(~(by_chance < observed - 1e-12))) / (1 + len(by_chance))


def corrected(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for having tried several things."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
