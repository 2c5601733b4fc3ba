"""The networks that are trained together, and their loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.units import Array
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import SILENCE_DB
from cry_classifier.inference.cascade import GATE_EVERY
from cry_classifier.networks.detector import DetectorNetwork, History
from cry_classifier.training.detector.teacher import CLASS_WEIGHTS, FLOOR

PEAK_WEIGHT, EXTENT_WEIGHT = 0.4, 0.4
TEACHER_SCALE = 4.0  # brings YAMNet's logits to about unit size
EVEN_ODDS = -3.5  # YAMNet's logit at which a training sound is as likely a cry as not
SCORING_BATCH = 64

entropy = F.binary_cross_entropy_with_logits


class Student(nn.Module):
    """The detector, its gate, and a guess at the teacher's logits. Calling it gives the loss."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.detector = DetectorNetwork(recipe.model, recipe.features.bands)
        self.gate = DetectorNetwork(recipe.gate, recipe.features.bands) if recipe.gate else None
        self.teacher_weight = recipe.teacher.weight
        self.guess = None
        if recipe.has_teacher:
            self.guess = nn.Conv1d(recipe.model.width, len(CLASS_WEIGHTS), 1)

    @property
    def stride(self) -> int:
        """Scenes, and the pieces of a stream, must be a multiple of this many frames."""
        return int(np.lcm(self.detector.stride, GATE_EVERY * self.gate.stride if self.gate else 1))

    def forward(
        self, log_mel: Tensor, is_cry: Tensor, is_labelled: Tensor, teacher: Tensor
    ) -> Tensor:
        hidden = self.detector.hidden(log_mel, History())
        logits, delay = self.detector.logits(hidden).float(), self.detector.delay
        delayed = F.pad(is_cry.float(), (delay, -delay))
        loss = self.cry_loss(logits, delayed, is_labelled.float())
        if self.guess:
            steps = delay // self.detector.stride
            guess = self.guess(hidden[:, :, 0, steps:]).float().mT
            loss = loss + self.teacher_weight * teacher_loss(guess, teacher[:, : guess.shape[1]])
        if self.gate:
            loss = loss + self.gate_loss(self.gate, log_mel, logits[:, 0, delay:].detach())
        return loss

    @torch.no_grad()
    def blend_in_guess(self, share: float) -> None:
        """Mix the guess at the teacher's "baby cry" into the score, once training is over.

        The marks teach that a baby's voice is a cry. The teacher also knows its laughs and babble.
        """
        if self.guess is None or self.guess.bias is None or self.detector.head.bias is None:
            return
        cry = slice(self.detector.stride)
        weight, bias = TEACHER_SCALE * self.guess.weight[0], TEACHER_SCALE * self.guess.bias[0]
        self.detector.head.weight[cry].lerp_(weight[..., None], share)
        self.detector.head.bias[cry].lerp_(bias + FLOOR - EVEN_ODDS, share)

    def cry_loss(self, logits: Tensor, is_cry: Tensor, is_labelled: Tensor) -> Tensor:
        """One bad moment is a false alarm, so each scene's peak counts beside its frames.

        Extents are learned only from scenes with a cry.
        """
        cry, extent = logits.unbind(dim=1)
        return (
            entropy(cry, is_cry, is_labelled[:, None])
            + PEAK_WEIGHT * entropy(self.peak(cry), self.peak(is_cry), is_labelled)
            + EXTENT_WEIGHT * entropy(extent, is_cry, is_cry.amax(dim=1, keepdim=True))
        )

    def gate_loss(self, gate: DetectorNetwork, log_mel: Tensor, cry_logits: Tensor) -> Tensor:
        """The gate learns to foresee the detector, which is all that it is there for."""
        wanted = F.pad(cry_logits[:, ::GATE_EVERY].sigmoid(), (gate.delay, 0))
        logits = gate(log_mel[:, ::GATE_EVERY]).float()[:, 0, : wanted.shape[1]]
        peaks = self.peak(logits, gate), self.peak(cry_logits).sigmoid()
        return entropy(logits, wanted[:, : logits.shape[1]]) + PEAK_WEIGHT * entropy(*peaks)

    def peak(self, frames: Tensor, gate: DetectorNetwork | None = None) -> Tensor:
        network = gate or self.detector
        return network.sustained(frames, History())[:, network.config.sustain - 1 :].amax(dim=1)

    @torch.no_grad()
    def frame_logits(
        self, log_mels: Sequence[Array], gate: DetectorNetwork | None = None
    ) -> list[Tensor]:
        """The (2, frames) logits of the detector, or of its `gate`, for sounds of any lengths."""
        network = gate or self.detector
        log_mels = [one[::GATE_EVERY] for one in log_mels] if gate else log_mels
        delay, stride = network.delay, network.stride
        lengths = np.array([max(len(one), network.config.sustain) for one in log_mels])
        order, found = lengths.argsort(), {}
        for first in range(0, len(order), SCORING_BATCH):
            chosen = order[first : first + SCORING_BATCH]
            frames = -(-(lengths[chosen].max() + delay) // stride) * stride
            batch = torch.full((len(chosen), frames, log_mels[0].shape[1]), SILENCE_DB)
            for row, number in zip(batch, chosen, strict=True):
                row[: len(log_mels[number])] = torch.from_numpy(log_mels[number])
            logits = network(batch.to(network.head.weight.device)).float().cpu()
            for row, number in zip(logits, chosen, strict=True):
                found[number] = row[:, delay : delay + lengths[number]]
        return [found[number] for number in range(len(log_mels))]

    def peaks(self, log_mels: Sequence[Array], gate: DetectorNetwork | None = None) -> Array:
        """The logit of each sound's score."""
        return np.array(
            [self.peak(one[:1], gate).item() for one in self.frame_logits(log_mels, gate)]
        )


def teacher_loss(guess: Tensor, logits: Tensor) -> Tensor:
    """The weighted squared error against (batch, steps, classes) logits, where they are not NaN."""
    weights = guess.new_tensor(list(CLASS_WEIGHTS.values()))
    wanted = (logits - FLOOR) / TEACHER_SCALE
    error = (guess - wanted.nan_to_num()) * ~wanted.isnan()
    return (error.square() * weights / weights.mean()).mean()
