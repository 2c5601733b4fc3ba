"""Every other format, through FFmpeg's libraries, with each sample at its right time."""

import math
import re
from collections.abc import Iterator

import av
import numpy as np
from av import AudioFrame
from av.container import InputContainer

from cry_classifier.audio.avi import stamped_past_empty_chunks
from cry_classifier.audio.blocks import (
    BLOCK_VALUES,
    DAMAGED,
    FIRST_PART_ONLY,
    SHORTER_THAN_PICTURE,
    TRUNCATED,
    Block,
    check_limits,
)
from cry_classifier.audio.parts import Part, may_hold_another
from cry_classifier.audio.timestamps import JITTER, Stamped, with_gaps
from cry_classifier.audio.tracks import open_track
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Samples, Seconds

# These store no timestamps. FFmpeg counts them out, wrongly if the rate changes.
UNSTAMPED = ("aac", "ac3", "aiff", "amr", "au", "caf", "dts", "eac3", "loas", "mp3", "w64", "wav")
# Of other formats FFmpeg guesses the length, and can be far off.
STATE_THEIR_LENGTH = ("aiff", "ape", "au", "caf", "flac", "mov", "tta", "w64", "wav", "wv")
LENGTH_SLACK: Seconds = 0.25
PICTURE_SLACK: Seconds = 2.0
UNSTAMPED_PICTURE_SLACK: Seconds = 0.25
FLAC_JITTER: Seconds = 0.001  # Its frames are numbered, so even one that is lost shows.
MAX_PACKET: Seconds = 2.0
MAX_READ_ERRORS = 1000  # in a row
AMR_FRAME: Seconds = 0.02
FULL_SCALE = {"flt": 1, "s16": 2**15}
OGG_PAGE, OGG_LAST_PAGE_FLAG, OGG_MAX_PAGE_BYTES = b"OggS\0", 4, 1 << 16


def decode_container(part: Part, notes: set[str]) -> Iterator[Block]:
    container, track = open_track(part, notes)
    with container:
        check_limits(track.codec_context.sample_rate, track.codec_context.layout.nb_channels, 0)
        yield from in_blocks(TrackReader(part, container, track, notes).sound())
        if container.format.name == "ogg" and not _has_last_ogg_page(part):
            notes.add(TRUNCATED)


