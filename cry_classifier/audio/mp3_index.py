"""Where each time lies in an MP3. The format has no timestamps, so its frames are counted."""

import re
from functools import cache

import numpy as np

from cry_classifier.audio.containers import decode_container
from cry_classifier.audio.parts import Part
from cry_classifier.common.units import Array, Seconds

RUN = 64  # frames from one landmark to the next
READ_BYTES = 1 << 22
LAYER_3_HEADER = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb].)", re.DOTALL)
MPEG_1 = 3
RATES = {MPEG_1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
MPEG_1_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
MPEG_2_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def landmarks(part: Part) -> tuple[Array, Array] | None:
    """Byte positions, from the first to the last, and the time of each. None if it is irregular.

    Only runs of whole frames of one rate are counted. The decoder is asked how long the rest
    lasts: the start, the end, tags, damage and changes of rate.
    """
    positions, times = [0], [0.0]
    position = 0
    while (start := _next_run(part, position)) is not None:
        ends, run_seconds = _run_ends(part, start)
        # The last run may end in damage, so the decoder gets that too.
        if counted := ends[:-1]:
            first = times[-1] + _decoded_seconds(part, positions[-1], counted[0])
            positions += counted
            times += (first + run_seconds * np.arange(len(counted))).tolist()
        position = ends[-1]
    if part.size - positions[-1] > 2 * READ_BYTES:
        return None
    times.append(times[-1] + _decoded_seconds(part, positions[-1], part.size))
    return np.array([*positions, part.size]), np.array(times)


def _decoded_seconds(part: Part, start: int, stop: int) -> Seconds:
    blocks = decode_container(part.between(start, stop), set())
    return sum(block.samples.shape[1] / block.rate for block in blocks)


def _next_run(part: Part, position: int) -> int | None:
    data = part.at(position, READ_BYTES)
    for header in LAYER_3_HEADER.finditer(data):
        at = header.start()
        if (run := _run(data[at + 1], data[at + 2] >> 2 & 3)) and run[0].match(data, at):
            return position + at
    return None


def _run_ends(part: Part, position: int) -> tuple[list[int], Seconds]:
    """The end of each run that follows on from `position`, and how long one lasts."""
    _, kind, rates = part.at(position, 3)
    run = _run(kind, rates >> 2 & 3)
    assert run, "a run starts here"
    ends: list[int] = []
    while True:
        data, at = part.at(position, READ_BYTES), 0
        while found := run[0].match(data, at):
            at = found.end()
            ends.append(position + at)
        if at == 0:
            return ends, run[1]
        position += at


@cache
def _run(kind: int, rate_number: int) -> tuple[re.Pattern[bytes], Seconds] | None:
    """What matches `RUN` frames whose second byte is `kind`, and how long they last.

    A pattern steps through the frames ten times as fast as a loop.
    """
    version = kind >> 3 & 3
    if rate_number == 3:
        return None
    rate = RATES[version][rate_number]
    samples, kilobits = (1152, MPEG_1_KILOBITS) if version == MPEG_1 else (576, MPEG_2_KILOBITS)
    frames = []
    for number, speed in enumerate(kilobits, 1):
        for padding in (0, 1):
            byte = number << 4 | rate_number << 2 | padding << 1
            length = samples * speed * 125 // rate + padding
            frames.append(rb"[\x%02x\x%02x].{%d}" % (byte, byte + 1, length - 3))
    pattern = rb"(?:\xff\x%02x(?:%b)){%d}" % (kind, b"|".join(frames), RUN)
    return re.compile(pattern, re.DOTALL), RUN * samples / rate
