"""Bytes to samples: libsndfile for well-formed WAV, FFmpeg's libraries for all else."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import soundfile

from cry_classifier.errors import InputError
from cry_classifier.units import Samples, Seconds

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

MAX_HOURS = 240
MIN_RATE, MAX_RATE = 2_000, 768_000
MAX_CHANNELS = 64

BLOCK_VALUES = 1 << 18
FULL_SCALE = {"flt": 1, "s16": 2**15}
MAX_OGG_PAGE = 65_307
UNKNOWN_LENGTHS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)  # as writers to a pipe put it
# Self-contained formats only: a playlist would make FFmpeg open other files and URLs.
CONTAINERS = "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
TRUNCATED = "the file is cut short; the part that is there was used"
UNFINISHED = "the recorder never wrote the full length; all of the sound in the file was used"
DAMAGED = "parts of the file could not be decoded and were taken as silence"


@dataclass(frozen=True)
class Block:
    rate: int
    samples: Samples


def decode(file: BinaryIO, notes: set[str]) -> Iterator[Block]:
    """Yield (channels, samples) blocks at their own rate, adding what was amiss to `notes`."""
    size = os.fstat(file.fileno()).st_size
    if size == 0:
        raise InputError("the file is empty (0 bytes); copy or record it again")
    head = file.read(512)
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise InputError("this is a web page, not audio; download the recording itself")

    unfinished = False
    if head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE":
        unfinished = _check_wav_length(file, size, notes)
    elif head[:4] == b"OggS" and not _ends_with_last_page(file, size):
        notes.add(TRUNCATED)
    file.seek(0)
    if head[:4] in (b"RIFF", b"RF64") and not unfinished:
        try:
            sound = soundfile.SoundFile(os.dup(file.fileno()))
        except soundfile.LibsndfileError:
            file.seek(0)  # A video, or a codec that only FFmpeg has.
        else:
            return _decode_wav(sound)
    return _decode_container(file, notes, {"ignore_length": "1"} if unfinished else {})


def check_limits(rate: int, channels: int, duration: Seconds) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"its rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE}; resample it")
    if channels > MAX_CHANNELS:
        raise InputError(f"it has {channels} channels and the limit is {MAX_CHANNELS}; split it")
    if duration > MAX_HOURS * 3600:
        raise InputError(f"it is longer than the limit of {MAX_HOURS} hours; split it")


def _check_wav_length(file: BinaryIO, size: int, notes: set[str]) -> bool:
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


def _ends_with_last_page(file: BinaryIO, size: int) -> bool:
    file.seek(max(size - MAX_OGG_PAGE, 0))
    flags = file.read().rpartition(b"OggS\0")[2][:1]
    return bool(flags and flags[0] & 4)


def _decode_wav(sound: soundfile.SoundFile) -> Iterator[Block]:
    with sound:
        check_limits(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
        # NumPy converts the commonest format several times faster than libsndfile does.
        kind, scale = ("int16", 2.0**-15) if sound.subtype == "PCM_16" else ("float32", 1.0)
        while len(block := sound.read(BLOCK_VALUES // sound.channels, kind, always_2d=True)):
            yield Block(sound.samplerate, np.multiply(block.T, scale, dtype=np.float32, order="C"))


def _decode_container(file: BinaryIO, notes: set[str], options: dict[str, str]) -> Iterator[Block]:
    import av

    # From release 19, PyAV tolerates tags that are not UTF-8 without being asked.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"}
    try:
        container = av.open(
            file,
            "r",
            options={"format_whitelist": CONTAINERS, "protocol_whitelist": "none", **options},
            **(lenient if int(av.__version__.split(".")[0]) < 19 else {}),
        )
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            "this is not audio in a supported format, or its header or index is missing; "
            "export it again, as WAV for instance"
        ) from error
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError("the file has no sound track that can be decoded")
        yield from _in_blocks(_frames(container, notes))


def _frames(container: "InputContainer", notes: set[str]) -> Iterator["AudioFrame | Block"]:
    """Decoded frames, with a silent block for each packet that fails, so that times hold."""
    import av

    stream = container.streams.audio[0]
    tick = float(stream.time_base or 0)
    declared = stream.duration * tick if stream.duration else 0.0
    if stream.rate:
        check_limits(stream.rate, stream.channels, declared)
    is_amr = stream.codec_context.name.startswith("amr")
    decoded, heard, packet = 0.0, False, None
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                # AMR stores a pause as frames that FFmpeg's decoder refuses.
                if not is_amr:
                    notes.add(DAMAGED)
                gap = 0.02 if is_amr else min((packet.duration or 0) * tick, 10.0)
                decoded += gap
                yield Block(stream.rate, np.zeros((1, round(gap * stream.rate)), np.float32))
                continue
            for frame in frames:
                heard = True
                decoded += frame.samples / frame.sample_rate
                yield frame
    except (av.FFmpegError, OSError):
        notes.add(TRUNCATED)
    if not heard and not is_amr:
        raise InputError("none of its sound could be decoded; export it again, as WAV for instance")
    if not declared and len(container.streams) == 1:
        declared = (container.duration or 0) / av.time_base
    # These formats state no length, and FFmpeg's guess from the bit rate can be far off.
    is_guess = container.format.name in ("aac", "amr") or (
        container.format.name == "mp3" and not stream.start_time
    )
    if not is_guess and decoded < declared - 0.25:
        notes.add(TRUNCATED)
        notes.discard(DAMAGED)


def _as_floats(frame: "AudioFrame") -> Samples:
    import av

    # Setting up a converter takes as long as decoding a second of sound, so mono goes without.
    if frame.layout.nb_channels == 1 and frame.format.packed.name in FULL_SCALE:
        return np.divide(frame.to_ndarray(), FULL_SCALE[frame.format.packed.name], dtype=np.float32)
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(packed.samples, -1).T.astype(np.float32, order="C")


def _in_blocks(frames: Iterator["AudioFrame | Block"]) -> Iterator[Block]:
    """Join small frames before converting them, which halves the time to decode."""
    import av

    queue = av.AudioFifo()

    def drain() -> Iterator[Block]:
        if joined := queue.read():
            yield Block(joined.sample_rate, _as_floats(joined))

    for frame in frames:
        if isinstance(frame, Block):
            yield from drain()
            yield frame
            continue
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # The rate, the channels or the sample format changed.
            yield from drain()
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= BLOCK_VALUES // 4:
            yield from drain()
    yield from drain()
