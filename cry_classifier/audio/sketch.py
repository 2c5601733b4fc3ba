"""504 bytes by which a recording is known again after it was converted, or its end cut off.

Each bit says which of two neighbouring bands rose more from one second to the next, as in Haitsma
and Kalker's fingerprint. That is far too coarse to hold words or voices, so models may carry it.
"""

from collections.abc import Iterable

import numpy as np

from cry_classifier.audio.channels import loudest
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.recording import Recording
from cry_classifier.common.units import AnyPath, Array

# Models store sketches, so other settings need another prefix.
PREFIX = "sketch-1:"
RATE, STEPS = 8000, 64  # A step is a second, or less in a recording of under STEPS seconds.
BAND_EDGES_HZ = np.linspace(250, 2950, 66)  # Wide bands would match like sounds at like times.
SHORTEST_STEP = RATE // 20
MIN_AGREEMENT = 0.63  # Unrelated sounds share half of their bits, and a poor MP3 two thirds.


def sketch_of(recording: Recording) -> str | None:
    """None if it is very short, or begins with too much digital silence."""
    samples = next(excerpts(recording.blocks(RATE), [(0, STEPS * RATE)]))
    if (step := samples.shape[1] // STEPS) < SHORTEST_STEP:
        return None
    steps = samples[loudest(samples), : STEPS * step].reshape(STEPS, step)
    power = np.abs(np.fft.rfft(steps * np.hanning(step))) ** 2
    bands = np.add.reduceat(power, (BAND_EDGES_HZ * step / RATE).astype(int), axis=1)[:, :-1]
    if np.mean(bands > 0) < 0.75:
        return None
    rises = np.diff(np.log(bands + 1e-20), axis=0)
    return PREFIX + np.packbits(np.diff(rises, axis=1) > 0).tobytes().hex()


def sketches_of(paths: Iterable[AnyPath]) -> set[str]:
    return {sketch for path in paths if (sketch := sketch_of(Recording(path)))}


class Sketches:
    def __init__(self, texts: Iterable[str]) -> None:
        """Texts that are no sketches are passed over."""
        self._bits = np.array([_bits(text) for text in texts if text.startswith(PREFIX)])

    def know(self, recording: Recording) -> bool:
        """Whether one is of this sound. With none, the recording is not read."""
        if not (len(self._bits) and (sketch := sketch_of(recording))):
            return False
        return bool((self._bits == _bits(sketch)).mean(axis=1).max() >= MIN_AGREEMENT)


def _bits(sketch: str) -> Array:
    return np.unpackbits(np.frombuffer(bytes.fromhex(sketch.removeprefix(PREFIX)), np.uint8))
