"""Distilling a pretrained encoder: the detector also learns to guess what the encoder hears.

Cry or not is one bit a frame, from a few hundred babies. The encoder's features are a far richer
target. It hears each sound clean, and the detector gets it in a fresh room and noise each time.
"""

import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.audio.channels import at_peak
from cry_classifier.common.progress import track
from cry_classifier.common.storage import write_file
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.encoder import PretrainedEncoder
from cry_classifier.networks.detector import STRIDE, DetectorNetwork
from cry_classifier.training.detector.scenes import SceneMixer
from cry_classifier.training.process_group import current_group

LESSONS_FILE = "lessons.npy"
COMPONENTS, FRAMES_A_STEP, HIDDEN = 48, 10, 128
PROJECTION_LESSONS = 1000
WHITENING = 0.7  # 0 leaves the components' scales, and 1 evens them out


class Pupil(nn.Module):
    """A detector in training. Beside its logits, it guesses (batch, components, steps) features."""

    def __init__(self, detector: DetectorNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.detector = detector
        self.guess = nn.Sequential(
            nn.AvgPool1d(FRAMES_A_STEP // STRIDE),
            nn.Conv1d(recipe.model.width, HIDDEN, 1),
            nn.ReLU(),
            nn.Conv1d(HIDDEN, COMPONENTS, 1),
        )

    def forward(self, log_mel: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.detector.hidden(log_mel)
        return self.detector.logits(hidden), self.guess(hidden[:, :, 0])


class Lessons:
    """Sounds that the encoder has heard. Each is mixed again from its number, and not stored."""

    def __init__(self, mixer: SceneMixer, recipe: Recipe, run: Path) -> None:
        self._mixer, self._recipe = mixer, recipe
        self._features = current_group().from_leader(lambda: self._stored(run / LESSONS_FILE))

    def scene(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `SceneMixer.scene`, with the features as further columns of the labels."""
        number = int(rng.integers(len(self._features)))
        samples, is_cry = self._sound(number)
        features = self._features[number].repeat(FRAMES_A_STEP, axis=0)[: len(is_cry)]
        return self._mixer.heard(rng, samples, np.c_[is_cry, features].astype(np.float32))

    def _sound(self, number: int) -> tuple[Samples, Array]:
        return self._mixer.foreground(np.random.default_rng([self._recipe.seed, 0, 1 + number]))

    def _stored(self, path: Path) -> Array:
        if not path.exists():
            np.save(buffer := io.BytesIO(), self._principal_components(self._encoded()))
            write_file(path, buffer.getvalue())
        return np.load(path)

    def _encoded(self) -> Iterator[Tensor]:
        encoder, count = PretrainedEncoder(self._recipe.teacher.encoder), self._recipe.lessons
        steps = -(-self._mixer.frames // FRAMES_A_STEP)
        for number in track(range(count), "Asking the teacher", count):
            layers = encoder.layers(at_peak(self._sound(number)[0], 0.5), self._mixer.rate)
            # The lowest quarter of the layers holds little more than the spectrum.
            upper = layers[:, layers.shape[1] // 4 :].flatten(1)
            yield F.adaptive_avg_pool1d(upper.T, steps).T

    @staticmethod
    def _principal_components(lessons: Iterator[Tensor]) -> Array:
        sample = torch.stack(list(islice(lessons, PROJECTION_LESSONS)))
        mean = sample.mean(dim=0)  # for each step, which takes out the encoder's sense of position
        rows = (sample - mean).flatten(0, 1)
        scale = rows.std(dim=0) + 1e-6
        variances, axes = torch.linalg.eigh((rows / scale).T.cov())
        axes = axes[:, -COMPONENTS:] / (variances[-COMPONENTS:] + 1e-3) ** (WHITENING / 2)
        axes = F.pad(axes / scale[:, None], (COMPONENTS - axes.shape[1], 0))
        axes /= (rows @ axes).std()
        return np.array([((own - mean) @ axes).half().numpy() for own in chain(sample, lessons)])


def lesson_loss(guess: Tensor, features: Tensor) -> Tensor:
    """The squared error against (batch, frames, components) features, in the scenes with some."""
    wanted = F.avg_pool1d(features.mT, FRAMES_A_STEP)
    is_lesson = wanted.flatten(1).any(dim=1)
    return ((guess - wanted).square().mean(dim=(1, 2)) * is_lesson).mean()
