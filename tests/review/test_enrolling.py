import os
import shutil
from datetime import UTC, datetime

import pytest
import soundfile
from builders import crying, save

import cry_classifier as api
from cry_classifier.annotations.review import Review

pytestmark = pytest.mark.usefixtures("own_cache")


def night(path, seed=0):
    return save(path, crying(20, [10], seed=seed))


def opened(study, reviewer="ann", **options):
    return api.open_review(study, reviewer=reviewer, jobs=1, **options)


def stored(study):
    return [(each.child, each.start) for each in Review(study / "cry-review").recordings.values()]


def test_a_run_without_the_table_keeps_its_children_and_starts(tmp_path, caplog):
    study, table = tmp_path / "study", tmp_path / "who.csv"
    night(study / "a.wav", 1), night(study / "b.wav", 2)
    table.write_text("path,child,start\na.wav,ada,2026-03-01 21:00\nb.wav,ben,\n")
    opened(study, table=table)
    assert [each.child for each in opened(study).figures().children] == ["ada", "ben"]
    assert stored(study) == [("ada", "2026-03-01T21:00:00"), ("ben", None)]
    assert not caplog.text

    night(study / "c.wav", 3)
    opened(study)
    assert "go by their folders: c.wav" in caplog.text
    opened(study, child="cy")
    assert stored(study) == [("cy", "2026-03-01T21:00:00"), ("cy", None), ("cy", None)]


def test_a_child_that_a_folder_named_follows_the_folder(tmp_path):
    night(tmp_path / "home" / "a.wav")
    opened(tmp_path / "home")
    opened(study := (tmp_path / "home").rename(tmp_path / "ada"))
    assert stored(study) == [("ada", None)]


def test_starts_are_on_the_familys_clock(tmp_path):
    study = tmp_path / "ada"
    night(study / "2026-03-02_02-00-00.wav", 1)
    ended = datetime(2026, 3, 3, 2, 0, 20, tzinfo=UTC).timestamp()
    os.utime(night(study / "undated.wav", 2), (ended, ended))
    opened(study, use_modified_time=True, timezone="America/New_York", recorder_timezone="UTC")
    opened(study)
    assert stored(study) == [("ada", f"2026-03-0{day}T21:00:00-05:00") for day in (1, 2)]


def test_a_joined_copy_brings_its_verdicts_and_not_its_paths(tmp_path):
    path = night(tmp_path / "ada" / "a.wav")
    review = opened(tmp_path / "ada").review
    copy = shutil.copytree(review.folder, tmp_path / "laptop" / "review")
    shutil.copytree(path.parent, tmp_path / "laptop" / "audio")
    ben = opened(tmp_path / "laptop" / "audio", "ben", out=copy)
    ben.judge(*ben.next_windows(), "cry")
    with review.path.open("ab") as log:
        log.write(ben.review.path.read_bytes())
    review.refresh()
    assert [(each.path, each.child) for each in review.recordings.values()] == [(str(path), "ada")]
    assert [each.reviewer for each in review.verdicts()] == ["ben"]


def test_a_log_that_is_replaced_under_a_session_is_read_again(tmp_path):
    night(tmp_path / "ada" / "a.wav")
    session = opened(tmp_path / "ada")
    backup, windows = session.review.path.read_bytes(), session.next_windows(3)
    for window in windows:
        session.judge(window, "cry")
    session.review.path.write_bytes(backup)
    session.judge(windows[0], "unsure")
    assert [each.answer for each in session.verdicts] == ["unsure"]


def test_one_night_in_two_formats_is_pointed_out(tmp_path, caplog):
    path = night(tmp_path / "ada" / "a.wav")
    soundfile.write(path.with_suffix(".flac"), *soundfile.read(path))
    night(tmp_path / "ada" / "b.wav", 1)
    opened(tmp_path / "ada")
    assert [each.split(" in ")[0] for each in caplog.messages] == ["a.wav looks like a.flac"]
