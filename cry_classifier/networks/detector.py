"""The cry detector: 2-D convolutions over the spectrum, then dilated ones over time.

Every layer is causal, so a stream can be scored a piece at a time with the same result as a whole.
The network sees ahead by answering late: its output at a frame is about `delay` frames earlier.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.recipe import DetectorNetworkConfig
from cry_classifier.features.mel import SILENCE_DB

RANGE_DB = 60.0


class History:
    """The inputs that each layer keeps from one call to the next, packed into one flat state.

    A state of zeros, or none, stands for the start of a recording.
    """

    def __init__(self, state: Tensor | None = None) -> None:
        self._state, self._used = state, 0
        self.kept: list[Tensor] = []

    def before(self, inputs: Tensor, frames: int) -> Tensor:
        """(batch, channels, bands, time) `inputs`, led by the `frames` that came before them."""
        if not frames:
            return inputs
        if self._state is None:
            joined = F.pad(inputs, (frames, 0))
        else:
            shape = (1, int(inputs.shape[1]), int(inputs.shape[2]), frames)
            past = self._state[self._used : self._used + math.prod(shape)].reshape(shape)
            joined, self._used = torch.cat([past, inputs], dim=3), self._used + math.prod(shape)
        self.kept.append(joined[..., -frames:])
        return joined

    def state(self) -> Tensor:
        return torch.cat([part.flatten() for part in self.kept])


class DetectorNetwork(nn.Module):
    """Log-mel in dB (batch, frames, bands) to logits (batch, 2, frames).

    The first says whether a frame is a cry. The second says the same given that there is crying
    about, so it marks a cry's extent sharply even where the first is in doubt.

    Levels are taken relative to the loudest frame nearby, so gain makes no difference.
    `frames` must be a multiple of `stride`.
    """

    def __init__(self, config: DetectorNetworkConfig, bands: int) -> None:
        super().__init__()
        self.config, self.spectral = config, nn.ModuleList()
        self.stride, channels, reach = 1, 1, 0
        for layer in config.spectral:
            height = 3 if self.spectral else 5
            shape = {"stride": (2, layer.stride), "padding": (height // 2, 0)}
            self.spectral.append(_block(channels, layer.channels, (height, layer.frames), **shape))
            reach += (layer.frames - layer.stride) * self.stride
            channels, bands = layer.channels, -(-bands // 2)
            self.stride *= layer.stride
        self.spectral.append(_block(channels, config.width, (bands, 1)))
        self.temporal = nn.ModuleList(
            _block(config.width, config.width, (1, 3), dilation=(1, layer.dilation))
            for layer in config.temporal
        )
        self.dropout = nn.Dropout2d(config.dropout)
        self.head = nn.Conv2d(config.width, 2 * self.stride, 1)

        ahead = sum(layer.dilation * layer.ahead for layer in config.temporal)
        self.delay = config.level_ahead + reach // 2 + self.stride * ahead
        reach += self.stride * sum(2 * layer.dilation for layer in config.temporal)
        self.context = config.level_past + config.level_ahead + reach + config.sustain
        """How many earlier frames can change an output."""

    def forward(self, log_mel: Tensor) -> Tensor:
        return self.logits(self.hidden(log_mel, History()))

    def hidden(self, log_mel: Tensor, history: History) -> Tensor:
        """The last layer before the head: (batch, width, 1, frames / stride)."""
        return self.in_context(self.spectra(log_mel, history), history)

    def spectra(self, log_mel: Tensor, history: History) -> Tensor:
        """The first half, in which there are still bands."""
        hidden = self._relative_levels(log_mel, history)
        if self.training:
            hidden = hidden.to(memory_format=torch.channels_last)
        for block, layer in zip(self.spectral, self.config.spectral, strict=False):
            hidden = block(history.before(hidden, layer.frames - layer.stride))
        return hidden

    def in_context(self, spectra: Tensor, history: History) -> Tensor:
        """The second half, which fine-tuning changes."""
        hidden = self.spectral[-1](spectra)
        for block, taps in zip(self.temporal, self.config.temporal, strict=True):
            joined = history.before(hidden, 2 * taps.dilation)
            middle = joined[..., taps.dilation : -taps.dilation] if taps.ahead else hidden
            hidden = middle + block(self.dropout(joined))
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        by_step = self.head(hidden).reshape(hidden.shape[0], 2, self.stride, -1)
        return by_step.transpose(2, 3).flatten(2)

    def sustained(self, frames: Tensor, history: History) -> Tensor:
        """The running mean of (batch, frames) values. A cry must last to score highly on it."""
        joined = history.before(frames[:, None, None], self.config.sustain - 1)
        return F.avg_pool2d(joined, (1, self.config.sustain), 1)[:, 0, 0]

    def _relative_levels(self, log_mel: Tensor, history: History) -> Tensor:
        past, ahead = self.config.level_past, self.config.level_ahead
        # Time goes last, the axis along which ONNX Runtime's kernels are vectorised.
        levels = (log_mel - SILENCE_DB).transpose(1, 2)[:, None]
        loudest = history.before(levels.amax(dim=2, keepdim=True), past + ahead)
        reference = F.max_pool2d(loudest, (1, past + ahead + 1), 1)
        delayed = history.before(levels, ahead)[..., : -ahead or None]
        return (delayed - reference).clamp(min=-RANGE_DB) * (4 / RANGE_DB) + 2


class StreamingDetector(nn.Module):
    """What a model folder's ONNX computes: (frames, bands) and a state to (2, frames) and the next.

    The rows are the logits of a frame's extent and of its score.
    """

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, log_mel: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        history = History(state)
        logits = self.network.logits(self.network.hidden(log_mel[None], history))
        score = self.network.sustained(logits[:, 0], history)
        return torch.cat([logits[:, 1], score]), history.state()


def _block(
    inputs: int, outputs: int, kernel: tuple[int, int], **shape: tuple[int, int]
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, bias=False, **shape),  # type: ignore[arg-type]
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
