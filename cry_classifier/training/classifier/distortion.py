"""Fresh augmentation of a batch of features, on whichever device they are."""

import torch
from torch import Tensor
from torch.nn import functional as F

from cry_classifier.config.pipeline import DistortConfig
from cry_classifier.features.mel import delta
from cry_classifier.networks.base import valid_frames

CURVE_KNOTS = 6


def distort(
    features: Tensor, lengths: Tensor, voters: Tensor, config: DistortConfig, has_delta: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Alter each clip of a zero-padded (batch, 2, time, bands) batch.

    Lengths may change, and the (batch, time) mask of voting frames moves with the sound.
    """
    if config.crop or config.stretch or config.warp:
        features, lengths, voters = _rescaled(features, lengths, voters, config)
    if config.pad:
        features, lengths, voters = _with_pauses(features, lengths, voters, config.pad)
    valid = valid_frames(lengths, features.shape[2])[:, None, :, None]
    levels = features[:, :1] if has_delta else features
    if config.noise:
        # A floor under the log spectrum, as added noise would make.
        floor = _uniform(features, -1.5, 0.3) + 0.3 * _curve(features)
        floor = floor + 0.2 * torch.randn_like(features[:, :1])
        noisy = _uniform(features, 0, 1) < config.noise
        levels = torch.where(noisy, torch.logaddexp(4 * levels, 4 * floor) / 4, levels)
    if config.equalize:
        levels = levels + config.equalize * _curve(features)
    if config.pad or config.noise or config.equalize:
        count = valid.sum(dim=2, keepdim=True) * levels.shape[3]
        levels = levels - (levels * valid).sum(dim=(2, 3), keepdim=True) / count
        levels = (
            levels / ((levels * valid).square().sum(dim=(2, 3), keepdim=True) / count + 1e-6).sqrt()
        )
        features = torch.cat([levels, _delta(levels, lengths)], dim=1) if has_delta else levels
    if config.mask:
        times = _strip(lengths, features.shape[2], config.mask)
        bands = _strip(torch.full_like(lengths, features.shape[3]), features.shape[3], config.mask)
        features = features.masked_fill(times[:, None, :, None] | bands[:, None, None], 0)
    return features * valid, lengths, voters & valid[:, 0, :, 0]


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(batch), 1, 1, 1, device=batch.device).uniform_(low, high)


def _curve(features: Tensor) -> Tensor:
    """A smooth random curve over the bands, for each clip."""
    knots = torch.randn(len(features), 1, CURVE_KNOTS, device=features.device)
    return F.interpolate(knots, features.shape[3], mode="linear", align_corners=True)[:, None]


def _rescaled(
    features: Tensor, lengths: Tensor, voters: Tensor, config: DistortConfig
) -> tuple[Tensor, Tensor, Tensor]:
    tempo = 1 + _uniform(features, -config.stretch, config.stretch)
    warp = 1 + _uniform(features, -config.warp, config.warp)
    head, tail = (_uniform(features, -config.crop, config.crop).relu() for _ in range(2))
    new_lengths = (lengths * ((1 - head - tail) / tempo).flatten()).round().long().clamp(min=1)
    time = torch.arange(int(new_lengths.max()), device=features.device)[:, None] * tempo
    band = torch.arange(features.shape[3], device=features.device) * warp
    time = (time + head * lengths.view(-1, 1, 1, 1)).minimum(lengths.view(-1, 1, 1, 1) - 1)
    x, y = band / (features.shape[3] - 1), time / max(features.shape[2] - 1, 1)
    grid = 2 * torch.stack(torch.broadcast_tensors(x[:, 0], y[:, 0]), dim=3) - 1
    rescaled = F.grid_sample(features, grid.clamp(-1, 1), align_corners=True)
    return rescaled, new_lengths, voters.gather(1, time.flatten(1).round().long())


def _with_pauses(
    features: Tensor, lengths: Tensor, voters: Tensor, longest: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Put room tone, about as quiet as the clip ever gets, before and after some clips."""
    lead, trail = (_uniform(features, -longest, longest).relu().long()[:, 0] for _ in range(2))
    new_lengths = lengths + (lead + trail).flatten()
    source = torch.arange(int(new_lengths.max()), device=features.device)[:, None] - lead
    is_pause = ((source < 0) | (source >= lengths[:, None, None]))[:, None]
    source = source.clamp(0, features.shape[2] - 1)[:, None]
    moved = features.gather(2, source.expand(-1, 2, -1, features.shape[3]))
    padding = ~valid_frames(lengths, features.shape[2])[:, None, :, None]
    quietest = features.masked_fill(padding, torch.inf).amin(dim=2, keepdim=True)
    room = quietest + _uniform(features, -1, 0.3) + 0.2 * torch.randn_like(moved[:, :1])
    # Pauses vote only in a clip where every frame does, as they would in `predict`.
    all_vote = (voters.sum(dim=1) >= lengths)[:, None]
    voters = torch.where(is_pause.flatten(1), all_vote, voters.gather(1, source.flatten(1)))
    return torch.where(is_pause, room, moved), new_lengths, voters


def _delta(levels: Tensor, lengths: Tensor) -> Tensor:
    """Each clip's last frame is held through its padding, so that its end makes no step."""
    time = torch.arange(levels.shape[2], device=levels.device).minimum(lengths[:, None] - 1)
    return delta(levels.gather(2, time[:, None, :, None].expand_as(levels)))


def _strip(lengths: Tensor, size: int, share: float) -> Tensor:
    width = torch.rand(len(lengths), 1, device=lengths.device) * share * lengths[:, None]
    first = torch.rand_like(width) * (lengths[:, None] - width)
    position = torch.arange(size, device=lengths.device)
    return (position >= first) & (position < first + width)