class TrackReader:
    def __init__(
        self, part: Part, container: InputContainer, track: av.AudioStream, notes: set[str]
    ) -> None:
        self._part, self._container, self._track, self._notes = part, container, track, notes
        self._format = container.format.name.split(",")[0]
        self._tick = float(track.time_base or 0)
        self._last_stamp: Seconds = 0.0
        self._read_to = 0
        self._damaged = self._broke_off = False

    def sound(self) -> Iterator[AudioFrame | Block]:
        """Decoded frames, and silence for what is missing."""
        time, heard = 0.0, self._is_amr
        jitter = FLAC_JITTER if self._format == "flac" else JITTER
        for gap, (frame, _, duration) in with_gaps(self.frames(), self._notes, jitter):
            if silent := gap + (duration if frame is None else 0):
                yield from self._silence(silent)
            if frame is not None:
                heard = True
                yield frame
            time += gap + duration
        if not heard and time:
            raise InputError(
                "none of its sound could be decoded; export it again, as WAV for instance"
            )
        if self._broke_off or self._is_shorter_than_stated(time):
            self._notes.add(TRUNCATED)
        elif self._damaged:
            self._notes.add(DAMAGED)
        elif self._is_shorter_than_picture(time):
            self._notes.add(SHORTER_THAN_PICTURE)
        if self._stopped_before_another_file():
            self._notes.add(FIRST_PART_ONLY)

    @property
    def _is_amr(self) -> bool:
        return self._track.codec_context.name.startswith(("amr", "libopencore"))

    def frames(self) -> Iterator[Stamped[AudioFrame | None]]:
        """Each frame, and None for a packet that cannot be decoded."""
        has_stamps, first_page = self._format not in UNSTAMPED, None
        packets = self._packets()
        if self._format == "avi":
            packets = stamped_past_empty_chunks(packets, self._part)
        for packet in packets:
            if self._format == "ogg":  # FFmpeg stamps the first page from 0, wherever it belongs.
                first_page = first_page or packet.pos
                has_stamps = packet.pos != first_page
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if self._format == "mp3" and bytes(packet).startswith((b"ID3", b"TAG", b"APET")):
                    continue  # the tag of a joined file
                # AMR stores a pause as frames that FFmpeg's decoder refuses.
                self._damaged |= not self._is_amr
                lost = AMR_FRAME if self._is_amr else (packet.duration or 0) * self._tick
                yield Stamped(None, None, min(lost, MAX_PACKET))
                continue
            for frame in frames:
                stamp, duration = None, frame.samples / frame.sample_rate
                if has_stamps and frame.pts is not None:
                    stamp = frame.pts * self._tick
                    self._last_stamp = max(self._last_stamp, stamp + duration)
                yield Stamped(frame, stamp, duration)

    def _packets(self) -> Iterator[av.Packet]:
        """The track's packets, also those after a stretch of the file that cannot be read."""
        errors = 0
        while errors < MAX_READ_ERRORS:
            try:
                for packet in self._container.demux(self._track):
                    if errors and packet.size:
                        errors, self._damaged = 0, True
                    if packet.size:
                        self._read_to = 0 if packet.pos is None else packet.pos + packet.size
                    yield packet
                break
            except av.FFmpegError:
                errors += 1
        # FFmpeg reports the plain end of a Westwood file as an error.
        is_whole = self._format == "wsaud" and self._read_to == self._part.size
        self._broke_off = errors > 0 and not is_whole

    def _silence(self, seconds: Seconds) -> Iterator[Block]:
        codec = self._track.codec_context
        rate, channels = codec.sample_rate, max(codec.layout.nb_channels, 1)
        step = BLOCK_VALUES // channels
        for left in range(round(seconds * rate), 0, -step):
            yield Block(rate, np.zeros((channels, min(left, step)), np.float32), True)

    def _stopped_before_another_file(self) -> bool:
        # Other tracks, or packets that state no position, leave it unknown what was read.
        is_known = len(self._container.streams) == 1 and self._read_to
        return bool(is_known and may_hold_another(self._part, self._read_to))

    def _is_shorter_than_picture(self, time: Seconds) -> bool:
        """It is all that shows of a dropout in RealMedia, or in an AVI's or MOV's PCM."""
        if self._format not in ("avi", "mov", "rm") or not self._container.streams.video:
            return False
        picture, slack = self._container.streams.video[0], PICTURE_SLACK
        if self._format == "rm" or self._track.codec_context.name.startswith("pcm"):
            slack = min(slack, UNSTAMPED_PICTURE_SLACK + 1 / float(picture.average_rate or 1))
        return time < float((picture.duration or 0) * (picture.time_base or 0)) - slack

    def _is_shorter_than_stated(self, time: Seconds) -> bool:
        track, start = self._track, (self._track.start_time or 0) * self._tick
        if self._format == "matroska":  # It states where its clock ends, wherever that starts.
            stated = _matroska_end(self._container, track) - start
        elif self._format == "avi":  # FFmpeg scales the duration to the bytes that are there.
            stated = track.frames * self._tick
        elif self._format in STATE_THEIR_LENGTH or (self._format == "mp3" and start):
            stated = (track.duration or 0) * self._tick
        elif self._format in ("asf", "flv") and len(self._container.streams) == 1:
            stated = (self._container.duration or 0) / av.time_base - start
        else:
            return False
        return max(time, self._last_stamp - start) < stated - LENGTH_SLACK


def _matroska_end(container: InputContainer, track: av.AudioStream) -> Seconds:
    if len(container.streams) == 1:
        return (container.duration or 0) / av.time_base
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", track.metadata.get("DURATION", ""))
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else 0.0


def _has_last_ogg_page(part: Part) -> bool:
    tail = part.at(max(part.size - OGG_MAX_PAGE_BYTES, 0), OGG_MAX_PAGE_BYTES)
    _, page, after = tail.rpartition(OGG_PAGE)
    return bool(page and after and after[0] & OGG_LAST_PAGE_FLAG)


def _as_floats(frame: AudioFrame) -> Samples:
    # Setting up a converter takes as long as decoding a second of sound, so the usual go without.
    channels, scale = frame.layout.nb_channels, FULL_SCALE.get(frame.format.packed.name)
    if scale and channels <= 2:
        values = frame.to_ndarray()
        values = values if frame.format.is_planar else values.reshape(-1, channels).T
        return np.divide(values, scale, dtype=np.float32, order="C")
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(packed.samples, -1).T.astype(np.float32, order="C")


def in_blocks(frames: Iterator[AudioFrame | Block], length: Seconds = math.inf) -> Iterator[Block]:
    """Join small frames, up to about `length`, which halves the time to convert them."""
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
        if queue.samples >= min(BLOCK_VALUES // 4, length * frame.sample_rate):
            yield from drain()
    yield from drain()
