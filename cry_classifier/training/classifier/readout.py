"""Fitting an echo state network's readout in closed form."""

import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from cry_classifier.common.progress import track
from cry_classifier.common.storage import write_json
from cry_classifier.networks.tsesn import RidgeReadout, TsesnNetwork
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.loop import History
from cry_classifier.training.runtime import seed_torch, training_runtime

BATCH = 64
SHARPNESS = 8.0  # Turns outputs of about 0 to 1 into logits. Calibration corrects it.


@torch.no_grad()
def fit_readout(network: TsesnNetwork, task: ClassifierTask, run: Path) -> History:
    """Ridge regression of each sounding frame onto its clip's class."""
    config, head, started = network.config, network.head, time.perf_counter()
    readout = RidgeReadout(head.in_features, head.out_features)
    passes = config.passes if any(task.config.train.distort.model_dump().values()) else 1
    network.to(task.device).eval()
    with training_runtime(task.device):
        for number in track(range(1, passes + 1), "Fitting the readout", passes):
            seed_torch(task.config.seed, number)
            rng = np.random.default_rng([task.config.seed, number])
            for features, lengths, targets in task.batches(network, number, BATCH, rng):
                features, lengths = task.distorted(
                    features.to(task.device), lengths.to(task.device)
                )
                rows, sounding = network.read(features, lengths)
                real = sounding.dt > 0
                labels = targets[:, None].expand_as(real)[real]
                wanted = F.one_hot(labels, head.out_features)
                readout.add(rows[real], wanted, task.class_weights[labels])
        weight, bias = readout.solve(config.ridge * readout.count)
        head.weight.copy_(SHARPNESS * weight)
        head.bias.copy_(SHARPNESS * bias)
        figures = {"loss": readout.error(weight, bias), **task.validate(network)}
    epochs = [{"epoch": 1, **figures, "seconds": round(time.perf_counter() - started, 2)}]
    write_json(run / "history.json", epochs)
    network.cpu()
    return History(1, None, epochs)
