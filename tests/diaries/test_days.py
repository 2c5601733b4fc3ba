"""From results to days, hours, episodes and plain lines. No audio is needed."""

from datetime import date, datetime, timedelta
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cry_classifier as api
from cry_classifier.annotations.annotation import Provenance
from cry_classifier.diaries import wording
from cry_classifier.diaries.days import CountedSpan
from cry_classifier.diaries.intervals import medians_between
from cry_classifier.diaries.notes import Note
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result
from cry_classifier.study.starts import Start
from cry_classifier.study.table import SOURCE

HOUR = 3600
MADE_BY = Provenance("bundled", "0" * 16, api.EventRules(0.5))
numbers = count()


def result(start, seconds, cries=(), observed=None, audio=None, source="its name", **more):
    began = start and Start(datetime.fromisoformat(start), source)
    name = audio or f"{next(numbers)}.wav"
    found = api.Annotation.of_cries(cries, duration=seconds, observed=observed, provenance=MADE_BY)
    return Result.of(StudyRecording(Path(name), name, "child", began, **more), found, name)


def diary(*results, timezone="Europe/Paris", **settings):
    made = api.Diary(api.DiarySettings(timezone=timezone, **settings))
    made.add_child(results)
    return made


def told(made):
    return [line for p in made.periods for line in (wording.heading(p), *wording.plain_lines(p))]


def bout(start, seconds):
    """Cries of three seconds, with pauses of one."""
    return [(at, min(at + 3, start + seconds)) for at in range(start, start + seconds, 4)]


def test_a_night_reads_as_one_night_and_counts_on_two_days():
    cries = [*bout(3900, 359), *bout(7080, 239), *bout(20000, 239), (30000, 30004)]
    made = diary(result("2026-03-01T22:00", 9 * HOUR, cries, birth_date=date(2026, 2, 1)))
    assert told(made) == [
        "Sun 1 Mar 2026, 22:00 to Mon 2 Mar, 07:00",
        "3 episodes, 14 minutes in all: 23:05 for 6 minutes, 23:58 for 4 minutes, "
        "03:33 for 4 minutes.",
        "Without the pauses, that is 10 minutes of crying. Brief cries add 4 seconds.",
        "Longest quiet stretch: 3 hours 31 minutes, from 00:01 to 03:33.",
        "Recorded: 9 hours.",
    ]
    first, second = made.days
    assert (len(first.episodes), first.cry_seconds, first.episode_seconds) == (2, 360, 479)
    assert (len(second.episodes), second.cry_seconds, second.episode_seconds) == (1, 274, 358)
    assert (first.age_days, second.age_days) == (28, 29)
    assert [hour.cry_seconds for hour in first.hours] == [None] * 22 + [0, 360]


def test_the_day_can_start_at_another_hour():
    (day,) = diary(result("2026-03-02T01:00", 2 * HOUR, bout(0, 39)), day_start=7).days
    assert (day.date, day.hours[0].hour, day.hours[18].cry_seconds) == (date(2026, 3, 1), 7, 30)


@pytest.mark.parametrize(
    ("cries", "spans"),
    [
        ([(0, 5), (304.98, 309.98)], [309.98]),
        ([(0, 10), (310, 320)], [10, 10]),
        ([(0, 5), (100, 104.98)], []),
    ],
)
def test_an_episode_has_gaps_under_five_minutes_and_ten_seconds_of_crying(cries, spans):
    (day,) = diary(result("2026-03-01T10:00", HOUR, cries)).days
    assert [episode.span_seconds for episode in day.episodes] == spans


def test_a_bout_across_two_files_is_one_episode():
    files = result("2026-03-01T10:00", 600, [(594, 600)]), result("2026-03-01T10:10", 600, [(0, 6)])
    ((episode,),) = (day.episodes for day in diary(*files).days)
    assert (episode.span_seconds, episode.cry_seconds, episode.unrecorded_seconds) == (12, 12, 0)


def test_unrecorded_time_is_never_quiet_nor_silently_in_an_episode():
    dead = result("2026-03-01T10:12", 5 * HOUR, [(0, 6)], [(0, 1806), (4.5 * HOUR, 5 * HOUR)])
    made = diary(result("2026-03-01T10:00", 600, [(594, 600)]), dead)
    (day,) = made.days
    assert (day.episodes[0].unrecorded_seconds, day.episode_seconds) == (120, 12)
    assert (day.recorded_seconds, day.longest_quiet_seconds) == (4206, 1800)
    assert "10:09 for 2 minutes (2 minutes of it not recorded)" in told(made)[1]
    assert made.rows("hour")[12]["cry_minutes_per_hour"] is None


def test_a_dead_recording_has_no_figures():
    made = diary(result("2026-03-01T10:00", HOUR, observed=[]))
    assert [made.rows()[0][key] for key in ("cry_seconds", "episodes")] == [None, None]
    assert "Nothing was recorded" in told(made)[1]


