import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from builders import cry, crying, save

import cry_classifier as api
from cry_classifier.annotations.listen_log import LoggedCry, LogWriter, Stretch
from cry_classifier.common.storage import GENERATED_MARK

pytestmark = pytest.mark.usefixtures("own_cache")


def night(path, seed):
    """Half a minute with one episode."""
    return save(Path(path), crying(30, [1 + 1.5 * n for n in range(14)], seed=seed))


def diary(*arguments):
    return cry("diary", *arguments, "--timezone", "Europe/Paris", "--jobs", 1)


@pytest.fixture
def study():
    night("study/001/20260301_230510.wav", 0)
    night("study/001/20260302_230510.wav", 1)
    night("study/P02/20260301_010000.wav", 2)
    return Path("study")


def test_json_has_a_line_for_each_child_and_day(study):
    outcome = diary(study, "--json")
    first = outcome.lines[0]
    days = [("001", "2026-03-01"), ("001", "2026-03-02"), ("P02", "2026-03-01")]
    assert (outcome.code, [(line["child"], line["date"]) for line in outcome.lines]) == (0, days)
    (found,) = api.detect(study / "001/20260301_230510.wav", measure=True)
    assert (first["recorded_seconds"], first["cry_seconds"]) == (30, found.cry_seconds)
    assert first["pitch_median"] == pytest.approx(found.pitch_median, abs=0.1)
    (episode,) = first["episodes"]
    assert (episode["start"], episode["start_utc"]) == (
        "2026-03-01T23:05:11",
        "2026-03-01T22:05:11Z",
    )
    assert [hour["cry_seconds"] for hour in first["hours"]] == [None] * 23 + [found.cry_seconds]
    assert "The start of 3 recordings is from the name" in outcome.err


def test_the_modification_time_is_used_only_when_asked():
    ended = datetime(2026, 3, 1, 2, 0, 30, tzinfo=UTC).timestamp()
    os.utime(night("memo.wav", 0), (ended, ended))
    unasked = diary("memo.wav")
    assert "0:00:01 for 2" in unasked.out
    assert "No start time was found" in unasked.err
    assert "03:00 for 2" in diary("memo.wav", "--use-modified-time").out
    assert "21:30 for 2" in diary("memo.wav", "--start", "2026-03-01 21:30").out


def test_a_failed_file_is_exit_1_with_the_rest_done(study):
    (study / "001/20260303_230000.wav").write_text("not audio")
    outcome = diary(study, "--json", "--out", "out")
    assert (outcome.code, len(outcome.lines)) == (1, 4)
    assert outcome.lines[-1]["file"] == str(study / "001/20260303_230000.wav")
    assert len(pd.read_csv("out/days.csv")) == 3


def test_the_same_audio_under_two_children_is_reported(study):
    shutil.copy(study / "001/20260302_230510.wav", study / "P02")
    assert "001/20260302_230510.wav = P02/20260302_230510.wav" in diary(study).err


def test_a_rerun_decodes_only_the_new_night_whatever_the_episodes(study, decoded):
    diary(study, "--out", "out")
    night(study / "P02/20260302_010000.wav", 3)
    outcome = diary(study, "--out", "out", "--min-episode", 60, "--day-start", "07:00", "--json")
    assert decoded[3:] == ["20260302_010000.wav"]
    assert [line["episodes"] for line in outcome.lines] == [[]] * 4


def test_saved_results_stand_in_for_the_audio(study, own_cache):
    with_audio = diary(study, "--out", "out", "--json").lines
    shutil.rmtree(study)
    Path("out").rename("moved")
    assert diary("moved", "--json").lines == with_audio
    assert "needs the audio" in diary("moved", "--threshold", 0.9).err
    night("new/P02/20260302_010000.wav", 3)
    assert len(diary("moved", "new", "--json").lines) == 4
    assert "earlier-recordings.json" in diary("new", "--out", "moved").err
    assert diary("moved/private/earlier-recordings.json", "--json").lines == with_audio


@pytest.mark.parametrize(("shards", "lines"), [(2, 3), (3, 1)])
def test_shards_share_the_decoding_and_give_only_whole_children(study, decoded, shards, lines):
    parts = [
        line
        for index in range(shards)
        for line in diary(study, "--out", "out", "--json", "--shard", f"{index + 1}/{shards}").lines
    ]
    assert not Path("out/days.csv").exists()
    whole = diary("out", "--json").lines
    assert parts == whole[-lines:]
    assert diary(study, "--out", "out", "--json").lines == whole
    assert len(decoded) == 3


