import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from builders import cry

import cry_classifier as api
from cry_classifier.common import errors
from cry_classifier.config.loading import shipped_names

ROOT = Path(__file__).parents[2]
TRAINING_ONLY = {"torch", "librosa", "sklearn", "scipy", "onnx", "requests", "jinja2"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cry_cli", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_inference_imports_nothing_from_training(cry_wav):
    for command in ("predict", "detect"):
        modules = imported_by(command, cry_wav)
        assert "onnxruntime" in modules
        assert not modules & (TRAINING_ONLY | {"cry_classifier.training", "cry_classifier.corpus"})


def test_help_imports_no_heavy_library():
    assert not imported_by("--help") & {"numpy", "pydantic", "rich"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "Run `cry prepare`"),
        (["evaluate"], "Run `cry train`"),
        (["prepare", "--set", "train.epocs=1"], "Did you mean 'train.epochs'"),
        (["prepare", "--config", "detector"], "cry train-detector"),
        (["prepare", "--source", "nowhere"], "not a folder"),
        (["predict", "a.wav", "--model", "nowhere"], "not a model folder"),
        (["predict", "a.wav", "--json", "--csv"], "one format"),
        (["detect", "a.wav", "--threshold", "50"], "at most 1"),
        (["config", "nothing"], "neither a config file"),
    ],
)
def test_bad_usage_exits_2_with_a_way_out(arguments, message):
    outcome = cry(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("command", ["prepare", "train", "evaluate", "train-detector"])
def test_a_command_that_needs_the_extra_says_how_to_get_it(monkeypatch, command):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    outcome = cry(command)
    assert (outcome.code, 'pip install ".[train]"' in outcome.err) == (2, True)


def test_every_public_name_is_documented():
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    for name in api.__all__:
        assert getattr(api, name).__doc__
        assert f"`{name}" in manual


def test_the_wheel_holds_two_packages_with_the_configs_and_models(tmp_path):
    for name in ("cli", "configs", "cry_classifier"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "-wn"], check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).namelist())
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {
        "cry_classifier",
        "cry_cli",
    }
    assert {f"cry_classifier/configs/{name}.yaml" for name in shipped_names()} <= names
    source = (
        path for path in (ROOT / "cry_classifier").rglob("*.*") if "__pycache__" not in path.parts
    )
    assert {path.relative_to(ROOT).as_posix() for path in source} <= names
