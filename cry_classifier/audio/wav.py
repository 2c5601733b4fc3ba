"""WAV through libsndfile, and the header faults that it passes over in silence."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import soundfile

from cry_classifier.audio.blocks import BLOCK_VALUES, TRUNCATED, UNFINISHED, Block, check_limits

UNKNOWN_LENGTHS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)  # as writers to a pipe put it


def decode_wav(sound: soundfile.SoundFile) -> Iterator[Block]:
    with sound:
        check_limits(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
        # NumPy converts the commonest format several times faster than libsndfile does.
        kind = "int16" if sound.subtype == "PCM_16" else "float32"
        while len(block := sound.read(BLOCK_VALUES // sound.channels, kind, always_2d=True)):
            samples = block.T.astype(np.float32, order="C", copy=False)
            if kind == "int16":
                samples *= 2.0**-15
            yield Block(sound.samplerate, samples, sound.subtype not in ("FLOAT", "DOUBLE"))


def outruns_header(file: BinaryIO, size: int, notes: set[str]) -> bool:
    """Whether sound goes on past the length in the header, where libsndfile would stop."""
    position, long_length = 12, None
    for _ in range(1000):  # No real file has as many chunks before its sound.
        file.seek(position)
        if len(header := file.read(8)) < 8:
            break
        name, length = struct.unpack("<4sI", header)
        if name == b"ds64":  # RF64 keeps the sound's length here.
            long_length = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data" and long_length is not None:
            length = long_length
        position += 8 + length + length % 2
        if name != b"data":
            continue
        if length in UNKNOWN_LENGTHS and position > size:
            return True
        if position > size + 1:
            notes.add(TRUNCATED)
        elif size - position > 8 and not _is_metadata(file, position, size):
            notes.add(UNFINISHED)
            return True
        break
    return False


def _is_metadata(file: BinaryIO, position: int, size: int) -> bool:
    file.seek(position - 1)
    after = file.read(9)
    # Some writers leave out the byte that pads an odd-sized chunk.
    for name, length in (struct.unpack("<4sI", header) for header in (after[1:], after[:8])):
        is_chunk = name.rstrip().replace(b"_", b"").isalnum() and position + length <= size
        if is_chunk or name[:3] in (b"ID3", b"TAG") or name == b"APET":
            return True
    return False