def test_overlaps_count_once_and_a_second_recorder_fills_dead_time():
    first = result("2026-03-01T10:00", 1000, [(600, 620)], [(0, 700), (900, 1000)], "a")
    second = result("2026-03-01T10:05", 1000, [(301, 321), (450, 455)], audio="b")
    made = diary(second, first)
    (day,) = made.days
    assert (day.recorded_seconds, day.cry_seconds) == (1300, 25)
    spans = [("a", 0, 700), ("a", 900, 1000), ("b", 400, 600), ("b", 700, 1000)]
    assert day.counted == [CountedSpan(*span) for span in spans]
    assert made.notes.names[Note.OVERLAPS] == ["b"]


@pytest.mark.parametrize(
    ("endings", "hours", "same_cries", "recorded"),
    [
        (("-0001", "-0002", "-0003"), (3, 3, 1), False, 7),
        (("", "_2"), (3, 1), False, 4),
        ((" part 9", " part 10"), (3, 1), False, 4),
        (("_1", "_2"), (3, 3), False, 3),  # two tracks
        (("_1", "_2"), (3, 1), True, 3),  # two recorders
        (("", " (1)"), (3, 1), False, 3),
        (("_1", "_3"), (3, 1), False, 3),
    ],
)
def test_only_the_parts_of_a_split_take_follow_on(endings, hours, same_cries, recorded):
    parts = [
        result("2026-03-01T08:00", h * HOUR, bout(100 * n * (not same_cries), 40), audio=name)
        for n, (ending, h) in enumerate(zip(endings, hours, strict=True))
        for name in [f"260301-080000{ending}.wav"]
    ]
    (day,) = diary(*reversed(parts)).days
    assert day.recorded_seconds == recorded * HOUR
    assert day.hours[8 + recorded - 1].recorded_seconds == HOUR


def test_a_copy_counts_once_whatever_its_name_says():
    starts = (None, "2026-03-01T10:00", "2026-03-05T10:00")
    made = diary(*(result(start, 60, [(0, 20)], audio="a") for start in starts))
    assert [(day.date, day.cry_seconds) for day in made.days] == [(date(2026, 3, 1), 20)]


def test_the_day_when_the_clocks_go_forward_has_23_hours():
    made = diary(result("2026-03-29T00:00", 23 * HOUR, bout(2 * HOUR + 60, 39)))
    (day,) = made.days
    assert [hour.hour for hour in day.hours] == [0, 1, *range(3, 24)]
    assert day.recorded_seconds == day.day_seconds == 23 * HOUR
    assert "03:01 for 39 seconds" in told(made)[1]


def test_the_hour_that_comes_twice_is_two_hours():
    starts = ["01:30:00", "02:00:00", "02:30:02", "02:00:01", "02:30:01", "03:00:01"]
    lengths = [1800, 1802, 1799, 1800, 1800, 1800]
    files = [
        result(f"2026-10-25T{start}", seconds, [(60, 70 + index)])
        for index, (start, seconds) in enumerate(zip(starts, lengths, strict=True))
    ]
    made = diary(*sorted(files, key=lambda each: each.recording.start.time))
    hours = made.rows("hour")
    assert (len(hours), made.days[0].recorded_seconds) == (25, 10801)
    assert [(row["hour"], row["start_utc"].hour, row["cry_seconds"]) for row in hours[2:4]] == [
        (2, 0, 23),
        (2, 1, 27),
    ]
    assert "02:01 (after the clocks went back) for 13 seconds" in told(made)[1]


def first_episode(*starts, **settings):
    made = diary(*(result(start, 60, [(0, 20)]) for start in starts), **settings)
    return [f"{day.episodes[0].start:%d %H:%M}" for day in made.days]


def test_zones():
    assert first_episode("2026-07-01T22:30Z") == ["02 00:30"]
    assert first_episode("2026-07-01T22:30", recorder_timezone="utc") == ["02 00:30"]
    assert first_episode("2026-07-01T22:30Z", timezone="UTC-3:30") == ["01 19:00"]
    stated = "2026-03-07T22:30-05:00", "2026-03-09T22:30-04:00"
    assert first_episode(*stated, timezone=None) == ["07 22:30", "09 22:30"]
    (day,) = diary(result("2026-07-01T22:30Z", 60, timezone="Asia/Tokyo")).days
    assert day.date == date(2026, 7, 2)


def test_a_child_who_travels_keeps_the_local_clock():
    stated = "2026-01-05T22:30+09:00", "2026-01-07T22:30-05:00", "2026-01-09T22:30+09:00"
    assert first_episode(*stated, timezone=None) == ["05 22:30", "07 22:30", "09 22:30"]
    at_once = "2026-01-05T22:30+09:00", "2026-01-05T08:30-05:00"
    assert first_episode(*at_once, timezone=None) == ["05 22:30"]


def test_a_recording_with_no_start_has_elapsed_time_of_its_own():
    made = diary(result(None, 2.5 * HOUR, bout(4800, 39), audio="memo.m4a"), result(None, 60))
    assert (made.days[0].date, made.days[0].episodes[0].start, len(made.days)) == (None, 4800, 2)
    assert [hour.recorded_seconds for hour in made.days[0].hours] == [3600, 3600, 1800]
    assert told(made)[:2] == [
        "memo.m4a (no start time: times count from its beginning)",
        "1 episode, 39 seconds in all: 1:20:00 for 39 seconds.",
    ]


