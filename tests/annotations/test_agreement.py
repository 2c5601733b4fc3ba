import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from cry_classifier import Agreement, Annotation
from cry_classifier.annotations.agreement import ReviewedMarks
from cry_classifier.annotations.spans import frames_in

BOUT = [(10, 11), (12, 13), (14, 15), (16, 17), (19, 20)]


def figures(found, marks):
    found = Annotation.of_cries(found, duration=100)
    return Agreement.between(found, Annotation.of_cries(marks)).figures()


def test_kappa_is_cohens():
    found, marks = [(0, 2), (5, 6), (50, 52)], [(1, 3), (5, 6), (70, 71)]
    frames = [frames_in(spans, 100, 1) for spans in (found, marks)]
    kappa = cohen_kappa_score(*frames)
    assert figures(found, marks)["frame_kappa"] == pytest.approx(kappa, abs=1e-4)
    assert figures([], [])["frame_kappa"] is None


def test_the_pauses_in_a_marked_episode_are_no_misses():
    result = figures(BOUT, [(10, 20)])
    assert result.pop("false_alarms_per_hour") == 0
    assert set(result.values()) == {1}


def test_an_episode_still_shows_what_was_missed_and_what_was_false():
    result = figures([*BOUT, (29, 30), (80, 81), (82, 83)], [(10, 30), (50, 60)])
    assert result["frame_recall"] == pytest.approx(11 / 30, abs=1e-4)  # Nine seconds are no pause.
    assert result["frame_precision"] == 6 / 8
    assert result["false_alarms_per_hour"] == 72


def test_a_gap_in_a_single_cry_is_a_miss():
    assert figures([(10, 10.5), (11.5, 12)], [(10, 12)])["frame_recall"] == 0.5


def test_an_audits_windows_are_judged_whole_and_other_time_not_at_all():
    found = Annotation.of_cries([(0.9, 1.1), (5.2, 5.4), (40, 60)], duration=100)
    windows = {(0, 1): True, (3, 4): True, (5, 6): False, (7, 8): False, (39, 40): False}
    result = Agreement.between(found, ReviewedMarks(observed=[], windows=windows)).figures()
    kappa = cohen_kappa_score(list(windows.values()), np.array([1, 0, 1, 0, 0], bool))
    assert (result["window_precision"], result["window_recall"]) == (0.5, 0.5)
    assert result["window_kappa"] == pytest.approx(kappa, abs=1e-4)
    assert result["frame_precision"] is result["false_alarms_per_hour"] is None
