"""What the training loop needs to fit a detector."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.annotations.events import runs
from cry_classifier.common.units import Array
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.pins import CORPUS
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.networks.detector import STRIDE, sustained
from cry_classifier.training.detector.scenes import SceneMixer
from cry_classifier.training.detector.sounds import Sound
from cry_classifier.training.detector.teacher import COMPONENTS, Lessons, lesson_loss
from cry_classifier.training.loop import Figures
from cry_classifier.training.process_group import current_group

PEAK_WEIGHT, EXTENT_WEIGHT = 0.4, 0.4
VALIDATION_SHARE = 0.25  # of an epoch's scenes
VALIDATION_BATCH = 64
SURELY_CRY, SURELY_NOT = 0.9, 0.2


class DetectorTask:
    """Its network is a `Pupil`. A batch is log-mel, and for each frame whether it is a cry,
    followed by the teacher's features or by zeros."""

    def __init__(
        self,
        splits: Mapping[str, Sequence[Sound]],
        recipe: Recipe,
        front_end: MelFrontEnd,
        run: Path,
    ) -> None:
        self._sounds, self.recipe, self.front_end = splits["train"], recipe, front_end
        self.examples_per_epoch = recipe.scenes.per_epoch
        self._lessons = Lessons(self._mixer(self._sounds), recipe, run) if recipe.lessons else None
        count = max(round(VALIDATION_SHARE * self.examples_per_epoch), VALIDATION_BATCH)
        mixer, rng = self._mixer(splits["validation"]), np.random.default_rng(recipe.seed)
        self.held_out = [
            _stacked(mixer.scene(rng) for _ in range(min(VALIDATION_BATCH, count - first)))
            for first in range(0, count, VALIDATION_BATCH)
        ]

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, ...]]:
        sounds, relabel_after = self._sounds, self.recipe.relabel_after
        if relabel_after is not None and epoch > relabel_after:
            sounds = [self._relabelled(network, sound) for sound in sounds]
        team, mixer = current_group(), self._mixer(sounds)
        own_rng = rng.spawn(team.size)[team.rank]
        numbers = np.arange(self.examples_per_epoch)
        return (
            _stacked(self._scene(mixer, own_rng) for _ in team.share(numbers[first:][:size]))
            for first in numbers[::size]
        )

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        log_mel, labels = batch
        logits, guess = network(log_mel)
        taught = lesson_loss(guess.float(), labels[..., 1:].float())
        return _loss(logits.float(), labels[..., 0].float()) + self.recipe.teacher.weight * taught

    def validate(self, network: nn.Module) -> Figures:
        logits = torch.cat([_logits(network, log_mel) for log_mel, _ in self.held_out])
        is_cry = torch.from_numpy(np.concatenate([labels for _, labels in self.held_out])).float()
        precision = average_precision_score(is_cry.amax(dim=1), _peak(logits[:, 0]))
        return {"validation_loss": _loss(logits, is_cry).item(), "validation_ap": precision}

    def _mixer(self, sounds: Sequence[Sound]) -> SceneMixer:
        return SceneMixer([s for s in sounds if s.labelled], self.recipe.scenes, self.front_end)

    def _scene(self, mixer: SceneMixer, rng: np.random.Generator) -> tuple[Array, Array]:
        if self._lessons and rng.random() < self.recipe.teacher.share:
            return self._lessons.scene(rng)
        log_mel, is_cry = mixer.scene(rng)
        return log_mel, np.c_[is_cry, np.zeros((len(is_cry), COMPONENTS), np.float32)]

    def _relabelled(self, network: nn.Module, sound: Sound) -> Sound:
        """Label the uploads that nobody listened to where the network is sure, and set aside the
        curators' non-cries that it is sure are cries."""
        if sound.source != CORPUS.name or sound.cries:
            return sound
        log_mel = decibels(self.front_end.power(sound.samples()))
        logits = _logits(
            network, np.pad(log_mel, ((0, -len(log_mel) % STRIDE), (0, 0)), "edge")[None]
        )
        peak = _peak(logits[:, 0]).sigmoid().item()
        if sound.labelled:
            return replace(sound, labelled=peak < SURELY_CRY)
        if peak < SURELY_CRY:
            return replace(sound, labelled=peak < SURELY_NOT)
        cries = runs(logits[0, 1].numpy() > 0) * self.front_end.frame_seconds
        return replace(sound, labelled=len(cries) > 0, cries=[(a, b) for a, b in cries.tolist()])


@torch.no_grad()
def _logits(network: nn.Module, log_mel: Array) -> Tensor:
    device = next(network.parameters()).device
    return network.get_submodule("detector")(torch.from_numpy(log_mel).to(device)).cpu()


def _stacked(scenes: Iterable[tuple[Array, Array]]) -> tuple[Array, ...]:
    return tuple(np.stack(part) for part in zip(*scenes, strict=True))


def _peak(frames: Tensor) -> Tensor:
    return sustained(frames).amax(dim=1)


def _loss(logits: Tensor, is_cry: Tensor) -> Tensor:
    """One bad moment is a false alarm, so each scene's peak counts beside its frames. That mines
    the hardest stretch of every negative. Extents are learned only from scenes with a cry."""
    entropy = F.binary_cross_entropy_with_logits
    cry, extent = logits.unbind(dim=1)
    return (
        entropy(cry, is_cry)
        + PEAK_WEIGHT * entropy(_peak(cry), _peak(is_cry))
        + EXTENT_WEIGHT * entropy(extent, is_cry, weight=is_cry.amax(dim=1, keepdim=True))
    )
