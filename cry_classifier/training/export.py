"""A torch network as the ONNX and safetensors files of a model folder, and back."""

from collections.abc import Mapping, Sequence

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn

from cry_classifier.common.units import Array
from cry_classifier.inference.model_folder import (
    NETWORK_FILE,
    WEIGHTS_FILE,
    ModelFolder,
    damaged,
)
from cry_classifier.networks.to_onnx import to_onnx

# Only matrices this large are stored in half precision; they are nearly all of the size.
HALF_PRECISION_FROM = 50_000


def settle_weights(network: nn.Module, half_from: int = HALF_PRECISION_FROM) -> bytes:
    """The weights file. `network` is rounded to match, so that what is measured is what ships."""
    stored = {
        name: (value.half() if value.numel() >= half_from else value).contiguous()
        for name, value in network.state_dict().items()
    }
    network.load_state_dict(stored)
    return safetensors.torch.save(stored)


def load_weights(network: nn.Module, folder: ModelFolder, skip: str | None = None) -> None:
    """Start `network` from a model's weights, but for the layer `skip`."""
    try:
        stored: dict[str, Tensor] = safetensors.torch.load(folder.read(WEIGHTS_FILE))
        fresh = {
            name: value
            for name, value in network.state_dict().items()
            if name.split(".")[0] == skip
        }
        network.load_state_dict(stored | fresh)
    except (SafetensorError, RuntimeError) as error:
        raise damaged(folder.path, f"{WEIGHTS_FILE} does not fit its network") from error


def export_network(
    network: nn.Module, examples: Sequence[Mapping[str, Array]], free_axes: Mapping[str, list[int]]
) -> dict[str, bytes]:
    """Give examples of different shapes, as `to_onnx` explains."""
    return {NETWORK_FILE: to_onnx(network, examples, free_axes)}
