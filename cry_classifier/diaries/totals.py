"""Sums over days, each with the recorded time that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cry_classifier.annotations.annotation import minutes_per_hour
from cry_classifier.common.units import Array, Seconds
from cry_classifier.diaries.days import Day

MIN_FOR_RHYTHM: Seconds = 300.0
"""With less recorded, one cry would make an hour the worst of the day."""


@dataclass(frozen=True)
class Totals:
    days: int
    recorded: Seconds
    crying: Seconds
    episodes: int
    in_episodes: Seconds

    @classmethod
    def of(cls, days: Sequence[Day]) -> Self:
        return cls(
            len(days),
            sum(day.recorded_seconds for day in days),
            sum(day.cry_seconds or 0 for day in days),
            sum(len(day.episodes) for day in days),
            sum(day.episode_seconds or 0 for day in days),
        )

    @property
    def minutes_per_hour(self) -> float | None:
        return minutes_per_hour(self.crying, self.recorded)


def by_clock_hour(days: Sequence[Day], first_hour: int) -> tuple[Array, Array]:
    """For each hour from `first_hour`, the recorded seconds and the minutes an hour, or NaN."""
    hours = [hour for day in days if day.date for hour in day.hours]
    slots = np.array([(hour.hour - first_hour) % 24 for hour in hours], int)
    recorded = np.bincount(slots, [hour.recorded_seconds for hour in hours], 24)
    crying = np.bincount(slots, [hour.cry_seconds or 0 for hour in hours], 24)
    return recorded, 60 * crying / np.where(recorded >= MIN_FOR_RHYTHM, recorded, np.nan)
