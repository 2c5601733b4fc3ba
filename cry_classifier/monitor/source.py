"""What the monitor needs of a source of sound."""

from collections.abc import Iterator
from typing import Protocol

from cry_classifier.audio.blocks import Block
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Seconds

BLOCK: Seconds = 0.06
"""Sources join sound into blocks this long. Shorter ones would cost more than the detector."""
LOST_AFTER: Seconds = 10.0
NO_SOUND = f"no sound has arrived for {LOST_AFTER:.0f} s"


class SourceLost(InputError):
    """The source is worth trying again, though not sooner than `retry_after`."""

    def __init__(self, why: str, retry_after: Seconds = 0.0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class Source(Protocol):
    @property
    def is_live(self) -> bool:
        """A live source is opened again whenever it ends. Any other may be a recording."""

    def blocks(self) -> Iterator[Block]:
        """Open the source, and yield its sound as it comes."""
