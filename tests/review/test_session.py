import csv
import shutil

import numpy as np
import pytest
from builders import RATE, crying, noise, save

import cry_classifier as api
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.corpus.table import read_table
from cry_classifier.review.sampling import Window

pytestmark = pytest.mark.usefixtures("own_cache")
STARTS = (10, 11.5, 13, 40.2, 41.7)


def night(path, seed):
    return save(path, crying(150, STARTS, 420 + 10 * seed, seed))


@pytest.fixture
def study(tmp_path):
    for seed, child in enumerate(("P1", "P2")):
        night(tmp_path / "study" / child / "2026-03-01_20-00-00.wav", seed)
    return tmp_path / "study"


def opened(study, reviewer="ann", **options):
    return api.open_review(study, reviewer=reviewer, jobs=1, **options)


def audit(session, count, starts=STARTS):
    for window in session.next_windows(count):
        is_cry = any(start < window.end and window.start < start + 1 for start in starts)
        session.judge(window, "cry" if is_cry else "not a cry")


def test_the_audit_finds_the_detections_that_a_listener_rejects(study):
    session = opened(study)
    audit(session, 300, starts=STARTS[:3])
    figures = session.figures()
    assert (figures.verdicts, figures.recordings, figures.recorded_minutes) == (300, 2, 5)
    assert figures.minutes_with_crying.value == pytest.approx(8 / 60, abs=0.01)
    assert 0.45 < figures.precision.value < 0.65
    assert figures.cry_minutes.value == pytest.approx(6 / 60, abs=0.02)
    assert [child.child for child in figures.children] == ["P1", "P2"]


@pytest.mark.parametrize("threshold", [0.2, 0.9])
def test_the_sweep_says_what_another_threshold_gives(study, threshold):
    audit(session := opened(study), 300, starts=STARTS[:3])
    (point,) = (point for point in session.figures().sweep if point.threshold == threshold)
    figures = opened(study, rules=api.EventRules(threshold)).figures()
    assert (point.precision, point.recall) == (figures.precision.value, figures.recall.value)


def test_a_few_verdicts_give_no_figures(study):
    audit(session := opened(study), 2)
    assert (session.figures().verdicts, session.figures().recall) == (2, None)


def test_a_second_reviewer_hears_the_same_windows(study):
    ann, ben = opened(study), opened(study, "ben")
    first = ann.next_windows(40)
    audit(ann, 40)
    assert ben.next_windows(40) == first
    audit(ben, 39)
    ben.judge(first[-1], "unsure")
    (pair,) = ann.figures().reviewers
    assert (pair.reviewers, pair.windows, pair.kappa.value) == (("ann", "ben"), 39, 1)
    assert pair.kappa.low < 1


def test_a_verdict_sent_twice_counts_once_and_can_be_undone(study):
    session = opened(study)
    first, second = session.next_windows(2)
    assert session.judge(first, "cry", "x") == session.judge(first, "cry", "x")
    assert opened(study, "Ann").next_windows() == [second]
    assert opened(study, "ben").undo("x") is None
    assert Window.of(session.undo("x")) == first
    assert session.next_windows() == [first]


def test_what_is_picked_by_hand_never_enters_the_figures(study):
    audit(session := opened(study), 60)
    before = session.figures()
    session.correct(next(iter(session.results)), (0, 150), [(100, 140)])
    assert session.figures() == before
    for window in session.next_windows(240)[-3:]:
        session.judge(window, "cry")
    assert session.figures().cry_minutes == before.cry_minutes


def test_verdicts_outlive_the_model_and_a_move(study, deaf_detector):
    audit(session := opened(study), 100)
    before, ahead = session.figures(), session.next_windows(5)
    later = opened(study.rename(study.with_name("moved")), model=deaf_detector)
    figures = later.figures()
    assert later.next_windows(5) == ahead
    assert (figures.verdicts, figures.recall.value, figures.precision) == (100, 0, None)
    assert figures.minutes_with_crying.value == before.minutes_with_crying.value


def test_lost_strata_are_made_again_only_by_the_model_that_made_them(study, deaf_detector):
    ahead = opened(study).next_windows(20)
    shutil.rmtree(study / "cry-review" / "windows")
    with pytest.raises(InputError, match="began with"):
        opened(study, model=deaf_detector)
    assert opened(study).next_windows(20) == ahead


def test_a_new_recording_counts_once_the_audit_has_caught_up_with_it(study):
    audit(session := opened(study), 100)
    before = session.figures()
    night(study / "P3" / "night.wav", 3)
    session = opened(study)
    assert (session.figures().recordings_waiting, session.figures().recall) == (1, before.recall)
    audit(session, 100)
    figures = session.figures()
    assert (figures.recordings, figures.recordings_waiting) == (3, 0)
    assert figures.verdicts > 180


