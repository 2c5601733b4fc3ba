"""The choices of a diary that need no decoding."""

import math
from dataclasses import dataclass

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import Seconds
from cry_classifier.study.zones import zone_named


@dataclass(frozen=True, kw_only=True)
class DiarySettings:
    episode_gap: Seconds = 300.0
    """Crying less than this far apart is one episode."""
    min_episode: Seconds = 10.0
    """An episode holds at least this much crying."""
    day_start: int = 0
    """The clock hour at which a day begins."""
    timezone: str | None = None
    """Where the children are. By default what the recordings state, or else this computer's."""
    recorder_timezone: str | None = None
    """The zone of the starts that state none, if the recorders did not keep the local time."""

    def __post_init__(self) -> None:
        if not (0 <= self.episode_gap < math.inf and 0 <= self.min_episode < math.inf):
            raise UsageError("An episode's gap and its least crying must be 0 seconds or more.")
        if self.day_start not in range(24):
            raise UsageError(f"A day starts at a whole hour from 0 to 23, not {self.day_start}.")
        for name in filter(None, (self.timezone, self.recorder_timezone)):
            zone_named(name)
        for name, kind in (("episode_gap", float), ("min_episode", float), ("day_start", int)):
            object.__setattr__(self, name, kind(getattr(self, name)))


DEFAULT_SETTINGS = DiarySettings()
