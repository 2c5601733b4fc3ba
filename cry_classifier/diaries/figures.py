"""The report's figures: a child's days and rhythm, and the cohort side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.diaries import intervals
from cry_classifier.diaries.chart import WIDTH, Chart, Ink, Tick, Tip, scale_to
from cry_classifier.diaries.clock import DAY, HOUR
from cry_classifier.diaries.days import Day
from cry_classifier.diaries.totals import MIN_FOR_RHYTHM, Totals, by_clock_hour
from cry_classifier.diaries.wording import day_name, length

CRYING, EPISODE, BRIEF = Ink("#c8451f"), Ink("#c8451f", 1), Ink("#e9a66b", 1)
SPAN, RECORDED, COVERED = Ink("#f4c9a3"), Ink("#fcf3e6"), Ink("#5b7f9b")
ONE_DAY, MEAN = Ink("#e39a5e", 6, 0.55), Ink("#8f2a0e", 9)
HEAT = [Ink(color) for color in ("#fcf3e6", "#f9dfbd", "#f2b880", "#e5854b", "#c8451f", "#7d230b")]
SKIPPED = Ink("#fff")
TOO_LITTLE = f"under {length(MIN_FOR_RHYTHM)} recorded"
COLUMN_HEIGHT, STRIP, COHORT_ROW = 130, 14, 16
SLOT = WIDTH / 24
MAX_LABEL = 16


def raster(days: Sequence[Day], first_hour: int) -> Chart:
    """A row for each day. A thin break stands for days with no recording."""
    is_dated, row = days[0].date is not None, 28 if len(days) <= 7 else 16
    if is_dated:
        name, title, seconds, ticks = (
            "days",
            "Each day by the clock",
            float(DAY),
            _hour_ticks(first_hour),
        )
        labels = [day_name(day).rpartition(" ")[0] for day in days]
    else:
        longest = max(day.day_seconds for day in days)
        unit, size = ("hours", HOUR) if longest > 3 * HOUR else ("minutes", 60)
        scale = scale_to(longest / size)
        name, title = "elapsed", f"Recordings with no start time, in {unit} from their beginning"
        seconds, ticks = scale[-1] * size, _value_ticks(scale)
        labels = [_shortened(day_name(day)) for day in days]
    legend = {"episode": EPISODE, "brief crying": BRIEF, "quiet": RECORDED, "not recorded": None}
    chart = Chart(name, title, 0, _room_for(labels), legend, ticks, has_rows=True)
    for before, day, label in zip([days[0], *days], days, labels, strict=False):
        if day.date and before.date and (day.date - before.date).days > 1:
            chart.height += row // 2
        top = chart.height + 1
        chart.hatched.append((top, row - 2))
        for ink, spans in (
            (RECORDED, day.recorded),
            (BRIEF, day.brief_spans),
            (EPISODE, day.episode_spans),
        ):
            inset = {RECORDED: 0, BRIEF: row // 4, EPISODE: 0.5}[ink]
            across = _on_the_clock(day, spans, first_hour) * WIDTH / seconds
            chart.boxes(ink, across.tolist(), top + inset, row - 2 - 2 * inset)
        if is_dated:
            slots = set(range(24)) - {(hour.hour - first_hour) % 24 for hour in day.hours}
            chart.boxes(SKIPPED, [(n * SLOT, (n + 1) * SLOT) for n in slots], top, row - 2)
        chart.y_ticks.append(Tick(chart.height + row / 2, label))
        chart.tips.append(Tip(0, chart.height, WIDTH, row, _about(day)))
        chart.height += row
    return chart


def minutes_a_day(days: Sequence[Day]) -> Chart:
    """A column for each day, over a strip that shows how much of it was recorded."""
    scale = scale_to(max(max(d.episode_seconds or 0, d.cry_seconds or 0) for d in days) / 60)
    legend = {"crying": CRYING, "episodes, with pauses": SPAN, "share of the day recorded": COVERED}
    chart = _columns("minutes", "Minutes a day", scale, legend)
    dates = [day.date for day in days if day.date]
    # Missed days keep their places, unless the recordings are only now and then.
    places: Sequence[int] = range(len(days))
    if dates == sorted(set(dates)) and (dates[-1] - dates[0]).days < 3 * len(days):
        places = [(date - dates[0]).days for date in dates]
        dates = [dates[0] + timedelta(later) for later in range(places[-1] + 1)]
    slot = WIDTH / len(dates)
    for index, day in zip(places, days, strict=True):
        minutes = {SPAN: (day.episode_seconds or 0) / 60, CRYING: (day.cry_seconds or 0) / 60}
        heights = {ink: value / scale[-1] for ink, value in minutes.items()}
        _column(chart, index, slot, heights, day.recorded_seconds / day.day_seconds, _about(day))
    chart.x_ticks = [
        Tick((index + 0.5) * slot, f"{date.day} {date:%b}")
        for index, date in list(enumerate(dates))[:: math.ceil(len(dates) / 5)]
    ]
    return chart


def rhythm(days: Sequence[Day], first_hour: int) -> Chart:
    recorded, rates = by_clock_hour(days, first_hour)
    scale = scale_to(float(np.nan_to_num(rates).max()))
    legend = {"crying": CRYING, "share of the hour recorded": COVERED}
    chart = _columns("rhythm", "Daily rhythm, in minutes a recorded hour", scale, legend)
    chart.x_ticks = _hour_ticks(first_hour)
    for slot, (heard, rate) in enumerate(zip(recorded.tolist(), rates.tolist(), strict=True)):
        about = f"{rate:.1f} minutes an hour, in {length(heard)}" if rate >= 0 else TOO_LITTLE
        tip = f"{(first_hour + slot) % 24:02}:00: {about}"
        heights = {CRYING: rate / scale[-1] if rate >= 0 else 0}
        _column(chart, slot, SLOT, heights, heard / HOUR / len(days), tip)
    return chart


def cohort_amounts(children: Mapping[str, Sequence[Day]], links: Mapping[str, str]) -> Chart:
    """A few recorded minutes would give a wild rate, so a day needs an hour to get a dot."""
    means = {child: Totals.of(days) for child, days in children.items()}
    by_day = {
        child: [60 * (d.cry_seconds or 0) / h for d in days if (h := d.recorded_seconds) >= HOUR]
        for child, days in children.items()
    }
    rates = [rate for own in by_day.values() for rate in own]
    scale = scale_to(max([*rates, *(mean.minutes_per_hour or 0 for mean in means.values())]))
    chart = _child_rows("amounts", "Minutes of crying a recorded hour", links)
    chart.legend = {"a day with an hour or more recorded": ONE_DAY, "all of its time": MEAN}
    chart.x_ticks, across = _value_ticks(scale), WIDTH / scale[-1]
    for top, child in _tops(links):
        middle, about = top + COHORT_ROW / 2, "not recorded"
        chart.dots(ONE_DAY, (rate * across for rate in by_day[child]), middle)
        if (rate := means[child].minutes_per_hour) is not None:
            chart.dots(MEAN, [rate * across], middle)
            about = f"{rate:.1f} minutes an hour, in {length(means[child].recorded)}"
        chart.tips.append(Tip(0, top, WIDTH, COHORT_ROW, f"{child}: {about}"))
    return chart


def cohort_rhythms(
    children: Mapping[str, Sequence[Day]], links: Mapping[str, str], first_hour: int
) -> Chart:
    rates = {child: by_clock_hour(days, first_hour)[1] for child, days in children.items()}
    # One wild hour must not wash out all the others.
    crying = [rate for own in rates.values() for rate in own if rate > 0]
    steps = scale_to(float(np.quantile(crying or [1], 0.95)))[: len(HEAT) - 1]
    inks = [HEAT[round(n * (len(HEAT) - 1) / len(steps))] for n in range(len(steps) + 1)]
    names = ["0", *(f"to {step:g}" for step in steps[1:]), "more"]
    chart = _child_rows("rhythms", "The same, by clock hour", links)
    chart.legend = {**dict(zip(names, inks, strict=True)), TOO_LITTLE: None}
    chart.x_ticks = _hour_ticks(first_hour)
    for top, child in _tops(links):
        chart.hatched.append((top + 1, COHORT_ROW - 2))
        for slot in np.flatnonzero(~np.isnan(rates[child])).tolist():
            ink = inks[np.searchsorted(steps, rates[child][slot])]
            chart.boxes(ink, [(slot * SLOT, (slot + 1) * SLOT)], top + 1, COHORT_ROW - 2)
    return chart


def _on_the_clock(day: Day, spans: Array, first_hour: int) -> Array:
    """Seconds across a row. The hour that comes twice is drawn over itself."""
    if day.date is None or day.day_seconds == DAY:
        return np.asarray(spans - day.edges[0])
    parts = []
    for hour, (start, end) in zip(day.hours, pairwise(day.edges), strict=True):
        assert isinstance(hour.start, datetime)
        left = (hour.hour - first_hour) % 24 * HOUR + 60 * hour.start.minute
        parts.append(intervals.within(spans, start, end) - start + left)
    return np.concatenate(parts)


def _about(day: Day) -> str:
    if day.cry_seconds is None:
        return f"{day_name(day)}: not recorded"
    crying = length(day.cry_seconds) if day.cry_seconds else "none"
    return f"{day_name(day)}. Crying: {crying}. Recorded: {length(day.recorded_seconds)}."


def _hour_ticks(first_hour: int) -> list[Tick]:
    return [Tick(hour * SLOT, f"{(first_hour + hour) % 24:02}:00") for hour in range(0, 25, 6)]


def _value_ticks(scale: list[float]) -> list[Tick]:
    return [Tick(WIDTH * value / scale[-1], f"{value:g}") for value in scale]


def _columns(name: str, title: str, scale: list[float], legend: Mapping[str, Ink]) -> Chart:
    ticks = [Tick(COLUMN_HEIGHT * (1 - value / scale[-1]), f"{value:g}") for value in scale]
    margin = max(_room_for([tick.text for tick in ticks]), 32)
    chart = Chart(name, title, COLUMN_HEIGHT + 6 + STRIP, margin, {**legend}, y_ticks=ticks)
    chart.hatched.append((COLUMN_HEIGHT + 6, STRIP))
    return chart


def _column(
    chart: Chart, index: int, slot: float, heights: dict[Ink, float], recorded: float, tip: str
) -> None:
    """`heights` and `recorded` are shares of the most that can be drawn."""
    middle, half = (index + 0.5) * slot, min(0.4 * slot, 90)
    for ink, share in heights.items():
        height = share * COLUMN_HEIGHT
        chart.boxes(ink, [(middle - half, middle + half)], COLUMN_HEIGHT - height, height)
    height = min(recorded, 1) * STRIP
    chart.boxes(COVERED, [(index * slot, (index + 1) * slot)], chart.height - height, height)
    chart.tips.append(Tip(index * slot, 0, slot, chart.height, tip))


def _child_rows(name: str, title: str, links: Mapping[str, str]) -> Chart:
    ticks = [Tick(top + COHORT_ROW / 2, _shortened(c), links[c]) for top, c in _tops(links)]
    margin = _room_for([tick.text for tick in ticks]) + 4
    return Chart(name, title, len(ticks) * COHORT_ROW, margin, y_ticks=ticks, has_rows=True)


def _tops(children: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    return ((index * COHORT_ROW, child) for index, child in enumerate(children))


def _shortened(label: str) -> str:
    """Names tend to differ at their ends."""
    return label if len(label) <= MAX_LABEL else f"{label[:4]}…{label[5 - MAX_LABEL :]}"


def _room_for(labels: Sequence[str]) -> int:
    return 12 + max(sum(7 if char.isascii() else 12 for char in label) for label in labels)
