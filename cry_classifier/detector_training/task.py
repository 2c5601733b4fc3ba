"""What the training loop needs to fit a detector."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.recipe import Recipe
from cry_classifier.detector_training.scenes import SceneMixer
from cry_classifier.detector_training.sounds import Sound
from cry_classifier.features import MelFrontEnd
from cry_classifier.networks.detector import sustained
from cry_classifier.training.loop import Figures
from cry_classifier.units import Array

PEAK_WEIGHT = 0.3
VALIDATION_SHARE = 0.25  # of an epoch's scenes


class DetectorTask:
    def __init__(
        self,
        train: Sequence[Sound],
        validation: Sequence[Sound],
        recipe: Recipe,
        front_end: MelFrontEnd,
    ) -> None:
        self.examples_per_epoch = recipe.scenes.per_epoch
        self._mixer = SceneMixer(train, recipe.scenes, front_end)
        count = max(round(VALIDATION_SHARE * self.examples_per_epoch), 64)
        mixer = SceneMixer(validation, recipe.scenes, front_end)
        self._held_out = list(_batches(mixer, count, 64, np.random.default_rng(recipe.seed)))

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[tuple[Array, ...]]:
        return _batches(self._mixer, self.examples_per_epoch, size, rng)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        log_mel, is_cry = batch
        return _loss(network(log_mel).float(), is_cry.float())

    def validate(self, network: nn.Module) -> Figures:
        device = next(network.parameters()).device
        logits = torch.cat(
            [network(torch.from_numpy(x).to(device)).cpu() for x, _ in self._held_out]
        )
        is_cry = torch.from_numpy(np.concatenate([y for _, y in self._held_out])).float()
        return {
            "validation_loss": _loss(logits, is_cry).item(),
            "validation_average_precision": average_precision_score(is_cry.amax(1), _peak(logits)),
        }


def _batches(
    mixer: SceneMixer, count: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Array, ...]]:
    for first in range(0, count, size):
        scenes = [mixer.scene(rng) for _ in range(min(size, count - first))]
        yield tuple(np.stack(part) for part in zip(*scenes, strict=True))


def _peak(frames: Tensor) -> Tensor:
    return sustained(frames).amax(dim=1)


def _loss(logits: Tensor, is_cry: Tensor) -> Tensor:
    """One bad moment is a false alarm, so each scene's peak counts beside its frames.
    That mines the hardest stretch of every negative at no extra cost."""
    by_frame = F.binary_cross_entropy_with_logits(logits, is_cry)
    return by_frame + PEAK_WEIGHT * F.binary_cross_entropy_with_logits(_peak(logits), _peak(is_cry))
