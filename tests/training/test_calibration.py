import numpy as np
import pytest

from cry_classifier.inference.voting import calibrated
from cry_classifier.training.classifier.calibration import fit_evidence_weight, measure_skill

EVEN, BASE = np.full(3, 1 / 3), np.array([0.7, 0.2, 0.1])


def speakers(clips, each=1):
    return [str(clip // each) for clip in range(clips)]


@pytest.mark.parametrize("spread", [0.02, 1])
def test_useless_networks_on_small_validation_sets_get_no_weight(spread):
    """A speaker's clips share a class and sound alike."""
    rng, weights = np.random.default_rng(0), []
    for _ in range(40):
        logits = rng.normal(0, spread, (30, 3)).repeat(3, axis=0)
        means = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        targets = rng.choice(3, 30, p=BASE).repeat(3)
        weights.append(fit_evidence_weight(means, targets, speakers(90, 3), EVEN, BASE))
    assert np.count_nonzero(weights) <= 3


def test_a_useless_network_earns_the_base_rates():
    rng = np.random.default_rng(0)
    means, targets = rng.dirichlet(np.ones(3), 3000), rng.choice(3, 3000, p=BASE)
    assert fit_evidence_weight(means, targets, speakers(3000), EVEN, BASE) == 0
    np.testing.assert_allclose(calibrated(means[0], 0, EVEN, BASE), BASE)


def test_an_overconfident_network_is_tempered():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet(np.ones(3), 3000)
    targets = np.array([rng.choice(3, p=row) for row in calibrated(honest, 1, EVEN, BASE)])
    assert fit_evidence_weight(honest**2, targets, speakers(3000), EVEN, BASE) == pytest.approx(
        0.5, abs=0.05
    )


def test_a_gain_that_rests_on_one_uploader_is_no_skill():
    targets = np.array([2] * 100 + [0] * 9)
    probabilities = np.array([[0.05, 0.05, 0.9]] * 100 + [[0.6, 0.3, 0.1]] * 9)
    skill = measure_skill(probabilities, targets, ["prolific"] * 100 + list("abcdefghi"), BASE, 500)
    assert skill.gain > 1
    assert skill.lower_bound < 0


def test_two_speakers_with_one_class_each_prove_nothing():
    targets = np.repeat([1, 2], 30)
    skill = measure_skill(np.eye(3)[targets], targets, list(map(str, targets)), BASE, 500)
    assert skill.lower_bound is None
