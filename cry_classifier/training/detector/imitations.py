"""Generated non-cries for the kinds of sound that the public sets have too few of."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from cry_classifier.common.units import Array, Samples
from cry_classifier.training.detector.effects import Rng, at_speed, log_uniform, wander

OVERSAMPLING = 3
TABLE_SIZE = 1024


def tones(rng: Rng, length: int, rate: int) -> Samples:
    """A siren, an alarm, a tune or a creak: harmonic like a cry, but not shaped by a breath."""
    time = np.arange(length) / rate
    contour = (_siren, _alarm, _tune, _creak)[rng.integers(4)]
    pitch, loudness = contour(rng, time)
    pitch = np.clip(pitch, 20, 0.45 * rate)
    count = int(np.clip(OVERSAMPLING * rate / 2 / pitch.max(), 1, 60))
    weights = np.arange(1, count + 1) ** -rng.uniform(0, 2) * np.exp(rng.normal(0, 0.7, count))
    table = np.fft.irfft(np.r_[0, weights], TABLE_SIZE).astype(np.float32)
    phase = np.cumsum(np.repeat(pitch, OVERSAMPLING)) * (TABLE_SIZE / OVERSAMPLING / rate)
    wave = at_speed(table[phase.astype(np.int64) % TABLE_SIZE], OVERSAMPLING)
    return (np.resize(wave, length) * loudness).astype(np.float32)


def swooping(rng: Rng, voice: Samples) -> Samples:
    """Read speech with the wide swings of pitch and loudness that play has."""
    knots = 2 + 3 * len(voice) // 8000
    position = np.cumsum(np.exp(rng.uniform(0.05, 0.2) * wander(rng, len(voice), knots)))
    moved = np.interp(position[position < len(voice)], np.arange(len(voice)), voice)
    return (moved * np.exp(0.4 * wander(rng, len(moved), knots))).astype(np.float32)


def roughened(rng: Rng, voice: Samples, rate: int) -> Samples:
    """Strained as in a scream: bright, saturated, and fluttering 30 to 150 times a second."""
    flutter = wander(rng, len(voice), 1 + int(2 * log_uniform(rng, 30, 150) * len(voice) / rate))
    bright = np.diff(voice, prepend=np.float32(0)) + rng.uniform(0.05, 0.6) * voice
    drive = log_uniform(rng, 0.2, 2) / (bright.std() + 1e-9)
    rough = np.tanh(drive * bright) * np.exp(rng.uniform(0, 0.7) * flutter)
    return rough.astype(np.float32)


def chopped(rng: Rng, voice: Samples, laugh: Samples, rate: int) -> Samples:
    """`voice` without its pauses, in the rhythm of `laugh`, and with some of that one's breath."""
    step = rate // 50
    frames = voice[: len(voice) // step * step].reshape(-1, step)
    loud = frames[frames.std(axis=1) >= 0.3 * frames.std(axis=1).max()]
    steady = np.resize(loud, len(laugh))
    steady /= _envelope(steady, 4 * step) + 1e-9
    breath = laugh * rng.standard_normal(len(laugh), np.float32) * log_uniform(rng, 0.05, 0.8)
    return steady * _envelope(laugh, step) + breath + laugh * np.float32(rng.uniform(0, 0.7))


def meowing(rng: Rng, voice: Samples, length: int, rate: int) -> Samples:
    """Calls cut from `voice`, each with the arched pitch and the opening mouth of a meow."""
    calls: list[Array] = []
    arch, opening = rng.uniform(0, 0.35), rng.uniform(1200, 2400)
    level = _envelope(voice, rate // 2)
    loud = np.flatnonzero(level >= 0.6 * level.max())
    while sum(map(len, calls)) < length:
        phase = np.linspace(0, 1, int(log_uniform(rng, 0.4, 1.4) * rate))
        swell = np.sin(np.pi * phase ** rng.uniform(0.5, 1)).clip(0)
        position = np.cumsum(np.exp(arch * (swell - 0.5))) + rng.choice(loud) - len(phase) // 2
        call = np.interp(position, np.arange(len(voice)), voice)
        call *= swell**0.7 / (_envelope(call, rate // 12) + 1e-6)
        call = _through_formant(call, 700 + (opening - 700) * swell[:: rate // 100], rate)
        calls.append(np.pad(call, (int(log_uniform(rng, 0.2, 2) * rate), 0)))
    return np.concatenate(calls)[:length].astype(np.float32)


def _through_formant(samples: Array, hertz: Array, rate: int) -> Array:
    """A resonance whose frequency takes each of `hertz` in turn."""
    pole, state, parts = np.exp(-np.pi * 450 / rate), np.zeros(2), []
    for piece, angle in zip(
        np.array_split(samples, len(hertz)), 2 * np.pi * hertz / rate, strict=True
    ):
        part, state = lfilter([1, 0, -1], [1, -2 * pole * np.cos(angle), pole**2], piece, zi=state)
        parts.append(part)
    return np.concatenate(parts)


def _envelope(samples: Array, width: int) -> Array:
    return np.sqrt(uniform_filter1d(np.square(samples), width).clip(0))


def _siren(rng: Rng, time: Array) -> tuple[Array, Array]:
    cycle = (time * log_uniform(rng, 0.1, 6) + rng.random()) % 1
    sweep = (np.sin(np.pi * cycle), cycle, np.abs(2 * cycle - 1), cycle.round())[rng.integers(4)]
    pitch = log_uniform(rng, 300, 1000) * rng.uniform(1.15, 2.3) ** sweep
    return pitch, np.exp(0.4 * wander(rng, len(time), 8))


def _alarm(rng: Rng, time: Array) -> tuple[Array, Array]:
    cycle = (time * log_uniform(rng, 0.4, 6)) % 1
    pitch = log_uniform(rng, 250, 3200) * (1 + rng.choice([0, 0, 0.3, -0.3]) * cycle)
    return pitch, 1.0 * (cycle < rng.uniform(0.3, 0.9))


def _tune(rng: Rng, time: Array) -> tuple[Array, Array]:
    beats = time / log_uniform(rng, 0.15, 1.2)
    note, into = beats.astype(int), beats % 1
    semitones = np.cumsum(rng.integers(-4, 5, note[-1] + 1))[note]
    vibrato = rng.choice([0, 0.2, 0.6]) * np.sin(2 * np.pi * rng.uniform(4.5, 7) * time)
    played = (rng.random(note[-1] + 1) < 0.85)[note]
    envelope = np.minimum(np.minimum(into, 1 - into) * 15, 1) * np.exp(-rng.choice([0, 4]) * into)
    return log_uniform(rng, 220, 900) * 2 ** ((semitones + vibrato) / 12), played * envelope


def _creak(rng: Rng, time: Array) -> tuple[Array, Array]:
    drift = 0.5 * wander(rng, len(time), rng.integers(4, 20))
    slips = log_uniform(rng, 0.03, 0.2) * wander(rng, len(time), rng.integers(40, 200))
    loudness = np.maximum(wander(rng, len(time), rng.integers(4, 14)) + 0.4, 0)
    return log_uniform(rng, 60, 1200) * np.exp(drift + slips), loudness
