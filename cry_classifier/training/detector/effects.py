"""What rooms, microphones and noise machines do to a sound."""

import numpy as np
import soxr
from scipy.fft import irfft, rfft
from scipy.ndimage import maximum_filter1d

from cry_classifier.common.units import Array, Decibels, Samples

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng: Rng, length: int, knots: int | np.integer) -> Array:
    """A random curve of about unit size that changes direction `knots` times."""
    return np.interp(
        np.linspace(0, knots, length), np.arange(knots + 1), rng.normal(size=knots + 1)
    )


def at_speed(samples: Samples, speed: float) -> Samples:
    """Faster and higher, or slower and lower."""
    return soxr.resample(samples, speed, 1, "LQ")


def mixed(sound: Samples, other: Samples, snr: Decibels) -> Samples:
    scale = (sound.std() or 1.0) / (other.std() + 1e-9) * 10 ** (-snr / 20)
    return sound + other * np.float32(scale)


def colored_noise(rng: Rng, length: int) -> Samples:
    """White half of the time; else from bluish to brown, with a fan's humps and swell."""
    white = rng.standard_normal(length, np.float32)
    if rng.random() < 0.5:
        return white
    spectrum = np.fft.rfft(white, norm="ortho")
    slope = np.linspace(0.02, 1, len(spectrum)) ** rng.uniform(-1.2, 0.3)
    spectrum *= slope * np.exp(0.5 * wander(rng, len(spectrum), 12))
    swell = np.exp(rng.uniform(0, 0.5) * wander(rng, length, rng.integers(1, 12)))
    return (np.fft.irfft(spectrum, length, norm="ortho") * swell).astype(np.float32)


def room_response(rng: Rng, rate: int) -> Samples:
    """The direct sound, a few early reflections, and a tail whose highs die away first."""
    length = int(log_uniform(rng, 0.15, 1.0) * rate)  # to fall by 60 dB
    spectrum = rfft(rng.standard_normal(length))
    is_high = np.arange(len(spectrum)) > rng.uniform(0.15, 0.6) * len(spectrum)
    lows, highs = (irfft(spectrum * band, length) for band in (~is_high, is_high))
    response = lows * np.logspace(0, -3, length)
    response += highs * np.logspace(0, -rng.uniform(3, 6), length)
    early = rng.integers(rate // 500, rate // 25, 8)
    response[early] += rng.normal(0, rng.uniform(0, 6), len(early))
    response *= 10 ** (rng.uniform(-8, 16) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def overdriven(rng: Rng, samples: Samples) -> Samples:
    ceiling = np.float32(np.abs(samples).max() * log_uniform(rng, 0.1, 0.8))
    return np.clip(samples, -ceiling, ceiling)


def uneven_tempo(rng: Rng, frames: int, tempo: float) -> Array:
    """Which frame to show at each position, so that tempo changes and wanders while pitch stays."""
    return np.cumsum(tempo * np.exp(0.2 * wander(rng, frames, rng.integers(2, 8)))).astype(int)


def equalizer(rng: Rng, bands: int, depth: Decibels) -> Array:
    """Gain in dB for each mel band: ripples, a tilt, and at times a roll-off or a notch."""
    position = np.linspace(0, 1, bands)
    gain = depth * (0.6 * wander(rng, bands, rng.integers(2, 9)) + rng.normal() * 2 * position)
    for distance in (position, 1 - position):
        if rng.random() < 0.25:
            gain -= rng.uniform(10, 35) * np.clip(1 - distance / rng.uniform(0.04, 0.2), 0, 1)
    if rng.random() < 0.15:  # through a door or a blanket
        gain -= rng.uniform(10, 30) * np.clip(2 * position - rng.uniform(0.2, 1), 0, 1)
    if rng.random() < 0.25:
        gain -= rng.uniform(10, 25) * np.exp(-(((position - rng.random()) / 0.06) ** 2))
    return gain.astype(np.float32)


def regraded(rng: Rng, samples: Samples, rate: int) -> Samples:
    """As a noise gate or a phone's gain control leaves it: the quiet parts lowered or raised.

    Every cry here comes from a phone in a room, and most other sounds from a studio. Without this,
    the level between the sounds would give the class away.
    """
    step = rate // 25
    power = np.square(np.pad(samples, (0, -len(samples) % step))).reshape(-1, step).mean(axis=1)
    level = np.sqrt(maximum_filter1d(power, rng.integers(2, 8)) / (power.max() + 1e-20) + 1e-4)
    gain = level ** rng.uniform(-0.5, 0.8) * np.exp(0.3 * wander(rng, len(level), 4))
    return samples * np.interp(np.arange(len(samples)) / step - 0.5, range(len(gain)), gain).astype(
        np.float32
    )
