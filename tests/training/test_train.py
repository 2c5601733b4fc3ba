import csv
import io
import json
import shutil
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
import torch
from builders import QUICK, write_table
from safetensors.torch import load_file

import cry_classifier as api
from cry_classifier.inference.voting import Tally
from cry_classifier.training import loop
from cry_classifier.training.classifier.distortion import distort
from cry_classifier.training.classifier.task import ClassifierTask


def weights(trained):
    return (trained.model / "weights.safetensors").read_bytes()


def test_the_network_learns_and_knows_it(synthetic_workdir):
    metrics = api.evaluate(workdir=synthetic_workdir).metrics
    assert metrics["balanced_accuracy"] > 0.9
    assert metrics["label"]["balanced_accuracy"] > 0.9
    assert metrics["confident_share"] > 0.8


def test_labels_shuffled_by_uploader_fall_to_chance(synthetic_workdir, tmp_path):
    """Each voice gets one arbitrary label, so only knowing the voice could beat chance."""
    shutil.copytree(synthetic_workdir / "data/cry-sources/synthetic", tmp_path / "own")
    rows = list(csv.reader((tmp_path / "own/clips.csv").read_text().splitlines()))[1:]
    voices = sorted({group for *_, group in rows})
    label_of = dict(
        zip(voices, np.random.default_rng(0).permutation(list("abc") * 10), strict=True)
    )
    table = write_table(tmp_path / "own/clips.csv", [[p, label_of[g], g] for p, _, g in rows])
    settings = [*QUICK, "train.epochs=20", "train.patience=null", "augment.split.test=0.4"]
    api.prepare("synthetic", settings, source=table)
    trained = api.train()
    metrics = api.evaluate().metrics
    assert trained.history[-1]["loss"] < 0.4, "it must have learnt the training voices by heart"
    assert metrics["intervals"]["balanced_accuracy"][0] <= 1 / 3
    assert metrics["balanced_accuracy"] < 0.6
    assert not trained.info.has_skill
    assert metrics["confident_share"] == 0


