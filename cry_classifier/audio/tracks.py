"""Opening a file with FFmpeg's libraries, and choosing its sound track."""

from contextlib import suppress
from copy import copy
from functools import cache
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from cry_classifier.audio.parts import Part
from cry_classifier.audio.pcm import PCM_FORMATS
from cry_classifier.common.errors import InputError

# These name other files or addresses, or are scripts. With no protocol allowed, FFmpeg could open
# none of them anyway.
NOT_SELF_CONTAINED = {
    *("avisynth", "concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sbg", "sdp"),
    *("vapoursynth", "vobsub", "webm_dash_manifest"),
}
# These have no header, so FFmpeg would make up a rate. It takes raw PCM with two equal channels
# for "adp".
HEADERLESS = {*PCM_FORMATS, "u16le", "u16be", "adp", "aptx", "aptx_hd", "dfpwm"}
# This follows a track that a transport stream renumbers midway.
OPTIONS = {"merge_pmt_versions": "1"}
# For a video whose sound starts too late for FFmpeg's usual look at it.
LONG_LOOK = {"probesize": str(1 << 27), "analyzeduration": str(600 * av.time_base)}
TRIAL_PACKETS = 200


def open_track(part: Part, notes: set[str]) -> tuple[InputContainer, av.AudioStream]:
    """The file, and its default sound track, or else the first that can be decoded."""
    options = OPTIONS
    container = _open(part, options)
    if not (tracks := _known_tracks(container)):
        container.close()
        container = _open(part, options := options | LONG_LOOK)
        tracks = _known_tracks(container)
    if len(tracks) > 1:
        tracks = [track for track in tracks if _decodes(part, options, track.index)]
    if not tracks:
        container.close()
        raise InputError("the file has no sound track that can be decoded")
    chosen = next((t for t in tracks if t.disposition & Disposition.default), tracks[0])
    if len(tracks) > 1:
        numbers = [track.index for track in container.streams.audio]
        number = numbers.index(chosen.index) + 1
        notes.add(f"it has {len(numbers)} sound tracks, and only track {number} was used")
    for stream in container.streams:
        if stream.index != chosen.index:
            stream.discard = Discard.all  # Of an MP4, the picture is then not even read.
    return container, chosen


def _known_tracks(container: InputContainer) -> list[av.AudioStream]:
    tracks = container.streams.audio
    return [track for track in tracks if track.codec_context and track.codec_context.sample_rate]


def _decodes(part: Part, options: dict[str, str], index: int) -> bool:
    """Whether most of the track's first packets can be decoded."""
    good = bad = 0
    with _open(part, options) as container, suppress(av.FFmpegError):
        for packet in islice(container.demux(container.streams[index]), TRIAL_PACKETS):
            try:
                good += bool(packet.decode())
            except av.FFmpegError:
                bad += 1
    return good > bad


def _open(part: Part, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(
            copy(part),  # with a position of its own
            "r",
            options={"format_whitelist": _formats(), "protocol_whitelist": "none", **options},
        )
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            "this is not audio in a supported format, or its header or index is missing; "
            "export it again, as WAV for instance"
        ) from error


@cache
def _formats() -> str:
    formats = map(av.ContainerFormat, av.formats_available - NOT_SELF_CONTAINED - HEADERLESS)
    return ",".join(form.name for form in formats if form.is_input and not form.no_file)
