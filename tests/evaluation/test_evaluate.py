import json
import re
import shutil

import pytest
from builders import QUICK, cry, tone_corpus, write_table

import cry_classifier as api
from cry_classifier.common.errors import InputError, UsageError

HOSTILE = "<b>=[red]$\\x$"


def test_expectations_pass_and_fail(synthetic_workdir, tmp_path):
    command = ("evaluate", "--workdir", synthetic_workdir, "--json")
    (metrics,) = cry(*command).lines
    assert (metrics["protocol"], metrics["clips"]) == ("grouped", 36)
    (tmp_path / "same.json").write_text(json.dumps(metrics))
    assert cry(*command, "--expect", "same.json").code == 0
    for tolerance, code in ((0.11, 0), (0.09, 1)):
        (tmp_path / "e.yaml").write_text(
            f"accuracy: {metrics['accuracy'] - 0.1}\ntolerance: {tolerance}"
        )
        outcome = cry(*command, "--expect", "e.yaml")
        assert outcome.code == code
    assert "accuracy is" in outcome.err


@pytest.mark.parametrize(
    "text", ["tolerance: 1", "accuracy: 1\nmacro_f: 1", "accuracy: high", "accuracy:"]
)
def test_an_expectation_that_could_not_fail_is_refused(synthetic_workdir, tmp_path, text):
    (tmp_path / "e.yaml").write_text(text)
    with pytest.raises(UsageError, match=r"e\.yaml"):
        api.evaluate(workdir=synthetic_workdir, expect="e.yaml")


def test_other_data_is_scored_without_the_speakers_that_the_model_met(
    synthetic_workdir, synthetic_model
):
    table = synthetic_workdir / "data/cry-sources/synthetic/clips.csv"
    own = api.evaluate(workdir=synthetic_workdir).metrics
    other = api.evaluate(model=synthetic_model, source=table).metrics
    assert (other["confusion"], other["log_loss"]) == (own["confusion"], own["log_loss"])
    assert "Left out 144 clips" in other["notes"][-1]


def test_data_with_other_classes_gets_a_message(synthetic_model, tmp_path):
    tone_corpus(tmp_path / "own", speakers=1)
    with pytest.raises(InputError, match="classes that the model lacks"):
        api.evaluate(overrides=["clean.min_seconds=0"], model=synthetic_model, source="own")


def test_the_report_is_self_contained_says_its_limits_and_keeps_labels_as_text(tmp_path):
    rows = [
        [path, HOSTILE if label == "low" else label] for path, label, _ in tone_corpus(tmp_path)
    ]
    rows[0][1] = "rare"
    api.prepare("custom", QUICK, source=write_table(tmp_path / "clips.csv", rows, "path,label"))
    api.train()
    shown = cry("evaluate").out
    html = (tmp_path / "runs/001-custom/report.html").read_text()
    for text in (shown, html):
        assert "by recording, not by speaker" in text
        assert "left out of the averages: rare" in text
    assert HOSTILE in shown
    assert "<b>" not in html
    assert "&lt;b&gt;=[red]" in html
    assert re.findall(r'(?:src|href)="([^,"]*)', html) == ["data:image/png;base64"] * 3


def test_a_published_model_names_its_protocol_and_is_never_confident_or_picked(
    synthetic_workdir, tmp_path
):
    shutil.copytree(synthetic_workdir / "data/cry-sources/synthetic", tmp_path / "own")
    settings = [
        *QUICK,
        "train.epochs=6",
        "augment.protocol=published",
        "augment.split.validation=0",
    ]
    api.prepare("synthetic", settings, source="own/clips.csv")
    api.train()
    evaluation = api.evaluate()
    assert evaluation.metrics["accuracy"] > 0.9
    assert evaluation.metrics["confident_share"] == 0
    assert "published protocol" in evaluation.report.read_text()
    assert "bundled" in cry("predict", "own/synthetic-00-0.wav").err


def test_corrected_labels_are_scored_and_fail_an_expectation(tmp_path):
    rows = tone_corpus(tmp_path)
    prepared = api.prepare("custom", QUICK, source=write_table(tmp_path / "clips.csv", rows))
    api.train()
    before = api.evaluate().metrics
    (tmp_path / "e.yaml").write_text("accuracy: 0.5\ntolerance: 1")
    assert api.evaluate(expect="e.yaml").unmet == []

    wrong = next(clip.path for clip in prepared.extracted.kept("test") if clip.label == "low")
    corrected = [[path, "high" if path == wrong else label, group] for path, label, group in rows]
    write_table(tmp_path / "clips.csv", corrected)
    after = api.evaluate(expect="e.yaml")
    assert "1 of the model's clips" in after.unmet[0]
    assert after.metrics["per_class"]["high"]["clips"] == before["per_class"]["high"]["clips"] + 1


def test_a_change_to_the_split_column_alone_fails_an_expectation(tmp_path):
    rows = tone_corpus(tmp_path)

    def list_with(**held_out):
        with_splits = [[*row, held_out.get(row[2], "train")] for row in rows]
        return write_table(tmp_path / "clips.csv", with_splits, "path,label,group,split")

    api.prepare("custom", QUICK, source=list_with(s0="test"))
    api.train("linear")
    (tmp_path / "e.yaml").write_text("accuracy: 0.5\ntolerance: 1")
    assert api.evaluate(expect="e.yaml").unmet == []
    for splits, moved in (({"s1": "test"}, 8), ({}, 4), ({"s0": "test", "s2": "validation"}, 4)):
        list_with(**splits)
        (unmet,) = api.evaluate(expect="e.yaml").unmet
        assert f"{moved} of the model's clips have another label, group or split" in unmet
