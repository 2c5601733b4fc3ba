"""A torch network as an ONNX graph, checked against torch."""

import gc
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from cry_classifier.common.onnx import open_session
from cry_classifier.common.units import Array
from cry_classifier.networks.onnx_loops import OPSET, with_loops

if TYPE_CHECKING:
    import onnx_ir as ir

IR_VERSION = 10  # The newest that the oldest supported ONNX Runtime reads.
MAX_FOLDED_VALUES = 256  # A larger constant is made as the graph loads, and not stored.


def to_onnx(
    network: nn.Module,
    examples: Sequence[Mapping[str, Array]],
    free_axes: Mapping[str, list[int]],
    tolerance: float = 1e-3,
) -> bytes:
    """Trace on the largest example, and check the graph against torch on all of them.

    Give examples of different shapes: tracing can silently freeze one.
    """
    network.eval()
    # Torch takes an axis of length 1 to be fixed.
    largest = max(examples, key=lambda example: sum(part.size for part in example.values()))
    with _quietly(), _without_garbage_collection():
        graph = _serialized(with_loops(lambda: _traced(network, largest, free_axes)))
    session = open_session(graph)
    for example in examples:
        with torch.no_grad():
            expected = network(*map(torch.from_numpy, example.values()))
        expected = [expected] if torch.is_tensor(expected) else expected
        for found, wanted in zip(session.run(None, dict(example)), expected, strict=True):
            np.testing.assert_allclose(
                found, wanted.numpy(), atol=tolerance, err_msg="ONNX differs from torch"
            )
    return graph


def _traced(
    network: nn.Module, example: Mapping[str, Array], free_axes: Mapping[str, list[int]]
) -> "ir.Model":
    free = torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        network,
        tuple(map(torch.from_numpy, example.values())),
        input_names=list(example),
        dynamic_shapes=[dict.fromkeys(free_axes.get(name, ()), free) for name in example],
        opset_version=OPSET,
        dynamo=True,
        optimize=False,  # Its rewrites change results: they take x + 1e-9 for x.
        verbose=False,
    )
    assert program is not None
    return program.model


def _serialized(model: "ir.Model") -> bytes:
    """Tidied, and without the exporter's notes, which hold stack traces and this machine's paths.

    Fusing operators is left to ONNX Runtime, which does it as it loads a graph.
    """
    import onnx_ir as ir
    from onnx_ir.passes import common as passes
    from onnxscript.optimizer import fold_constants

    passes.InlinePass()(model)
    fold_constants(model, onnx_shape_inference=True, output_size_limit=MAX_FOLDED_VALUES)
    ir.passes.Sequential(
        passes.RemoveUnusedNodesPass(),
        passes.RemoveUnusedOpsetsPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.NameFixPass(),
        passes.ClearMetadataAndDocStringPass(),
    )(model)
    model.ir_version = IR_VERSION
    proto = ir.to_proto(model)
    del proto.graph.value_info[:]
    for value in (*proto.graph.input, *proto.graph.output, *proto.graph.initializer):
        del value.metadata_props[:]
    return proto.SerializeToString()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own workings, of which only the check's result matters."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Searching the exporter's many small objects for cycles takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
