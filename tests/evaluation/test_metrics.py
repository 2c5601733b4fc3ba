import numpy as np
import pytest
from sklearn import metrics

from cry_classifier.evaluation.metrics import Predictions, blind_guess
from cry_classifier.evaluation.tables import figure_cell


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_scikit_learns_with_a_class_missing(seed):
    rng = np.random.default_rng(seed)
    truth, chosen, weights = (
        rng.integers(3, size=80),
        rng.integers(4, size=80),
        rng.integers(3, size=80),
    )
    scores = rng.random((80, 4)).round(1)
    pair, options = (truth, chosen), {"sample_weight": weights}
    assert Predictions(truth, chosen, scores).figures(weights) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*pair, **options),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair, **options),
            "macro_f1": metrics.f1_score(*pair, labels=[0, 1, 2], average="macro", **options),
            "weighted_f1": metrics.f1_score(*pair, labels=[0, 1, 2], average="weighted", **options),
            "macro_auc": metrics.roc_auc_score(np.eye(3)[truth], scores[:, :3], **options),
        }
    )


def test_a_few_right_answers_do_not_give_a_certain_interval():
    truth = np.arange(13) % 2
    intervals = Predictions(truth, truth, np.eye(2)[truth]).intervals(list("abcdefghijklm"), 50)
    assert intervals["accuracy"] == pytest.approx([0.753, 1], abs=1e-3)


def test_neither_does_getting_all_wrong_nor_rounding():
    truth = np.arange(13) % 2
    wrong = Predictions(truth, 1 - truth, np.eye(2)[1 - truth])
    intervals = wrong.intervals(list("abcdefghijklm"), 50)
    assert intervals["accuracy"] == pytest.approx([0, 0.247], abs=1e-3)
    flawless = {"accuracy": 1, "intervals": {"accuracy": [0.9963, 1]}}
    assert figure_cell(flawless, "accuracy") == "1.00 (0.99-1.00)"


def test_intervals_widen_when_clips_share_uploaders():
    truth, chosen = np.arange(200) % 2, (np.arange(200) + (np.arange(200) < 100)) % 2
    predictions = Predictions(truth, chosen, np.eye(2)[chosen])
    by_clip, by_uploader = (
        np.ptp(predictions.intervals([str(index // size) for index in range(200)], 500)["accuracy"])
        for size in (1, 20)
    )
    assert by_clip == pytest.approx(0.14, abs=0.03)
    assert by_uploader == pytest.approx(0.6, abs=0.11)


def test_baselines():
    sizes = np.array([80, 15, 5, 0])
    always, chance = blind_guess(sizes, np.eye(4)[0]), blind_guess(sizes, np.full(4, 0.25))
    assert (always["accuracy"], always["balanced_accuracy"]) == pytest.approx((0.8, 1 / 3))
    assert (chance["accuracy"], chance["balanced_accuracy"]) == pytest.approx((0.25, 0.25))
