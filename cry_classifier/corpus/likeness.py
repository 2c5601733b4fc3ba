"""Whether two excerpts are one recording: line them up, then weigh what still differs."""

from typing import NamedTuple

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.corpus.fingerprints import BINS, REACH, Excerpt, blur

MAX_LOG_SPEED = 0.384  # from 0.68 to 1.47 times as fast
SPEEDS = np.exp(np.linspace(-MAX_LOG_SPEED, MAX_LOG_SPEED, 25))
LAGS = np.arange(-12, 13)
# For each speed, lag and frame from one excerpt's centre, the frame from the other's centre.
LINES = np.rint(SPEEDS[:, None, None] * np.arange(-REACH, REACH + 1) + LAGS[:, None]).astype(int)
MARGIN = int(LINES.max())
MIN_FRAMES = 4
MIN_OVERLAP = 0.7  # of the shorter excerpt, or one like note would do
ENVELOPE_BINS, PARTIAL_BINS, SMEAR_FRAMES = 5, 1.5, 2.1
MIN_SHARED_MOVEMENT = 0.5


class Measures(NamedTuple):
    """How alike two aligned excerpts are. Each is on a log scale, and higher is more alike."""

    spectrum: float
    """The levels of the mean spectra."""
    smeared: float
    """The levels after smearing over time, as a change of tempo does."""
    harmonics: float
    """The pattern of the harmonics, frame by frame."""
    smeared_harmonics: float
    fine_detail: float


# A logistic regression's weights; `benchmarks/copies.py --fit` fits them anew. One is negative
# because smearing brings a stretched copy much closer to its original, but not another take.
WEIGHTS = Measures(5.4, 3.6, -10.7, 6.7, 4.5)
THRESHOLD = -5.2
# A short word suffers most from any change. Longer sounds can be held to more, which keeps false
# links rare among very many clips.
WORD_FRAMES, RISE_PER_FRAME = 20, 0.12


def is_copy(first: Excerpt, second: Excerpt, shift: float) -> bool:
    """`shift` is about how many bins higher the second excerpt lies."""
    found = measures(first, second, shift)
    extra_frames = max(min(len(first.steps), len(second.steps)) - WORD_FRAMES, 0)
    return bool(found and np.dot(WEIGHTS, found) > THRESHOLD + RISE_PER_FRAME * extra_frames)


def measures(first: Excerpt, second: Excerpt, shift: float) -> Measures | None:
    """None for a pair that is plainly not one recording."""
    if not (aligned := _align(first, second, shift)):
        return None
    levels, floor = aligned
    heights = np.maximum(levels - floor, 0)
    _, frames, bins = heights.shape
    harmonics = _harmonics(heights)
    # Two recordings of one hum or hiss have the same spectrum, but do not move together.
    if _cosine(*harmonics - harmonics.mean(axis=1, keepdims=True)) < MIN_SHARED_MOVEMENT:
        return None
    smear, power = blur(frames, SMEAR_FRAMES).T, np.exp(levels * np.float32(np.log(10) / 10))
    return Measures(
        spectrum=_level_match(10 * np.log10(power.mean(axis=1)) - floor + 4),
        smeared=_level_match(10 * np.log10(smear @ power) - floor),
        harmonics=_pattern_match(harmonics),
        smeared_harmonics=_pattern_match(smear @ harmonics),
        fine_detail=_pattern_match(heights - heights @ blur(bins, PARTIAL_BINS)),
    )


def _align(first: Excerpt, second: Excerpt, shift: float) -> tuple[Array, Array] | None:
    """Resample the second excerpt to the first one's tempo, start, pitch and gain.

    Returns the (2, frames, bins) levels where they overlap, and the higher of their floors.
    """
    shared = slice(max(int(np.ceil(-shift)), 0), min(int(BINS - shift), BINS))
    bins = np.arange(BINS)[shared]
    ours, theirs = _harmonics(first.loudness()), _harmonics(second.loudness())
    ours = ours[:, shared]

    moved = _between(theirs.T, bins + shift)
    times = _best_line(ours @ moved, np.square(moved).sum(axis=0), first, second)
    overlap = (times >= 0) & (times <= len(theirs) - 1)
    if overlap.sum() < max(MIN_FRAMES, MIN_OVERLAP * min(len(ours), len(theirs))):
        return None
    times, ours = times[overlap], ours[overlap]
    wider = _between(_between(theirs, times).T, np.arange(bins[0] - 1, bins[-1] + 2) + shift)
    ours = ours.T.ravel()
    shift += _vertex(*(float(ours @ wider[i : i + len(bins)].ravel()) for i in range(3)))

    a = first.levels[overlap, shared]
    b = _between(_between(second.levels, times).T, bins + shift).T
    amplitude = np.exp((a + b) / 8.7)
    gain = np.vdot(amplitude, a - b) / amplitude.sum()
    floor = np.maximum(
        first.floor[shared], _between(second.floor[:, None], bins + shift)[:, 0] + gain
    )
    return np.stack([a, b + gain]), floor


def _best_line(products: Array, energies: Array, first: Excerpt, second: Excerpt) -> Array:
    """Where each of the first's frames lies in the second, at the speed and lag that fit best."""
    frames = np.arange(len(products))
    lines = MARGIN + LINES[:, :, REACH - first.centre :][:, :, : len(frames)]
    # Padded with zeros, so that a line may leave the second excerpt.
    padded = np.zeros((len(frames) + 1, 2 * MARGIN + 1), np.float32)
    inside = slice(MARGIN - second.centre, MARGIN - second.centre + len(energies))
    padded[:-1, inside], padded[-1, inside] = products, energies
    ones = np.ones(len(frames), np.float32)
    fits = padded.take(lines + frames * padded.shape[1]) @ ones
    fits /= np.sqrt(padded[-1].take(lines) @ ones + 1e-6)
    row, column = np.unravel_index(fits.argmax(), fits.shape)
    lag = LAGS[column] + (
        _vertex(*fits[row, column - 1 : column + 2]) if 0 < column < len(LAGS) - 1 else 0
    )
    return second.centre + lag + SPEEDS[row] * (frames - first.centre)


def _harmonics(spectra: Array) -> Array:
    """What is left of spectra without their smooth envelope."""
    return spectra - spectra @ blur(spectra.shape[-1], ENVELOPE_BINS)


def _between(rows: Array, positions: Array) -> Array:
    """Rows at fractional positions, interpolated. Beyond either end is the row at that end."""
    below = np.floor(positions).astype(int)
    low, high = rows.take(below, 0, mode="clip"), rows.take(below + 1, 0, mode="clip")
    return low + (high - low) * (positions - below).astype(np.float32)[:, None]


def _vertex(before: float, at: float, after: float) -> float:
    """How far from the middle of three samples their parabola peaks."""
    bend = before - 2 * at + after
    return min(max(float(0.5 * (before - after) / bend), -0.5), 0.5) if bend < 0 else 0.0


def _cosine(a: Array, b: Array) -> float:
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-9))


def _pattern_match(pair: Array) -> float:
    return -float(np.log(1.001 - _cosine(*pair)))


def _level_match(heights: Array) -> float:
    """From the mean difference in dB, weighted to where both stand well above the floor."""
    a, b = np.maximum(heights, 0)
    weights = np.minimum(a, b) + 1e-6
    return -float(np.log(np.vdot(weights, np.abs(a - b)) / weights.sum() + 0.1))
