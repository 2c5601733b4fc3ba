"""A transformer over images, in which every dense layer is a 3x3 convolution, and its classifier.

Sequences are (batch, time, channels, height, width) outside a layer. Inside, channels come last.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import ConvTransformerConfig
from cry_classifier.networks.base import (
    FrameClassifier,
    PretextTask,
    dense_layer,
    per_frame,
    valid_frames,
)

MAX_PATCHES = 20  # ten in and ten out, as published


class FrameConv(nn.Conv2d):
    """A 3x3 convolution of each frame of (batch, time, height, width, channels)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, frames: Tensor) -> Tensor:
        images = super().forward(frames.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return images.reshape(-1, *frames.shape[1:4], self.out_channels)


class ConvAttention(nn.Module):
    """Two frames get one score a head: q.k over all pixels and the head's channels, scaled."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (FrameConv(width, width) for _ in range(4))

    def forward(self, frames: Tensor, memory: Tensor, allowed: Tensor | None = None) -> Tensor:
        """`allowed` says which of `memory` each frame sees, as (batch or 1, time or 1, memory)."""
        queries = self._by_head(self.query(frames))
        keys, values = self._by_head(self.key(memory)), self._by_head(self.value(memory))
        scores = queries @ keys.transpose(2, 3) / math.sqrt(int(keys.shape[3]))
        if allowed is not None:
            scores = scores.masked_fill(~allowed[:, None], -1e4)
        _, time, height, width, channels = frames.shape
        mixed = (scores.softmax(dim=3) @ values).reshape(
            -1, self.heads, time, height * width, channels // self.heads
        )
        return self.out(mixed.permute(0, 2, 3, 1, 4).reshape(-1, time, height, width, channels))

    def _by_head(self, frames: Tensor) -> Tensor:
        _, time, height, width, channels = frames.shape
        split = frames.reshape(-1, time, height * width, self.heads, channels // self.heads)
        return split.permute(0, 3, 1, 2, 4).flatten(3)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, decodes: bool) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 + decodes))
        self.attention = ConvAttention(width, heads)
        self.recall = ConvAttention(width, heads) if decodes else None
        self.feed = nn.Sequential(FrameConv(width, hidden), nn.ReLU(), FrameConv(hidden, width))

    def forward(self, hidden: Tensor, allowed: Tensor | None, memory: Tensor | None) -> Tensor:
        normed = self.norms[0](hidden)
        hidden = hidden + self.attention(normed, normed, allowed)
        if self.recall:
            hidden = hidden + self.recall(self.norms[2](hidden), memory)
        return hidden + self.feed(self.norms[1](hidden))


class ConvStack(nn.Module):
    """The embedding and layers of an encoder or, if it `decodes`, of a decoder."""

    def __init__(
        self, channels: int, width: int, heads: int, layers: int, hidden: int, decodes: bool = False
    ) -> None:
        super().__init__()
        self.width = width
        self.embedding = FrameConv(channels, width)
        self.layers = nn.ModuleList(_Layer(width, heads, hidden, decodes) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(
        self, frames: Tensor, allowed: Tensor | None = None, memory: Tensor | None = None
    ) -> Tensor:
        time, channel = (
            torch.arange(n, device=frames.device) for n in (frames.shape[1], self.width)
        )
        angle = time[:, None] * 1e-4 ** ((channel - channel % 2).float() / self.width)
        position = torch.where(channel % 2 == 0, angle.sin(), angle.cos())[:, None, None]
        hidden = self.embedding(frames.permute(0, 1, 3, 4, 2)).relu() * self.width**0.5 + position
        for layer in self.layers:
            hidden = layer(hidden, allowed, memory)
        return self.norm(hidden)


class ConvTransformer(nn.Module):
    """Predicts the frames that follow `past`. The defaults are the published sizes.

    With `binary`, `forward` gives logits for a cross-entropy and `rollout` their sigmoids.
    Otherwise both give plain values, for a squared error.
    """

    def __init__(
        self,
        channels: int = 1,
        width: int = 64,
        heads: int = 16,
        layers: int = 3,
        hidden: int = 128,
        binary: bool = True,
    ) -> None:
        super().__init__()
        self.binary = binary
        self.encoder = ConvStack(channels, width, heads, layers, hidden)
        self.decoder = ConvStack(channels, width, heads, layers, hidden, decodes=True)
        self.output = FrameConv(width, channels)

    def forward(self, past: Tensor, future: Tensor) -> Tensor:
        """Predict each frame of `future` from `past` and the true frames before it."""
        return self._decode(self.encoder(past), torch.cat([past[:, -1:], future[:, :-1]], dim=1))

    @torch.no_grad()
    def rollout(self, past: Tensor, steps: int) -> Tensor:
        """Predict `steps` frames, each from the predictions before it."""
        memory, frames = self.encoder(past), past[:, -1:]
        for _ in range(steps):
            newest = self._decode(memory, frames)[:, -1:]
            frames = torch.cat([frames, newest.sigmoid() if self.binary else newest], dim=1)
        return frames[:, 1:]

    def _decode(self, memory: Tensor, previous: Tensor) -> Tensor:
        time = torch.arange(previous.shape[1], device=previous.device)
        hidden = self.decoder(previous, (time <= time[:, None])[None], memory)
        return self.output(hidden).permute(0, 1, 4, 2, 3)


class ConvTransformerNetwork(FrameClassifier):
    def __init__(self, config: ConvTransformerConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.config = config
        self._sizes = (2 * config.tile**2, config.width, config.heads, config.layers, config.hidden)
        self.encoder = ConvStack(*self._sizes)
        pixels = config.patch_frames // config.tile * -(-bands // config.tile)
        self.dropout = nn.Dropout(config.dropout)
        self.dense = dense_layer(pixels * config.width, config.dense, config.dropout)
        self.head = nn.Linear(config.dense, classes)

    def pretext_task(self) -> PretextTask | None:
        if not self.config.pretrain_epochs:
            return None
        predictor = ConvTransformer(*self._sizes, binary=False)
        predictor.encoder = self.encoder
        return NextPatchTask(self, predictor)

    def patches(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Features as a sequence of images, and the mask of those that hold a real frame."""
        size, tile = self.config.patch_frames, self.config.tile
        time, bands = int(features.shape[2]), int(features.shape[3])
        steps, columns = -(-time // size), -(-bands // tile)
        padded = F.pad(features, (0, -bands % tile, 0, -time % size))
        tiles = padded.reshape(-1, 2, steps, size // tile, tile, columns, tile)
        images = tiles.permute(0, 2, 1, 4, 6, 3, 5).flatten(2, 4)
        return images, valid_frames(lengths, time)[:, ::size]

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        time = int(features.shape[2])
        images, real = self.patches(features, lengths)
        hidden = self.dropout(self.encoder(images, real[:, None]).flatten(2))
        logits = per_frame(self.head(self.dense(hidden)), self.config.patch_frames, time)
        return logits, valid_frames(lengths, time).float()


class NextPatchTask:
    """Predicting the second half of a run of patches from the first."""

    def __init__(self, classifier: ConvTransformerNetwork, predictor: nn.Module) -> None:
        self._patches, self.epochs = classifier.patches, classifier.config.pretrain_epochs
        self.network = predictor

    def batch(
        self, features: Tensor, lengths: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, ...]:
        images, real = self._patches(features, lengths)
        if images.shape[1] < 2:
            images, real = F.pad(images, (0,) * 7 + (1,)), F.pad(real, (0, 1))
        usual = max(int(real.sum(dim=1).float().mean()), 2)
        count = min(usual, MAX_PATCHES)
        # Every process draws once, whatever its batch, to keep their generators alike.
        first = int(rng.random() * (usual - count + 1))
        cut, stop = first + count // 2, first + count
        return images[:, first:cut], images[:, cut:stop], real[:, cut:stop]

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        past, future, real = batch
        errors = (network(past, future).float() - future).square().mean(dim=(2, 3, 4))
        return (errors * real).sum() / real.sum().clamp(min=1)
