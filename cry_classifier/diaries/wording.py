"""A period in a few plain lines. They say what was heard, and nothing of what it means."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from cry_classifier.common.units import Seconds
from cry_classifier.diaries.clock import DAY
from cry_classifier.diaries.days import Day
from cry_classifier.diaries.episodes import SEAM, Episode, Time
from cry_classifier.diaries.periods import Period
from cry_classifier.inference.model_folder import BUNDLED
from cry_classifier.review.estimates import Estimate
from cry_classifier.study.folders import UNNAMED_CHILD

MAX_LISTED = 8
UNDERCOUNT = (
    "These are estimates. The detector finds about three quarters of the seconds that a person "
    "would mark as crying, fewer across a room or under music, and counts some that are not."
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{1 if value < 100 else 0}f}"


def interval(estimate: Estimate) -> str:
    return f"{number(estimate.low)} to {number(estimate.high)}"


def length(seconds: Seconds) -> str:
    """As people say it: 40 seconds, 6 minutes, 3 hours 5 minutes."""
    if round(seconds) < 90:
        return counted(round(seconds), "second") if round(seconds) else "under a second"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = ((hours, "hour"), (minutes, "minute"))
    return " ".join(counted(count, unit) for count, unit in parts if count)


def undercount(days: Iterable[Day]) -> str:
    """What is known of the bundled detector, if it found the crying."""
    is_bundled = any(day.cry_seconds and day.provenances[0].model == BUNDLED for day in days)
    return UNDERCOUNT * is_bundled


def day_name(day: Day) -> str:
    if day.date:
        return f"{day.date:%a} {day.date.day} {day.date:%b %Y}"
    recording = day.recordings[0]
    part = f", day {int(day.edges[0] // DAY) + 1}" * (recording.duration > DAY)
    return recording.recording.name + part


def clock_time(time: Time) -> str:
    """01:20, or for a recording with no start, 3:50:00 into it."""
    if not isinstance(time, datetime):
        return f"{int(time // 3600)}:{int(time % 3600 // 60):02}:{int(time % 60):02}"
    comes_twice = time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()
    side = f" ({'after' if time.fold else 'before'} the clocks went back)"
    return f"{time:%H:%M}" + side * comes_twice


def when(period: Period) -> str:
    start, end = period.start, period.end
    if not (isinstance(start, datetime) and isinstance(end, datetime)):
        return f"{period.recording} (no start time: times count from its beginning)"
    last_day = f"{end:%a} {end.day} {end:%b}, " * (end.date() != start.date())
    first_day = f"{start:%a} {start.day} {start:%b %Y}"
    return f"{first_day}, {clock_time(start)} to {last_day}{clock_time(end)}"


def heading(period: Period) -> str:
    return f"{period.child}: " * (period.child != UNNAMED_CHILD) + when(period)


def plain_lines(period: Period) -> list[str]:
    if not period.recorded_seconds:
        return ["Nothing was recorded: the audio has no signal."]
    lines, episodes = [], period.episodes
    crying = sum(episode.cry_seconds for episode in episodes)
    brief = period.cry_seconds - crying
    if episodes:
        span = sum(episode.span_seconds for episode in episodes)
        longest = sorted(range(len(episodes)), key=lambda index: -episodes[index].span_seconds)
        listed = ", ".join(_told(episodes[index]) for index in sorted(longest[:MAX_LISTED]))
        which = f". The {MAX_LISTED} longest" * (len(episodes) > MAX_LISTED)
        lines += [
            f"{counted(len(episodes), 'episode')}, {length(span)} in all{which}: {listed}.",
            f"Without the pauses, that is {length(crying)} of crying."
            + f" Brief cries add {length(brief)}." * (brief >= 1),
        ]
    elif period.cry_seconds:
        lines.append(f"No episodes, only brief cries: {length(brief)} in all.")
    else:
        lines.append("No crying was found.")
    if period.cry_seconds and (quiet := period.longest_quiet) and quiet.seconds >= 60:
        lines.append(
            f"Longest quiet stretch: {length(quiet.seconds)}, from {clock_time(quiet.start)} to "
            f"{clock_time(quiet.end)}."
        )
    unheard = period.unrecorded_seconds
    lines.append(
        f"Recorded: {length(period.recorded_seconds)}."
        + f" Not recorded: {length(unheard)}." * (unheard >= SEAM)
        + _clock_change(period)
    )
    return lines


def _told(episode: Episode) -> str:
    unheard = episode.unrecorded_seconds
    gap = f" ({length(unheard)} of it not recorded)" * (unheard >= SEAM)
    return f"{clock_time(episode.start)} for {length(episode.span_seconds)}{gap}"


def _clock_change(period: Period) -> str:
    before, after = (
        (isinstance(time, datetime) and time.utcoffset()) or timedelta()
        for time in (period.start, period.end)
    )
    way = "forward" if after > before else "back"
    return f" The clocks went {way}." * (after != before)
