"""What the training loop needs to fine-tune a detector."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from cry_classifier.common.units import Array, Seconds
from cry_classifier.config.recipe import TuningConfig
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.training.detector import effects
from cry_classifier.training.detector.effects import Rng
from cry_classifier.training.detector.student import Student
from cry_classifier.training.detector.task import GATE_MARGIN, HIGHEST_GATE
from cry_classifier.training.loop import Figures
from cry_classifier.training.tuning.examples import BEFORE, Example
from cry_classifier.training.tuning.tuner import Tuner

LEAD: Seconds = 2.5  # before a window's middle
REACH: Seconds = 0.8  # after it, beside the network's delay
# A cry may only just touch its window, and a non-cry's window may border on a cry.
WEAK_SLACK, EXACT_SLACK = 0.25, -0.06
NOISE_SHARE, NOISE_SNR_DB = 0.3, (5, 25)
EASY_WEIGHT, HARD_FROM = 0.05, -3.0  # Non-cries far below the threshold are drawn less.
GATE_MISSES = 0.03
SCORING_BATCH = 32


class Batch(NamedTuple):
    log_mel: Array
    window: Array
    is_cry: Array
    is_exact: Array


class TuningTask:
    """Its network is a `Tuner`. It validates nothing, so the last weights are the ones kept."""

    def __init__(
        self,
        examples: Sequence[Example],
        config: TuningConfig,
        front_end: MelFrontEnd,
        student: Student,
    ) -> None:
        self._examples, self._config, self._front_end = examples, config, front_end
        self.examples_per_epoch = config.examples_per_epoch
        frames = (LEAD + REACH) / front_end.frame_seconds + student.detector.delay
        self._frames = int(np.ceil(frames / student.stride)) * student.stride
        self._is_cry = np.array([example.is_cry for example in examples])
        self._shares = np.zeros(len(examples))

    def as_recorded(self) -> Iterator[Batch]:
        for first in range(0, len(self._examples), SCORING_BATCH):
            yield self._batch(self._examples[first : first + SCORING_BATCH])

    def weigh(self, tuner: Tuner) -> None:
        """Half of each batch will be cries, and the rest mostly what `tuner` takes for them."""
        weights = np.where(self._is_cry, 1, EASY_WEIGHT + expit(self._peaks(tuner) - HARD_FROM))
        weights /= np.bincount(self._is_cry, weights)[self._is_cry.astype(int)]
        self._shares = weights / weights.sum()

    def batches(self, network: nn.Module, epoch: int, size: int, rng: Rng) -> Iterator[Batch]:
        numbers = rng.choice(len(self._examples), self.examples_per_epoch, p=self._shares)
        for first in range(0, len(numbers), size):
            yield self._batch([self._examples[n] for n in numbers[first : first + size]], rng)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        return network(*batch)

    def validate(self, network: nn.Module) -> Figures:
        return {}

    def gate_threshold(self, tuner: Tuner, student: Student, before: float) -> float:
        """Low enough to wake the tuned network for the training cries that it finds."""
        found = np.flatnonzero(self._is_cry & (self._peaks(tuner) > 0))
        if not (student.gate and len(found)):
            return before
        log_mels = [self._heard(self._examples[number])[0] for number in found.tolist()]
        peaks = student.peaks(log_mels, student.gate)
        return round(
            min(float(np.quantile(peaks, GATE_MISSES)) - GATE_MARGIN, HIGHEST_GATE, before), 2
        )

    def _peaks(self, tuner: Tuner) -> Array:
        batches = (map(torch.as_tensor, batch[:2]) for batch in self.as_recorded())
        return torch.cat([tuner.peaks(*batch) for batch in batches]).double().numpy()

    def _batch(self, examples: Sequence[Example], rng: Rng | None = None) -> Batch:
        log_mels, windows = zip(*(self._heard(each, rng) for each in examples), strict=True)
        labels = np.array([(each.is_cry, each.is_exact) for each in examples])
        return Batch(np.stack(log_mels), np.stack(windows), *labels.T)

    def _heard(self, example: Example, rng: Rng | None = None) -> tuple[Array, Array]:
        """Log-mel and the window's frames. With `rng`: higher or lower, and in another room."""
        front_end, samples, speed = self._front_end, example.pcm.astype(np.float32), 1.0
        if rng:
            speed = effects.log_uniform(rng, *self._config.speed)
            samples = effects.at_speed(samples, speed)
        length = self._frames * front_end.hop
        first = length + round((BEFORE / speed - LEAD) * front_end.rate)
        samples = np.pad(samples, length)[first : first + length]
        if rng and rng.random() < NOISE_SHARE:
            noise = effects.colored_noise(rng, length)
            samples = effects.mixed(samples, noise, rng.uniform(*NOISE_SNR_DB))
        log_mel = decibels(front_end.power(samples))
        if rng:
            log_mel += effects.equalizer(rng, log_mel.shape[1], self._config.equalizer_db)
        half = example.seconds / speed / 2 + (EXACT_SLACK if example.is_exact else WEAK_SLACK)
        times = np.arange(self._frames) * front_end.frame_seconds
        return log_mel, np.abs(times - LEAD) <= max(half, front_end.frame_seconds)
