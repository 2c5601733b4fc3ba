import shutil
from pathlib import Path

import pytest
from builders import MODELS

import cry_classifier as api
from cry_classifier import networks
from cry_classifier.config import loading
from cry_classifier.config.networks import family_names


@pytest.mark.parametrize("name", [*family_names(), "additive", "bigru"])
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


NEW_NETWORK = """
from torch import nn
from cry_classifier.networks.base import FrameClassifier, valid_frames

class Perceptron(FrameClassifier):
    def __init__(self, config, bands, classes):
        super().__init__()
        self.hidden = nn.Linear(bands, config.widths[0], bias=config.bias)
        self.head, self.gain = nn.Linear(config.widths[0], classes), config.gain

    def forward(self, features, lengths):
        logits = self.gain * self.head(self.hidden(features[:, 0]).relu())
        return logits, valid_frames(lengths, features.shape[2]).float()
"""


def test_a_new_network_is_one_file_and_one_yaml_file(prepared, tmp_path, monkeypatch):
    configs = shutil.copytree(Path(str(loading.SHIPPED / "default.yaml")).parent, tmp_path / "c")
    (configs / "my-mlp.yaml").write_text(
        "model: {family: my-mlp, widths: [8], bias: true, gain: 1.0}"
    )
    (tmp_path / "my_mlp.py").write_text(NEW_NETWORK)
    monkeypatch.setattr(loading, "SHIPPED", configs)
    monkeypatch.setattr(networks, "__path__", [*networks.__path__, str(tmp_path)])

    trained = api.train("my-mlp", ["train.epochs=8", "model.gain=2.5", "model.bias=no"])
    assert trained.info.config["model"] == {
        "family": "my-mlp",
        "widths": [8],
        "bias": False,
        "gain": 2.5,
    }
    assert api.evaluate().metrics["accuracy"] == 1
    with pytest.raises(api.CryError, match=r"model\.widths\.0: Input should be a valid integer"):
        api.load_config("my-mlp", ["model.widths=[wide]"])
    with pytest.raises(api.CryError, match=r"Did you mean 'model\.gain'"):
        api.load_config("my-mlp", ["model.gian=2"])
