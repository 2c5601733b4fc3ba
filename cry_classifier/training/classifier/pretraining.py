"""Pre-training a network on the training clips, without their labels."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from cry_classifier.common.units import Seconds
from cry_classifier.networks.base import FrameClassifier, PretextTask
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.loop import Figures, fit

log = logging.getLogger(__name__)


def pretrain(network: FrameClassifier, task: ClassifierTask, run: Path) -> Seconds:
    """Train on the network's pretext task, if it has one. Returns the time taken."""
    if (pretext := network.pretext_task()) is None:
        return 0.0
    log.info("Pre-training the encoder")
    config = task.config.train.model_copy(update={"epochs": pretext.epochs, "patience": None})
    unlabelled = _UnlabelledTask(pretext, task)
    return fit(pretext.network, unlabelled, config, task.config.seed, run / "pretraining").seconds


class _UnlabelledTask:
    def __init__(self, pretext: PretextTask, clips: ClassifierTask) -> None:
        self._pretext, self._clips = pretext, clips
        self.examples_per_epoch = clips.examples_per_epoch

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Tensor, ...]]:
        for batch in self._clips.batches(network, epoch, size, rng):
            yield self._pretext.batch(batch.features, batch.lengths, rng)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        return self._pretext.loss(network, *batch)

    def validate(self, network: nn.Module) -> Figures:
        return {}