def test_a_run_repeats_exactly_and_never_replaces_another(prepared):
    first, second, other = api.train(), api.train(jobs=1), api.train(overrides=["seed=1"])
    assert [t.model.parent.name for t in (first, second, other)] == [
        "001-custom",
        "002-custom",
        "003-custom",
    ]
    assert weights(first) == weights(second) != weights(other)
    assert first.info == second.info
    assert api.evaluate(overrides=["seed=0"]).metrics["model"] == str(second.model)

    run = first.model.parent
    record = json.loads((run / "run.json").read_text())
    assert record["data_fingerprint"] == prepared.extracted.facts["fingerprint"]
    assert (record["seed"], record["versions"]["torch"]) == (0, version("torch"))
    assert api.load_config(run / "config.yaml").train == prepared.config.train
    assert json.loads((run / "history.json").read_text()) == first.history


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resumed_training_equals_uninterrupted(prepared, monkeypatch, optimizer):
    settings = ["train.epochs=3", f"train.optimizer={optimizer}"]
    whole = api.train(overrides=settings)
    epochs, train_epoch = [], loop._train_epoch

    def interrupted_once(*arguments):
        epochs.append(arguments[-1])
        loss = train_epoch(*arguments)
        if epochs == [1, 2]:
            raise KeyboardInterrupt
        return loss

    monkeypatch.setattr(loop, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        api.train(overrides=settings)
    resumed = api.train(overrides=settings)
    assert epochs == [1, 2, 2, 3]
    assert resumed.model.parent.name == "002-custom"
    assert weights(resumed) == weights(whole)


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    class Task:
        examples_per_epoch = 1
        losses = iter([3.0, 1.0, 2.0, 2.0, 0.0])

        def batches(self, *_):
            yield (np.ones((1, 1), "f4"),)

        def loss(self, network, batch):
            return network(batch).sum()

        def validate(self, network):
            return {"validation_loss": next(self.losses), "bias": network.bias.item()}

    network, config = torch.nn.Linear(1, 1), api.load_config(overrides=["train.patience=2"]).train
    history = loop.fit(network, Task(), config, 0, tmp_path)
    assert (len(history.epochs), history.best_epoch) == (4, 2)
    assert network.bias.item() == history.epochs[1]["bias"] != history.epochs[3]["bias"]


def test_fine_tuning_starts_from_the_model_and_remembers_whom_it_met(prepared, synthetic_model):
    start = api.Classifier.load(synthetic_model)
    tuned = api.train(overrides=["train.learning_rate=1e-9"], init=synthetic_model)
    assert tuned.info.classes == ["high", "low"]
    assert tuned.info.config["model"] == start.info.config["model"]
    assert set(tuned.info.seen) > set(start.info.seen)
    before, after = (load_file(m / "weights.safetensors") for m in (synthetic_model, tuned.model))
    torch.testing.assert_close(after["dense.0.weight"], before["dense.0.weight"])


def test_distortion_is_fresh_and_leaves_padding_zero():
    features, lengths = torch.randn(4, 2, 50, 40), torch.tensor([50, 30, 10, 1])
    config = api.load_config("custom").train.distort
    voters = torch.arange(50) < lengths[:, None]
    (first, new_lengths, new_voters), (second, *_) = (
        distort(features, lengths, voters, config, True) for _ in range(2)
    )
    assert new_voters.sum(dim=1).tolist() == new_lengths.tolist()
    assert not torch.equal(first[:, :, :5], second[:, :, :5])
    assert ((new_lengths - lengths).abs() <= 0.42 * lengths + 23).all()
    assert all(not clip[:, length:].any() for clip, length in zip(first, new_lengths, strict=True))


def test_the_voting_frames_move_with_the_sound():
    torch.manual_seed(0)
    voters = ((torch.arange(80) >= 30) & (torch.arange(80) < 45)).expand(32, -1)
    features = 20 * voters[:, None, :, None].float().expand(-1, 2, -1, 8)
    config = api.load_config("custom", ["train.distort={noise: 0, mask: 0}"]).train.distort
    moved, lengths, moved_voters = distort(features, torch.full((32,), 80), voters, config, False)
    loud = moved.mean(dim=(1, 3)) > 0.8
    assert len(set(lengths.tolist())) > 5
    assert (loud != moved_voters).sum(dim=1).max() <= 2


def test_the_loss_counts_only_the_frames_that_vote(prepared):
    clips = [replace(clip, cries=((0.1, 0.2),)) for clip in prepared.extracted.clips]
    config = api.load_config(overrides=["train.distort={crop: 0, stretch: 0, warp: 0, mask: 0}"])
    task = ClassifierTask(replace(prepared.extracted, clips=clips), config, io.BytesIO())
    batch = next(task.batches(None, 1, 4, np.random.default_rng(0)))
    logits = torch.zeros(*batch.voters.shape, 2, requires_grad=True)
    task.loss(lambda *_: (logits, None), *batch).backward()
    assert logits.grad[0, :, 0].nonzero().flatten().tolist() == list(range(6, 12))


def test_one_clip_of_a_rare_class_does_not_decide_early_stopping(prepared, monkeypatch):
    task = ClassifierTask(prepared.extracted, prepared.config, io.BytesIO())
    high, *_, low = sorted(task.data.kept("validation"), key=lambda clip: clip.label)
    task.data = replace(task.data, clips=[low] * 50 + [high])
    always_low = Tally.of(np.array([[0.001, 0.999]]))
    monkeypatch.setattr(task, "tallies", lambda _, clips: [always_low] * len(clips))
    assert task.validate(None)["validation_loss"] < -np.log(0.001) / 10


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"groups": 1}, "one speaker"), ({"named_groups": False}, "does not name every")],
)
def test_a_good_score_is_not_skill_without_new_named_speakers(synthetic_model, change, reason):
    info = api.Classifier.load(synthetic_model).info
    doubtful = info.model_copy(update={"skill": info.skill.model_copy(update=change)})
    assert (info.has_skill, doubtful.has_skill) == (True, False)
    assert reason in doubtful.verdict
