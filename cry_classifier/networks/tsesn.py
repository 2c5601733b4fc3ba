"""The task-synchronized echo state network of Lukoševičius and Uselis (arXiv 2204.05192)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import TsesnConfig
from cry_classifier.networks.active_frames import ActiveFrames
from cry_classifier.networks.base import (
    LOGIT_SCALE,
    Batch,
    ClosedFormClassifier,
    rows_at,
    valid_frames,
)
from cry_classifier.networks.onnx_loops import is_exporting, onnx_scan

ONNX_STEP = """
    target_sum = Gemm (state, reservoir, drive)
    target = Tanh (target_sum)
    distance = Sub (target, state)
    change = Mul (share, distance)
    next_state = Add (state, change)
"""


class TaskSynchronizedESN(nn.Module):
    """h <- (1 - a dt) h + a dt tanh(W_in [1; x] + W h), with `leak` for a, and a dt capped at 1.

    Maps (batch, time, inputs) and (batch, time) step sizes to (batch, time, units) states.
    The weights are random and are never trained; fit a `RidgeReadout` to the states.
    """

    from_input: Tensor
    from_state: Tensor

    def __init__(
        self, inputs: int, units: int, leak: float, radius: float, input_scale: float = 1.0
    ) -> None:
        super().__init__()
        self.leak = leak
        reservoir = torch.rand(units, units) - 0.5
        reservoir *= radius / torch.linalg.eigvals(reservoir).abs().max()
        self.register_buffer("from_input", input_scale * (torch.rand(units, 1 + inputs) - 0.5))
        self.register_buffer("from_state", reservoir)

    def forward(self, inputs: Tensor, dt: Tensor, state: Tensor | None = None) -> Tensor:
        if state is None:
            state = inputs.new_zeros(inputs.shape[0], len(self.from_state))
        drives = F.linear(inputs, self.from_input[:, 1:], self.from_input[:, 0])
        return _run(drives, (self.leak * dt).clamp(max=1), state, self.from_state.T)


def _run(drives: Tensor, shares: Tensor, state: Tensor, reservoir: Tensor) -> Tensor:
    steps = {"drive": drives.transpose(0, 1), "share": shares.T[..., None]}
    if is_exporting():
        weights = {"reservoir": reservoir}
        return onnx_scan(ONNX_STEP, {"state": state}, steps, weights).transpose(0, 1)
    states = []
    for drive, share in zip(*steps.values(), strict=True):
        target = torch.addmm(drive, state, reservoir).tanh()
        state = state + share * (target - state)
        states.append(state)
    return torch.stack(states, dim=1)


class RidgeReadout:
    """Least squares on [1; rows] with a ridge penalty, gathered a batch of rows at a time."""

    def __init__(self, inputs: int, outputs: int) -> None:
        self._gram = torch.zeros(1 + inputs + outputs, 1 + inputs + outputs, dtype=torch.float64)
        self._split = 1 + inputs

    @property
    def count(self) -> float:
        """The rows so far, by weight."""
        return self._gram[0, 0].item()

    def add(self, rows: Tensor, targets: Tensor, weights: Tensor | None = None) -> None:
        rows = torch.cat([F.pad(rows.cpu(), (1, 0), value=1.0), targets.cpu()], dim=1).double()
        self._gram.addmm_((rows if weights is None else rows * weights.cpu()[:, None]).T, rows)

    def solve(self, penalty: float) -> tuple[Tensor, Tensor]:
        """The weight and bias of the linear layer, in double precision."""
        gram, cross = self._gram[: self._split].tensor_split([self._split], dim=1)
        solution = torch.linalg.solve(gram + penalty * torch.eye(len(gram)).to(gram), cross)
        return solution[1:].T, solution[0]

    def error(self, weight: Tensor, bias: Tensor) -> float:
        """That layer's mean squared error over the rows, summed over the outputs."""
        residual = torch.cat([bias[:, None], weight, -torch.eye(len(bias)).to(bias)], dim=1)
        return (residual @ self._gram * residual).sum().item() / self.count


class TsesnNetwork(ClosedFormClassifier):
    def __init__(self, config: TsesnConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.config, self.passes = config, config.passes
        self.reservoir = TaskSynchronizedESN(
            2 * bands, config.units, config.leak, config.radius, config.input_scale
        )
        self.head = nn.Linear(2 * bands + config.units, classes)

    def read(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, ActiveFrames]:
        """What the readout sees at each step: the frame and the reservoir's state."""
        active = ActiveFrames.of(features, valid_frames(lengths, features.shape[2]), self.config)
        frames = rows_at(features.transpose(1, 2).flatten(2), active.frames)
        return torch.cat([frames, self.reservoir(frames, active.dt)], dim=2), active

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        rows, active = self.read(features, lengths)
        return active.spread(self.head(rows)), active.kept.float()

    def solve(self, batches: Iterable[Batch], class_weights: Tensor) -> float:
        """Ridge regression of each active, voting frame onto its clip's class."""
        readout = RidgeReadout(self.head.in_features, self.head.out_features)
        for features, lengths, voters, targets in batches:
            rows, active = self.read(features, lengths)
            counted = (active.dt > 0) & voters.gather(1, active.frames)
            labels = targets[:, None].expand_as(counted)[counted]
            wanted = F.one_hot(labels, self.head.out_features)
            readout.add(rows[counted], wanted, class_weights[labels])
        weight, bias = readout.solve(self.config.ridge * readout.count)
        self.head.weight.copy_(LOGIT_SCALE * weight)
        self.head.bias.copy_(LOGIT_SCALE * bias)
        return readout.error(weight, bias)
