import shutil

import pytest
from builders import cry, crying, save

import cry_classifier as api

pytestmark = pytest.mark.usefixtures("own_cache")
TRUE, FALSE = (10, 12, 14), (70, 72, 74)


def night(path, seed):
    save(path, crying(100, TRUE + FALSE, 420 + 10 * seed, seed))


@pytest.fixture
def session(tmp_path):
    """The listener takes the last three wails for a cat. For P1, those come after midnight."""
    night(tmp_path / "study/P1/2026-03-01_23-59-00.wav", 0)
    night(tmp_path / "study/P2/2026-03-01_12-00-00.wav", 1)
    session = api.open_review("study", reviewer="ann", jobs=1)
    for window in session.next_windows(200):
        session.judge(window, "cry" if window.start in TRUE else "not a cry")
    return session


def test_a_diary_finds_its_review_and_corrects_each_day(session):
    before, after, other = cry("diary", "study", "--json").lines
    assert after["cry_seconds"] > 2
    assert after["corrected_minutes_low"] == 0
    assert after["corrected_minutes"] < before["corrected_minutes"]
    assert other["corrected_minutes_low"] <= 3 / 60 <= other["corrected_minutes_high"]
    assert api.diary("study").corrections.total == session.figures().cry_minutes
    assert "corrected by 200 verdicts" in cry("diary", "study", "--out", "out").out
    assert "Corrected by ear" in (session.review.folder.parents[1] / "out/report.html").read_text()


def test_a_night_that_was_never_audited_is_not_corrected(session, tmp_path):
    night(tmp_path / "study/P2/2026-03-05_12-00-00.wav", 2)
    diary = api.diary("study")
    assert [bool(day.corrected_minutes) for day in diary.days] == [True, True, True, False]
    assert (diary.corrections.total, diary.corrections.by_child["P2"]) == (None, None)
    assert "has not reached" in " ".join(diary.notes)


def test_saved_results_are_corrected_by_a_review_kept_elsewhere(session, tmp_path):
    wanted = cry("diary", "study", "--out", "out", "--json").lines
    session.review.folder.rename(tmp_path / "kept")
    shutil.rmtree(tmp_path / "study")
    assert cry("diary", "out", "--json").lines[0]["corrected_minutes"] is None
    assert cry("diary", "out", "--review", "kept", "--json").lines == wanted
    assert cry("diary", "out", "--review", "nowhere").code == 2
