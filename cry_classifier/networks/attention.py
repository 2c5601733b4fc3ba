"""Self-attention over a sliding window of frames."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ADDITIVE_UNITS = 32


class LocalSelfAttention(nn.Module):
    """Each frame becomes a weighted sum of the `width` frames around it (or up to it, if causal).

    Frames are taken in blocks of `width`, whose windows all lie within `2 * width` frames.
    That keeps the cost at frames x width, in plain matrix products.
    """

    def __init__(
        self,
        size: int,
        width: int,
        kind: Literal["multiplicative", "additive"] = "multiplicative",
        causal: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.kind = width, kind
        self.behind = width - 1 if causal else width // 2
        if kind == "multiplicative":
            self.query = nn.Linear(size, size, bias=False)
            self.bias = nn.Parameter(torch.zeros(1))
        else:
            self.query = nn.Linear(size, ADDITIVE_UNITS)
            self.key = nn.Linear(size, ADDITIVE_UNITS, bias=False)
            self.score = nn.Linear(ADDITIVE_UNITS, 1)

    def forward(self, frames: Tensor, valid: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Map (batch, time, size) and its (batch, time) mask to the attended frames, and the
        attention that each frame received."""
        time, width = int(frames.shape[1]), self.width
        spare = -time % width
        if valid is None:
            valid = torch.ones_like(frames[..., 0])
        weight_of = valid[..., None].to(frames.dtype)
        queries, asking = (
            F.pad(part, (0, 0, 0, spare)).reshape(-1, (time + spare) // width, width, part.shape[2])
            for part in (self.query(frames), weight_of)
        )
        keys = self._reachable(frames, spare)
        if self.kind == "multiplicative":
            scores = queries @ keys.transpose(2, 3) + self.bias
        else:
            pairs = queries[:, :, :, None] + self.key(keys)[:, :, None]
            scores = self.score(torch.tanh(pairs))[..., 0]

        position = torch.arange(2 * width, device=frames.device)
        distance = position - position[:width, None]
        allowed = (distance >= 0) & (distance < width)
        allowed = allowed & (self._reachable(weight_of, spare).transpose(2, 3) > 0)
        weights = torch.tanh(scores).masked_fill(~allowed, -1e4).softmax(dim=3) * asking

        first, second = (half.flatten(1) for half in weights.sum(dim=2).chunk(2, dim=2))
        received = F.pad(first, (0, width)) + F.pad(second, (width, 0))
        return (weights @ keys).flatten(1, 2)[:, :time], received[:, self.behind :][:, :time]

    def _reachable(self, frames: Tensor, spare: int) -> Tensor:
        """(batch, blocks, 2 * width, size): the frames that each block's windows cover."""
        padded = F.pad(frames, (0, 0, self.behind, spare + self.width - self.behind))
        blocks = padded.reshape(-1, padded.shape[1] // self.width, self.width, padded.shape[2])
        return torch.cat([blocks[:, :-1], blocks[:, 1:]], dim=2)
