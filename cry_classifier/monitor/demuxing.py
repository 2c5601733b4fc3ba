"""The sound of a stream that FFmpeg's libraries have opened, as it arrives."""

import time
from collections.abc import Iterator

import av
from av.container import InputContainer

from cry_classifier.audio.blocks import Block
from cry_classifier.audio.containers import in_blocks
from cry_classifier.common.units import Seconds
from cry_classifier.monitor.source import BLOCK, SourceLost

# No sound is passed on until FFmpeg has had its look at the stream.
QUICK_LOOK = {"analyzeduration": str(av.time_base), "fpsprobesize": "0", "ignore_length": "1"}
NO_TRACK = "the stream has no audio track; turn on the camera's microphone or audio"


def stream_blocks(container: InputContainer, patience: Seconds) -> Iterator[Block]:
    """Raises `SourceLost` if packets keep coming for `patience`, and none of them gives sound."""
    if not (tracks := container.streams.audio):
        raise SourceLost(NO_TRACK)
    if not (track := next((each for each in tracks if each.codec_context), None)):
        raise SourceLost("the stream's audio codec is unknown; choose G.711, AAC or Opus")
    return in_blocks(_frames(container, track, patience), BLOCK)


def _frames(
    container: InputContainer, track: av.AudioStream, patience: Seconds
) -> Iterator[av.AudioFrame]:
    deadline, why = time.monotonic() + patience, None
    for packet in container.demux():
        if packet.stream_index == track.index:
            try:
                frames = track.decode(packet)
            except av.FFmpegError:
                frames, why = [], "the stream's audio cannot be decoded"
            if frames:
                yield from frames
                deadline, why = time.monotonic() + patience, None
        if packet.size and time.monotonic() > deadline:  # An empty one marks the stream's end.
            raise SourceLost(why or "the stream goes on, but its audio has stopped")
