"""A detector that is being changed, beside the one that it was, and the loss."""

from copy import deepcopy
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from cry_classifier.networks.detector import DetectorNetwork, History
from cry_classifier.training.detector.anchor import CLASSES, Anchor, tuned_layers

# In logits from the threshold. A false alarm must go well below it, since a cry nearby raises it.
NON_CRY_MARGIN, CLEAR_CRY = 2.5, 3.0
CRY_SLACK = 0.5  # A cry may lose about this much before it counts.
MISS_WEIGHT, EXTENT_WEIGHT, SHIFT_WEIGHT = 0.2, 0.3, 0.1


class Change(nn.Module):
    """Added to a layer's weights. Its squared size is what the anchor's sounds would notice."""

    inputs: Tensor
    outputs: Tensor
    means: Tensor

    def __init__(self, anchor: Anchor, layer: str) -> None:
        super().__init__()
        inputs, outputs = (anchor.whitening(f"{layer}.{side}") for side in ("inputs", "outputs"))
        means = torch.stack([anchor.mean_gradient(f"{layer}.{name}") for name in CLASSES])
        self.register_buffer("inputs", inputs, persistent=False)
        self.register_buffer("outputs", outputs, persistent=False)
        self.register_buffer("means", outputs @ means @ inputs, persistent=False)
        self.whitened = nn.Parameter(torch.zeros(len(outputs), len(inputs)))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + (self.outputs @ self.whitened @ self.inputs).reshape(weight.shape)

    def shifts(self) -> Tensor:
        """To first order, how far it raises the logits of the anchor's cries, and of its others."""
        return (self.means * self.whitened).sum(dim=(1, 2))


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
            parametrize.register_parametrization(layer, "weight", Change(anchor, name))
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
        kept = F.softplus(before.clamp(max=CLEAR_CRY) - now - CRY_SLACK, beta=2)
        missed = MISS_WEIGHT * F.softplus(-now, beta=2)
        verdicts = torch.where(is_cry, kept + missed, F.softplus(now + NON_CRY_MARGIN))
        drift = F.smooth_l1_loss(extent, old_extent, reduction="none")
        edges = torch.where((is_cry & is_exact)[:, None], F.softplus(-extent), drift)
        edges = (edges * window).sum(dim=1) / window.sum(dim=1)
        return (verdicts + EXTENT_WEIGHT * edges * is_cry).mean() + self.strength * self._harm()

    def _harm(self) -> Tensor:
        """To the anchor's sounds: any change at all, and cries falling or other sounds rising."""
        changes = [module for module in self.modules() if isinstance(module, Change)]
        cries, others = torch.stack([change.shifts() for change in changes]).sum(dim=0)
        size = sum(change.whitened.square().sum() for change in changes)
        return size + SHIFT_WEIGHT * (F.relu(-cries).square() + F.relu(others).square())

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
