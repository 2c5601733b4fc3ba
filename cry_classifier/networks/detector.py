"""The cry detector: a small 2-D front end, then dilated convolutions over time."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.recipe import DetectorNetworkConfig

STRIDE = 2  # input frames to a step of the temporal layers
LEVEL_PAST, LEVEL_FUTURE = 75, 15  # frames over which the reference level is taken
RANGE_DB = 60.0
SUSTAIN_FRAMES = 7
BOUT_FRAMES, BOUT_FACTOR = 150, 1.5
# (dilation, taps that lie ahead). The long layers look only back, to keep `listen` prompt.
TEMPORAL_LAYERS = ((1, 1), (2, 1), (4, 1), (8, 0), (16, 0), (4, 1))


class DetectorNetwork(nn.Module):
    """Log-mel in dB (batch, frames, bands) to logits (batch, 2, frames).

    The first says whether a frame is a cry. The second says the same given that there is crying
    about, so it marks a cry's extent sharply even where the first is in doubt.

    Levels are taken relative to the loudest frame nearby, so gain makes no difference.
    `frames` must be a multiple of `STRIDE`.
    """

    past_frames = LEVEL_PAST + 5 + STRIDE * sum(d * (2 - ahead) for d, ahead in TEMPORAL_LAYERS)
    future_frames = LEVEL_FUTURE + 5 + STRIDE * sum(d * ahead for d, ahead in TEMPORAL_LAYERS)

    def __init__(self, config: DetectorNetworkConfig, bands: int) -> None:
        super().__init__()
        first, second, third = config.channels
        self.spectral = nn.Sequential(
            _block(1, first, (5, 3), stride=(2, 1), padding=(2, 1)),
            _block(first, second, (3, 3), stride=(2, STRIDE), padding=(1, 1)),
            _block(second, third, (3, 3), stride=(2, 1), padding=(1, 1)),
            _block(third, config.width, (-(-bands // 8), 1)),
        )
        self.temporal = nn.ModuleList(
            _block(config.width, config.width, (1, 3), dilation=(1, dilation))
            for dilation, _ in TEMPORAL_LAYERS
        )
        self.dropout = nn.Dropout2d(config.dropout)
        self.head = nn.Conv2d(config.width, 2 * STRIDE, 1)

    def forward(self, log_mel: Tensor) -> Tensor:
        return self.logits(self.hidden(log_mel))

    def hidden(self, log_mel: Tensor) -> Tensor:
        """The last layer before the head: (batch, width, 1, frames / STRIDE)."""
        loudest = F.pad(log_mel.amax(dim=2)[:, None], (LEVEL_PAST, LEVEL_FUTURE), value=-300.0)
        level = F.max_pool1d(loudest, LEVEL_PAST + LEVEL_FUTURE + 1, stride=1)
        relative = (log_mel[:, None] - level[..., None]).clamp(min=-RANGE_DB)
        # Time goes last, the axis along which ONNX Runtime's kernels are vectorised.
        hidden = (relative * (4 / RANGE_DB) + 2).transpose(2, 3)
        if self.training:
            hidden = hidden.to(memory_format=torch.channels_last)
        hidden = self.spectral(hidden)
        for layer, (dilation, ahead) in zip(self.temporal, TEMPORAL_LAYERS, strict=True):
            padding = (dilation * (2 - ahead), dilation * ahead)
            hidden = hidden + layer(F.pad(self.dropout(hidden), padding))
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        return self.head(hidden).reshape(hidden.shape[0], 2, STRIDE, -1).transpose(2, 3).flatten(2)


class DetectorScores(nn.Module):
    """What a model folder's ONNX computes: each frame's extent and score, from 0 to 1.

    A weak cry right after a clear one is very likely a cry too. So a score is raised by up to
    `BOUT_FACTOR`, but never above the best of the last `BOUT_FRAMES`.
    """

    past_frames = DetectorNetwork.past_frames + SUSTAIN_FRAMES // 2 + BOUT_FRAMES
    future_frames = DetectorNetwork.future_frames + SUSTAIN_FRAMES // 2

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, log_mel: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(log_mel)
        alone = sustained(logits[:, 0]).sigmoid()
        recent = F.max_pool1d(F.pad(alone[:, None], (BOUT_FRAMES, 0)), BOUT_FRAMES + 1, stride=1)
        return logits[:, 1].sigmoid(), torch.minimum(recent[:, 0], BOUT_FACTOR * alone)


def sustained(frames: Tensor) -> Tensor:
    """The running mean of (batch, frames) values. A cry must last to score highly on it."""
    return F.avg_pool1d(frames[:, None], SUSTAIN_FRAMES, 1, SUSTAIN_FRAMES // 2, False, False)[:, 0]


def _block(
    inputs: int, outputs: int, kernel: tuple[int, int], **shape: tuple[int, int]
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, bias=False, **shape),  # type: ignore[arg-type]
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
