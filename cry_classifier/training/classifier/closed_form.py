"""Fitting a network whose weights are solved for."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from cry_classifier.common.progress import track
from cry_classifier.common.storage import write_json
from cry_classifier.networks.base import Batch, ClosedFormClassifier
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.loop import History
from cry_classifier.training.runtime import seed_torch

BATCH_SIZE = 64


@torch.no_grad()
def solve(network: ClosedFormClassifier, task: ClassifierTask, run: Path) -> History:
    """The counterpart of the training loop. Its history has one epoch."""
    started, seed = time.perf_counter(), task.config.seed
    passes = network.passes if any(task.config.train.distort.model_dump().values()) else 1

    def batches() -> Iterator[Batch]:
        for number in track(range(1, passes + 1), "Fitting", passes):
            seed_torch(seed, number)
            rng = np.random.default_rng([seed, number])
            for batch in task.batches(network, number, BATCH_SIZE, rng):
                yield task.distorted(*batch)

    network.to(task.device).eval()
    figures = {"loss": network.solve(batches(), task.class_weights), **task.validate(network)}
    epochs = [{"epoch": 1, **figures, "seconds": round(time.perf_counter() - started, 2)}]
    write_json(run / "history.json", epochs)
    network.cpu()
    return History(1, None, epochs)
