"""Choosing a decoder by a file's contents. The libraries load on first use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from cry_classifier.audio.blocks import BLOCK_VALUES, PART_LOST, Block, check_limits
from cry_classifier.audio.headers import Header, read_header
from cry_classifier.audio.parts import Part, parts
from cry_classifier.audio.pcm import PcmFormat
from cry_classifier.common.errors import InputError

if TYPE_CHECKING:
    from soundfile import SoundFile


def decode_file(file: BinaryIO, notes: set[str]) -> Iterator[Block]:
    """Yield (channels, samples) blocks at their own rate, adding what was amiss to `notes`."""
    size = os.fstat(file.fileno()).st_size
    if size == 0:
        raise InputError("the file is empty (0 bytes); copy or record it again")
    if file.read(512).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise InputError("this is a web page, not audio; download the recording itself")
    errors, count = [], 0
    for part in parts(file, size):
        count += 1
        try:
            yield from _decode_part(part, notes)
        except InputError as error:
            errors.append(error)
            notes.add(PART_LOST)
    if len(errors) == count:
        raise errors[0]


def _decode_part(part: Part, notes: set[str]) -> Iterator[Block]:
    if header := read_header(part, notes):
        part = header.mended
        if header.encoding.pcm:
            return pcm_blocks(part, header, header.encoding.pcm)
        if (sound := open_compressed_wav(header)) is not None:
            return libsndfile_blocks(sound)

    from cry_classifier.audio.containers import decode_container

    return decode_container(part, notes)


def open_compressed_wav(header: Header) -> "SoundFile | None":
    """The file, if it is one for libsndfile to decode."""
    if header.is_wav:
        import soundfile

        with suppress(soundfile.LibsndfileError):  # It may hold a codec that only FFmpeg has.
            sound = soundfile.SoundFile(copy(header.mended))
            if not sound.subtype.startswith("MPEG"):  # FFmpeg gets past damage in that.
                return sound
    return None


def pcm_blocks(part: Part, header: Header, pcm: PcmFormat) -> Iterator[Block]:
    (rate, channels, _), sound = header.encoding, header.sound
    frame_bytes = pcm.width * channels
    check_limits(rate, channels, len(sound) / frame_bytes / max(rate, 1))
    step = BLOCK_VALUES // channels * frame_bytes
    for position in sound[::step]:
        data = part.at(position, min(step, sound.stop - position))
        yield Block(rate, pcm.decode(data, channels), pcm.kind != "float")


def libsndfile_blocks(sound: "SoundFile") -> Iterator[Block]:
    import soundfile

    with sound:
        try:
            while len(block := sound.read(BLOCK_VALUES // sound.channels, "float32", True)):
                yield Block(sound.samplerate, np.ascontiguousarray(block.T))
        except soundfile.LibsndfileError as error:
            raise InputError(f"cannot decode it ({error.error_string}); export it again") from error
