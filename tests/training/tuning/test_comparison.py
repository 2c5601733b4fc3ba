import numpy as np
import pytest

from cry_classifier import Agreement
from cry_classifier.training.tuning.comparison import compare
from cry_classifier.training.tuning.report import comparison_table, conclusions


def child(false_alarms, cries=20):
    found = cries + int(false_alarms)
    return Agreement(windows=100, true_windows=cries, shared_windows=cries, found_windows=found)


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        ([2, 3, 1, 4], "helped"),
        ([20, 22, 19, 25], "harmed"),
        ([10, 10, 10, 10], "did not help"),
        ([4, 25, 10, 12], "did not help"),
        ([0, 10, 10, 10], "too little to tell"),  # One child is no rule, however many windows.
        ([0, 0], "too little to tell"),
    ],
)
def test_the_outcome(after, outcome):
    assert compare([(child(10), child(count)) for count in after])["outcome"] == outcome


def test_a_few_cries_decide_nothing():
    assert compare([(child(10, 2), child(0, 2))] * 4)["outcome"] == "too little to tell"


def test_the_interval_covers_the_true_change_when_children_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        pairs = [(child(40), child(rng.binomial(80, rng.beta(2, 6)))) for _ in range(4)]
        low, high = compare(pairs)["agreement"]["window_false_alarm_share"]["change"]
        covered += low <= 0.25 - 0.5 <= high
    assert 180 <= covered < 200


def test_stretches_picked_by_hand_decide_nothing():
    def stretches(found):
        return Agreement(30, found, true_seconds=10, shared_seconds=found, true_events=10)

    pairs = [(stretches(0), stretches(found)) for found in (5, 6, 7)]
    assert compare(pairs)["outcome"] == "helped"
    picked = compare(pairs, hand_picked=True)
    assert picked["outcome"] == "too little to tell"
    assert "false_alarms_per_hour" not in picked["agreement"]
    *_, caveat, outcome = conclusions(picked | {"interval_units": 0})
    assert "decide nothing" in caveat
    assert "10 held-out audited windows with crying, and there are 0" in outcome


def test_no_interval_claims_certainty():
    figures = compare([(child(10), child(count)) for count in (1, 2, 3)])
    assert figures["agreement"]["window_recall"]["change"] is None
    assert ["window recall", "1.00", "1.00", "none"] in comparison_table(figures)
