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
CANDIDATES, FLOOR = 3, 1e-4
MIN_CORRELATION = 0.15  # Unrelated sound gives under 0.05.


def find_copies(durations: Mapping[Marked, Seconds]) -> dict[Marked, Marked]:
    """For each recording, the first that has the same audio."""
    recordings = list(durations)
    spectra = np.stack([_spectra(each, durations[each]) for each in recordings])
    textures = np.stack([_texture(own) for own in spectra])
    likeness, files = textures @ textures.T, np.array([each.fingerprint for each in recordings])
    originals: dict[Marked, Marked] = {}
    for number, each in enumerate(recordings):
        likeliest = np.argsort(likeness[number, :number])[-CANDIDATES:]
        copies = [other for other in likeliest if _are_alike(spectra[number], spectra[other])]
        first = min([*copies, np.argmax(files == each.fingerprint)])
        originals[each] = originals.get(recordings[first], each)
    return originals


def _spectra(recording: Marked, duration: Seconds) -> Array:
    """(probes, frequencies), at most 1."""
    with reading(recording, duration) as audio:
        probes = [audio.read(start, start + PROBE_SECONDS, RATE) for start in PROBE_STARTS]
    spectra = rfft(np.stack([probe[loudest(probe)] for probe in probes]) * TAPER)
    return spectra / (np.abs(spectra).max(axis=1, keepdims=True) + 1e-20)


def _texture(spectra: Array) -> Array:
    """The spectra's fine ups and downs, which are quick to compare among many."""
    return np.sign(np.diff(np.abs(spectra)[:, ::3])).ravel()


def _are_alike(ours: Array, theirs: Array) -> bool:
    """Whether they correlate, at any lag, in every probe that both have sound in.

    Only phases count, so a hum that two homes share counts for little.
    """
    ours, theirs = (each / (np.abs(each) + FLOOR) for each in (ours, theirs))
    crossed = ours * theirs.conj()
    peaks = np.abs(irfft(crossed[crossed.any(axis=1)])).max(axis=1)
    return len(peaks) > 0 and peaks.min() > MIN_CORRELATION
