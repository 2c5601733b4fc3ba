"""Choosing among channels. They are never summed: an inverted one would cancel its twin."""

import numpy as np

from cry_classifier.common.units import Decibels, Samples

DEAD_BELOW = 0.01  # of the loudest channel's amplitude: -40 dB


def loudest(samples: Samples) -> int:
    return int(np.argmax(samples.var(axis=1))) if len(samples) > 1 else 0


def mono_or_stereo(samples: Samples, prefer: int | None = None) -> Samples:
    """True stereo as it is. Anything else as one channel: `prefer`, or else the loudest."""
    if len(samples) == 2 and len(distinct(samples)) == 2:
        quiet, loud = np.sort(samples.std(axis=1))
        if quiet > DEAD_BELOW * loud:
            return samples
    return samples[[loudest(samples) if prefer is None else prefer]]


def with_channels(samples: Samples, count: int) -> Samples:
    """The `count` loudest channels in their order, or all of them repeated if they are fewer."""
    kept = np.sort(np.argsort(-samples.var(axis=1), kind="stable")[:count])
    return samples[np.resize(kept, count)]


def distinct(samples: Samples) -> list[int]:
    """The channels that are not constant, nor a copy of an earlier one, upright or inverted."""
    if len(samples) == 1:
        return [0]
    kept: list[int] = []
    for index, channel in enumerate(samples):
        # Inverting integer samples can leave them one step apart.
        tolerance = 1e-4 * float(np.ptp(channel))
        is_copy = any(
            min(np.ptp(channel - samples[other]), np.ptp(channel + samples[other])) <= tolerance
            for other in kept
        )
        if tolerance > 0 and not is_copy:
            kept.append(index)
    return kept or [0]


def is_silent(samples: Samples) -> bool:
    """Nothing above the last bit of 16, whatever the DC offset."""
    return bool(samples.std(axis=-1).max() < 2**-15)


def level(samples: Samples) -> Decibels:
    """RMS level relative to full scale."""
    return float(10 * np.log10(np.mean(np.square(samples), dtype=np.float64) + 1e-20))


def at_peak(samples: Samples, peak: float = 0.9) -> Samples:
    """Scaled so that 16 bits hold a quiet recording as well as a loud one."""
    return samples * np.float32(peak / max(float(np.abs(samples).max(initial=0)), 1e-20))
