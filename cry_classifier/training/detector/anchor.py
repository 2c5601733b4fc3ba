"""A summary of a detector's training sounds: which changes to its weights they would notice.

For each layer that fine-tuning changes, it holds the covariance of the layer's inputs, and that of
the gradient of a sound's score at its outputs. Their Kronecker product approximates the Fisher
information (K-FAC). Only their leading eigenvectors are kept, and no sound can be had from them.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self, cast

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.units import Array
from cry_classifier.inference.model_folder import ModelFolder
from cry_classifier.networks.detector import DetectorNetwork, History

ANCHOR_FILE = "anchor.safetensors"
RANK = 48
DAMPING = 1.0  # in mean eigenvalues: no direction is free just because few sounds have it
FAR_FROM_A_CRY = -3.0  # A sound with a lower logit can move a good way unnoticed, and counts less.


def tuned_layers(network: DetectorNetwork) -> dict[str, nn.Conv2d]:
    """Those from the last spectral layer on. The ones before it find partials, as in any home."""
    blocks = [network.spectral[-1], *network.temporal]
    return {str(n): cast(nn.Conv2d, cast(nn.Sequential, b)[0]) for n, b in enumerate(blocks)}


@dataclass(frozen=True)
class Anchor:
    parts: dict[str, Tensor]
    """For LAYER.inputs and LAYER.outputs: the leading eigen`vectors`, and all the eigen`values`."""

    @classmethod
    @torch.enable_grad()
    def of(cls, network: DetectorNetwork, batches: Iterable[Array]) -> Self:
        """From (batch, frames, bands) log-mel. The network must be in evaluation mode."""
        layers, sums, sounds = tuned_layers(network), dict[str, Tensor](), 0.0
        for batch in batches:
            seen, peaks = _run(network, torch.as_tensor(batch))
            weights = (peaks.detach() - FAR_FROM_A_CRY).sigmoid()
            gradients = torch.autograd.grad(peaks @ weights.sqrt(), [out for _, out in seen])
            sounds += weights.sum().item()
            for (name, layer), (given, _), by_output in zip(
                layers.items(), seen, gradients, strict=True
            ):
                inputs = _rows(F.unfold(given.detach(), layer.kernel_size, layer.dilation))
                outputs = _rows(by_output.flatten(2))
                inputs = inputs * outputs.norm(dim=1, keepdim=True)  # Only frames that count.
                for key, rows in ((f"{name}.inputs", inputs), (f"{name}.outputs", outputs)):
                    sums[key] = rows.T @ rows + sums.get(key, 0)
        parts = {}
        for key, total in sums.items():
            name, side = key.split(".")
            scale = sums[f"{name}.outputs"].trace().item() if side == "inputs" else sounds
            values, vectors = torch.linalg.eigh(total.double() / (scale or 1))
            parts[f"{key}.vectors"] = vectors[:, -RANK:].half().contiguous()
            parts[f"{key}.values"] = values.clamp(min=1e-12).float()
        return cls(parts)

    @classmethod
    def stored_in(cls, folder: ModelFolder) -> Self | None:
        has_one = ANCHOR_FILE in folder.index["files"]
        return cls(safetensors.torch.load(folder.read(ANCHOR_FILE))) if has_one else None

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.parts)

    def whitening(self, key: str) -> Tensor:
        """The inverse square root of one damped covariance."""
        vectors, values = self.parts[f"{key}.vectors"].float(), self.parts[f"{key}.values"]
        damped = values + DAMPING * values.mean()
        rest = damped[: max(len(values) - RANK, 1)].mean().rsqrt()
        leading = vectors * (damped[-RANK:].rsqrt() - rest) @ vectors.T
        return leading + rest * torch.eye(len(values))


def _run(network: DetectorNetwork, log_mel: Tensor) -> tuple[list[tuple[Tensor, Tensor]], Tensor]:
    """Each tuned layer's input and output, and each sound's softly highest logit."""
    seen: list[tuple[Tensor, Tensor]] = []
    with ExitStack() as hooks:
        for layer in tuned_layers(network).values():
            hooks.enter_context(
                layer.register_forward_hook(lambda _, given, out: seen.append((given[0], out)))
            )
        logits = network(log_mel)
    scores = network.sustained(logits[:, 0], History())[:, network.delay :]
    return seen, (scores * scores.detach().softmax(dim=1)).sum(dim=1)


def _rows(by_channel: Tensor) -> Tensor:
    return by_channel.mT.flatten(0, 1)
