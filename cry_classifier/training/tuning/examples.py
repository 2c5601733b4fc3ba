"""The few seconds around each verdict or mark that fine-tuning learns from."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from cry_classifier.annotations.agreement import LONGEST_CRY
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.spans import intersection, overlapping, total, without
from cry_classifier.audio.channels import at_peak, distinct, loudest
from cry_classifier.common.progress import track
from cry_classifier.common.units import Array, Seconds, Span
from cry_classifier.training.tuning.listening import reading
from cry_classifier.training.tuning.marked import Marked

BEFORE, AFTER = 3.5, 2.5  # seconds of sound on each side of a window's middle
WINDOW: Seconds = 1.0
SHORTEST: Seconds = 0.15
MARK_ERROR: Seconds = 0.2  # Time this near to a marked cry is not taken for a non-cry.
MOST_OF_A_KIND = 400


@dataclass(frozen=True, eq=False)
class Example:
    pcm: Array
    """The window's middle is `BEFORE` seconds in."""
    seconds: Seconds
    """The window's length."""
    is_cry: bool
    """Whether there is any crying in the window."""
    is_exact: bool
    """Whether that holds for all of the window. An audit's "cry" does not say so."""


@dataclass(frozen=True)
class _Window:
    recording: Marked
    span: Span
    is_cry: bool
    is_exact: bool = True


def examples_of(
    recordings: Sequence[Marked], found: Mapping[str, Annotation], rate: int, seed: int
) -> list[Example]:
    """Every verdict, and a sample of the marked time. `found` is by fingerprint."""
    windows = [
        _Window(each, span, is_cry, is_exact=not is_cry)
        for each in recordings
        for span, is_cry in each.marks.windows.items()
        if not _is_corrected(each, span)
    ]
    kinds = zip(
        *(_kinds_of_time(each, found[each.fingerprint]) for each in recordings), strict=True
    )
    rng = np.random.default_rng(seed)
    for is_cry, spans in zip((True, True, False, False), kinds, strict=True):
        windows += _sample(rng, dict(zip(recordings, spans, strict=True)), is_cry)
    order = {each: number for number, each in enumerate(recordings)}
    windows.sort(key=lambda window: (order[window.recording], window.span))
    return list(_read(windows, found, rate))


def _sample(
    rng: np.random.Generator, spans: Mapping[Marked, list[Span]], is_cry: bool
) -> list[_Window]:
    """As evenly over the recordings as their time allows."""
    turns = []
    for each, own in spans.items():
        cut = [piece for span in own for piece in _cut(*span)]
        drawn = rng.permutation(len(cut))[:MOST_OF_A_KIND]
        turns += [(turn + rng.random(), each, cut[n]) for turn, n in enumerate(drawn)]
    first = sorted(turns, key=lambda turn: turn[0])[:MOST_OF_A_KIND]
    return [_Window(each, span, is_cry) for _, each, span in first]


def _is_corrected(recording: Marked, span: Span) -> bool:
    """A correction was made with the sound around it in view, so it overrules a verdict."""
    return total(intersection([span], recording.marks.observed or [])) > WINDOW / 2


def _kinds_of_time(recording: Marked, found: Annotation) -> tuple[list[Span], ...]:
    """Cries that were found and missed, false alarms, and all other time without crying."""
    marks, observed = recording.marks, found.observed_spans
    if marks.observed is not None:
        observed = intersection(observed, marks.observed_spans)
    cries = intersection(marks.cries, observed)
    hits = sorted({cry for cry, _ in overlapping(cries, found.cries)})
    near = Annotation.of_cries((a - MARK_ERROR, b + MARK_ERROR) for a, b in marks.cries).cries
    rest = without(observed, near)
    return hits, without(cries, hits), intersection(rest, found.cries), without(rest, found.cries)


def _cut(start: Seconds, end: Seconds) -> list[Span]:
    edges = np.linspace(start, end, math.ceil((end - start) / WINDOW - 1e-6) + 1).tolist()
    return list(pairwise(edges)) if end - start >= SHORTEST else []


def _read(windows: list[_Window], found: Mapping[str, Annotation], rate: int) -> Iterator[Example]:
    for recording, own in groupby(track(windows, "Reading", len(windows)), lambda w: w.recording):
        episodes = [cry for cry in recording.marks.cries if cry[1] - cry[0] > LONGEST_CRY]
        with reading(recording, found[recording.fingerprint].duration) as audio:
            for window in own:
                start, end = window.span
                middle = (start + end) / 2
                samples = audio.read(middle - BEFORE, middle + AFTER, rate)
                is_exact = window.is_exact and not intersection([window.span], episodes)
                # A false alarm can come from any channel.
                for channel in [loudest(samples)] if window.is_cry else distinct(samples):
                    pcm = (at_peak(samples[channel]) * 32767).round().astype(np.int16)
                    yield Example(pcm, end - start, window.is_cry, is_exact)
