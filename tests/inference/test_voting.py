import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier import Classifier
from cry_classifier.inference.classifier import Skill, voting_frames
from cry_classifier.inference.voting import Tally


def test_the_majority_beats_the_larger_probability():
    assert Tally.of(np.array([[0.51, 0.49], [0.51, 0.49], [0.0, 1.0]])).winner == 0


def test_a_tie_goes_to_the_more_probable():
    assert Tally.of(np.array([[0.5, 0.1, 0.4], [0.0, 0.55, 0.45]])).winner == 1


@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 39))
def test_neither_order_nor_windows_change_the_vote(seed, count, cut):
    rng = np.random.default_rng(seed)
    frames = rng.dirichlet(np.ones(4), count)
    whole = Tally.of(frames)
    first, second = (Tally.of(part) for part in np.split(rng.permutation(frames), [cut]))
    assert (first + second).winner == whole.winner
    assert whole.votes[whole.winner] == whole.votes.max()
    assert whole.votes.sum() == count


def test_only_cry_frames_vote():
    frames = np.array([[1.0, 0.0]] * 8 + [[0.0, 1.0]] * 2)
    assert Tally.of(frames[voting_frames([(0.8, 1.0)], 10, 0.1)]).votes.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("changes", "votes", "top", "confident"),
    [
        ({}, [9, 1, 0], 0.85, True),
        ({}, [9, 1, 0], 0.75, False),
        ({}, [1, 9, 0], 0.85, False),
        ({"protocol": "published"}, [9, 1, 0], 0.85, False),
        ({"skill": Skill(gain=1, lower_bound=-0.01, clips=99, groups=9)}, [9, 1, 0], 0.85, False),
    ],
)
def test_confidence_needs_every_condition(synthetic_model, changes, votes, top, confident):
    even = {"evidence_weight": 1, "base_rates": [1 / 3] * 3, "trained_rates": [1 / 3] * 3}
    info = Classifier.load(synthetic_model).info.model_copy(update=even | changes)
    assert info.is_confident(Tally(np.array(votes), 10 * np.array([top, 1 - top, 0]))) is confident
