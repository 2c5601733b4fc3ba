import re
import subprocess
import sys

import pytest

from cry_classifier import load_config
from cry_classifier.common.errors import UsageError
from cry_classifier.config.loading import shipped_names, shipped_text


@pytest.mark.parametrize("name", [name for name in shipped_names() if "detector" not in name])
def test_a_printed_config_equals_the_shipped_one(tmp_path, name):
    (path := tmp_path / f"{name}.yaml").write_text(shipped_text(name), "utf-8")
    assert load_config(path) == load_config(name)


def test_the_default_keeps_uploaders_apart():
    assert load_config().augment.protocol == "grouped"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epocs=2", "unknown key 'train.epocs'. Did you mean 'train.epochs'?"),
        ("epochs=2", "Did you mean 'train.epochs'?"),
        ("trian.epochs=2", "Did you mean 'train'?"),
        ("train.epochs=0", "train.epochs: Input should be greater than or equal to 1"),
        ("train.epochs=true", "train.epochs"),
        ("train.learning_rate=nan", "train.learning_rate"),
        ("model.cell=rnn", "'lstm' or 'gru'"),
        ("augment.split.test=0.8", "at most 0.9"),
        ("train.epochs", "not KEY=VALUE"),
        ("model.family=lrnc", "Did you mean 'lrcn'"),
        ("model={family: lrcn, cell: gru}", "unknown key 'model.cell'"),
        ("model={family: lrcn, units: 0}", "model.units: Input should be greater"),
        ("model={family: conv-transformer, heads: 5}", "multiple of heads"),
        ("seed=[1", "not valid YAML"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load_config(overrides=[override])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_people_write_it(tmp_path, encoding):
    text = "clean:\r\ntrain:\r\n  learning_rate: 1e-3\r\n  epochs: 010\r\n  class_weights: yes\r\n"
    text += "augment:\r\n  per_class: {no: 5, NA: 6, 01: 7}\r\n"
    (path := tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    config = load_config(path)
    assert (config.train.learning_rate, config.train.epochs) == (0.001, 10)
    assert config.train.class_weights is True
    assert config.augment.per_class == {"no": 5, "NA": 6, "01": 7}
    assert config.clean == load_config().clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epochs: 1}\ntrain: {batch_size: 2}", "'train' is given twice"),
        ("My experiment\nseed: 1", "line 2"),
        ("extends: mine.yaml", "extends itself"),
        ("seed: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_config("mine.yaml")


def test_a_config_can_extend_another(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: custom\ntrain: {epochs: 3}")
    config = load_config("mine.yaml")
    assert (config.name, config.train.epochs, config.clean.cry_filter) == ("mine", 3, False)


def test_naming_a_family_starts_the_model_afresh_whatever_the_order():
    model = load_config("custom", ["model.units=7", "model.family=tsgru"]).model
    assert model == load_config("tsgru", ["model.units=7"]).model
    assert load_config("custom", ["model.family=reference"]).model == load_config().model


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'published'"):
        load_config("publised")


def test_checking_a_config_loads_no_torch():
    script = "import sys, cry_classifier as cry; cry.load_config('lrcn'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pydantic" in modules
    assert "torch" not in modules
