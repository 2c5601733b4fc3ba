"""A diary in the terminal: plain lines for a few nights, and a table for more."""

from collections.abc import Sequence

from cry_classifier.diaries import wording
from cry_classifier.diaries.corrections import Corrections
from cry_classifier.diaries.days import Day
from cry_classifier.diaries.diary import Diary
from cry_classifier.diaries.periods import Period
from cry_classifier.diaries.totals import Totals

from .terminal import say, show, show_table

MAX_TOLD = 8
FIGURES = ("hours recorded", "minutes of crying", "minutes an hour", "episodes", "their minutes")


def show_diary(diary: Diary) -> None:
    by_child = diary.by_child
    if len(diary.periods) <= MAX_TOLD:
        for period in diary.periods:
            _show_period(period)
    elif len(by_child) == 1:
        rows = [[wording.day_name(day), *_figures([day])] for day in diary.days]
        show_table([["day", *FIGURES], *rows])
        nights = [period for period in diary.periods if period.crosses_midnight]
        _show_period((nights or diary.periods)[-1])
    else:
        rows = [[child, str(len(days)), *_figures(days)] for child, days in by_child.items()]
        show_table([["child", "days", *FIGURES], *rows])
    if diary.corrections:
        _show_corrections(diary, diary.corrections)
    elif note := wording.undercount(diary.days):
        say(note, "dim")


def _show_corrections(diary: Diary, corrections: Corrections) -> None:
    by_child = diary.by_child
    parts = [(child, days, corrections.by_child[child]) for child, days in by_child.items()]
    if len(by_child) == 1:
        parts = [(wording.day_name(day), [day], day.corrected_minutes) for day in diary.days]
    parts += [("in all", diary.days, corrections.total)] * (len(parts) > 1)
    rows = [
        [name, wording.number(Totals.of(days).crying / 60)]
        + ([wording.number(minutes.value), wording.interval(minutes)] if minutes else ["-", ""])
        for name, days, minutes in parts
    ]
    show(
        f"Minutes of crying, corrected by {wording.counted(corrections.verdicts, 'verdict')}",
        "bold",
    )
    show_table([["", "detected", "corrected", "95% interval"], *rows])


def _show_period(period: Period) -> None:
    show(wording.heading(period), "bold")
    for line in wording.plain_lines(period):
        show(f"  {line}")
    show("")


def _figures(days: Sequence[Day]) -> list[str]:
    totals = Totals.of(days)
    if not totals.recorded:
        return ["0.0", "-", "-", "-", "-"]
    amounts = (totals.recorded / 3600, totals.crying / 60, totals.minutes_per_hour)
    return [*map(wording.number, amounts), str(totals.episodes), f"{totals.in_episodes / 60:.0f}"]
