"""A diary in the terminal: plain lines for a few nights, and a table for more."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from cry_classifier.diaries import wording
from cry_classifier.diaries.days import Day
from cry_classifier.diaries.diary import Diary
from cry_classifier.diaries.periods import Period

from .terminal import say, show, show_table

MAX_TOLD = 8
FIGURES = ("hours recorded", "minutes of crying", "minutes an hour", "episodes", "their minutes")


def show_diary(diary: Diary) -> None:
    by_child = {child: list(days) for child, days in groupby(diary.days, attrgetter("child"))}
    if len(diary.periods) <= MAX_TOLD:
        for period in diary.periods:
            _show_period(period)
    elif len(by_child) == 1:
        rows = [[wording.day_name(day), *_figures([day])] for day in diary.days]
        show_table([["day", *FIGURES], *rows])
        if dated := [period for period in diary.periods if not period.recording]:
            _show_period(dated[-1])
    else:
        rows = [[child, str(len(days)), *_figures(days)] for child, days in by_child.items()]
        show_table([["child", "days", *FIGURES], *rows])
    if note := wording.undercount(diary.days):
        say(note, "dim")


def _show_period(period: Period) -> None:
    show(wording.heading(period), "bold")
    for line in wording.plain_lines(period):
        show(f"  {line}")
    show("")


def _figures(days: Sequence[Day]) -> list[str]:
    if not (heard := sum(day.recorded_seconds for day in days)):
        return ["0.0", "-", "-", "-", "-"]
    crying = sum(day.cry_seconds or 0 for day in days)
    return [
        f"{heard / 3600:.1f}",
        f"{crying / 60:.1f}",
        f"{60 * crying / heard:.1f}",
        str(sum(len(day.episodes) for day in days)),
        f"{sum(day.episode_seconds or 0 for day in days) / 60:.0f}",
    ]
