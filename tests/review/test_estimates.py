from collections import Counter
from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score, precision_score, recall_score

from cry_classifier.review.estimates import CHILD_POOLING, Estimator, Tally, cells_of
from cry_classifier.review.sampling import Sample
from cry_classifier.review.windows import NOT_RECORDED, seconds_in_windows

SIZES = (400, 200, 400, 800, 2000, 4000, 20000)
RATES = (0.98, 0.7, 0.25, 0.06, 0.007, 0.001, 0.0005)


def population(rates=RATES, seed=0):
    """Each window's stratum, its detected seconds, and whether it holds crying."""
    rng = np.random.default_rng(seed)
    strata = rng.permutation(np.repeat(np.arange(7, dtype=np.uint8), SIZES))
    return strata, 0.6 * (strata < 2), rng.random(len(strata)) < np.take(rates, strata)


def drawn(strata, count, seed=0):
    return [window.start for window in islice(Sample(["a"], lambda _: strata, seed), count)]


def tally(strata, seconds, truth, judged):
    cells = cells_of(strata, seconds)
    return Tally.of_windows(cells, seconds) + Tally.of_verdicts(cells[judged], truth[judged])


def true_figures(seconds, truth):
    scorers = {"precision": precision_score, "recall": recall_score, "f1": f1_score}
    scorers["kappa"] = cohen_kappa_score
    return {name: scorer(truth, seconds > 0) for name, scorer in scorers.items()}


def test_judging_every_window_gives_the_true_figures_exactly():
    strata, seconds, truth = population()
    figures = Estimator.of(tally(strata, seconds, truth, slice(None))).agreement()
    for name, value in true_figures(seconds, truth).items():
        assert list(vars(figures[name]).values()) == pytest.approx([value] * 3, abs=0.001)


@pytest.mark.parametrize("new_model", [False, True])
def test_intervals_cover_the_truth_and_beat_uniform_sampling(new_model):
    strata, seconds, truth = population()
    if new_model:
        chance = np.where(truth, 0.8, np.where(strata < 4, 0.05, 0.001))
        seconds = 0.6 * (np.random.default_rng(1).random(len(truth)) < chance)
    true = true_figures(seconds, truth) | {"minutes": truth.sum() / 60}
    covered, widths = Counter(), []
    for seed in range(100):
        estimator = Estimator.of(tally(strata, seconds, truth, drawn(strata, 300, seed)))
        figures = estimator.agreement() | {"minutes": estimator.minutes_with_crying()}
        covered.update(name for name, x in figures.items() if x.low <= true[name] <= x.high)
        widths.append(figures["minutes"].high - figures["minutes"].low)
    assert min(covered[name] for name in true) >= 90
    uniform = 2 * 1.96 * np.sqrt(truth.var() / 300) * len(truth) / 60
    assert np.mean(widths) < uniform * (0.75 if new_model else 0.5)


def test_a_faultless_detector_needs_no_correction():
    strata, seconds, truth = population(rates=(1, 1, 0, 0, 0, 0, 0))
    minutes = Estimator.of(tally(strata, seconds, truth, drawn(strata, 300))).cry_minutes()
    assert minutes.low < minutes.value == seconds.sum() / 60 < minutes.high


def test_a_model_that_marks_only_slivers_of_cries_is_not_trusted_on_their_length():
    strata, seconds, truth = population()
    minutes = Estimator.of(tally(strata, seconds / 3, truth, drawn(strata, 300))).cry_minutes()
    assert minutes.value < 0.55 * truth.sum() / 60 < minutes.high


def test_a_child_whose_detections_are_false_is_not_averaged_away():
    good, bad = population(), population(rates=(0.2, 0.1, 0, 0, 0, 0, 0))
    covered = []
    for seed in range(50):
        parts = [tally(*each, drawn(each[0], 150, seed)) for each in (good, bad)]
        study = Estimator.of(parts[0] + parts[1])
        for part, (strata, _, truth) in zip(parts, (good, bad), strict=True):
            minutes = study.within(part, CHILD_POOLING).cry_minutes()
            true_seconds = np.where(strata < 2, 0.6, 0.45) @ truth
            covered.append(minutes.low < true_seconds / 60 < minutes.high)
    assert np.mean(covered) >= 0.9


def test_no_detection_and_no_cry_give_no_ratio_and_an_upper_bound():
    strata = np.full(5000, 5, np.uint8)
    estimator = Estimator.of(tally(strata, strata * 0.0, strata < 0, drawn(strata, 50)))
    assert set(estimator.agreement().values()) == {None}
    assert estimator.cry_minutes().value == 0 < estimator.cry_minutes().high


def test_time_that_was_not_recorded_is_neither_drawn_nor_counted():
    strata = np.array([5, NOT_RECORDED, 0, NOT_RECORDED], np.uint8)
    assert sorted(drawn(strata, 10)) == [0, 2]
    assert Tally.of_windows(cells_of(strata, np.zeros(4)), np.zeros(4)).windows.sum() == 2


def test_seconds_are_shared_between_windows():
    spans = [(0.5, 2.25), (2.25, 2.5), (4, 9)]
    assert seconds_in_windows(spans, 5).tolist() == [0.5, 1, 0.5, 0, 1]
