"""A clip's fingerprint: coarse spectrograms of its loudest moments, on a log-frequency axis.

On that axis a change of speed or pitch moves the whole picture up or down, and nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cry_classifier.audio.channels import loudest
from cry_classifier.audio.recording import Recording
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.units import Array
from cry_classifier.corpus.manifest import Clip

# Runs and cleaned data store excerpts, so these settings are part of their formats.
RATE = 8000
WINDOW, HOP, FFT_SIZE = 768, 192, 1024
LOWEST_HZ, BINS_PER_OCTAVE, BINS = 115, 48, 240
REACH = 21  # frames on each side of an excerpt's centre: half a second
STEP_DB, RANGE_DB = 1.5, 54

SECONDS_PER_EXCERPT, MAX_EXCERPTS = 3, 30
FLOOR_BANDS = 8
MIN_ROUGHNESS_DB = 0.2


@dataclass(frozen=True)
class Excerpt:
    steps: Array
    """(frames, BINS) bytes: levels in steps of STEP_DB, up to RANGE_DB at the clip's peak."""
    floor: Array
    """(BINS,) the level in dB below which the clip has only its steady background."""
    centre: int
    """The loudest frame."""

    @property
    def levels(self) -> Array:
        return self.steps * np.float32(STEP_DB)

    def loudness(self) -> Array:
        """What rises above the floor, on a scale that lets neither peaks nor noise dominate."""
        return np.maximum(np.exp(self.levels / 17) - np.exp(self.floor / 17), 0)


Fingerprint = list[Excerpt]


def fingerprint_clips(folder: Path, clips: Sequence[Clip], jobs: int | None) -> list[Fingerprint]:
    """Of cleaned clips, whose WAVs are in `folder`."""
    paths = [folder / f"{clip.id}.wav" for clip in clips]
    return list(track(parallel_map(_fingerprint_file, paths, jobs), "Fingerprinting", len(paths)))


def _fingerprint_file(path: Path) -> Fingerprint:
    samples = Recording(path).read(RATE)
    return fingerprint(samples[loudest(samples)])


def fingerprint(audio: Array) -> Fingerprint:
    """The excerpts of mono audio at RATE. Silence and machine-made tones have none."""
    sounding = np.flatnonzero(np.abs(audio) > 1e-4 * np.abs(audio).max(initial=0))
    if len(sounding) < WINDOW:
        return []
    audio = audio[sounding[0] : sounding[-1] + 1].astype(np.float32)
    power = _spectrogram(audio)
    levels = 10 * np.log10(power / power.max() + 1e-9) + RANGE_DB
    floor = _noise_floor(levels)
    # Cells far below the floor are never compared, and would only take up room.
    steps = np.rint(np.maximum(levels, (floor - 3).clip(0)) / STEP_DB).astype(np.uint8)
    count = min(3 + len(audio) // (SECONDS_PER_EXCERPT * RATE), MAX_EXCERPTS)
    excerpts = []
    for centre in _loudest_moments(power)[:count]:
        first, stop = max(centre - REACH, 0), centre + REACH + 1
        if _roughness(audio[first * HOP : stop * HOP]) >= MIN_ROUGHNESS_DB:
            excerpts.append(Excerpt(steps[first:stop].copy(), floor, centre - first))
    return excerpts


@cache
def blur(size: int, width: float) -> Array:
    """`rows @ blur(size, width)` smooths each row with a Gaussian, `width` cells in deviation."""
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(size), np.arange(size)) / width) ** 2)
    return np.where(weights > 1e-6, weights / weights.sum(axis=0), 0).astype(np.float32)


def _spectrogram(audio: Array) -> Array:
    from scipy.fft import rfft

    frames = sliding_window_view(np.pad(audio, WINDOW // 2), WINDOW)[::HOP]
    window, filters = _analysis()
    blocks = (rfft(frames[i : i + 4096] * window, FFT_SIZE) for i in range(0, len(frames), 4096))
    return np.vstack([(block.real**2 + block.imag**2) @ filters for block in blocks])


@cache
def _analysis() -> tuple[Array, Array]:
    centres = LOWEST_HZ * 2 ** (np.arange(BINS) / BINS_PER_OCTAVE)
    widths = np.maximum(1.3 * np.gradient(centres), RATE / FFT_SIZE)
    distances = np.abs(np.fft.rfftfreq(FFT_SIZE, 1 / RATE)[:, None] - centres)
    triangles = np.maximum(1 - distances / widths, 0)
    return np.hanning(WINDOW).astype(np.float32), (triangles / triangles.sum(0)).astype(np.float32)


def _noise_floor(levels: Array) -> Array:
    """6 dB above the quietest 15% of each band."""
    sample = levels[:: 1 + len(levels) // 60]
    bands = sample.reshape(len(sample), FLOOR_BANDS, -1).swapaxes(0, 1).reshape(FLOOR_BANDS, -1)
    rank = int(0.15 * bands.shape[1])
    quiet = np.partition(bands, rank, axis=1)[:, rank]
    # A tightly cut word has no pause, so its low bands hold voice throughout. Noise is taken to
    # rise towards them little faster than pink noise does.
    quiet = np.minimum(quiet, quiet[-2:].min() + 3 + 2.5 * np.arange(FLOOR_BANDS)[::-1])
    middles = (np.arange(FLOOR_BANDS) + 0.5) * BINS / FLOOR_BANDS
    return np.interp(np.arange(BINS), middles, quiet + 6).clip(0).astype(np.float32)


def _loudest_moments(power: Array) -> list[int]:
    """The frames that are the loudest for 0.2 s around, loudest first."""
    from scipy.ndimage import gaussian_filter1d, maximum_filter1d

    loudness = gaussian_filter1d(np.sqrt(power).sum(axis=1), 0.06 * RATE / HOP, mode="constant")
    is_peak = loudness == maximum_filter1d(loudness, round(0.4 * RATE / HOP))
    peaks = np.flatnonzero(is_peak & (loudness > loudness.max() / 4))
    return peaks[np.argsort(-loudness[peaks])].tolist()


def _roughness(audio: Array) -> float:
    """How unevenly the level of the loud part moves, in dB.

    A generated tone or sweep is smooth. Two of them match without one being a copy of the other.
    """
    power = sliding_window_view(audio**2, 256)[::128] @ np.hanning(256)
    levels = 10 * np.log10(power + 1e-20)
    loud = levels[1:-1] >= levels[1:-1].max() - 10
    return float(np.median(np.abs(np.diff(levels, 2))[loud]))
