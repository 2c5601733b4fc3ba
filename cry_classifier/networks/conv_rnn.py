"""The convolutional RNN layer of Keren and Schuller (arXiv 1602.05875), and its classifier."""

from typing import Literal

import torch
from torch import Tensor, nn

from cry_classifier.config.networks import ConvRnnConfig, WindowCell, WindowPooling
from cry_classifier.networks.base import sliding
from cry_classifier.networks.recurrent import CELLS, RecurrentClassifier, rnn_states


class ConvolutionalRNN(nn.Module):
    """Like a 1-D convolution, but an RNN of `depth` layers reads each window of frames.

    Maps (batch, time, inputs) to (batch, windows, outputs). A window's vector is its last hidden
    state, joined if `bidirectional` to the backward pass's state at the first frame; or it is the
    mean or maximum of the hidden states.
    `deviation` gives truncated-normal weights and zero biases.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        kernel_size: int,
        stride: int = 1,
        *,
        depth: int = 1,
        cell: WindowCell = "lstm",
        bidirectional: bool = False,
        padding: Literal["same", "valid"] = "same",
        pooling: WindowPooling = "last",
        deviation: float | None = None,
    ) -> None:
        super().__init__()
        if padding not in ("same", "valid") or pooling not in ("last", "mean", "max"):
            raise ValueError("padding is 'same' or 'valid', and pooling 'last', 'mean' or 'max'")
        self.kernel_size, self.stride = kernel_size, stride
        self.width, self.padding, self.pooling = width, padding, pooling
        self.outputs = width * (2 if bidirectional else 1)
        self.rnn = CELLS[cell](inputs, width, depth, batch_first=True, bidirectional=bidirectional)
        if deviation:
            for name, weight in self.rnn.named_parameters():
                if name.startswith("bias"):
                    nn.init.zeros_(weight)
                else:
                    nn.init.trunc_normal_(weight, 0, deviation, -2 * deviation, 2 * deviation)

    def forward(self, frames: Tensor) -> Tensor:
        time, size, stride = int(frames.shape[1]), self.kernel_size, self.stride
        count = -(-time // stride) if self.padding == "same" else (time - size) // stride + 1
        if count < 1:
            raise ValueError(f"{time} frames are too few for a window of {size}")
        before = max((count - 1) * stride + size - time, 0) // 2
        states = rnn_states(self.rnn, sliding(frames, size, stride, before, count).flatten(0, 1))
        if self.pooling == "last":
            pooled = torch.cat([states[:, -1, : self.width], states[:, 0, self.width :]], dim=1)
        else:
            pooled = states.mean(dim=1) if self.pooling == "mean" else states.amax(dim=1)
        return pooled.reshape(-1, count, self.outputs)


class ConvRnnNetwork(RecurrentClassifier):
    def __init__(self, config: ConvRnnConfig, bands: int, classes: int) -> None:
        blocks, size = [], 2 * bands
        for window in config.windows:
            layer = ConvolutionalRNN(
                size,
                window.width,
                window.kernel,
                depth=config.window_depth,
                cell=config.window_cell,
                bidirectional=config.window_bidirectional,
                pooling=config.window_pooling,
                deviation=config.window_deviation,
            )
            blocks.append(_Block(layer, config.dropout))
            size = layer.outputs
        super().__init__(blocks, size, config, classes)


class _Block(nn.Module):
    def __init__(self, layer: ConvolutionalRNN, dropout: float) -> None:
        super().__init__()
        self.layer, self.dropout = layer, nn.Dropout(dropout)

    def forward(self, images: Tensor, valid: Tensor) -> Tensor:
        return (self.dropout(self.layer(images.flatten(2))) * valid[..., None])[:, :, None]
