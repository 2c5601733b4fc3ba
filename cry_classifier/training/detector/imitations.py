"""Generated non-cries for the kinds of sound that the public sets have too few of."""

import numpy as np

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


def laughter(rng: Rng, voice: Samples, length: int, rate: int) -> Samples:
    """Runs of short, breathy syllables, 3.5 to 7 a second, cut from the loud parts of `voice`."""
    laugh = np.zeros(length + 4 * rate, np.float32)
    voice = np.resize(voice, max(len(voice), rate // 2))
    step = rate // 50
    energy = np.square(voice[: (len(voice) - rate // 4) // step * step]).reshape(-1, step).sum(1)
    loud = np.flatnonzero(energy >= 0.3 * energy.max()) * step
    position = int(rng.uniform(0, 0.8) * rate)
    while position < length:
        period, speed, gain = 1 / rng.uniform(3.5, 7), log_uniform(rng, 0.8, 1.5), 1.0
        breathiness = log_uniform(rng, 0.03, 0.8)
        for _ in range(rng.integers(3, 10)):
            first = rng.choice(loud)
            syllable = at_speed(
                voice[first : first + rate // 4], speed * log_uniform(rng, 0.9, 1.1)
            )
            syllable = syllable[: int(period * rng.uniform(0.35, 0.75) * rate)]
            syllable = syllable / (syllable.std() + 1e-9)
            syllable += breathiness * rng.standard_normal(len(syllable), np.float32)
            shape = np.sin(np.pi * np.linspace(0, 1, len(syllable)) ** 0.6).clip(0) ** 0.8
            laugh[position : position + len(syllable)] += gain * syllable * shape
            position += int(period * rng.uniform(0.85, 1.15) * rate)
            gain *= rng.uniform(0.7, 1.15)
            speed *= rng.uniform(0.95, 1.02)
        position += int(rng.uniform(0.2, 1.5) * rate)
    return laugh[:length]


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
