from pathlib import Path

import numpy as np
import pytest

import cry_classifier as api
from cry_classifier.corpus.manifest import Clip
from cry_classifier.evaluation.expectation import Expectation
from cry_classifier.evaluation.summary import summarise_model
from cry_classifier.inference.voting import Tally

GROUPED = Path(__file__).parents[2] / ".ci/expected/grouped.yaml"


@pytest.mark.parametrize("always", range(9))
def test_no_constant_classifier_meets_the_figures_of_the_real_corpus(always):
    info = api.Classifier.load().info
    labels = np.repeat(info.classes, np.ceil(100 * np.array(info.base_rates)).astype(int))
    clips = [Clip(str(n), "", label, group=str(n)) for n, label in enumerate(labels)]
    vote = Tally.of(np.full((1, 9), 0.11) + 0.01 * np.eye(9)[always])
    summary = summarise_model(info, clips, [vote] * len(clips), 100)
    assert any("top_vote_share is 1.0" in line for line in Expectation.read(GROUPED).unmet(summary))


def test_the_tolerance_does_not_widen_a_range(tmp_path):
    (path := tmp_path / "e.yaml").write_text("accuracy: [0.2, 0.4]\nmacro_f1: 0.5\ntolerance: 0.1")
    expectation = Expectation.read(path)
    assert expectation.unmet({"accuracy": 0.4, "macro_f1": 0.6}) == []
    assert expectation.unmet({"accuracy": 0.41, "macro_f1": 0.39}) == [
        "accuracy is 0.41, expected 0.2 to 0.4",
        "macro_f1 is 0.39, expected 0.4 to 0.6",
    ]
