"""The deep CRNN of Adavanne et al. (2017): stacked convolutions, stacked GRUs, max pooling."""

from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import DeepCrnnConfig
from cry_classifier.networks.base import FrameClassifier, valid_frames
from cry_classifier.networks.convolution import conv_blocks
from cry_classifier.networks.recurrent import Recurrent, through_blocks


class DeepCrnn(FrameClassifier):
    """The pooling slides, so that each frame keeps scores of its own. The logits are log-sigmoids:
    their softmax is the sigmoid outputs, scaled to sum to 1."""

    def __init__(self, config: DeepCrnnConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.reach = config.pool_frames // 2
        self.blocks, size = conv_blocks(config, bands)
        self.recurrent = nn.ModuleList(
            Recurrent(inputs, config.units, config.cell, bidirectional=True)
            for inputs in [size] + [2 * config.units] * (config.layers - 1)
        )
        self.head = nn.Linear(2 * config.units, classes)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        valid = valid_frames(lengths, features.shape[2])
        hidden = through_blocks(self.blocks, features, valid)
        for layer in self.recurrent:
            hidden = layer(hidden, lengths)
        # No hidden state is below -1.
        hidden = hidden.masked_fill(~valid[..., None], -1).transpose(1, 2)
        pooled = F.max_pool1d(hidden, 2 * self.reach + 1, 1, self.reach).transpose(1, 2)
        return -F.softplus(-self.head(pooled)), valid.float()
