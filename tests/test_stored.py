"""What a release stored must open in every later one. Never regenerate these archives."""

from pathlib import Path

import pytest
from builders import crying, noise, own_recordings, save, tone

import cry_classifier as api
from cry_classifier.corpus.archives import unpack


@pytest.fixture(autouse=True)
def format_1(tmp_path):
    """A workdir of generated tones whose source is gone, and a model trained in it.

    Also a small detector, and a workdir that went through the first release's cry filter.
    """
    for name in ("format-1", "format-1-detector"):
        unpack(Path(__file__).parent / f"stored/{name}.tar.xz", tmp_path)


def test_the_model_predicts_as_it_did(tmp_path):
    (prediction,) = api.predict(
        save(tmp_path / "a.wav", tone(0.3, 300) + noise(0.3)), model="model"
    )
    assert prediction.probabilities == pytest.approx({"low": 0.879, "high": 0.121}, abs=1e-3)


def test_the_prepared_data_is_scored_and_trained_on():
    assert api.evaluate(model="model").metrics["log_loss"] == pytest.approx(0.1296, abs=1e-3)
    tuned = api.train(overrides=["train.epochs=1"], init="model")
    assert tuned.info.data == api.Classifier.load("model").info.data


def test_filtered_data_outlives_the_detector_that_filtered_it():
    trained = api.train(overrides=["train.epochs=1"], workdir="filtered")
    assert trained.info.data == "3b1a47a5369b6905"


def test_the_detector_detects_as_it_did_and_can_be_tuned(tmp_path):
    """The figures are those that release 0.1.0 gives for this sound."""
    (found,) = api.detect(save(tmp_path / "night.wav", crying(seed=50)), model="detector")
    assert [event.start for event in found.events] == [1.08, 2.56, 4.08]
    assert found.score == pytest.approx(0.8992, abs=1e-3)

    own_recordings(tmp_path / "own", 6)
    settings = ["public_data=false", "scenes.per_epoch=8", "train.epochs=1"]
    tuned = api.train_detector(
        overrides=settings, init="detector", audio=["own"], truth=api.Truth("own")
    )
    assert tuned.info.config["model"]["width"] == 8
