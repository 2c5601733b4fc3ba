"""What the training loop needs to fit a detector."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy.special import expit
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.progress import track
from cry_classifier.common.units import Array
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.inference.yamnet import Yamnet
from cry_classifier.training.detector.anchor import Anchor
from cry_classifier.training.detector.foregrounds import Foreground, ForegroundMaker
from cry_classifier.training.detector.home import HomeTest
from cry_classifier.training.detector.labelling import Label, Labeller
from cry_classifier.training.detector.scenes import SceneMixer
from cry_classifier.training.detector.sounds import Sound
from cry_classifier.training.detector.student import Student, entropy
from cry_classifier.training.detector.teacher import teacher_targets
from cry_classifier.training.loop import Figures
from cry_classifier.training.process_group import current_group

MINED_SHARE, HARDEST_SHARE = 0.25, 0.1  # of an epoch's scenes, and of those that are mined
MIN_FOREGROUNDS = 64  # A short run makes fewer than it is asked for, but enough for both classes.
UNCLEAR_CRY = -3.5  # A cry with this logit from the teacher is drawn half as often as a clear one.
GATE_MARGIN, HIGHEST_GATE = 0.5, -0.5  # logits
ANCHOR_BATCHES, ANCHOR_BATCH = 60, 32


def make_foregrounds(
    sounds: Sequence[Sound], recipe: Recipe, front_end: MelFrontEnd, stride: int, threads: int
) -> list[Foreground]:
    config = recipe.foregrounds
    frames = round(config.seconds / front_end.frame_seconds / stride) * stride
    maker = ForegroundMaker(sounds, config, front_end.rate, frames * front_end.hop)
    epochs = recipe.train.epochs
    scenes = config.count if epochs == "auto" else epochs * recipe.scenes.per_epoch
    count = min(config.count, max(scenes // 2, MIN_FOREGROUNDS))
    seeded = (np.random.default_rng([recipe.seed, 0, number]) for number in range(count))
    return list(track(map_in_threads(maker.make, seeded, threads), "Foregrounds", count))


class DetectorTask:
    """Its network is a `Student`, and a batch is a stack of `Scene`s."""

    def __init__(
        self,
        splits: Mapping[str, Sequence[Sound]],
        recipe: Recipe,
        front_end: MelFrontEnd,
        student: Student,
        run: Path,
        threads: int = 1,
    ) -> None:
        self.recipe, self.front_end = recipe, front_end
        self.examples_per_epoch = recipe.scenes.per_epoch
        foregrounds = make_foregrounds(splits["train"], recipe, front_end, student.stride, threads)
        self._foregrounds, targets, opinions = foregrounds, np.zeros((len(foregrounds), 1, 0)), None
        if recipe.has_teacher:
            teacher, pcm = Yamnet.load(recipe.teacher.model), [f.pcm for f in foregrounds]
            targets = current_group().from_leader(
                lambda: teacher_targets(teacher, pcm, front_end.rate, run, threads)
            )
            opinions = targets[:, :, 0].max(axis=1)
        # Marked "cries" include fussing and babble, which should count for less.
        self._clarity = 1.0 if opinions is None else expit(opinions.astype(float) - UNCLEAR_CRY)
        self._labeller = Labeller(splits["train"], foregrounds, opinions, front_end)
        stride = student.detector.stride
        self._mixer = SceneMixer(foregrounds, targets, recipe.scenes, front_end, stride)
        self.validation = HomeTest(splits["validation"], front_end.rate)
        self._held_out = {
            condition: [self._log_mel(samples) for samples in self.validation.clips(condition)]
            for condition in self.validation.conditions
        }

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, ...]]:
        after = self.recipe.relabel_after
        student = cast(Student, network) if after is not None and epoch > after else None
        labels = self._labeller.labels(student)
        numbers = self._draw(rng, labels, student)
        group = current_group()
        own_rng = rng.spawn(group.size)[group.rank]

        def batch(chosen: Array) -> tuple[Array, ...]:
            scenes = (self._mixer.scene(own_rng, n, labels[n]) for n in group.share(chosen))
            return tuple(np.stack(part) for part in zip(*scenes, strict=True))

        return (batch(numbers[first : first + size]) for first in range(0, len(numbers), size))

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        with _quick_precision():
            return network(*batch)

    def validate(self, network: nn.Module) -> Figures:
        """The mean over the home test's conditions, by clip."""
        is_cry = np.array([bool(sound.cries) for sound in self.validation.sounds], float)
        with _quick_precision():
            peaks = [cast(Student, network).peaks(clips) for clips in self._held_out.values()]
        losses = [entropy(torch.tensor(logits), torch.tensor(is_cry)).item() for logits in peaks]
        precisions = [average_precision_score(is_cry, logits) for logits in peaks]
        return {
            "validation_loss": float(np.mean(losses)),
            "validation_ap": float(np.mean(precisions)),
        }

    @property
    def example(self) -> Array:
        return self._log_mel(self._foregrounds[0].pcm)

    def gate_threshold(self, student: Student) -> float:
        """A logit that nearly every held-out cry reaches, of those that the detector finds."""
        if not student.gate:
            return 0.0
        crying = np.flatnonzero([bool(sound.cries) for sound in self.validation.sounds])
        clips = [clips[number] for clips in self._held_out.values() for number in crying]
        peaks = student.peaks(clips, student.gate)
        peaks = peaks[found] if (found := student.peaks(clips) > 0).any() else peaks
        return round(min(float(np.quantile(peaks, 0.01)) - GATE_MARGIN, HIGHEST_GATE), 2)

    def anchor(self, student: Student) -> Anchor:
        """From scenes like those of an epoch, with its share of cries and hard non-cries."""
        epoch, rng = (self.recipe.relabel_after or 0) + 1, np.random.default_rng(self.recipe.seed)
        batches = islice(self.batches(student, epoch, ANCHOR_BATCH, rng), ANCHOR_BATCHES)
        labelled = ((mel[known], is_cry[known].max(axis=1)) for mel, is_cry, known, _ in batches)
        return Anchor.of(student.detector, (batch for batch in labelled if len(batch[0])))

    def _draw(
        self, rng: np.random.Generator, labels: Sequence[Label], student: Student | None
    ) -> Array:
        """Which foreground each of an epoch's scenes has."""
        config, count = self.recipe.scenes, self.examples_per_epoch
        is_cry = np.array([bool(label) for label in labels])
        is_known = np.array([label is not None for label in labels])
        others = np.flatnonzero(~is_cry & (is_known | self.recipe.has_teacher))
        numbers = rng.choice(others, count)
        if student and config.hard_share:
            hardest = self._hardest(rng, np.flatnonzero(~is_cry & is_known), student)
            is_hard = rng.random(count) < config.hard_share
            numbers[is_hard] = rng.choice(hardest, is_hard.sum())
        weights = is_cry * self._clarity
        crying = rng.choice(len(labels), count, p=weights / weights.sum())
        return np.where(rng.random(count) < config.cry_share, crying, numbers)

    def _hardest(self, rng: np.random.Generator, non_cries: Array, student: Student) -> Array:
        """Those of a sample of non-cries that the network takes most for cries."""
        tried = rng.permutation(non_cries)[: int(MINED_SHARE * self.examples_per_epoch) + 1]
        with _quick_precision():
            peaks = student.peaks([self._log_mel(self._foregrounds[n].pcm) for n in tried])
        return tried[np.argsort(-peaks)[: int(HARDEST_SHARE * len(tried)) + 1]]

    def _log_mel(self, samples: Array) -> Array:
        return decibels(self.front_end.power(samples))


def _quick_precision() -> torch.autocast:
    """bfloat16 takes a third less time on a processor that has it, and far more on any other."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
