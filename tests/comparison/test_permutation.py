import numpy as np
import pytest

from cry_classifier.comparison.permutation import corrected, p_value, shuffled_labels
from cry_classifier.evaluation.metrics import Predictions


def test_a_groups_clips_of_one_class_move_together():
    labels, groups = np.array([0, 0, 1, 1, 2, 0, 1, 1, 2]), list("aabbbcddd")
    shuffles = np.array(list(shuffled_labels(labels, groups, 300)))
    assert (shuffles[:, [0, 2, 6]] == shuffles[:, [1, 3, 7]]).all()
    assert (shuffles[:, [2, 6]] != shuffles[:, [4, 8]]).all()
    assert (shuffles[:, [0, 5]] == 0).all(), "only groups with as many classes swap"
    assert len(np.unique(shuffles, axis=0)) == 4


def test_voices_alone_are_called_significant_no_more_often_than_the_level():
    """Each voice has one label and one score, so shuffling clips would reject far too often."""
    rng, groups = np.random.default_rng(0), np.arange(20).repeat(8)
    by_group, by_clip = [], []
    for _ in range(100):
        labels, scores = rng.permutation(20)[groups] % 2, rng.normal(size=20)[groups]
        predictions = Predictions(labels, labels, np.c_[-scores, scores])
        observed = predictions.figures()["macro_auc"]
        by_group.append(
            p_value(observed, predictions.macro_aucs(shuffled_labels(labels, groups, 39)))
        )
        naive = (rng.permutation(labels) for _ in range(39))
        by_clip.append(p_value(observed, predictions.macro_aucs(naive)))
    assert 0.03 <= np.mean(np.array(by_group) <= 0.1) <= 0.17 < np.mean(np.array(by_clip) <= 0.1)


def test_holms_correction():
    assert corrected([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_auc_pairs_clips_only_within_a_fold():
    """Each fold ranks its own clips perfectly, but on a scale of its own."""
    truth, scores = np.array([0, 0, 1, 0, 1, 1]), np.array([5, 6, 7, 1, 2, 3.0])
    parts = truth, truth, np.c_[-scores, scores]
    assert Predictions(*parts, np.array([0, 0, 0, 1, 1, 1])).figures()["macro_auc"] == 1
    assert Predictions(*parts).figures()["macro_auc"] == pytest.approx(5 / 9)