def test_verdicts_are_not_laid_on_other_audio_of_the_same_name(study, caplog):
    audit(session := opened(study), 60)
    old, result = next(iter(session.results.items()))
    save(result.recording.path, noise(150))
    kept = len(session.review.verdicts(old))
    assert len(opened(study).verdicts) == 60 - kept < 60
    assert "has changed" in caplog.text


def test_dead_audio_and_copies_are_not_drawn(tmp_path):
    path = save(tmp_path / "s" / "a.wav", np.concatenate([noise(19.5), np.zeros(70 * RATE)]))
    shutil.copy(path, tmp_path / "s" / "b.wav")
    session = opened(tmp_path / "s")
    assert sorted(window.start for window in session.next_windows(99)) == list(range(20))
    assert session.timeline(next(iter(session.results))).not_recorded == [(19.6, 89.5)]


def test_corrections_lie_over_the_detector_at_any_threshold(study):
    session = opened(study)
    key = next(iter(session.results))
    first, second, *_ = session.timeline(key).cries()
    session.correct(key, (first.start, first.end), [])
    session.correct(key, (second.start - 0.2, second.end), [(11.6, 12.2)])
    session.correct(key, (99, 100), [(99, 100)])
    timeline = session.timeline(key)
    assert [round(cry.start) for cry in timeline.cries()] == [12, 13, 40, 42, 99]
    assert [(cry.start, cry.by_hand) for cry in timeline.cries(1.0) if cry.by_hand] == [
        (11.6, True),
        (99, True),
    ]


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_labels_follow_their_cries_into_the_table(study):
    session = opened(study)
    one, two = session.results
    session.label(one, (10, 14), "tired")
    session.label(one, (13, 14), "Faim, très")
    session.label(two, (10, 11), " TIRED ")
    session.label(two, (13, 14), "tired")
    session.correct(two, (10, 11.3), [(10.2, 11.3)])
    session.correct(two, (13, 14), [])
    table = session.export_labels()
    assert [list(row.values())[1:] for row in rows(table)] == [
        ["tired", "P1", "10.0", "13.0"],
        ["Faim, très", "P1", "13.0", "14.0"],
        ["tired", "P2", "10.2", "11.3"],
    ]
    assert [cry.label for cry in session.timeline(one).cries()][1:4] == [
        "tired",
        "Faim, très",
        None,
    ]
    assert (table.parent / rows(table)[0]["path"]).samefile(session.results[one].recording.path)


def test_one_family_is_grouped_by_day_and_no_table_is_replaced(tmp_path):
    for day in (1, 2):
        night(tmp_path / "home" / f"2026-03-0{day}_20-00-00.wav", day)
    session = opened(tmp_path / "home")
    with pytest.raises(UsageError, match="No cry has a class"):
        session.export_labels()
    for key in session.results:
        session.label(key, (10, 11), "tired")
    table = session.export_labels()
    assert [row["group"] for row in rows(table)] == ["2026-03-01", "2026-03-02"]
    table.write_text("edited")
    assert session.export_labels().name == "labels-2.csv"
    with pytest.raises(UsageError, match="exists"):
        session.export_labels(table)
    assert table.read_text() == "edited"


def test_pauses_that_are_left_of_a_labelled_bout_are_not_exported(study):
    session = opened(study)
    key = next(iter(session.results))
    first, second, third, *last = ((cry.start, cry.end) for cry in session.timeline(key).cries())
    session.label(key, (first[0], third[1]), "tired")
    session.label(key, first, "pain")
    session.label(key, second, None)
    session.label(key, (last[0][0], last[1][1]), "hungry")
    for cry in last:
        session.correct(key, cry, [])
    session.label(key, (100, 101), "found by an earlier model")
    assert [(row["label"], float(row["end"])) for row in rows(session.export_labels())] == [
        ("pain", first[1]),
        ("tired", third[1]),
        ("found by an earlier model", 101),
    ]


def test_labels_are_not_laid_on_other_audio_of_the_same_name(study, caplog):
    session = opened(study)
    for key in session.results:
        session.label(key, (10, 11), "tired")
    save(study / "P1" / "2026-03-01_20-00-00.wav", noise(150))
    (row,) = rows(opened(study).export_labels())
    assert "/P2/" in row["path"]
    assert "labels are left out: P1/" in caplog.text


def test_prepare_reads_a_class_as_it_was_typed(study):
    session = opened(study)
    for key, name in zip(session.results, ("+", "-1"), strict=True):
        session.label(key, (10, 11), name)
    table = session.export_labels()
    assert [row["label"] for row in rows(table)] == ["'+", "'-1"]
    assert [clip.label for clip in read_table(table)] == ["+", "-1"]
