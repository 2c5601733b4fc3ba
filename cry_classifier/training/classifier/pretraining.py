"""Pre-training a convolutional transformer's encoder to predict a clip's next patches."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.units import Seconds
from cry_classifier.networks.conv_transformer import ConvTransformerNetwork
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.loop import Figures, fit

log = logging.getLogger(__name__)

MAX_PATCHES = 20  # ten in and ten out, as published


def pretrain(network: ConvTransformerNetwork, task: ClassifierTask, run: Path) -> Seconds:
    """It sees the training split alone, and none of its labels. Returns the time taken."""
    if not (epochs := network.config.pretrain_epochs):
        return 0.0
    log.info("Pre-training the encoder")
    settings = task.config.train.model_copy(update={"epochs": epochs, "patience": None})
    predictor, patches = network.predictor(), NextPatchTask(network, task)
    return fit(predictor, patches, settings, task.config.seed, run / "pretraining").seconds


class NextPatchTask:
    def __init__(self, network: ConvTransformerNetwork, clips: ClassifierTask) -> None:
        self._patches, self._clips = network.patches, clips
        self.examples_per_epoch = clips.examples_per_epoch

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Tensor, ...]]:
        for features, lengths, _ in self._clips.batches(network, epoch, size, rng):
            images, real = self._patches(features, lengths)
            if images.shape[1] < 2:
                images, real = F.pad(images, (0,) * 7 + (1,)), F.pad(real, (0, 1))
            usual = max(int(real.sum(dim=1).float().mean()), 2)
            count = min(usual, MAX_PATCHES)
            # Every process draws once, whatever its batch, to keep their generators alike.
            first = int(rng.random() * (usual - count + 1))
            cut, stop = first + count // 2, first + count
            yield images[:, first:cut], images[:, cut:stop], real[:, cut:stop]

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        past, future, real = batch
        errors = (network(past, future).float() - future).square().mean(dim=(2, 3, 4))
        return (errors * real).sum() / real.sum().clamp(min=1)

    def validate(self, network: nn.Module) -> Figures:
        return {}
