"""What every classifier family has in common."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

LOGIT_SCALE = 8.0  # Turns a regression's outputs of 0 to 1 into logits. Calibration corrects it.


class Batch(NamedTuple):
    features: Tensor
    lengths: Tensor
    voters: Tensor
    """(batch, time): the frames that count, in the loss as in the vote."""
    targets: Tensor


class PretextTask(Protocol):
    """Something to learn from the training clips before their labels."""

    epochs: int
    network: nn.Module
    """It shares weights with the classifier."""

    def batch(
        self, features: Tensor, lengths: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, ...]: ...

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor: ...


class FrameClassifier(nn.Module):
    """Maps zero-padded (batch, 2, time, bands) features and their lengths to class logits
    (batch, time, classes) and the attention that each frame received (batch, time).

    The amount of padding changes nothing in the real frames.
    """

    head: nn.Linear
    """The one layer that depends on the classes."""

    def pretext_task(self) -> PretextTask | None:
        return None


class ClosedFormClassifier(FrameClassifier):
    """A network whose weights are solved for, with no gradient descent."""

    passes = 1
    """Over the training clips, when distortion makes each pass differ."""

    def solve(self, batches: Iterable[Batch], class_weights: Tensor) -> float:
        """Set the weights, and return the training loss."""
        raise NotImplementedError


def valid_frames(lengths: Tensor, time: int) -> Tensor:
    return torch.arange(time, device=lengths.device) < lengths[:, None]


def dense_layer(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout))


def rows_at(sequences: Tensor, positions: Tensor) -> Tensor:
    """The (batch, count) `positions` of (batch, time, size) sequences."""
    return sequences.gather(1, positions[..., None].expand(-1, -1, sequences.shape[2]))


def sliding(sequences: Tensor, size: int, stride: int, before: int, count: int) -> Tensor:
    """(batch, time, width) as (batch, count, size, width) windows, with zeros past either end.

    The first window starts `before` frames early.
    """
    after = max((count - 1) * stride + size - before - int(sequences.shape[1]), 0)
    starts = torch.arange(count, device=sequences.device)[:, None] * stride
    frames = starts + torch.arange(size, device=sequences.device)
    return F.pad(sequences, (0, 0, before, after))[:, frames]


def per_frame(steps: Tensor, hop: int, time: int) -> Tensor:
    """Give each of `time` frames the row of (batch, steps, ...) that it falls in."""
    return steps[:, torch.tensor([frame // hop for frame in range(time)], device=steps.device)]
