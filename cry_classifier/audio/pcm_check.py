"""Noticing raw PCM that is not in the stated format. Misread bytes sound like loud noise."""

import numpy as np

from cry_classifier.audio.pcm import PCM_FORMATS
from cry_classifier.common.units import Samples

SMOOTHER_BY = 4
FLOAT_PEAKS = (1e-9, 1e5)  # Some programs scale floats like 16-bit integers.


def likelier_options(data: bytes, form: str, channels: int) -> str | None:
    """The options that `data` looks to need, or None if the given ones are believable."""
    readings = {name: pcm.decode(data, channels) for name, pcm in PCM_FORMATS.items()}
    given, is_float = readings[form], PCM_FORMATS[form].kind == "float"
    # Sound swings both ways, and bytes are all but never floats of its size by chance.
    sounds = {n: x for n, x in readings.items() if _has_usual_size(x) and x.min() < 0 < x.max()}
    floats = [name for name in sounds if PCM_FORMATS[name].kind == "float"]
    if not (is_float and _has_usual_size(given)):
        bound = np.inf if is_float else _roughness(given) / SMOOTHER_BY
        smoother = {name: step for name, x in sounds.items() if (step := _roughness(x)) < bound}
        if any(name in smoother for name in floats):
            return f"--format {floats[0]}"
        # Of readings about as smooth, a wider one only skips samples.
        close = [name for name in smoother if smoother[name] <= 2 * min(smoother.values())]
        if close:
            return f"--format {min(close, key=lambda n: (PCM_FORMATS[n].width, smoother[n]))}"
        if is_float:
            return "another --format"
    if channels == 1:
        left, right = PCM_FORMATS[form].decode(data, 2)
        is_dual = np.array_equal(left, right) or left.any() != right.any()
        if is_dual or SMOOTHER_BY * _roughness(np.stack([left, right])) < _roughness(given):
            return "--channels 2"
    return None


def _has_usual_size(samples: Samples) -> bool:
    return bool(FLOAT_PEAKS[0] < np.abs(samples).max() < FLOAT_PEAKS[1])


def _roughness(samples: Samples) -> float:
    """The mean step between samples, in the roughest channel."""
    return float(np.abs(np.diff(samples)).mean(axis=1).max())
