import csv

import pytest
from builders import cry, crying, review_of, save

from cry_classifier import Truth

ANSWERS = {0: "not a cry", 1: "cry", 2: "unsure", 4: "not a cry"}


@pytest.fixture
def study(tmp_path):
    heard = save(tmp_path / "study/ann/night.wav", crying(12, (1, 4, 8, 10)))
    save(tmp_path / "study/bo/night.wav", crying(seed=1))
    review_of(tmp_path / "review", {(heard, "ann", None): ANSWERS}, [(7, 9.5, [(8, 9)])])
    heard.rename(heard.with_name("renamed.wav"))


def test_only_what_was_reviewed_is_scored(study):
    outcome = cry("detect", "study", "--truth", "review", "--json")
    ann, bo = (line["truth"] for line in outcome.lines)
    assert (ann["counts"]["windows"], ann["counts"]["duration"]) == (3, 2.5)
    assert (ann["window_recall"], ann["event_f1"], ann["false_alarms_per_hour"]) == (1, 1, 0)
    assert ann["window_precision"] < 1
    assert not any(bo["counts"].values())
    assert "those parts only" in outcome.err
    assert "cry review --figures" in outcome.err
    assert "window kappa" in cry("detect", "study", "--truth", "review").out


def test_the_csv_has_the_agreement_of_the_json(study, tmp_path):
    printed = cry("detect", "study", "--truth", "review", "--csv").out
    cry("detect", "study", "--truth", "review", "--format", "csv", "--out", "out")
    (ann, *_) = rows = list(csv.DictReader(printed.splitlines()))
    with (tmp_path / "out/ann/renamed.wav.csv").open() as file:
        assert list(csv.DictReader(file)) == rows[:4]
    truth = cry("detect", "study", "--truth", "review", "--json").lines[0]["truth"]
    for name in ("frame_kappa", "window_kappa", "event_f1"):
        assert float(ann[name]) == truth[name]
    assert (ann["learned"], ann["truth_windows"]) == ("False", "3")


def test_a_review_of_other_audio_or_of_nothing_is_refused(study, tmp_path):
    assert "nothing on any" in cry("detect", "study/bo", "--truth", "review").err
    empty = review_of(tmp_path / "empty", {(tmp_path / "study/bo/night.wav", None, None): {}})
    assert "no verdicts" in cry("detect", "study", "--truth", empty).err


def test_a_truth_gives_a_reviews_marks_in_python(study):
    marks = Truth("review").marks_of("study/ann/renamed.wav")
    assert (marks.cries, marks.observed) == ([(8, 9)], [(7, 9.5)])
    assert marks.windows == {(0, 1): False, (1, 2): True, (4, 5): False}
