"""LRCN (Donahue et al., arXiv 1411.4389) over a sequence of spectrogram patches."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import LrcnConfig
from cry_classifier.networks.base import (
    FrameClassifier,
    dense_layer,
    per_frame,
    sliding,
    valid_frames,
)
from cry_classifier.networks.onnx_loops import is_exporting, onnx_scan
from cry_classifier.networks.recurrent import lstm_step

POOLED_BY = 8
ONNX_STEP = """
    last_output = Mul (hidden, marker)
    sums = Gemm <transB = 1> (last_output, from_state, drive)
    admit_sum, keep_sum, fresh_sum, show_sum = Split <axis = 1, num_outputs = 4> (sums)
    admit = Sigmoid (admit_sum)
    keep = Sigmoid (keep_sum)
    fresh = Tanh (fresh_sum)
    show = Sigmoid (show_sum)
    recalled = Mul (memory, marker)
    kept = Mul (keep, recalled)
    admitted = Mul (admit, fresh)
    next_memory = Add (kept, admitted)
    squashed = Tanh (next_memory)
    next_hidden = Mul (show, squashed)
"""


class MarkedLSTM(nn.Module):
    """Reads time-major (steps, streams, inputs), into which any clips may be packed.

    The (steps, streams) markers are 0 at a clip's first step, where the state is reset, else 1.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 4 * units)
        self.from_state = nn.Linear(units, 4 * units, bias=False)

    def forward(self, inputs: Tensor, markers: Tensor) -> Tensor:
        hidden = memory = inputs.new_zeros(inputs.shape[1], self.from_state.in_features)
        steps = {"drive": self.from_input(inputs), "marker": markers[..., None]}
        if is_exporting():
            first = {"hidden": hidden, "memory": memory}
            return onnx_scan(ONNX_STEP, first, steps, {"from_state": self.from_state.weight})
        states = []
        for drive, marker in zip(*steps.values(), strict=True):
            hidden, memory = lstm_step(drive, self.from_state(hidden * marker), memory * marker)
            states.append(hidden)
        return torch.stack(states)


class LocalResponseNorm(nn.Module):
    """AlexNet's, as a product with a band matrix: torch's own is many times slower on a CPU."""

    SIZE, ALPHA, BETA = 5, 1e-4, 0.75
    band: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        near = (torch.arange(channels) - torch.arange(channels)[:, None]).abs() <= self.SIZE // 2
        self.register_buffer("band", near * (self.ALPHA / self.SIZE), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        energy = (images * images).permute(0, 2, 3, 1) @ self.band
        return images * torch.exp(-self.BETA * torch.log(1 + energy)).permute(0, 3, 1, 2)


class Lrcn(FrameClassifier):
    def __init__(self, config: LrcnConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.config = config
        first, second, third, fourth, fifth = config.filters
        self.cnn = nn.Sequential(
            *(_convolution(2, first, 5), nn.MaxPool2d(2), nn.ReLU(), LocalResponseNorm(first)),
            *(_convolution(first, second), nn.MaxPool2d(2), nn.ReLU(), LocalResponseNorm(second)),
            *(_convolution(second, third), nn.ReLU(), _convolution(third, fourth), nn.ReLU()),
            *(_convolution(fourth, fifth), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        )
        size = fifth * (config.patch_frames // POOLED_BY) * (bands // POOLED_BY)
        self.dense = dense_layer(size, config.dense, config.dropout)
        self.lstm = MarkedLSTM(config.dense, config.units)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.units, classes)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        config, time, bands = self.config, int(features.shape[2]), int(features.shape[3])
        size, hop = config.patch_frames, config.patch_hop
        steps = -(-time // hop)
        frames = features.permute(0, 2, 3, 1).flatten(2)
        patches = sliding(frames, size, hop, (size - hop) // 2, steps).reshape(-1, size, bands, 2)
        embedded = self.dense(self.cnn(patches.permute(0, 3, 1, 2)))
        embedded = embedded.reshape(-1, steps, config.dense)
        # Training gives each step a loss of its own; inference averages overlapping clips.
        leads = [0] if self.training else range(0, config.clip_steps, config.clip_stride)
        scores = torch.stack([self._in_clips(embedded, lead) for lead in leads])
        mean = scores.logsumexp(dim=0) - math.log(len(leads))
        return per_frame(mean, hop, time), valid_frames(lengths, time).float()

    def _in_clips(self, embedded: Tensor, lead: int) -> Tensor:
        """Each step's log-probabilities, with the first clip starting `lead` steps early."""
        steps, length = int(embedded.shape[1]), self.config.clip_steps
        clips = -(-(steps + lead) // length)
        inputs = sliding(embedded, length, length, lead, clips)
        goes_on = F.pad(torch.ones_like(embedded[:, 1:, :1]), (0, 0, 1, 0))
        markers = sliding(goes_on, length, length, lead, clips)
        inputs, markers = (part.flatten(0, 1).transpose(0, 1) for part in (inputs, markers))
        states = self.lstm(inputs, markers[..., 0]).transpose(0, 1)
        states = states.reshape(-1, clips * length, self.config.units)[:, lead : lead + steps]
        return self.head(self.dropout(states)).log_softmax(dim=2)


def _convolution(inputs: int, filters: int, kernel: int = 3) -> nn.Module:
    layer = nn.Conv2d(inputs, filters, kernel, padding=kernel // 2)
    nn.init.kaiming_normal_(layer.weight)  # There is no batch norm to restore the scale.
    return layer
