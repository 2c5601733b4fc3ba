"""Leaving out a clip's silent frames, and keeping the gaps as step sizes."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from cry_classifier.config.networks import SilenceSkippingFamily
from cry_classifier.networks.base import rows_at


@dataclass(frozen=True)
class ActiveFrames:
    """The frames of a batch that are not silent, packed to the front of each row."""

    kept: Tensor
    """(batch, time): whether each frame is one of them."""
    frames: Tensor
    """(batch, steps): the frame of each step."""
    dt: Tensor
    """(batch, steps): the scaled gap since the step before, and 0 past a clip's last."""

    @classmethod
    def of(cls, features: Tensor, valid: Tensor, config: SilenceSkippingFamily) -> Self:
        level = features[:, 0].logsumexp(dim=2)
        quietest = level.masked_fill(~valid, 1e4).amin(dim=1, keepdim=True)
        loudest = level.masked_fill(~valid, -1e4).amax(dim=1, keepdim=True)
        kept = valid & (level - quietest >= config.silence * (loudest - quietest))
        time = torch.arange(kept.shape[1], device=kept.device)
        frames = torch.where(kept, time, time + kept.shape[1]).argsort(dim=1)
        steps: Any = kept.sum(dim=1).max().item()
        # The exporter must be told the bounds of a size that depends on the data.
        torch._check(steps >= 1)
        torch._check(steps <= kept.shape[1])
        frames = frames[:, :steps]
        dt = config.step * F.pad((frames[:, 1:] - frames[:, :-1]).float(), (1, 0), value=1.0)
        dt = dt * kept.float().gather(1, frames)
        return cls(kept, frames, 1 - torch.exp(-dt) if config.gaps == "saturating" else dt)

    def spread(self, scores: Tensor) -> Tensor:
        """(batch, steps, classes) as (batch, time, classes). Silence takes the clip's mean, so
        that it follows the vote and does not make it."""
        real = (self.dt > 0).to(scores.dtype)[..., None]
        mean = (scores * real).sum(dim=1, keepdim=True) / real.sum(dim=1, keepdim=True)
        step_of = (self.kept.long().cumsum(dim=1) - 1).clamp(min=0)
        return torch.where(self.kept[..., None], rows_at(scores, step_of), mean)
