"""A diary as JSON and as tidy tables. docs/diary.md says what each column holds."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from datetime import UTC, date, datetime
from typing import Any, Literal, TypeAlias

from cry_classifier.annotations.annotation import minutes_per_hour
from cry_classifier.annotations.spans import total
from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import csv_text
from cry_classifier.diaries.clock import DAY
from cry_classifier.diaries.days import Day, Hour
from cry_classifier.diaries.episodes import Episode, Time
from cry_classifier.diaries.settings import DiarySettings
from cry_classifier.inference.model_folder import BUNDLED

Row: TypeAlias = dict[str, Any]
Unit = Literal["day", "hour", "episode", "source"]

WHOSE = ("child", "date", "age_days", "recording", "elapsed_day")
TIMES = ("start", "start_utc", "elapsed_start")
METHOD = (
    *("timezone", "day_start", "episode_gap", "min_episode", "model", "model_digest", "verifier"),
    *("threshold", "min_length", "merge_gap", "weak_gap", "version"),
)
AMOUNTS = ("recorded_seconds", "cry_seconds", "cry_minutes_per_hour", "episode_seconds")
CORRECTED = ("corrected_minutes", "corrected_minutes_low", "corrected_minutes_high")
COLUMNS: dict[Unit, tuple[str, ...]] = {
    "day": (
        *(*WHOSE, "day_seconds", *AMOUNTS, "episodes", "longest_quiet_seconds", "pitch_median"),
        *(*CORRECTED, *METHOD),
    ),
    "hour": (*WHOSE, "hour", *TIMES, *AMOUNTS, "episodes", "pitch_median", *METHOD),
    "episode": (
        *(*WHOSE, *TIMES, "end", "end_utc", "elapsed_end", "span_seconds", "cry_seconds"),
        *("unrecorded_seconds", "cries", "pitch_median", *METHOD),
    ),
    "source": (
        *("child", "recording", "start", "start_utc", "start_source", "duration"),
        *("signal_seconds", "counted_seconds", "fingerprint"),
    ),
}


def day_json(day: Day, settings: DiarySettings) -> Row:
    nested = {
        "episodes": [_as_json(_episode(episode)) for episode in day.episodes],
        "hours": [_as_json(_hour(hour)) for hour in day.hours],
        "sources": list(map(_as_json, _sources(day))),
    }
    return _as_json(_whose(day) | _day(day)) | nested | _method(day, settings)


def table(unit: Unit, days: Sequence[Day], settings: DiarySettings) -> Iterator[Row]:
    """Every row has all of its table's columns. What is not known is None."""
    if unit not in COLUMNS:
        raise UsageError(f"A diary has rows by {', '.join(COLUMNS)}, and not by {unit!r}.")
    blank, seen = dict.fromkeys(COLUMNS[unit]), set[int]()
    for day in days:
        if unit == "source":
            for each, row in zip(day.recordings, _sources(day), strict=True):
                if id(each) not in seen:
                    seen.add(id(each))
                    yield blank | {"child": day.child} | row
            continue
        shared = blank | _whose(day) | _method(day, settings)
        if unit == "day":
            yield shared | _day(day)
        else:
            parts = map(_hour, day.hours) if unit == "hour" else map(_episode, day.episodes)
            yield from (shared | part for part in parts)


def table_csv(unit: Unit, days: Sequence[Day], settings: DiarySettings) -> str:
    def lines() -> Iterator[Sequence[object]]:
        yield COLUMNS[unit]
        for row in table(unit, days, settings):
            yield ["NA" if cell is None else cell for cell in row.values()]

    return csv_text(lines())


def _whose(day: Day) -> Row:
    """A day with no date is known by its recording, and by its number in that."""
    return {
        "child": day.child,
        "date": day.date,
        "age_days": day.age_days,
        "recording": None if day.date else day.recordings[0].recording.name,
        "elapsed_day": None if day.date else int(day.edges[0] // DAY) + 1,
    }


def _method(day: Day, settings: DiarySettings) -> Row:
    """A model's folder is not named, since these tables are for sharing."""
    methods = [
        {
            "model": BUNDLED if made_by.model == BUNDLED else "custom",
            "model_digest": made_by.digest,
            "verifier": made_by.verifier or "none",
            **{key: value for key, value in asdict(made_by.rules).items() if key in METHOD},
            "version": made_by.version,
        }
        for made_by in day.provenances
    ]
    values = {key: list(dict.fromkeys(each[key] for each in methods)) for key in methods[0]}
    return {
        "timezone": day.clock and day.clock.name,
        "day_start": settings.day_start,
        "episode_gap": settings.episode_gap,
        "min_episode": settings.min_episode,
        **{key: " and ".join(map(str, v)) if v[1:] else v[0] for key, v in values.items()},
    }


def _amounts(part: Day | Hour) -> Row:
    heard, crying = part.recorded_seconds, part.cry_seconds
    return {
        "recorded_seconds": heard,
        "cry_seconds": crying,
        "cry_minutes_per_hour": minutes_per_hour(crying or 0, heard),
        "episode_seconds": part.episode_seconds,
        "pitch_median": part.pitch_median,
    }


def _day(day: Day) -> Row:
    corrected = astuple(day.corrected_minutes) if day.corrected_minutes else [None] * 3
    return {
        "day_seconds": day.day_seconds,
        **_amounts(day),
        "longest_quiet_seconds": day.longest_quiet_seconds,
        "episodes": len(day.episodes) if day.recorded_seconds else None,
        **dict(zip(CORRECTED, corrected, strict=True)),
    }


def _hour(hour: Hour) -> Row:
    start = _time("start", hour.start)
    return {"hour": hour.hour, **start, **_amounts(hour), "episodes": hour.episodes}


def _episode(episode: Episode) -> Row:
    return {
        **_time("start", episode.start),
        **_time("end", episode.end),
        "span_seconds": episode.span_seconds,
        "cry_seconds": episode.cry_seconds,
        "unrecorded_seconds": episode.unrecorded_seconds,
        "cries": episode.cries,
        "pitch_median": episode.pitch_median,
    }


def _sources(day: Day) -> list[Row]:
    return [
        {
            "recording": each.recording.name,
            **(_time("start", day.clock.at(each.start)) if day.clock else {}),
            "start_source": each.recording.start and each.recording.start.source,
            "duration": each.duration,
            "signal_seconds": round(each.signal_seconds, 3),
            "counted_seconds": round(total(each.counted), 3),
            "fingerprint": each.fingerprint,
        }
        for each in day.recordings
    ]


def _time(name: str, time: Time) -> Row:
    """The clock's time, to the second. UTC tells apart the hour that comes twice."""
    if not isinstance(time, datetime):
        return {f"elapsed_{name}": time}
    local, utc = (each.replace(tzinfo=None, microsecond=0) for each in (time, time.astimezone(UTC)))
    return {name: local, f"{name}_utc": utc}


def _as_json(row: Row) -> Row:
    """JSON has no columns, so elapsed seconds can stand where a clock time would."""
    return {
        (key if key == "elapsed_day" else key.removeprefix("elapsed_")): (
            value.isoformat() + "Z" * key.endswith("_utc") if isinstance(value, date) else value
        )
        for key, value in row.items()
    }
