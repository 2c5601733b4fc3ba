"""The ways in which people copy a clip, each drawing its strength at random."""

from functools import partial

import librosa
import numpy as np
import soxr

from cry_classifier.audio.channels import at_peak
from cry_classifier.corpus import effects
from cry_classifier.training.detector.codecs import CODECS

RATE = 8000
CODEC_RATE = 16000
LIBROSA_RATE = 22050
SPEEDS = (0.7, 1.3)


def reencoded(audio, rng):
    """Through GSM, ADPCM, MP3, Opus at 10 kbit/s or Vorbis."""
    pcm = (at_peak(soxr.resample(audio, RATE, CODEC_RATE)) * 32767).astype(np.int16)
    coded = CODECS[rng.integers(len(CODECS))](pcm, CODEC_RATE)
    return soxr.resample(coded.astype(np.float32) / 32768, CODEC_RATE, RATE)


def trimmed(audio, rng):
    """Up to a fifth off each end."""
    head, tail = (rng.uniform(0, 0.2, 2) * len(audio)).astype(int)
    return audio[head : len(audio) - tail]


def shifted(audio, rng):
    """By up to a fifth, wrapping round or leaving silence."""
    steps = int(rng.uniform(-0.2, 0.2) * len(audio))
    moved = np.roll(audio, steps)
    if rng.random() < 0.5:
        moved[slice(steps) if steps >= 0 else slice(steps, None)] = 0
    return moved


def louder(audio, rng):
    """From 20 dB below full scale to 6 dB above it, where it clips."""
    return np.clip(audio / np.abs(audio).max() * 10 ** rng.uniform(-1, 0.3), -1, 1)


def noisier(audio, rng):
    """White or pink noise, 10 to 30 dB below the clip."""
    spectrum = np.fft.rfft(rng.standard_normal(len(audio)))
    hertz = np.fft.rfftfreq(len(audio), 1 / RATE).clip(20)
    noise = np.fft.irfft(spectrum / hertz ** rng.choice([0, 0.5]), len(audio))
    return audio + noise / noise.std() * audio.std() * 10 ** (-rng.uniform(10, 30) / 20)


def resampled(audio, rng):
    """Faster and higher, or slower and lower."""
    return soxr.resample(audio, RATE * rng.uniform(*SPEEDS), RATE)


def stretched_by_wsola(audio, rng):
    return effects.speed_up(audio[None], rng.uniform(*SPEEDS), RATE)[0]


def through_librosa(effect, argument, limits, audio, rng):
    """With librosa's defaults, at the rate that it loads audio at."""
    loaded = soxr.resample(audio, RATE, LIBROSA_RATE)
    return soxr.resample(effect(loaded, **{argument: rng.uniform(*limits)}), LIBROSA_RATE, RATE)


stretched_by_vocoder = partial(through_librosa, librosa.effects.time_stretch, "rate", SPEEDS)
pitch_shifted = partial(
    through_librosa, partial(librosa.effects.pitch_shift, sr=LIBROSA_RATE), "n_steps", (-3, 3)
)


def combined(audio, rng):
    """One of the three changes of speed, then two of the five other changes."""
    speed = rng.choice([resampled, stretched_by_wsola, stretched_by_vocoder])
    others = [trimmed, shifted, louder, noisier, reencoded]
    for alter in (speed, *(others[i] for i in sorted(rng.choice(len(others), 2, replace=False)))):
        audio = alter(audio, rng).astype(np.float32)
    return audio


ALTERATIONS = {
    "re-encoded": reencoded,
    "trimmed": trimmed,
    "shifted": shifted,
    "louder": louder,
    "noisier": noisier,
    "resampled": resampled,
    "stretched (WSOLA)": stretched_by_wsola,
    "stretched (phase vocoder)": stretched_by_vocoder,
    "pitch-shifted": pitch_shifted,
    "combined": combined,
}
