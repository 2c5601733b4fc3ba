"""Every other format, through FFmpeg's libraries, with each sample at its right time."""

import mmap
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from av import AudioFrame
from av.container import InputContainer

from cry_classifier.audio.blocks import BLOCK_VALUES, DAMAGED, TRUNCATED, Block, check_limits
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Samples, Seconds

# Self-contained formats only: a playlist would make FFmpeg open other files and URLs.
CONTAINERS = "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
# These stamp each packet with its own time, so a recorder's dropout shows as a jump.
TIMESTAMPED = ("matroska", "mov", "flv", "mpegts")
MIN_DROPOUT: Seconds = 0.25
MAX_DROPOUT: Seconds = 3600.0
AMR_FRAME: Seconds = 0.02
FULL_SCALE = {"flt": 1, "s16": 2**15}
OGG_PAGE, OGG_FIRST_PAGE, OGG_LAST_PAGE_FLAG = b"OggS\0", b"OggS\0\2", 4


def decode_container(file: BinaryIO, notes: set[str], ignore_length: bool) -> Iterator[Block]:
    return _in_blocks(_all_frames(file, notes, ignore_length))


def _all_frames(
    file: BinaryIO, notes: set[str], ignore_length: bool
) -> Iterator[AudioFrame | Block]:
    start = 0
    while start >= 0:
        file.seek(0)
        options = {"ignore_length": str(int(ignore_length)), "skip_initial_bytes": str(start)}
        with _open(file, options) as container:
            is_ogg = container.format.name == "ogg"
            failed_at = yield from _frames(container, notes)
        start = _next_ogg_link(file, failed_at, start, notes) if is_ogg else -1
        if failed_at is not None and start < 0:
            notes.add(TRUNCATED)


def _open(file: BinaryIO, options: dict[str, str]) -> InputContainer:
    # From release 19, PyAV tolerates tags that are not UTF-8 without being asked.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"}
    try:
        return av.open(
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


def _next_ogg_link(file: BinaryIO, failed_at: int | None, start: int, notes: set[str]) -> int:
    """Where the next stream of a chained Ogg starts, or -1. FFmpeg stops at one of another rate."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        flags = content[content.rfind(OGG_PAGE) + len(OGG_PAGE) :][:1]
        if not (flags and flags[0] & OGG_LAST_PAGE_FLAG):
            notes.add(TRUNCATED)
        return -1 if failed_at is None else content.find(OGG_FIRST_PAGE, max(failed_at, start) + 1)


def _frames(
    container: InputContainer, notes: set[str]
) -> Generator[AudioFrame | Block, None, int | None]:
    """Decoded frames, and silence for what is missing. Returns the byte where reading failed."""
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise InputError("the file has no sound track that can be decoded")
    stream = container.streams.audio[0]
    codec = stream.codec_context
    tick, declared = float(stream.time_base or 0), _declared_duration(container)
    if codec.sample_rate:
        check_limits(codec.sample_rate, codec.layout.nb_channels, declared)
    is_amr = codec.name.startswith("amr")
    has_stamps = container.format.name.startswith(TIMESTAMPED)
    origin, time, heard, packet = stream.start_time or 0, 0.0, False, None
    try:
        for packet in container.demux(stream):
            if has_stamps and packet.pts is not None:
                dropout = (packet.pts - origin) * tick - time
                if MIN_DROPOUT < dropout < MAX_DROPOUT:
                    yield from _silence(dropout, codec.sample_rate)
                    time += dropout
            try:
                for frame in packet.decode():
                    heard = True
                    time += frame.samples / frame.sample_rate
                    yield frame
            except av.FFmpegError:
                # AMR stores a pause as frames that FFmpeg's decoder refuses.
                if not is_amr:
                    notes.add(DAMAGED)
                lost = AMR_FRAME if is_amr else min((packet.duration or 0) * tick, MAX_DROPOUT)
                yield from _silence(lost, codec.sample_rate)
                time += lost
    except (av.FFmpegError, OSError):
        return (packet and packet.pos) or 0
    if not heard and not is_amr:
        raise InputError("none of its sound could be decoded; export it again, as WAV for instance")
    if time < declared - MIN_DROPOUT:
        notes.add(TRUNCATED)
        notes.discard(DAMAGED)
    return None


def _declared_duration(container: InputContainer) -> Seconds:
    """The length that the file states, or 0. FFmpeg's guess from the bit rate can be far off."""
    stream, name = container.streams.audio[0], container.format.name
    if name in ("aac", "amr", "ogg") or (name == "mp3" and not stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _silence(seconds: Seconds, rate: int) -> Iterator[Block]:
    for left in range(round(seconds * rate), 0, -BLOCK_VALUES):
        yield Block(rate, np.zeros((1, min(left, BLOCK_VALUES)), np.float32))


def _as_floats(frame: AudioFrame) -> Samples:
    # Setting up a converter takes as long as decoding a second of sound, so the usual go without.
    channels, scale = frame.layout.nb_channels, FULL_SCALE.get(frame.format.packed.name)
    if scale and channels <= 2:
        values = frame.to_ndarray()
        values = values if frame.format.is_planar else values.reshape(-1, channels).T
        return np.divide(values, scale, dtype=np.float32, order="C")
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(packed.samples, -1).T.astype(np.float32, order="C")


def _in_blocks(frames: Iterator[AudioFrame | Block]) -> Iterator[Block]:
    """Join small frames before converting them, which halves the time to decode."""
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
