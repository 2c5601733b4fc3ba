"""Telling a dropout, which takes time, from a wrong timestamp, which takes none."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from cry_classifier.audio.blocks import CLOCK_JUMP, LONG_DROPOUT
from cry_classifier.common.units import Seconds

T = TypeVar("T")

JITTER: Seconds = 0.1
LOOKAHEAD: Seconds = 10.0
LONG_GAP: Seconds = 10.0
MAX_GAP: Seconds = 3590.0  # Longer is a clock being set, as for summer time.
ONE_STAMP: Seconds = 1.0
"""How much sound may take its time from a single stamp."""


class Stamped(NamedTuple, Generic[T]):
    item: T
    stamp: Seconds | None
    duration: Seconds


def with_gaps(
    stream: Iterator[Stamped[T]], notes: set[str], jitter: Seconds = JITTER
) -> Iterator[tuple[Seconds, Stamped[T]]]:
    """Yield each item with the silence that belongs before it.

    A jump counts only if the stamps that follow keep to it. No sound is ever dropped: where the
    clock goes back or leaps, the sound runs on.
    """
    ahead: deque[Stamped[T]] = deque()
    expected: Seconds | None = None
    heard = 0.0

    def drifts(clock: Seconds) -> Iterator[tuple[Seconds, Seconds]]:
        """How late each coming stamp is by `clock`, and how much sound has come up to its end."""
        elapsed = 0.0
        for index in count():
            if index == len(ahead):
                if elapsed > LOOKAHEAD or (more := next(stream, None)) is None:
                    return
                ahead.append(more)
            _, stamp, duration = ahead[index]
            if stamp is not None:
                yield stamp - clock - elapsed, elapsed + duration
            elapsed += duration

    while current := ahead.popleft() if ahead else next(stream, None):
        _, stamp, duration = current
        gap = 0.0
        if expected is None:
            expected = stamp
        elif stamp is not None and abs(stamp - expected) > jitter:
            jump, support = _lasting(
                stamp - expected, duration, drifts(expected + duration), jitter
            )
            expected += jump
            if jump > MAX_GAP or (jump > LONG_GAP and min(heard, support) < ONE_STAMP):
                notes.add(CLOCK_JUMP)
            elif jump > 0:
                gap = jump
                if gap > LONG_GAP:
                    notes.add(LONG_DROPOUT)
        yield gap, current
        heard += duration
        if expected is not None:
            expected += duration


def _lasting(
    jump: Seconds, duration: Seconds, later: Iterator[tuple[Seconds, Seconds]], jitter: Seconds
) -> tuple[Seconds, Seconds]:
    """How much of a jump the later stamps keep to, and how much sound was there to show it."""
    lasting, support = jump, duration
    for drift, elapsed in later:
        support = duration + elapsed
        if abs(drift) <= jitter:
            return 0.0, support
        # Of several readings, the one nearest to the old clock holds, on the jump's side of it.
        # After a step back, a later step forward is a dropout of its own.
        if 0 < drift / lasting < 1 and (jump > 0 or elapsed < ONE_STAMP):
            lasting = drift
    return lasting, support
