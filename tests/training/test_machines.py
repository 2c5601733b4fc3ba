"""Training on several processes, on other devices, and without the decoding libraries."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import QUICK
from safetensors.torch import load_file
from torch.torch_version import TorchVersion

import cry_classifier as api
from cry_classifier.common.errors import UsageError
from cry_classifier.config.networks import family_names
from cry_classifier.networks.families import build_network
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.process_group import ProcessGroup
from cry_classifier.training.runtime import choose_device

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

# Each process trains as a user's script would, and lists what it opened for writing in runs/.
WATCHED = """
import json, os, sys
import cry_classifier as cry

written = set()
def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.mkdir", "os.rename", "os.remove")) and "runs" in str(arguments[0]):
        written.add(str(arguments[0]))
sys.addaudithook(watch)
models = [str(cry.train(config, sys.argv[1:]).model) for config in ("plain.yaml", "tsesn")]
with open(f"rank{os.environ['RANK']}.json", "w") as report:
    json.dump({"models": models, "written": len(written)}, report)
"""


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    interface = "lo0" if sys.platform == "darwin" else "lo"
    return subprocess.run(
        [*launcher, *loopback, *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": interface},
        capture_output=True,
        text=True,
        timeout=200,
    )


def test_two_processes_learn_what_one_does_and_only_one_writes(prepared, tmp_path):
    """With no batch norm and no chance, the mean of two half batches is the whole batch."""
    (tmp_path / "plain.yaml").write_text("model: {family: conv-rnn, dropout: 0, units: 8}")
    (tmp_path / "watched.py").write_text(WATCHED)
    calm = "train.distort={crop: 0, pad: 0, stretch: 0, warp: 0, equalize: 0, noise: 0, mask: 0}"
    settings = [calm, "train.device=cpu", "train.optimizer=adamw"]
    result = torchrun("watched.py", *settings)
    assert result.returncode == 0, result.stderr

    leader, other = (json.loads(Path(f"rank{rank}.json").read_text()) for rank in (0, 1))
    assert leader["models"] == other["models"]
    assert leader["written"] > other["written"] == 0
    assert sorted(run.name for run in tmp_path.glob("runs/0*")) == ["001-plain", "002-tsesn"]
    assert json.loads(Path("runs/001-plain/run.json").read_text())["processes"] == 2
    for config, model in zip(("plain.yaml", "tsesn"), leader["models"], strict=True):
        alone = api.train(config, settings).model
        weights = [load_file(Path(folder, "weights.safetensors")) for folder in (model, alone)]
        torch.testing.assert_close(*weights, atol=5e-4, rtol=1e-3)


def test_the_command_answers_once_under_torchrun(prepared):
    settings = ["--set=train.batch_size=5", "--set=train.device=cpu", "--json"]
    result = torchrun("-m", "cry_cli", "train", "--config=conv-transformer", *settings)
    assert result.returncode == 0, result.stderr
    (line,) = map(json.loads, result.stdout.splitlines())
    assert api.Classifier.load(line["model"]).info.classes == ["high", "low"]
    assert result.stderr.count("Epoch 1/2") == 2, "once in pre-training, and once after"


def test_shares_are_equal_and_cover_the_batch():
    for size in (1, 2, 7, 9):
        shares = [ProcessGroup(rank, 3).share(np.arange(size)) for rank in range(3)]
        assert {len(share) for share in shares} == {-(-size // 3)}
        assert set(np.concatenate(shares)) == set(range(size))


def test_prepared_features_need_no_decoding_library(prepared):
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['av', 'soundfile', 'soxr', 'librosa', 'requests']))\n"
        "from cry_cli.main import main; main()"
    )
    for command in ("train", "evaluate"):
        subprocess.run([sys.executable, "-c", script, command], check=True)
    assert Path("runs/001-custom/metrics.json").is_file()


def test_features_kept_on_a_device_give_the_same_batches(tmp_path):
    data = api.prepare("synthetic", QUICK)
    task = ClassifierTask(
        data.extracted, api.load_config("custom", ["train.device=cpu"]), io.BytesIO()
    )
    network = build_network(task.config.model, 40, len(task.classes))
    from_file = list(task.batches(network, 1, 16, np.random.default_rng(0)))
    task.features.move_to(torch.device("cpu"))
    # A tensor made without naming a device would land on `meta`, and raise.
    with torch.device("meta"):
        resident = list(task.batches(network, 1, 16, np.random.default_rng(0)))
        distorted = task.distorted(*resident[0]).features
        loss = task.loss(network.eval(), *resident[0])
    assert distorted.is_cpu
    assert loss.isfinite()
    assert len(set(from_file[0][1].tolist())) > 1, "the batch must need padding"
    torch.testing.assert_close(resident, from_file, atol=0, rtol=0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_device_is_named(prepared):
    with pytest.raises(UsageError, match="no such device"):
        api.train(overrides=["train.device=cuda"])


def test_only_devices_that_are_known_to_work_are_used(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.9.1"))
    assert choose_device("auto").type == "cpu"
    with pytest.raises(UsageError, match="wrong gradients"):
        choose_device("mps")
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.14.0"))
    assert choose_device("mps").type == "mps"

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(UsageError, match="--nproc-per-node 1"):
        choose_device("auto")


@needs_cuda
@pytest.mark.parametrize("family", family_names())
def test_cuda_training_learns_and_repeats(prepared, family):
    first, second = (api.train(family, ["train.device=cuda", "train.epochs=12"]) for _ in range(2))
    assert first.history[-1]["validation_balanced_accuracy"] == 1
    assert len({(t.model / "weights.safetensors").read_bytes() for t in (first, second)}) == 1