def test_a_monitors_log_is_read():
    start = datetime.fromisoformat("2026-03-01T23:50+01:00")
    heard = LoggedCry(start + timedelta(minutes=5), start + timedelta(minutes=6), 0.9)
    log = LogWriter("logs/nursery", "nursery", api.Detector.load().provenance())
    log.append(Stretch(start, start + timedelta(minutes=10), (heard,)))
    log.append(Stretch(start + timedelta(minutes=20), start + timedelta(minutes=50)))
    save(Path("logs/clips/20260301_235500.wav"), crying()).with_name(GENERATED_MARK).touch()
    days = [
        (d["child"], d["recorded_seconds"], d["cry_seconds"]) for d in diary("logs", "--json").lines
    ]
    assert days == [("nursery", 600, 60), ("nursery", 1800, 0)]
    assert "Not recorded: 10 minutes" in diary("logs/nursery").out


def test_pandas_reads_the_tables_as_they_are(study):
    night(study / "P02/undated.wav", 3)
    diary(study, "--out", "out")
    days, hours, episodes = (pd.read_csv(f"out/{n}.csv") for n in ("days", "hours", "episodes"))
    assert list(days.child) == ["001", "001", "P02", "P02"]
    assert hours.cry_seconds.isna().sum() == 3 * 23
    for table in (hours, episodes):
        assert table.cry_seconds.sum() == pytest.approx(days.cry_seconds.sum())
    assert pd.to_datetime(episodes.start)[0] == datetime(2026, 3, 1, 23, 5, 11)
    assert list(episodes.elapsed_start.notna()) == [False, False, False, True]
    assert (days.model[0], days.episode_gap[0]) == ("bundled", 300)


def test_a_rerun_destroys_nothing_that_a_person_wrote(study):
    Path("out").mkdir()
    Path("out/hours.csv").write_text("mine")
    diary(study, "--out", "out")
    Path("out/days.csv").write_text("edited")
    diary(study, "--out", "out", "--episode-gap", 60)
    assert Path("out/hours.csv").read_text() == "mine"
    assert Path("out/days.edited.csv").read_text() == "edited"
    assert pd.read_csv("out/days.csv").episode_gap[0] == 60
    assert pd.read_csv("out/hours.2.csv").episode_gap[0] == 60


@pytest.mark.parametrize(
    "arguments",
    [
        ("--timezone", "Mars/Olympus"),
        ("--day-start", "24"),
        ("--day-start", "7:30"),
        ("--episode-gap", "nan"),
        ("--start", "01/03/2026 22:00"),
        ("--table", "missing.csv"),
        ("--out", "cry.wav"),
    ],
)
def test_bad_usage_is_refused_before_any_decoding(cry_wav, decoded, arguments):
    assert (cry("diary", cry_wav, *arguments).code, decoded) == (2, [])


def test_an_archived_night_outlives_a_new_one_of_its_name():
    night("old/P01/ZOOM0001.wav", 0)
    diary("old", "--start", "2026-03-01 22:00", "--out", "out")
    night("new/P01/ZOOM0001.wav", 1)
    both = diary("out", "new", "--start", "2026-03-02 22:00", "--out", "out", "--json").lines
    assert [line["date"] for line in both] == ["2026-03-01", "2026-03-02"]
    assert diary("out", "--json").lines == both


def test_the_table_may_list_archived_nights_and_correct_those_that_are_given_again(study):
    diary(study, "--out", "out")
    shutil.rmtree(study / "001")
    Path("t.csv").write_text("path,start\n20260301_230510,\n20260301_010000,2026-04-01 22:00")
    outcome = diary("out", study, "--table", "t.csv", "--json")
    assert (outcome.code, outcome.lines[-1]["date"], len(outcome.lines)) == (0, "2026-04-01", 3)
    assert "copies" not in outcome.err


def test_saved_results_keep_the_zones_that_were_given(study):
    zones = "--timezone", "Asia/Tokyo", "--recorder-timezone", "UTC"
    first = cry("diary", study, *zones, "--out", "out", "--json", "--jobs", 1).lines
    assert cry("diary", "out", "--json").lines == first
    assert diary("out", "--json", "--out", "other").lines[0]["timezone"] == "Europe/Paris"
    assert "Asia/Tokyo and Europe/Paris" in cry("diary", "out", "other").err
