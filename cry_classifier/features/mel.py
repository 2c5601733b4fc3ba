"""The one log-mel front end, shared by training and inference."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import safetensors.numpy

from cry_classifier.audio.cutting import windows
from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.features import FeatureConfig, MelConfig

FRONT_END_FILE = "front_end.safetensors"
DYNAMIC_RANGE_DB = 80.0
SILENCE_DB = -300.0
FRAMES_PER_FFT = 512  # Keeps the temporaries in cache.

Frames = TypeVar("Frames", bound=Any)


@dataclass(frozen=True, eq=False)
class MelFrontEnd:
    """Waveform to mel power. It holds its filters, so that inference needs no librosa."""

    rate: int
    hop: int
    window: Array
    filters: Array

    @classmethod
    def design(cls, config: MelConfig, rate: int) -> Self:
        require_extra("train", "librosa")
        import librosa

        if config.low_hz >= rate / 2:
            raise UsageError(f"low_hz must be below half of the sample rate, {rate} Hz.")
        length = round(config.window_seconds * rate)
        filters = librosa.filters.mel(
            sr=rate,
            n_fft=length,
            n_mels=config.bands,
            fmin=config.low_hz,
            fmax=min(config.high_hz or rate / 2, rate / 2),
        )
        window = librosa.filters.get_window(config.window, length).astype(np.float32)
        return cls(rate, round(config.hop_seconds * rate), window, np.ascontiguousarray(filters.T))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        parts = safetensors.numpy.load(stored)
        rate, hop, window, filters = (
            int(parts["rate"][0]),
            int(parts["hop"][0]),
            parts["window"],
            parts["filters"],
        )
        if not (0 < hop <= rate and len(filters) == len(window) // 2 + 1):
            raise ValueError("the parts of the front end do not fit together")
        return cls(rate, hop, window, filters)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(
            {name: np.atleast_1d(part) for name, part in vars(self).items()}
        )

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.rate

    def frame_count(self, samples: int) -> int:
        return -(-samples // self.hop)

    def windows(self, blocks: Iterable[Samples], frames: int) -> Iterator[Samples]:
        """Cut a stream into pieces of at most `frames` frames, leaving none of it out."""
        return windows(blocks, frames * self.hop, self.hop)

    def power(self, samples: Samples) -> Array:
        """(frames, bands) for one channel. Frame i is centred on sample i * hop."""
        length = len(self.window)
        padded = np.zeros(len(samples) + length, np.float32)
        padded[length // 2 : length // 2 + len(samples)] = samples
        return self.frame_power(padded, self.frame_count(len(samples)))

    def frame_power(self, samples: Samples, count: int, every: int = 1) -> Array:
        """Of `count` frames, `every` hops apart. The first starts at the first of `samples`."""
        length, size = len(self.window), samples.itemsize
        frames = np.ndarray(
            (count, length), np.float32, samples, 0, (every * self.hop * size, size)
        )
        power = np.empty((len(frames), self.filters.shape[1]), np.float32)
        for first in range(0, len(frames), FRAMES_PER_FFT):
            part = slice(first, first + FRAMES_PER_FFT)
            # With a scale factor given, NumPy stays in single precision and is much faster.
            spectrum = np.fft.rfft(frames[part] * self.window, norm="forward")
            np.matmul(
                np.square(spectrum.real) + np.square(spectrum.imag), self.filters, power[part]
            )
        power *= length**2
        return power


def decibels(power: Array) -> Array:
    # NumPy vectorises log on more processors than log10.
    return np.log(np.maximum(power, 10 ** (SILENCE_DB / 10))) * np.float32(10 / np.log(10))


def delta(frames: Frames) -> Frames:
    """The central difference over time of a (..., time, bands) array or tensor."""
    time = list(range(frames.shape[-2]))
    return frames[..., time[1:] + time[-1:], :] - frames[..., time[:1] + time[:-1], :]


def clip_features(samples: Samples, front_end: MelFrontEnd, config: FeatureConfig) -> Array:
    """Normalised (frames, 2 * bands) features of one mono or stereo window of audio."""
    power = np.stack([front_end.power(channel - channel.mean()) for channel in samples])
    if config.channels == "delta":
        power = power.mean(axis=0, keepdims=True)
    log_mel = decibels(power)
    log_mel = np.maximum(log_mel - log_mel.max(axis=(1, 2), keepdims=True), -DYNAMIC_RANGE_DB)
    axes = (1,) if config.normalize == "band" else (1, 2)
    log_mel -= log_mel.mean(axis=axes, keepdims=True)
    log_mel /= log_mel.std(axis=axes, keepdims=True) + 1e-3
    if config.channels == "delta":
        return np.hstack([log_mel[0], delta(log_mel[0])])
    return np.hstack([log_mel[0], log_mel[-1]])


def as_batch(windows: list[Array], frames: int | None = None) -> tuple[Array, Array]:
    """Zero-padded (batch, 2, frames, bands) network input, and each window's length."""
    lengths = np.array([len(window) for window in windows], np.int64)
    batch = np.zeros((len(windows), 2, frames or lengths.max(), windows[0].shape[1] // 2), "f4")
    for row, window in zip(batch, windows, strict=True):
        row[:, : len(window)] = window.reshape(len(window), 2, -1).transpose(1, 0, 2)
    return batch, lengths
