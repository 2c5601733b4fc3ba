"""The reference frame classifier: convolution, a recurrent layer, local attention, two dense."""

import torch
from torch import Tensor, nn

from cry_classifier.config.pipeline import NetworkConfig
from cry_classifier.networks.attention import LocalSelfAttention
from cry_classifier.networks.convolution import ConvBlock


class Recurrent(nn.Module):
    """An LSTM or GRU whose backward pass starts at each clip's last real frame."""

    def __init__(self, size: int, config: NetworkConfig) -> None:
        super().__init__()
        cell = {"lstm": nn.LSTM, "gru": nn.GRU}[config.cell]
        self.onward = cell(size, config.units, batch_first=True)
        self.back = cell(size, config.units, batch_first=True) if config.bidirectional else None

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        onward = self.onward(frames)[0]
        if self.back is None:
            return onward
        time = torch.arange(frames.shape[1], device=frames.device)
        mirror = torch.where(time < lengths[:, None], lengths[:, None] - 1 - time, time)[..., None]
        back = self.back(frames.gather(1, mirror.expand_as(frames)))[0]
        return torch.cat([onward, back.gather(1, mirror.expand_as(back))], dim=2)


class ReferenceNetwork(nn.Module):
    """Maps zero-padded (batch, 2, time, bands) features and their lengths to class logits
    (batch, time, classes) and the attention that each frame received (batch, time)."""

    def __init__(self, config: NetworkConfig, bands: int, classes: int) -> None:
        super().__init__()
        channels = [2, *(layer.filters for layer in config.convolutions)]
        self.blocks = nn.ModuleList(
            ConvBlock(inputs, layer.filters, layer.kernel, layer.pool, config.dropout)
            for inputs, layer in zip(channels, config.convolutions, strict=False)
        )
        self.recurrent = Recurrent(channels[-1] * config.pooled_bands(bands), config)
        size = config.units * (2 if config.bidirectional else 1)
        self.attention = (
            LocalSelfAttention(size, config.attention_width, config.attention, config.causal)
            if config.attention != "none"
            else None
        )
        self.dense = nn.Sequential(
            nn.Linear(size, config.dense), nn.ReLU(), nn.Dropout(config.dropout)
        )
        self.head = nn.Linear(config.dense, classes)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        valid = valid_frames(lengths, features.shape[2])
        hidden = features.permute(0, 2, 3, 1)
        for block in self.blocks:
            hidden = block(hidden, valid)
        hidden = self.recurrent(hidden.flatten(2), lengths)
        hidden, received = (
            self.attention(hidden, valid) if self.attention else (hidden, valid.float())
        )
        return self.head(self.dense(hidden)), received


def valid_frames(lengths: Tensor, time: int) -> Tensor:
    return torch.arange(time, device=lengths.device) < lengths[:, None]
