"""Pitch by autocorrelation and a best path, after Boersma (1993), whose constants these are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cry_classifier.annotations.events import Measures
from cry_classifier.audio.channels import level
from cry_classifier.audio.cutting import in_lists
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.units import Array, Samples

RATE = 16000
LOWEST_HZ, HIGHEST_HZ = 200, 1200
WINDOW, HOP = 3 * RATE // LOWEST_HZ, RATE // 200
FFT_SIZE, UPSAMPLING = 384, 2
CANDIDATES = 6
VOICING_THRESHOLD, SILENCE_THRESHOLD = 0.45, 0.03
OCTAVE_COST, JUMP_COST, VOICING_COST = 0.01, 0.35, 0.14  # the last two for a step of 10 ms
IMPOSSIBLE = -1e3  # as a strength
STEADY_FRAMES = 7
FRAMES_PER_FFT = 256  # Keeps the temporaries in cache.
SAMPLES_PER_BATCH = 240 * RATE

TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
LAGS = np.arange(UPSAMPLING * RATE // HIGHEST_HZ - 1, UPSAMPLING * RATE // LOWEST_HZ + 2)


def measure(cries: Iterable[Samples], threads: int = 1) -> Iterator[Measures]:
    """The pitch and level of each cry, given as one channel at `RATE`."""
    batches = in_lists(cries, SAMPLES_PER_BATCH)
    for measured in map_in_threads(_measure_batch, batches, threads):
        yield from measured


def _measure_batch(cries: list[Samples]) -> list[Measures]:
    return list(map(_summary, cries, pitch_tracks(cries)))


def _summary(samples: Samples, track: Array) -> Measures:
    loudness = round(level(samples), 1)
    if len(voiced := track[track > 0]) < STEADY_FRAMES:
        return Measures(None, None, None, loudness)
    # The extremes are those of a running median, so that one bad frame sets neither.
    steady = np.sort(sliding_window_view(voiced, STEADY_FRAMES))[:, STEADY_FRAMES // 2]
    median = np.median(voiced)
    figures = (median, min(steady.min(), median), max(steady.max(), median))
    middle, lowest, highest = (round(float(hertz), 1) for hertz in figures)
    return Measures(middle, lowest, highest, loudness)


def pitch_tracks(cries: Sequence[Samples]) -> list[Array]:
    """For each cry, hertz every 5 ms, and 0 where there is no voice."""
    counts = np.array([max((len(cry) - WINDOW) // HOP + 1, 0) for cry in cries])
    hertz = np.zeros((counts.sum(), 1 + CANDIDATES), np.float32)
    strengths, row = np.full_like(hertz, IMPOSSIBLE), 0
    for cry in (cry for cry in cries if len(cry) >= WINDOW):
        frames = sliding_window_view(cry / (np.abs(cry - cry.mean()).max() + 1e-20), WINDOW)[::HOP]
        for first in range(0, len(frames), FRAMES_PER_FFT):
            part = frames[first : first + FRAMES_PER_FFT]
            _fill_candidates(part, hertz[row:], strengths[row:])
            row += len(part)
    track = hertz[np.arange(len(hertz)), _best_paths(hertz, strengths, counts[counts > 0])]
    return np.split(track, counts.cumsum()[:-1])


@cache
def _to_lags() -> Array:
    """From a power spectrum to its energy and its autocorrelation at `LAGS`, less the taper's."""
    cosines = np.fft.irfft(np.eye(FFT_SIZE // 2 + 1), FFT_SIZE * UPSAMPLING)[:, [0, *LAGS]]
    return (cosines / (np.abs(np.fft.rfft(TAPER, FFT_SIZE)) ** 2 @ cosines)).astype(np.float32)


def _fill_candidates(frames: Array, hertz: Array, strengths: Array) -> None:
    """Write each frame's possible pitches and their strengths. The first is always "unvoiced"."""
    padded = np.zeros((len(frames), FFT_SIZE), np.float32)
    np.multiply(frames - frames.mean(axis=1, keepdims=True), TAPER, padded[:, :WINDOW])
    loudness = np.abs(padded).max(axis=1) * (1 + VOICING_THRESHOLD) / SILENCE_THRESHOLD
    strengths[: len(frames), 0] = VOICING_THRESHOLD + np.maximum(2 - loudness, 0)

    spectrum = np.fft.rfft(padded, norm="forward")
    lags = (np.square(spectrum.real) + np.square(spectrum.imag)) @ _to_lags()
    lags = lags[:, 1:] / (lags[:, :1] + 1e-30)
    inner = lags[:, 1:-1]
    is_peak = (inner > lags[:, :-2]) & (inner >= lags[:, 2:]) & (inner > VOICING_THRESHOLD / 2)
    rows, places = np.divmod(np.flatnonzero(is_peak), is_peak.shape[1])
    # A parabola through three lags places each peak between them.
    before, middle, after = (lags[rows, places + shift] for shift in range(3))
    offset = (after - before) / np.maximum(4 * middle - 2 * (before + after), 1e-9)
    height = middle + 0.25 * (after - before) * offset
    pitch = UPSAMPLING * RATE / (LAGS[places + 1] + offset)
    strength = np.minimum(height, 1 / np.maximum(height, 1))
    strength = strength - OCTAVE_COST * np.log2(HIGHEST_HZ / pitch)
    strength[pitch > HIGHEST_HZ] = IMPOSSIBLE

    order = np.argsort(-2 * IMPOSSIBLE * rows - strength, kind="stable")  # by row, best first
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    order, rows, ranks = (values[ranks < CANDIDATES] for values in (order, rows, ranks))
    hertz[rows, 1 + ranks], strengths[rows, 1 + ranks] = pitch[order], strength[order]


def _best_paths(hertz: Array, strengths: Array, counts: Array) -> Array:
    """Viterbi's choice for each frame. The cries, of `counts` frames each, step side by side."""
    octaves = np.log2(np.maximum(hertz, 1))
    starts, steps = counts.cumsum() - counts, range(1, counts.max(initial=0))
    totals, came_from = strengths.astype(np.float64), np.zeros(hertz.shape, np.int8)
    for step in steps:
        rows = starts[counts > step] + step
        costs = JUMP_COST * np.abs(octaves[rows, :, None] - octaves[rows - 1, None, :])
        costs[:, 0, 1:] = costs[:, 1:, 0] = VOICING_COST
        options = totals[rows - 1, None, :] - costs * (0.01 * RATE / HOP)
        came_from[rows] = best = options.argmax(axis=2)
        totals[rows] += np.take_along_axis(options, best[..., None], axis=2)[..., 0]
    path = totals.argmax(axis=1)
    for step in reversed(steps):
        rows = starts[counts > step] + step
        path[rows - 1] = came_from[rows, path[rows]]
    return path
