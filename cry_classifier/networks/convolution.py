"""Convolution, batch norm, ReLU, frequency pooling and dropout, blind to padding."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import ConvolutionalFamily

MAX_PATCH_VALUES = 64
FRAMES_IN_CACHE = 128  # Times the 256 bands allowed, an index into these still fits 16 bits.


class ConvBlock(nn.Module):
    """Maps (batch, time, bands, channels) to (batch, time, bands // pool, filters).

    Padded frames must come in as zeros. They go out as zeros, and add nothing to the statistics.
    """

    def __init__(self, channels: int, filters: int, kernel: int, pool: int, dropout: float) -> None:
        super().__init__()
        self.kernel, self.pool = kernel, pool
        self.dropout = round(dropout * 256) / 256  # what one random byte can express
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
        frames = _as_frames(self._pooled(self.norm(_as_image(frames))))
        frames = frames * dropout_mask(frames, self.dropout)
        padded = frames.new_zeros(valid.numel(), *frames.shape[1:])
        return padded.index_copy(0, rows, frames).unflatten(0, valid.shape)

    def train_on_patches(self, images: Tensor, valid: Tensor) -> Tensor:
        """The same result, several times faster on a CPU when the input has few channels.

        A convolution is linear, so its output's mean and variance follow from those of the input
        patches. Batch norm then folds into the weights.
        """
        weight, reach = self.conv.weight, self.kernel // 2
        if images.shape[3] == 2 and torch.equal(images[..., 0], images[..., 1]):
            images, weight = images[..., :1], weight.sum(dim=1)
        padded = F.pad(images, (0, 0, reach, reach, reach, reach))
        patches = padded.unfold(1, self.kernel, 1).unfold(2, self.kernel, 1).flatten(3)
        # A column of ones carries the bias; like the rest, it is zero in padded frames.
        patches = F.pad(patches, (0, 1), value=1.0) * valid[:, :, None, None]
        folded = self._fold_norm(weight.flatten(1), patches.flatten(0, 2))
        hidden = _PooledProduct.apply(patches.flatten(0, 1), folded, self.pool, self.dropout)
        return hidden.unflatten(0, valid.shape)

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


def conv_blocks(config: ConvolutionalFamily, bands: int) -> tuple[nn.ModuleList, int]:
    """A config's blocks, and how many values a frame they leave."""
    channels = [2, *(layer.filters for layer in config.convolutions)]
    blocks = nn.ModuleList(
        ConvBlock(inputs, layer.filters, layer.kernel, layer.pool, config.dropout)
        for inputs, layer in zip(channels, config.convolutions, strict=False)
    )
    return blocks, channels[-1] * config.pooled_bands(bands)


class _PooledProduct(torch.autograd.Function):
    """dropout(relu(max_pool(patches @ weight))), a few frames at a time in both directions,
    so that the unpooled activation stays in cache and is never stored."""

    @staticmethod
    def forward(context: Any, patches: Tensor, weight: Tensor, pool: int, dropout: float) -> Tensor:
        output = patches.new_empty(len(patches), patches.shape[1] // pool, weight.shape[1])
        winners = []
        for part, result in zip(
            patches.split(FRAMES_IN_CACHE), output.split(FRAMES_IN_CACHE), strict=True
        ):
            pooled, indices = F.max_pool2d(_as_image(part @ weight), (1, pool), return_indices=True)
            winners.append(indices.short())
            torch.mul(_as_frames(pooled).relu_(), dropout_mask(result, dropout), out=result)
        context.save_for_backward(patches, output, *winners)
        context.pool, context.dropout = pool, dropout
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, None, None]:
        patches, output, *winners = context.saved_tensors
        total = patches.new_zeros(patches.shape[2], output.shape[2])
        pieces = (whole.split(FRAMES_IN_CACHE) for whole in (patches, output, gradients[0]))
        for part, result, gradient, indices in zip(*pieces, winners, strict=True):
            # An output of zero was either rectified or dropped.
            passed = _as_image(gradient * result.sign())
            spread = F.max_unpool2d(
                passed, indices.long(), (1, context.pool), output_size=part.shape[:2]
            )
            total.addmm_(part.flatten(0, 1).T, _as_frames(spread).flatten(0, 1))
        return None, total / (1 - context.dropout), None, None


def dropout_mask(like: Tensor, share: float) -> Tensor:
    """On a CPU, from one random byte a value: a tenth of the cost of torch's own."""
    if not like.is_cpu:
        return F.dropout(torch.ones_like(like), share)
    words = torch.empty(-(-like.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: like.numel()].ge_(round(share * 256))
    return kept.view(like.shape).float().mul_(1 / (1 - share))


def _as_image(frames: Tensor) -> Tensor:
    """(frames, bands, channels) as one channels-last image, without a copy."""
    return frames[None].permute(0, 3, 1, 2)


def _as_frames(image: Tensor) -> Tensor:
    return image[0].permute(1, 2, 0)