def test_nights_and_long_runs_are_cut_by_day_and_not_at_midnight():
    starts = ["2026-03-01T21:00", "2026-03-02T05:00", "2026-03-02T21:00"]
    nights = diary(*(result(start, HOUR) for start in starts))
    assert [period.recorded_seconds / HOUR for period in nights.periods] == [2, 1]
    run = diary(result("2026-03-01T08:00", 60 * HOUR, [(4 * HOUR - 30, 4 * HOUR + 30)]))
    assert [f"{period.end:%H:%M:%S}" for period in run.periods] == [
        "12:00:30",
        *["12:00:00"] * 2,
        "20:00:00",
    ]
    assert len(diary(result("2026-03-01T08:00", 24 * HOUR)).periods) == 1


@given(
    st.lists(st.tuples(st.integers(0, 2000), st.integers(1, 900)), min_size=1, max_size=5),
    st.sets(st.integers(0, 2900), max_size=60),
    st.integers(0, 23),
)
def test_any_recorders_of_one_room_add_up_to_the_truth(files, crying_minutes, day_start):
    results, heard = [], set()
    for first, minutes in files:
        start = datetime.fromisoformat("2026-10-24T12:00Z") + timedelta(minutes=first)
        own = crying_minutes.intersection(range(first, first + minutes))
        cries = [(60 * (at - first), 60 * (at - first + 1)) for at in own]
        results.append(result(start.isoformat(), 60 * minutes, cries))
        heard.update(range(first, first + minutes))
    made, crying = diary(*results, day_start=day_start), 60 * len(heard & crying_minutes)
    hours = [hour for day in made.days for hour in day.hours]
    episodes = [episode for day in made.days for episode in day.episodes]
    for parts in (made.days, hours, made.periods):
        assert sum(part.recorded_seconds for part in parts) == 60 * len(heard)
        assert sum(part.cry_seconds or 0 for part in parts) == crying
    assert sum(episode.cry_seconds for episode in episodes) == crying
    assert [episode for period in made.periods for episode in period.episodes] == episodes
    assert sum(span.end - span.start for day in made.days for span in day.counted) == 60 * len(
        heard
    )


def test_medians_leave_out_unvoiced_cries():
    pitches = np.array([500, np.nan, 300, 410, 900, 400, 700], "f4")
    medians = medians_between(np.arange(7.0), pitches, np.array([0, 3, 3, 6]))
    np.testing.assert_equal(medians, [400, np.nan, 410])


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
@pytest.mark.parametrize("minutes", [1, 10, 60, 150])
def test_a_recorder_that_takes_no_notice_of_the_clock_change_runs_on(day, minutes):
    first = datetime.fromisoformat(day) + timedelta(minutes=5)
    starts = [first + timedelta(minutes=at) for at in range(0, 600, minutes)]
    made = diary(*(result(start.isoformat(), 60 * minutes - 2, [(0, 20)]) for start in starts))
    moments = [each.start for each in made.days[0].recordings]
    assert np.diff(moments).tolist() == [60 * minutes] * (len(starts) - 1)
    assert made.notes.names[Note.CLOCK_KEPT]


@pytest.mark.parametrize("first", ["2026-03-28T23:05Z", "2026-10-24T22:05Z"])
@pytest.mark.parametrize("minutes", [1, 10, 60, 150])
def test_a_recorder_that_follows_the_clock_change_is_left_alone(first, minutes):
    starts = [datetime.fromisoformat(first) + timedelta(minutes=m) for m in range(0, 600, minutes)]
    local = (start.astimezone(ZoneInfo("Europe/Paris")).replace(tzinfo=None) for start in starts)
    made = diary(*(result(start.isoformat(), 60 * minutes - 2, [(0, 20)]) for start in local))
    assert [each.start for each in made.days[0].recordings] == [s.timestamp() for s in starts]
    assert not made.notes.names[Note.CLOCK_KEPT]


def test_starts_from_a_table_stand_across_a_clock_change():
    made = diary(*(result(f"2026-10-{day}T08:00", 24 * HOUR, source=SOURCE) for day in (24, 25)))
    assert [row["start"].hour for row in made.rows("source")] == [8, 8]


def test_a_converted_file_with_no_start_counts_once():
    original = result("2026-03-01T22:00", 600, [(0, 20)], audio="night.m4a")
    made = diary(result(None, 600.04, [(0, 21)], audio="night.wav"), original)
    assert [day.cry_seconds for day in made.days] == [20]
    assert len(diary(original, result(None, 300, audio="night.wav")).days) == 2


def test_a_memo_has_no_quiet_stretch():
    assert told(diary(result(None, 15, [(2, 7)])))[1:] == [
        "No episodes, only brief cries: 5 seconds in all.",
        "Recorded: 15 seconds.",
    ]
