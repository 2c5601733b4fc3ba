"""Pitch by autocorrelation and a best path, after Boersma (1993), whose constants these are."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cry_classifier.audio.channels import level
from cry_classifier.detection.events import Measures
from cry_classifier.units import Array, Samples

RATE = 16000
LOWEST_HZ, HIGHEST_HZ = 200, 1200
WINDOW, HOP = 3 * RATE // LOWEST_HZ, RATE // 200
FFT_SIZE, UPSAMPLING = 384, 2
CANDIDATES = 6
VOICING_THRESHOLD, SILENCE_THRESHOLD = 0.45, 0.03
OCTAVE_COST, JUMP_COST, VOICING_COST = 0.01, 0.35, 0.14  # the last two for a step of 10 ms
STEADY_FRAMES = 7
FRAMES_PER_FFT = 2048


def measure(samples: Samples) -> Measures:
    """The pitch and level of one cry, given as one channel at `RATE`."""
    track = pitch_track(samples)
    loudness = round(level(samples), 1)
    if len(voiced := track[track > 0]) < STEADY_FRAMES:
        return Measures(None, None, None, loudness)
    # The extremes are those of a running median, so that one bad frame sets neither.
    steady = np.median(sliding_window_view(voiced, STEADY_FRAMES), axis=1)
    median = np.median(voiced)
    figures = (median, min(steady.min(), median), max(steady.max(), median))
    middle, lowest, highest = (round(float(hertz), 1) for hertz in figures)
    return Measures(middle, lowest, highest, loudness)


def pitch_track(samples: Samples) -> Array:
    """Hertz every 5 ms, and 0 where there is no voice."""
    if len(samples) < WINDOW:
        return np.zeros(0)
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    peak = float(np.abs(samples - samples.mean()).max()) + 1e-20
    parts = [
        _candidates(frames[i : i + FRAMES_PER_FFT], peak)
        for i in range(0, len(frames), FRAMES_PER_FFT)
    ]
    hertz, strengths = (np.concatenate(part) for part in zip(*parts, strict=True))
    return hertz[np.arange(len(hertz)), _best_path(hertz, strengths)]


def _autocorrelation(frames: Array) -> Array:
    power = np.abs(np.fft.rfft(frames, FFT_SIZE, norm="ortho")) ** 2
    lags = np.fft.irfft(power, FFT_SIZE * UPSAMPLING)[..., : UPSAMPLING * RATE // LOWEST_HZ + 2]
    return lags / (lags[..., :1] + 1e-30)


def _candidates(frames: Array, peak: float) -> tuple[Array, Array]:
    """Each frame's possible pitches and their strengths. The first is always "unvoiced"."""
    window = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
    frames = (frames - frames.mean(axis=1, keepdims=True)) * window / np.float32(peak)
    lags = _autocorrelation(frames) / _autocorrelation(window)
    before, middle, after = lags[:, :-2], lags[:, 1:-1], lags[:, 2:]
    # A parabola through each three lags places a peak between them.
    offset = ((after - before) / np.maximum(4 * middle - 2 * (before + after), 1e-9)).clip(
        -0.5, 0.5
    )
    height = middle + 0.25 * (after - before) * offset
    hertz = UPSAMPLING * RATE / (np.arange(1, middle.shape[1] + 1) + offset)
    strengths = np.minimum(height, 1 / np.maximum(height, 1)) - OCTAVE_COST * np.log2(
        HIGHEST_HZ / hertz
    )
    is_peak = (middle > before) & (middle >= after) & (hertz <= HIGHEST_HZ)
    strengths = np.where(is_peak & (middle > VOICING_THRESHOLD / 2), strengths, -1e3)
    best = np.argpartition(-strengths, CANDIDATES, axis=1)[:, :CANDIDATES]
    loudness = np.abs(frames).max(axis=1, keepdims=True)
    unvoiced = VOICING_THRESHOLD + np.maximum(
        2 - loudness * (1 + VOICING_THRESHOLD) / SILENCE_THRESHOLD, 0
    )
    return (
        np.hstack([np.zeros_like(unvoiced), np.take_along_axis(hertz, best, axis=1)]),
        np.hstack([unvoiced, np.take_along_axis(strengths, best, axis=1)]),
    )


def _best_path(hertz: Array, strengths: Array) -> list[int]:
    octaves = np.log2(np.maximum(hertz, 1))
    costs = JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    costs[:, 0, 1:] = costs[:, 1:, 0] = VOICING_COST
    gains = strengths[1:, :, None] - costs * (0.01 * RATE / HOP)
    totals = strengths[0]
    for step in gains:
        step += totals
        totals = step.max(axis=1)
    path = [int(totals.argmax())]
    for came_from in gains.argmax(axis=2)[::-1].tolist():
        path.append(came_from[path[-1]])
    return path[::-1]
