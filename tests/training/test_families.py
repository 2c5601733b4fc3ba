import pytest
from builders import MODELS

import cry_classifier as api
from cry_classifier.config.networks import FAMILY_NAMES


@pytest.mark.parametrize("name", [*FAMILY_NAMES, "additive", "bigru"])
def test_each_family_learns_exports_and_predicts(prepared, name):
    trained = api.train(name, ["train.epochs=6", "train.batch_size=8", "train.optimizer=adamw"])
    assert trained.info.data == prepared.extracted.key
    assert trained.info.config["model"] == api.load_config(name).model.model_dump(mode="json")
    found = api.predict(["low/s0-0.wav", "high/s0-0.wav"], model=trained.model)
    assert [prediction.vote for prediction in found] == ["low", "high"]
    assert api.evaluate(name).metrics["accuracy"] == 1


@pytest.mark.parametrize("name", ["tsesn", "conv-transformer"])
def test_a_model_is_fine_tuned_in_its_own_family_whatever_the_config(prepared, name):
    start = api.train(name, ["train.epochs=1"])
    tuned = api.train("lrcn", ["train.epochs=1"], init=start.model)
    assert tuned.info.config["model"] == start.info.config["model"]
    assert not (tuned.model.parent / "pretraining").exists()
    assert not list(start.model.parent.rglob("checkpoint*"))


def test_a_shipped_model_is_the_same_network_over_any_prepared_config(prepared):
    for name in MODELS:
        config = api.augment(name).config
        assert (config.model, config.extract) == (
            api.load_config(name).model,
            prepared.config.extract,
        )
