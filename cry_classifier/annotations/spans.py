"""Arithmetic on (start, end) pairs of seconds."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cry_classifier.common.units import Array, Seconds, Span


def total(spans: Iterable[Span]) -> Seconds:
    return sum((end - start for start, end in spans), 0.0)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sorted, with overlapping spans joined and empty ones left out."""
    joined: list[Span] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def overlapping(these: Sequence[Span], those: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """Each overlapping pair from two lists that are `merged`."""
    this = that = 0
    while this < len(these) and that < len(those):
        if these[this][0] < those[that][1] and those[that][0] < these[this][1]:
            yield these[this], those[that]
        if these[this][1] <= those[that][1]:
            this += 1
        else:
            that += 1


def intersection(these: Sequence[Span], those: Sequence[Span]) -> list[Span]:
    """The time that two `merged` lists share."""
    return [(max(a[0], b[0]), min(a[1], b[1])) for a, b in overlapping(these, those)]


def without(these: Sequence[Span], those: Sequence[Span]) -> list[Span]:
    """The time in one `merged` list that is not in another."""
    edges = [-math.inf, *(time for span in those for time in span), math.inf]
    return intersection(these, merged(zip(edges[::2], edges[1::2], strict=True)))


def seconds_before(spans: Array, times: Array) -> Array:
    """How much of (n, 2) `merged` spans lies before each time."""
    if not len(spans):
        return np.zeros(np.shape(times))
    totals = np.concatenate([[0], np.cumsum(spans[:, 1] - spans[:, 0])])
    return np.asarray(np.interp(times, spans.ravel(), np.repeat(totals, 2)[1:-1]))


def frames_in(spans: Iterable[Span], count: int, frame: Seconds) -> Array:
    """For each of `count` frames, whether its middle lies in a span."""
    inside = np.zeros(count, bool)
    for start, end in spans:
        inside[max(round(start / frame), 0) : max(round(end / frame), 0)] = True
    return inside
