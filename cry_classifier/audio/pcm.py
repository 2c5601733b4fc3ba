"""Uncompressed samples, as WAV files and pipes hold them. The formats have FFmpeg's names."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from cry_classifier.common.units import Array, Samples


@dataclass(frozen=True)
class PcmFormat:
    kind: Literal["signed", "unsigned", "float", "mulaw", "alaw"]
    width: int
    """Bytes a sample."""
    order: Literal["<", ">"] = "<"

    def decode(self, data: bytes, channels: int) -> Samples:
        """A new (channels, samples) array of the whole frames in `data`, with full scale at 1."""
        frames = len(data) // (self.width * channels)

        def values(dtype: str, buffer: bytes = data) -> Array:
            steps = (self.width, self.width * channels)
            return np.ndarray((channels, frames), self.order + dtype, buffer, strides=steps)

        if self.kind == "float":
            with np.errstate(over="ignore", invalid="ignore"):
                return values(f"f{self.width}").astype(np.float32, order="C")
        if self.width == 1:
            return _byte_values(self.kind).take(values("u1"))
        if self.width == 3:
            # Each sample is read with a byte of its neighbour, which the shift drops.
            padded = b"\0" + data if self.order == "<" else data + b"\0"
            integers = np.right_shift(values("i4", padded), 8, order="C")
        else:
            integers = values(f"i{self.width}")
        samples = integers.astype(np.float32, order="C")
        samples *= 2.0 ** (1 - 8 * self.width)
        return samples


@cache
def _byte_values(kind: str) -> Array:
    """What each of the 256 bytes stands for. The two laws are those of ITU-T G.711."""
    byte = np.arange(256)
    if kind in ("signed", "unsigned"):
        return ((byte.astype(np.int8) if kind == "signed" else byte - 128) / 128).astype(np.float32)
    code = byte ^ (0x7F if kind == "mulaw" else 0x55)
    exponent, mantissa = code >> 4 & 7, code & 15
    if kind == "mulaw":
        size = ((8 * mantissa + 132) << exponent) - 132
    else:
        size = np.where(exponent, (8 * mantissa + 132) << exponent, 16 * mantissa + 8)
    return (np.where(code & 0x80, size, -size) / 2**15).astype(np.float32)


PCM_FORMATS = {
    "s16le": PcmFormat("signed", 2),
    "s16be": PcmFormat("signed", 2, ">"),
    "s24le": PcmFormat("signed", 3),
    "s24be": PcmFormat("signed", 3, ">"),
    "s32le": PcmFormat("signed", 4),
    "s32be": PcmFormat("signed", 4, ">"),
    "f32le": PcmFormat("float", 4),
    "f32be": PcmFormat("float", 4, ">"),
    "f64le": PcmFormat("float", 8),
    "f64be": PcmFormat("float", 8, ">"),
    "u8": PcmFormat("unsigned", 1),
    "s8": PcmFormat("signed", 1),
    "mulaw": PcmFormat("mulaw", 1),
    "alaw": PcmFormat("alaw", 1),
}
