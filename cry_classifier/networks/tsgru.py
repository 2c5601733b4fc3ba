"""The task-synchronized GRU of Lukoševičius and Uselis (arXiv 2204.05192), and its classifier."""

import torch
from torch import Tensor, nn

from cry_classifier.config.networks import TsgruConfig
from cry_classifier.networks.active_frames import ActiveFrames
from cry_classifier.networks.base import FrameClassifier, dense_layer, rows_at, valid_frames
from cry_classifier.networks.convolution import conv_blocks
from cry_classifier.networks.onnx_loops import is_exporting, onnx_scan
from cry_classifier.networks.recurrent import through_blocks

ONNX_STEP = """
    gate_sums = Gemm (state, gates, to_gates)
    opened = Sigmoid (gate_sums)
    update, reset = Split <axis = 1, num_outputs = 2> (opened)
    recalled = Mul (reset, state)
    target_sum = Gemm (recalled, candidate, to_candidate)
    target = Tanh (target_sum)
    share = Mul (size, update)
    distance = Sub (target, state)
    change = Mul (share, distance)
    next_state = Add (state, change)
"""


class TaskSynchronizedGRU(nn.Module):
    """h <- (1 - dt z) h + dt z tanh(W x + U (r h)), with dt capped at 1.

    Maps (batch, time, inputs) and (batch, time) step sizes to (batch, time, units) states.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(inputs, 3 * units)  # z, r and the candidate
        self.gates = nn.Linear(units, 2 * units, bias=False)
        self.candidate = nn.Linear(units, units, bias=False)

    def forward(self, inputs: Tensor, dt: Tensor, state: Tensor | None = None) -> Tensor:
        if state is None:
            state = inputs.new_zeros(inputs.shape[0], self.candidate.in_features)
        drives = self.from_input(inputs)
        return _run(drives, dt.clamp(max=1), state, self.gates.weight.T, self.candidate.weight.T)


def _run(drives: Tensor, dt: Tensor, state: Tensor, gates: Tensor, candidate: Tensor) -> Tensor:
    units = candidate.shape[0]
    drives = drives.transpose(0, 1)
    steps = {
        "to_gates": drives[..., : 2 * units],
        "to_candidate": drives[..., 2 * units :],
        "size": dt.T[..., None],
    }
    if is_exporting():
        weights = {"gates": gates, "candidate": candidate}
        return onnx_scan(ONNX_STEP, {"state": state}, steps, weights).transpose(0, 1)
    states = []
    for to_gates, to_candidate, size in zip(*steps.values(), strict=True):
        update, reset = torch.addmm(to_gates, state, gates).sigmoid().chunk(2, dim=1)
        target = torch.addmm(to_candidate, reset * state, candidate).tanh()
        state = state + size * update * (target - state)
        states.append(state)
    return torch.stack(states, dim=1)


class TsgruNetwork(FrameClassifier):
    def __init__(self, config: TsgruConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.config = config
        self.blocks, size = conv_blocks(config, bands)
        self.recurrent = TaskSynchronizedGRU(size, config.units)
        self.dense = dense_layer(config.units, config.dense, config.dropout)
        self.head = nn.Linear(config.dense, classes)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        valid = valid_frames(lengths, features.shape[2])
        active = ActiveFrames.of(features, valid, self.config)
        hidden = rows_at(through_blocks(self.blocks, features, valid), active.frames)
        states = self.recurrent(hidden, active.dt)
        return active.spread(self.head(self.dense(states))), active.kept.float()
