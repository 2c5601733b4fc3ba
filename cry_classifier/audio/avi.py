"""Dropouts in AVI, which has no timestamps and stores an empty chunk for each lost frame."""

from collections.abc import Iterator
from itertools import takewhile

import av

from cry_classifier.audio.parts import Part

CHUNK_HEADER_BYTES = 8
SOUND_TAG = b"wb"


def stamped_past_empty_chunks(packets: Iterator[av.Packet], part: Part) -> Iterator[av.Packet]:
    """For most codecs, FFmpeg gives an empty chunk no time. This gives it back."""
    lost, last_stamp = 0, None
    for packet in packets:
        if (stamp := packet.pts) is not None:
            empty = _empty_chunks_before(part, packet.pos or 0)
            if last_stamp is not None and stamp - last_stamp <= empty:
                lost += empty
            last_stamp, packet.pts = stamp, stamp + lost
        yield packet


def _empty_chunks_before(part: Part, data_position: int) -> int:
    """A chunk's header is its track's tag and its size, so an empty one ends in four zeros."""
    positions = range(data_position - CHUNK_HEADER_BYTES, 0, -CHUNK_HEADER_BYTES)
    headers = (part.at(position, CHUNK_HEADER_BYTES) for position in positions)
    if not (tag := next(headers, b"")[:4]).endswith(SOUND_TAG):
        return 0
    return len(list(takewhile((tag + bytes(4)).__eq__, headers)))
