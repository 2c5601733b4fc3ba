import json
from collections import Counter

import numpy as np
import pytest
from builders import cry, noise, save, tiny_encoder, tone, tone_corpus, write_table

import cry_classifier as api
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.comparison import candidates
from cry_classifier.training import loop

QUICK = [
    *("compare.folds=3", "compare.repeats=1", "compare.permutations=200"),
    *("evaluate.resamples=100", "train.epochs=2"),
]
SMALL = "model: {family: tsesn, units: 20}"


@pytest.fixture(autouse=True)
def small_config(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)


def prepare(tmp_path, rows=None, header="path,label,group", settings=()):
    table = write_table(tmp_path / "clips.csv", rows or tone_corpus(tmp_path, 9), header)
    return api.prepare("custom", [*QUICK, *settings], source=table)


def by_name(metrics):
    return {model["name"]: model for model in metrics["models"]}


def untimed(metrics):
    return [model | {"training_seconds": 0} for model in metrics["models"]]


def test_the_command_gives_a_table_json_and_a_report(tmp_path):
    # One tone of s0 is in step with the hop, which puts it on the SVM's boundary.
    prepare(tmp_path, [row for row in tone_corpus(tmp_path, 10) if row[2] != "s0"])
    (tmp_path / "a&b.yaml").write_text(SMALL)
    table = cry("compare", "small.yaml", "--config", "a&b.yaml", "--repeats", 2)
    assert table.code == 0
    assert all(name in table.out for name in ("most frequent class", "MFCC + SVM", "small", "a&b"))

    (line,) = cry("compare", "small.yaml", "-c", "a&b.yaml", "--repeats", 2, "--json").lines
    assert (line["folds"], line["clips"], line["groups"]) == (6, 36, 9)
    guess, svm, small, twin = line["models"]
    assert (guess["balanced_accuracy"], guess["macro_auc"], guess["p_value"]) == (0.5, 0.5, 1)
    assert svm["balanced_accuracy"] == 1
    # The exact binomial bound for 36 clips, which a second repeat does not make 72.
    assert svm["intervals"]["balanced_accuracy"] == [0.9026, 1]
    assert guess["intervals"]["gain_over_svm"] == [-0.5974, -0.4026]
    assert small["gain_over_svm"] == pytest.approx(small["balanced_accuracy"] - 1, abs=1e-3)
    assert small["p_value"] < small["corrected_p_value"] < 0.05
    assert small["parameters"] == 2 * (1 + 80 + 20)
    assert small["by_fold"] == twin["by_fold"]
    run = tmp_path / "runs/002-compare"
    assert json.loads((run / "comparison.json").read_text())["models"] == line["models"]
    assert "a&amp;b" in (run / "report.html").read_text("utf-8")
    assert cry("evaluate").code == 2, "a comparison is not a model"


def test_every_fold_keeps_its_test_groups_from_training_validation_and_copies(
    tmp_path, monkeypatch
):
    prepare(tmp_path, settings=["augment.per_class=20"])
    seen, extract = [], candidates.extract
    monkeypatch.setattr(candidates, "extract", lambda *a: seen.append(extract(*a)) or seen[-1])
    (tmp_path / "other.yaml").write_text(f"{SMALL}\nseed: 5")
    api.compare(["small.yaml", "other.yaml"], ["compare.repeats=2"])

    assert len(seen) == 12
    for data, twin in zip(seen[::2], seen[1::2], strict=True):
        assert data.clips == twin.clips
        assert set(Counter(g for g, _ in {(c.group, c.split) for c in data.clips}).values()) == {1}
        assert {clip.split for clip in data.clips if clip.copy_of} == {"train"}
        assert data.kept("validation")
    tests = [frozenset(clip.id for clip in data.kept("test")) for data in seen[::2]]
    assert list(Counter(clip for test in tests for clip in test).values()) == [2] * 36
    assert set(tests[:3]) != set(tests[3:])


def test_a_label_that_only_names_the_voice_stays_at_chance_unless_the_protocol_leaks(tmp_path):
    rng, rows = np.random.default_rng(1), []
    for voice, label in enumerate(rng.permutation(["a", "b"] * 12)):
        audio = sum(tone(0.2, hertz) for hertz in rng.uniform(200, 3500, 3)) / 3
        for take in range(4):
            save(tmp_path / f"{voice}-{take}.wav", audio + noise(0.2, seed=len(rows)))
            rows.append([f"{voice}-{take}.wav", label, f"v{voice}"])
    prepare(tmp_path, rows)
    for model in api.compare("small.yaml").metrics["models"]:
        assert model["p_value"] > 0.05
        assert model["intervals"]["macro_auc"][0] <= 0.5
    leaky = api.compare("small.yaml", ["augment.protocol=published"]).metrics
    assert by_name(leaky)["MFCC + SVM"]["balanced_accuracy"] > 0.9
    assert "measures memory" in " ".join(leaky["notes"])


def test_an_interrupted_comparison_resumes_mid_fold_with_the_same_result(tmp_path, monkeypatch):
    prepare(tmp_path)
    epochs, train_epoch = [], loop._train_epoch

    def interrupted_once(*arguments):
        epochs.append(arguments[-1])
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return train_epoch(*arguments)

    monkeypatch.setattr(loop, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        api.compare()
    resumed = api.compare()
    assert epochs == [1, 2, 1, 2, 2, 1, 2]
    assert resumed.report.parent.name == "001-compare"

    api.prepare("custom", QUICK, source="clips.csv", workdir="afresh")
    assert untimed(api.compare(workdir="afresh").metrics) == untimed(resumed.metrics)
    epochs[:] = [0] * 9
    api.compare(overrides=["train.learning_rate=0.001", "compare.max_folds=1"])
    assert epochs[9:] == [1, 2], "another config must not be served the stored answers"


def test_the_sources_test_split_stays_sealed_and_a_rare_class_is_survived(tmp_path):
    rows = [[*row, "test" if row[2] == "s0" else "train"] for row in tone_corpus(tmp_path, 7)]
    save(tmp_path / "rare.wav", tone(0.3, 800))
    prepare(tmp_path, [*rows, ["rare.wav", "rare", "s1", "train"]], "path,label,group,split")
    metrics = api.compare("small.yaml", ["compare.folds=50"]).metrics
    assert (metrics["clips"], metrics["groups"], metrics["folds"]) == (25, 6, 6)
    assert by_name(metrics)["MFCC + SVM"]["balanced_accuracy"] == pytest.approx(2 / 3, abs=1e-3)
    assert "own test split" in metrics["notes"][-1]


def test_what_cannot_be_compared_is_refused(tmp_path):
    api.download("custom", source=write_table(tmp_path / "clips.csv", tone_corpus(tmp_path, 2)))
    with pytest.raises(InputError, match="3 or more groups"):
        api.compare()
    with pytest.raises(UsageError, match="Compare the others separately"):
        api.compare(["custom", "published"])
    with pytest.raises(UsageError, match="Did you mean 'lrcn'"):
        api.compare(["gru", "lrnc"])


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_a_pretrained_encoder_joins_with_a_linear_head(tmp_path, kind):
    tiny_encoder("encoder", kind)
    prepare(tmp_path)
    probe = by_name(api.compare(encoders=["encoder"]).metrics)["encoder"]
    assert probe["macro_auc"] > 0.9
    assert probe["parameters"] == 2 * (2 * 2 * 16 + 1), "two classes, statistics and layers"
    (tmp_path / "empty").mkdir()
    with pytest.raises(UsageError, match="Could not load 'empty'"):
        api.compare(encoders=["empty"])
