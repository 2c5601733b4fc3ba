"""What a release stored must open in every later one. Never regenerate these archives."""

from pathlib import Path

import pytest
from builders import noise, save, tone

import cry_classifier as api
from cry_classifier.corpus.archives import unpack


@pytest.fixture(autouse=True)
def format_1(tmp_path):
    """A workdir of generated tones whose source is gone, and a model trained in it."""
    unpack(Path(__file__).parent / "stored/format-1.tar.xz", tmp_path)


def test_the_model_predicts_as_it_did(tmp_path):
    (prediction,) = api.predict(
        save(tmp_path / "a.wav", tone(0.3, 300) + noise(0.3)), model="model"
    )
    assert prediction.probabilities == pytest.approx({"low": 0.879, "high": 0.121}, abs=1e-3)


def test_the_prepared_data_is_scored_and_trained_on():
    assert api.evaluate(model="model").metrics["log_loss"] == pytest.approx(0.1296, abs=1e-3)
    tuned = api.train(overrides=["train.epochs=1"], init="model")
    assert tuned.info.data == api.Classifier.load("model").info.data
