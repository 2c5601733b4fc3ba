"""Convolution, batch norm, ReLU, frequency pooling and dropout, blind to padding."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MAX_PATCH_VALUES = 64
FRAMES_IN_CACHE = 128


class ConvBlock(nn.Module):
    """Maps (batch, time, bands, channels) to (batch, time, bands // pool, filters).

    Padded frames must come in as zeros. They go out as zeros, and add nothing to the statistics.
    """

    def __init__(self, channels: int, filters: int, kernel: int, pool: int, dropout: float) -> None:
        super().__init__()
        self.kernel, self.pool = kernel, pool
        self.dropped_of_256 = round(dropout * 256)
        self.conv = nn.Conv2d(channels, filters, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(filters)

    def forward(self, images: Tensor, valid: Tensor) -> Tensor:
        if not self.training:
            hidden = self._pooled(self.norm(self.conv(images.permute(0, 3, 1, 2))))
            return hidden.permute(0, 2, 3, 1) * valid[:, :, None, None].to(hidden.dtype)
        if images.is_cpu and self.kernel**2 * images.shape[3] <= MAX_PATCH_VALUES:
            return self.train_on_patches(images, valid)
        return self.train_on_images(images, valid)

    def train_on_images(self, images: Tensor, valid: Tensor) -> Tensor:
        hidden = self.conv(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        rows = valid.flatten().nonzero()[:, 0]
        frames = hidden.flatten(0, 1).index_select(0, rows)
        frames = self._pooled(self.norm(frames[None].permute(0, 3, 1, 2))).permute(0, 2, 3, 1)[0]
        padded = frames.new_zeros(valid.numel(), *frames.shape[1:])
        return padded.index_copy(0, rows, self._dropout(frames)).unflatten(0, valid.shape)

    def train_on_patches(self, images: Tensor, valid: Tensor) -> Tensor:
        """The same result, several times faster on a CPU when the input has few channels.

        A convolution is linear, so its output's mean and variance follow from those of the input
        patches. Batch norm then folds into the weights, and the large activation is pooled a
        piece at a time while it is still in cache.
        """
        weight, reach = self.conv.weight, self.kernel // 2
        if images.shape[3] == 2 and torch.equal(images[..., 0], images[..., 1]):
            images, weight = images[..., :1], weight.sum(dim=1)
        padded = F.pad(images, (0, 0, reach, reach, reach, reach))
        patches = padded.unfold(1, self.kernel, 1).unfold(2, self.kernel, 1).flatten(3)
        # A column of ones carries the bias; like the rest, it is zero in padded frames.
        patches = F.pad(patches, (0, 1), value=1.0) * valid[:, :, None, None]
        folded = self._fold_norm(weight.flatten(1), patches.flatten(0, 2))
        pieces = [
            self._dropout(
                self._pooled((part @ folded)[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            )
            for part in patches.flatten(0, 1).split(FRAMES_IN_CACHE)
        ]
        return torch.cat(pieces, dim=1).view(*valid.shape, *pieces[0].shape[2:])

    def _fold_norm(self, weight: Tensor, patches: Tensor) -> Tensor:
        sums = patches.T @ patches
        count = sums[-1, -1]
        patch_mean = sums[-1, :-1] / count
        covariance = sums[:-1, :-1] / count - torch.outer(patch_mean, patch_mean)
        mean, variance = weight @ patch_mean, (weight @ covariance * weight).sum(dim=1).clamp(min=0)
        with torch.no_grad():
            self.norm.get_buffer("running_mean").lerp_(mean, self.norm.momentum or 0)
            unbiased = variance * count / (count - 1)
            self.norm.get_buffer("running_var").lerp_(unbiased, self.norm.momentum or 0)
        scale = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
        return torch.cat([weight.T * scale, (self.norm.bias - mean * scale)[None]])

    def _pooled(self, hidden: Tensor) -> Tensor:
        # ReLU and max commute, and there is less to rectify after pooling.
        return F.max_pool2d(hidden, (1, self.pool)).relu()

    def _dropout(self, hidden: Tensor) -> Tensor:
        """Dropout from one random byte a value, a tenth of the cost of torch's on a CPU."""
        if not (self.dropped_of_256 and hidden.is_cpu):
            return F.dropout(hidden, self.dropped_of_256 / 256)
        words = torch.empty(-(-hidden.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: hidden.numel()].ge_(self.dropped_of_256)
        return hidden * kept.view(hidden.shape).float().mul_(256 / (256 - self.dropped_of_256))
