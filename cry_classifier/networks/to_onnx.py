"""A torch network as an ONNX graph, checked against torch."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from cry_classifier.common.onnx import open_session
from cry_classifier.common.units import Array


def to_onnx(
    network: nn.Module,
    examples: Sequence[Mapping[str, Array]],
    free_axes: Mapping[str, list[int]],
    tolerance: float = 1e-3,
) -> bytes:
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
        expected = [expected] if torch.is_tensor(expected) else expected
        for found, wanted in zip(session.run(None, dict(example)), expected, strict=True):
            np.testing.assert_allclose(
                found, wanted.numpy(), atol=tolerance, err_msg="ONNX differs from torch"
            )
    return buffer.getvalue()
