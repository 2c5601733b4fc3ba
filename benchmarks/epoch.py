"""Prints the seconds and peak MB of one training epoch on a workdir's prepared data.

python epoch.py cry|plain WORKDIR

It uses a GPU if there is one. A first epoch then warms the card up, and the second is timed.
"""

import io
import resource
import sys
import time

import numpy as np
import torch
from baselines import plain
from cry_cli.heap import keep_freed_memory
from torch.nn import functional as F

import cry_classifier as cry
from cry_classifier.config.pipeline import from_layers
from cry_classifier.networks.families import build_network
from cry_classifier.training import loop
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.optimizers import make_optimizer
from cry_classifier.training.runtime import training_runtime

BATCH_SIZE = 64


def our_epoch(task: ClassifierTask):
    keep_freed_memory()
    config = task.config
    network = build_network(config.model, 40, 9).to(task.device)
    optimizer = make_optimizer(network, config.train)

    def run() -> None:
        with training_runtime(task.device):
            loop._train_epoch(network, task, optimizer, config.train, config.seed, 1)

    return run


def plain_epoch(task: ClassifierTask):
    network = plain.Network().to(task.device)
    optimizer = torch.optim.Adam(network.parameters())
    batches = [
        [F.pad(clips, (0, 0, 0, plain.FRAMES - clips.shape[2])).cpu(), lengths.cpu(), targets]
        for clips, lengths, _, targets in task.batches(
            network, 1, BATCH_SIZE, np.random.default_rng(0)
        )
    ]
    return lambda: plain.train_epoch(network, optimizer, batches, task.device)


def main(kind: str, workdir: str) -> None:
    prepared = cry.extract(workdir=workdir)
    config = from_layers(prepared.config.model_dump(), {"train": {"batch_size": BATCH_SIZE}})
    task = ClassifierTask(prepared.extracted, config, io.BytesIO())
    epoch = {"cry": our_epoch, "plain": plain_epoch}[kind](task)
    if task.device.type != "cpu":
        epoch()
    started = time.perf_counter()
    epoch()  # Both end by reading the loss, which waits for the device.
    print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
