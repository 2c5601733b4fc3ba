"""Which of a study's recordings are one audio: the same file, or a converted or shortened copy.

A corpus's clips are matched by any moment that they share. Days in two homes may well share a
jingle, so here the waveforms must agree at the same times.
"""

from collections.abc import Mapping

import numpy as np
from scipy.fft import irfft, rfft

from cry_classifier.audio.channels import loudest
from cry_classifier.common.units import Array, Seconds
from cry_classifier.training.tuning.listening import reading
from cry_classifier.training.tuning.marked import Marked

RATE, PROBE_SECONDS, PROBE_STARTS = 4000, 2, (0, 3, 12, 60, 300)
TAPER = np.hanning(PROBE_SECONDS * RATE).astype(np.float32)
MIN_CORRELATION = 0.15  # Unrelated sound gives under 0.05.


def find_copies(durations: Mapping[Marked, Seconds]) -> dict[Marked, Marked]:
    """For each recording, the first that has the same audio."""
    recordings = list(durations)
    phases = np.stack([_phases(each, durations[each]) for each in recordings])
    files = np.array([each.fingerprint for each in recordings])
    originals: dict[Marked, Marked] = {}
    for number, each in enumerate(recordings):
        crossed = phases[:number] * phases[number].conj()
        alike = np.flatnonzero(_correlation(crossed.sum(axis=1)) > MIN_CORRELATION)
        copies = [n for n in alike if _agree_throughout(crossed[n])]
        first = min([*copies, np.argmax(files == each.fingerprint)])
        originals[each] = originals.get(recordings[first], each)
    return originals


def _agree_throughout(crossed: Array) -> bool:
    """In every probe that both have sound in."""
    return bool((_correlation(crossed[crossed.any(axis=1)]) > MIN_CORRELATION).all())


def _correlation(crossed: Array) -> Array:
    """The peak over all lags, which allows for an encoder's delay."""
    return np.abs(irfft(crossed)).max(axis=-1)


def _phases(recording: Marked, duration: Seconds) -> Array:
    """(probes, frequencies). Without their levels, a hum that two homes share counts for little."""
    with reading(recording, duration) as audio:
        probes = [audio.read(start, start + PROBE_SECONDS, RATE) for start in PROBE_STARTS]
    spectra = rfft(np.stack([probe[loudest(probe)] for probe in probes]) * TAPER)
    levels = np.abs(spectra)
    return spectra / (levels + 1e-4 * levels.max(axis=1, keepdims=True) + 1e-20)
