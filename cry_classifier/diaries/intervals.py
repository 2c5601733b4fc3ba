"""Arithmetic on (n, 2) arrays of spans that are in order and do not overlap."""

import numpy as np

from cry_classifier.annotations.spans import seconds_before
from cry_classifier.common.units import Array, Seconds

DIGITS = 3
"""Times are rounded to milliseconds wherever they are compared or shown."""


def as_spans(pairs: object) -> Array:
    return np.asarray(pairs, float).reshape(-1, 2)


def seconds_between(spans: Array, edges: Array) -> Array:
    """How much of the spans lies between each edge and the next, along the last axis."""
    return np.diff(seconds_before(spans, edges)).round(DIGITS)


def touching(spans: Array, start: Seconds, end: Seconds) -> slice:
    """The rows that share time with start to end."""
    return slice(spans[:, 1].searchsorted(start, "right"), spans[:, 0].searchsorted(end, "left"))


def within(spans: Array, start: Seconds, end: Seconds) -> Array:
    """The parts of the spans from start to end."""
    return np.asarray(spans[touching(spans, start, end)].clip(start, end))


def groups(spans: Array, gap: Seconds) -> Array:
    """The first and last row of each run of spans that are less than `gap` apart."""
    if not len(spans):
        return np.zeros((0, 2), int)
    lasts = np.flatnonzero((spans[1:, 0] - spans[:-1, 1]).round(DIGITS) >= gap)
    return np.column_stack([[0, *(lasts + 1)], [*lasts, len(spans) - 1]])


def joined(spans: Array, gap: Seconds) -> Array:
    """One span for each of the `groups`."""
    return np.asarray(spans[groups(spans, gap), [0, 1]])


def medians_between(times: Array, values: Array, edges: Array) -> Array:
    """The median of the values whose times lie between each edge and the next, or NaN."""
    known = ~np.isnan(values)
    times, values = times[known], values[known]
    firsts = times.searchsorted(edges)
    counts = np.diff(firsts)
    medians = np.full(len(counts), np.nan)
    if counts.any():
        # Lifting each bin above the last lets one sort order them all.
        lift = np.repeat(np.arange(len(counts)), counts) * (float(values.max()) + 1)
        ordered = np.sort(values[firsts[0] : firsts[-1]] + lift) - lift
        first, count = (firsts[:-1] - firsts[0])[counts > 0], counts[counts > 0]
        medians[counts > 0] = (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2
    return medians
