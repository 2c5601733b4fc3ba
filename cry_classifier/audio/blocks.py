"""What the decoders share: their blocks, their limits and their warnings."""

from dataclasses import dataclass

from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Samples, Seconds

MAX_HOURS = 240
MIN_RATE, MAX_RATE = 2_000, 768_000
MAX_CHANNELS = 64
BLOCK_VALUES = 1 << 18

TRUNCATED = "the file is cut short; the part that is there was used"
UNFINISHED = "the recorder never wrote the full length; all of the sound in the file was used"
DAMAGED = "parts of the file could not be decoded and were taken as silence"
PART_LOST = "it is several files joined, and one that could not be read was left out"
FIRST_PART_ONLY = "it seems to be several files joined, and only the first could be read"
LONG_DROPOUT = "its timestamps show a long gap in the sound, which was taken as silence"
CLOCK_JUMP = "its timestamps jump too far to be believed; the sound was taken to run on"
SHORTER_THAN_PICTURE = (
    "its sound is shorter than its picture; if some was lost midway, later times are too early"
)
NOT_FINITE = "samples that are not numbers were taken as silence"


@dataclass(frozen=True)
class Block:
    rate: int
    samples: Samples
    """(channels, samples), in a new array that the reader may change."""
    from_integers: bool = False
    """If so, the samples are known to be finite."""


def check_limits(rate: int, channels: int, duration: Seconds) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"its rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE}; resample it")
    if channels > MAX_CHANNELS:
        raise InputError(f"it has {channels} channels and the limit is {MAX_CHANNELS}; split it")
    if duration > MAX_HOURS * 3600:
        raise InputError(f"it is longer than the limit of {MAX_HOURS} hours; split it")
