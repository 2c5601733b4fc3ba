"""A torch network as the ONNX and safetensors files of a model folder, and back."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from cry_classifier.common.units import Array
from cry_classifier.inference.model_folder import (
    NETWORK_FILE,
    WEIGHTS_FILE,
    ModelFolder,
    damaged,
    open_session,
)

# Only matrices this large are stored in half precision; they are nearly all of the size.
HALF_PRECISION_FROM = 50_000
TOLERANCE = 1e-3


def settle_weights(network: nn.Module) -> bytes:
    """The weights file. `network` is rounded to match, so that what is measured is what ships."""
    stored = {
        name: (value.half() if value.numel() >= HALF_PRECISION_FROM else value).contiguous()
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
    """Trace on the first example, and check the graph against torch on all of them.

    Give examples of different shapes: tracing can silently freeze one.
    """
    network.eval()
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns of what it might freeze, and the check below settles that.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, examples[0].values())),
            buffer,  # type: ignore[arg-type]
            input_names=list(examples[0]),
            dynamic_axes=dict(free_axes),
            opset_version=17,
            dynamo=False,
        )
    session = open_session(buffer.getvalue())
    for example in examples:
        with torch.no_grad():
            expected = network(*map(torch.from_numpy, example.values()))
        for found, wanted in zip(session.run(None, dict(example)), expected, strict=True):
            np.testing.assert_allclose(
                found, wanted.numpy(), atol=TOLERANCE, err_msg=f"{NETWORK_FILE} differs from torch"
            )
    return {NETWORK_FILE: buffer.getvalue()}
