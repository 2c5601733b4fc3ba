"""A detector that is being changed, beside the one that it was, and the loss."""

import json
import os
from copy import deepcopy
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from cry_classifier.networks.detector import DetectorNetwork, History
from cry_classifier.training.detector.anchor import Anchor, tuned_layers

X = json.loads(os.environ.get("X", "{}"))
# In logits from the threshold. A false alarm must go well below it, since a cry nearby raises it.
NON_CRY_MARGIN, CLEAR_CRY = X.get("nm", 2.5), 3.0
MISS_WEIGHT, EXTENT_WEIGHT = X.get("mw", 0.3), X.get("ew", 0.3)


class Change(nn.Module):
    """Added to a layer's weights. Its squared size is what the anchor's sounds would notice."""

    inputs: Tensor
    outputs: Tensor

    def __init__(self, inputs: Tensor, outputs: Tensor) -> None:
        super().__init__()
        self.register_buffer("inputs", inputs, persistent=False)
        self.register_buffer("outputs", outputs, persistent=False)
        self.whitened = nn.Parameter(torch.zeros(len(outputs), len(inputs)))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + (self.outputs @ self.whitened @ self.inputs).reshape(weight.shape)


class Tuner(nn.Module):
    """Calling it gives the loss. `network` is changed in place, once `settle` is called."""

    def __init__(
        self, network: DetectorNetwork, anchor: Anchor, strength: float, threshold: float
    ) -> None:
        super().__init__()
        self.network, self.original = network.requires_grad_(False), deepcopy(network)
        self.strength = strength
        self.threshold = torch.tensor(threshold).logit(1e-4).item()
        for name, layer in tuned_layers(network).items():
            change = Change(*(anchor.whitening(f"{name}.{side}") for side in ("inputs", "outputs")))
            parametrize.register_parametrization(layer, "weight", change)
        self.eval()

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps the statistics of the sounds that it was trained on."""
        return super().train(False)

    def settle(self) -> None:
        for layer in tuned_layers(self.network).values():
            parametrize.remove_parametrizations(layer, "weight")

    def forward(self, log_mel: Tensor, window: Tensor, is_cry: Tensor, is_exact: Tensor) -> Tensor:
        """`window` marks the frames that each example's `is_cry` is about."""
        with torch.no_grad():
            spectra = self.network.spectra(log_mel, History())
            old_score, old_extent = self._outputs(self.original, spectra)
        score, extent = self._outputs(self.network, spectra)
        window = window[:, : score.shape[1]]
        # A non-cry must lose its score. Its extent is left to say where a cry would begin and end.
        now = _peak(score, torch.where(is_cry[:, None], extent, old_extent), window)
        before = _peak(old_score, old_extent, window)
        kept = F.softplus(before.clamp(max=CLEAR_CRY) - now - X.get("sl", 0.5), beta=2)
        missed = MISS_WEIGHT * F.softplus(-now, beta=2)
        verdicts = torch.where(
            is_cry, X.get("pw", 1) * kept + missed, F.softplus(now + NON_CRY_MARGIN)
        )
        drift = F.smooth_l1_loss(extent, old_extent, reduction="none")
        edges = torch.where((is_cry & is_exact)[:, None], F.softplus(-extent), drift)
        edges = (edges * window).sum(dim=1) / window.sum(dim=1)
        size = sum(m.whitened.square().sum() for m in self.modules() if isinstance(m, Change))
        return (verdicts + EXTENT_WEIGHT * edges * is_cry).mean() + self.strength * size

    @torch.no_grad()
    def peaks(self, log_mel: Tensor, window: Tensor) -> Tensor:
        """How far each window is above the threshold, in logits."""
        score, extent = self._outputs(self.network, self.network.spectra(log_mel, History()))
        return _peak(score, extent, window[:, : score.shape[1]])

    def _outputs(self, network: DetectorNetwork, spectra: Tensor) -> tuple[Tensor, Tensor]:
        logits = network.logits(network.in_context(spectra, History())).float()
        score = network.sustained(logits[:, 0], History()) - self.threshold
        return score[:, network.delay :], logits[:, 1, network.delay :]


def _peak(score: Tensor, extent: Tensor, window: Tensor) -> Tensor:
    """A cry needs both outputs: in a bout's pauses the score stays high, and does no harm."""
    return (score + F.logsigmoid(extent)).masked_fill(~window, -torch.inf).amax(dim=1)
