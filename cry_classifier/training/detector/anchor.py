"""A summary of a detector's training sounds: which changes to its weights they would notice.

For each layer that fine-tuning changes, it holds the covariance of the layer's inputs, and that of
the gradient of a sound's score at its outputs. Their Kronecker product approximates the Fisher
information (K-FAC). That underrates a change that moves all scores one way, so it also holds the
mean gradient of the cries, and that of the other sounds. Only their leading directions are kept.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self, cast

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.units import Array
from cry_classifier.inference.model_folder import ANCHOR_FILE, BUNDLED, BUNDLED_FOLDER, ModelFolder
from cry_classifier.networks.detector import DetectorNetwork, History

RANK, GRADIENT_RANK = 48, 16
CLASSES = {"cries": True, "others": False}
DAMPING = 1.0  # in mean eigenvalues: no direction is free just because few sounds have it
FAR_FROM_A_CRY = -3.0  # A sound with a lower logit can move a good way unnoticed, and counts less.


def tuned_layers(network: DetectorNetwork) -> dict[str, nn.Conv2d]:
    """Those from the last spectral layer on. The ones before it find partials, as in any home."""
    blocks = [network.spectral[-1], *network.temporal]
    return {str(n): cast(nn.Conv2d, cast(nn.Sequential, b)[0]) for n, b in enumerate(blocks)}


@dataclass(frozen=True)
class Anchor:
    parts: dict[str, Tensor]
    """LAYER.inputs and LAYER.outputs have the leading eigen`vectors`, and all the eigen`values`.

    LAYER.cries and LAYER.others have a mean gradient, as the product of `left` and `right`.
    """

    @classmethod
    @torch.enable_grad()
    def of(cls, network: DetectorNetwork, batches: Iterable[tuple[Array, Array]]) -> Self:
        """From (batch, frames, bands) log-mel and whether each is a cry, in evaluation mode."""
        layers, sums = tuned_layers(network), dict[str, Tensor]()
        sounds = dict.fromkeys(CLASSES, 1e-9)
        for log_mel, is_cry in batches:
            seen, peaks = _run(network, torch.as_tensor(log_mel))
            roots = (peaks.detach() - FAR_FROM_A_CRY).sigmoid().sqrt()
            gradients = torch.autograd.grad(peaks @ roots, [out for _, out in seen])
            members = {name: roots * torch.as_tensor(is_cry == c) for name, c in CLASSES.items()}
            sounds = {name: sounds[name] + float(own @ own) for name, own in members.items()}
            for (name, layer), (given, _), by_output in zip(
                layers.items(), seen, gradients, strict=True
            ):
                inputs = F.unfold(given.detach(), layer.kernel_size, layer.dilation)
                for key, total in _sums(inputs, by_output.flatten(2), members).items():
                    sums[f"{name}.{key}"] = total + sums.get(f"{name}.{key}", 0)
        parts: dict[str, Tensor] = {}
        for name in layers:
            inputs, outputs = sums[f"{name}.inputs"], sums[f"{name}.outputs"]
            parts |= _eigen(f"{name}.inputs", inputs / (outputs.trace() + 1e-20))
            parts |= _eigen(f"{name}.outputs", outputs / sum(sounds.values()))
            for kind, weight in sounds.items():
                parts |= _factors(f"{name}.{kind}", sums[f"{name}.{kind}"] / weight)
        return cls({key: part.contiguous() for key, part in parts.items()})

    @classmethod
    def stored_in(cls, folder: ModelFolder) -> Self | None:
        if ANCHOR_FILE not in folder.index["files"]:
            return None
        if folder.name == BUNDLED:  # Kept apart, since a device that only detects needs none.
            folder = replace(folder, path=BUNDLED_FOLDER / "anchor")
        return cls(safetensors.torch.load(folder.read(ANCHOR_FILE)))

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.parts)

    def whitening(self, key: str) -> Tensor:
        """The inverse square root of one damped covariance."""
        vectors, values = self.parts[f"{key}.vectors"].float(), self.parts[f"{key}.values"]
        damped = values + DAMPING * values.mean()
        rest = damped[: max(len(values) - RANK, 1)].mean().rsqrt()
        leading = vectors * (damped[-RANK:].rsqrt() - rest) @ vectors.T
        return leading + rest * torch.eye(len(values))

    def mean_gradient(self, key: str) -> Tensor:
        return self.parts[f"{key}.left"].float() @ self.parts[f"{key}.right"].float()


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


def _sums(inputs: Tensor, outputs: Tensor, members: dict[str, Tensor]) -> dict[str, Tensor]:
    """Of one layer's inputs and output gradients, both (batch, channels, frames)."""
    by_sound, counting = outputs @ inputs.mT, inputs * outputs.norm(dim=1, keepdim=True)
    return {
        "inputs": torch.einsum("bit,bjt->ij", counting, counting),
        "outputs": torch.einsum("bit,bjt->ij", outputs, outputs),
        **{name: torch.einsum("b,bij->ij", own, by_sound) for name, own in members.items()},
    }


def _eigen(key: str, covariance: Tensor) -> dict[str, Tensor]:
    values, vectors = torch.linalg.eigh(covariance.double())
    return {
        f"{key}.vectors": vectors[:, -RANK:].half(),
        f"{key}.values": values.clamp(min=1e-12).float(),
    }


def _factors(key: str, gradient: Tensor) -> dict[str, Tensor]:
    left, sizes, right = torch.linalg.svd(gradient, full_matrices=False)
    return {
        f"{key}.left": (left * sizes)[:, :GRADIENT_RANK].half(),
        f"{key}.right": right[:GRADIENT_RANK].half(),
    }
