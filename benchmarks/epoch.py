"""Prints the seconds and peak MB of one training epoch on a workdir's prepared data.

python epoch.py cry|plain WORKDIR
"""

import io
import resource
import sys
import time

import numpy as np
import torch
from baselines import plain

import cry_classifier as cry
from cry_classifier.networks.reference import ReferenceNetwork
from cry_classifier.training import loop
from cry_classifier.training.optimizers import make_optimizer
from cry_classifier.training.runtime import training_runtime
from cry_classifier.training.task import ClassifierTask


def main(kind: str, workdir: str) -> None:
    prepared = cry.extract(workdir=workdir)
    config, task = (
        prepared.config,
        ClassifierTask(prepared.extracted, prepared.config, io.BytesIO()),
    )
    network = ReferenceNetwork(config.model, 40, 9) if kind == "cry" else plain.Network()
    optimizer = make_optimizer(network, config.train)
    batches = [
        (np.pad(features, ((0, 0), (0, 0), (0, plain.FRAMES - features.shape[2]), (0, 0))), *rest)
        for features, *rest in task.batches(network, 1, 64, np.random.default_rng(0))
    ]
    started = time.perf_counter()
    if kind == "cry":
        with training_runtime(torch.device("cpu")):
            loop._train_epoch(network, task, optimizer, config.train, config.seed, 1)
    else:
        plain.train_epoch(network, optimizer, [tuple(map(torch.from_numpy, b)) for b in batches])
    print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
