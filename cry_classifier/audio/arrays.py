"""Audio in NumPy arrays, in the shapes and sample types that other libraries give."""

import logging
from collections.abc import Iterator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.audio.blocks import BLOCK_VALUES, MAX_CHANNELS, MAX_RATE, MIN_RATE, Block
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.units import AnyPath, Array, Samples

log = logging.getLogger(__name__)


def load_audio(path: AnyPath, rate: int | None = None) -> tuple[Samples, int]:
    """A file's (channels, samples) as float32, and their rate: `rate`, or else the file's own."""
    recording, rate = Recording(path), None if rate is None else checked_rate(rate)
    try:
        audio = recording.read(rate)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    for note in sorted(recording.notes):
        log.warning("%s: %s", path, note)
    return audio, rate or recording.rate


class ArrayRecording(Recording):
    """An array, read with the same checks and repairs as a file."""

    def __init__(self, audio: ArrayLike, rate: int) -> None:
        super().__init__("")
        self._audio, self.rate = channels_first(as_array(audio)), checked_rate(rate)
        if self._audio.size == 0:
            raise InputError("The audio has no samples.")

    def _raw_blocks(self) -> Iterator[Block]:
        length = BLOCK_VALUES // len(self._audio)
        for first in range(0, self._audio.shape[1], length):
            yield Block(self.rate, as_float(self._audio[:, first : first + length]))


def checked_rate(rate: object) -> int:
    if not (isinstance(rate, Real) and MIN_RATE <= float(rate) <= MAX_RATE and rate % 1 == 0):
        raise UsageError(
            f"The rate must be a whole number from {MIN_RATE} to {MAX_RATE} Hz, not {rate!r}."
        )
    return round(float(rate))


def as_array(audio: ArrayLike) -> Array:
    """`audio` as an array of floats or integer PCM."""
    try:
        array = np.asarray(audio)
    except ValueError as error:
        raise UsageError(
            "The audio must be one array, and these pieces differ in length. Join them with "
            "numpy.concatenate, or push each to a stream."
        ) from error
    # NumPy takes a buffer of bytes for 8-bit samples, whatever it holds.
    is_bytes = array.dtype == np.uint8 and not hasattr(audio, "__array__")
    if is_bytes or array.dtype.kind not in "fiu":
        raise UsageError(
            f"The audio must be an array of real numbers, not this {type(audio).__name__}. "
            "Read a file with load_audio, and raw bytes with numpy.frombuffer."
        )
    if array.dtype.kind != "f" and array.itemsize > 4:
        raise UsageError(
            f"The full scale of {array.dtype} audio is unknown. Convert it to the type that it "
            "was recorded in, such as int16, or to floats from -1 to 1."
        )
    return array


def channels_first(audio: Array) -> Array:
    """A (channels, samples) view of mono, (channels, samples) or (samples, channels) audio."""
    if audio.ndim == 1:
        return audio[None]
    return audio if time_axis(audio.shape) else audio.T


def time_axis(shape: tuple[int, ...]) -> int:
    """Which axis of two is time: the longer, unless either could be the channels."""
    if len(shape) != 2 or min(shape) > MAX_CHANNELS:
        raise UsageError(
            f"An array of shape {shape} is not audio. Give (samples,), (channels, samples) or "
            f"(samples, channels), with at most {MAX_CHANNELS} channels."
        )
    if min(shape) > 1 and max(shape) <= min(4 * min(shape), MAX_CHANNELS):
        raise UsageError(
            f"The shape {shape} is ambiguous: either axis could be the channels. Give more "
            f"than {MAX_CHANNELS} samples at a time, or one channel."
        )
    return int(shape[1] >= shape[0])


def as_float(audio: Array) -> Samples:
    """A new float32 array, with integer PCM scaled so that full scale is 1."""
    if audio.dtype.kind == "f":
        with np.errstate(over="ignore"):  # What overflows is then treated like any infinity.
            return audio.astype(np.float32, order="C")
    scaled = np.multiply(audio, 2.0 ** (1 - 8 * audio.itemsize), dtype=np.float32, order="C")
    return scaled - np.float32(1) if audio.dtype.kind == "u" else scaled
