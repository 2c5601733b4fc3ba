"""Skipping live sound on a machine that cannot keep up with it."""

import logging
import math

from cry_classifier.common.units import Seconds
from cry_classifier.monitor.inbox import Arrival

log = logging.getLogger(__name__)

MAX_DELAY: Seconds = 2.0
MEMORY: Seconds = 30.0
MAX_COST = 4.0  # A step that took longer was suspended, which says nothing of the machine.
WARN_EVERY: Seconds = 3600.0


class Backlog:
    """A backlog is scored whole, which as a rule takes a moment. Only where it would hold up new
    sound by more than `MAX_DELAY` is its oldest part skipped."""

    def __init__(self) -> None:
        self._cost = 0.0  # the time that a second of sound has lately taken
        self._warned = -math.inf

    def note(self, sound: Seconds, took: Seconds) -> None:
        if sound:
            self._cost += (1 - math.exp(-sound / MEMORY)) * (
                min(took / sound, MAX_COST) - self._cost
            )

    def affordable(self, sound: list[Arrival]) -> list[Arrival]:
        seconds = 0.0
        for count, arrival in enumerate(reversed(sound)):
            if seconds * min(self._cost, 1) > MAX_DELAY:
                if arrival.time - self._warned > WARN_EVERY:
                    self._warned = arrival.time
                    log.warning("This machine cannot keep up, so some sound is being skipped.")
                return sound[-count:]
            seconds += arrival.seconds
        return sound
