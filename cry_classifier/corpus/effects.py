"""The reference recipe's three augmentations, on (channels, samples) audio."""

import numpy as np

from cry_classifier.common.units import Samples, Seconds, Span

GRAIN_SECONDS = 0.032


def add_noise(samples: Samples, amplitude: float, rng: np.random.Generator) -> Samples:
    """White noise whose deviation is `amplitude` times the clip's peak."""
    noise = rng.standard_normal(samples.shape, np.float32)
    return samples + noise * np.float32(amplitude * np.abs(samples).max())


def shift(samples: Samples, share: float) -> Samples:
    """Move the sound by a share of its length. What falls off one end comes in at the other."""
    return np.roll(samples, round(share * samples.shape[1]), axis=1)


def shift_spans(spans: tuple[Span, ...], share: float, duration: Seconds) -> tuple[Span, ...]:
    """Where `shift` moves these parts of a clip. One that crosses an end comes back as two."""
    offsets = [(share + turn) * duration for turn in (-1, 0, 1)]
    moved = ((max(a + by, 0), min(b + by, duration)) for by in offsets for a, b in spans)
    return tuple((start, end) for start, end in moved if start < end)


def speed_up(samples: Samples, speed: float, rate: int) -> Samples:
    """Change the tempo and keep the pitch, by overlapping grains where they match best (WSOLA).

    librosa's phase vocoder would smear a cry's onsets, and takes 18 s to compile on first use.
    """
    hop = round(GRAIN_SECONDS * rate / 2)
    length = max(round(samples.shape[1] / speed), 1)
    window = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    slack = hop // 2
    padded = np.pad(samples, ((0, 0), (hop + slack, round(hop * (2 * speed + 4)))))
    stretched = np.zeros((len(samples), length + 4 * hop), np.float32)
    source = slack
    for target in range(0, length + hop, hop):
        stretched[:, target : target + 2 * hop] += padded[:, source : source + 2 * hop] * window
        natural = padded[0, source + hop : source + 3 * hop]
        earliest = round((target + hop) * speed)
        candidates = padded[0, earliest : earliest + 2 * (hop + slack)]
        source = earliest + int(np.correlate(candidates, natural).argmax())
    return stretched[:, hop : hop + length]
