"""Recurrent layers that ignore padding, and the classifier that is built around one."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import Cell, RecurrentFamily
from cry_classifier.networks.attention import LocalSelfAttention
from cry_classifier.networks.base import FrameClassifier, dense_layer, rows_at, valid_frames
from cry_classifier.networks.onnx_loops import is_exporting, onnx_rnn

CELLS = {"simple": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
WIDE_INPUT = 1024


class Recurrent(nn.Module):
    """An LSTM or GRU whose backward pass starts at each clip's last real frame."""

    def __init__(self, inputs: int, units: int, cell: Cell, bidirectional: bool) -> None:
        super().__init__()
        self.outputs = units * (2 if bidirectional else 1)
        self.onward = CELLS[cell](inputs, units, batch_first=True)
        self.back = CELLS[cell](inputs, units, batch_first=True) if bidirectional else None

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        onward = self._states(self.onward, frames)
        if self.back is None:
            return onward
        time = torch.arange(frames.shape[1], device=frames.device)
        mirror = torch.where(time < lengths[:, None], lengths[:, None] - 1 - time, time)
        return torch.cat([onward, rows_at(self._states(self.back, frames, mirror), mirror)], dim=2)

    def _states(self, rnn: nn.Module, frames: Tensor, order: Tensor | None = None) -> Tensor:
        if not (self.training and frames.is_cpu and frames.shape[2] >= WIDE_INPUT):
            return rnn_states(rnn, frames if order is None else rows_at(frames, order))
        # Nearly all of the work is the input's product. Torch's CPU kernels would first copy the
        # input to time-major order, and its LSTM takes twice as long over the gradients.
        from_input, from_state, input_bias, state_bias = rnn.parameters()
        drives = _wide_linear(frames, from_input, input_bias)
        drives = drives if order is None else rows_at(drives, order)
        step = lstm_step if isinstance(rnn, nn.LSTM) else gru_step
        hidden = memory = drives.new_zeros(len(drives), from_state.shape[1])
        states = []
        for drive in drives.unbind(dim=1):
            hidden, memory = step(drive, F.linear(hidden, from_state, state_bias), memory)
            states.append(hidden)
        return torch.stack(states, dim=1)


def rnn_states(rnn: nn.Module, frames: Tensor) -> Tensor:
    """Autocast runs cuDNN's RNNs in float16, whatever its own type. Gradients would underflow."""
    if is_exporting():
        return onnx_rnn(rnn, frames)
    if not torch.is_autocast_enabled(frames.device.type):
        return rnn(frames)[0]
    with torch.autocast(frames.device.type, enabled=False):
        return rnn(frames.float())[0]


def _wide_linear(frames: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`F.linear` as a 1x1 convolution, which oneDNN runs at twice MKL's speed on AMD processors."""
    images = F.conv2d(frames[:, None].permute(0, 3, 1, 2), weight[:, :, None, None], bias)
    return images.permute(0, 2, 3, 1)[:, 0]


def lstm_step(drive: Tensor, recalled: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The output and the new memory, from the products of the input and of the last output."""
    admit, keep, fresh, show = (drive + recalled).chunk(4, dim=1)
    memory = torch.addcmul(keep.sigmoid() * memory, admit.sigmoid(), fresh.contiguous().tanh())
    return show.sigmoid() * memory.tanh(), memory


def gru_step(drive: Tensor, recalled: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The same for torch's GRU, whose output is its memory."""
    (gates, fresh), (old_gates, old) = (
        x.split(2 * memory.shape[1], dim=1) for x in (drive, recalled)
    )
    reset, keep = (gates + old_gates).sigmoid().chunk(2, dim=1)
    memory = torch.lerp(torch.addcmul(fresh, reset, old).tanh(), memory, keep)
    return memory, memory


class RecurrentClassifier(FrameClassifier):
    """A front end, a recurrent layer, local attention and two dense layers.

    Each of the front end's `blocks` maps (batch, time, bands, channels) and the mask of real frames
    to the same axes. The last leaves `size` values a frame.
    """

    def __init__(
        self, blocks: Iterable[nn.Module], size: int, config: RecurrentFamily, classes: int
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(blocks)
        self.recurrent = Recurrent(size, config.units, config.cell, config.bidirectional)
        size = self.recurrent.outputs
        self.attention = (
            LocalSelfAttention(size, config.attention_width, config.attention, config.causal)
            if config.attention != "none"
            else None
        )
        self.dense = dense_layer(size, config.dense, config.dropout)
        self.head = nn.Linear(config.dense, classes)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        valid = valid_frames(lengths, features.shape[2])
        hidden = self.recurrent(through_blocks(self.blocks, features, valid), lengths)
        hidden, received = (
            self.attention(hidden, valid) if self.attention else (hidden, valid.float())
        )
        return self.head(self.dense(hidden)), received


def through_blocks(blocks: Iterable[nn.Module], features: Tensor, valid: Tensor) -> Tensor:
    """(batch, 2, time, bands) features as the (batch, time, size) output of a front end."""
    hidden = features.permute(0, 2, 3, 1)
    for block in blocks:
        hidden = block(hidden, valid)
    return hidden.flatten(2)
