"""Recurrences as single ONNX operators.

Left to itself, the exporter traces every step of a loop. That is slow, fixes the number of
steps, and can leave a copy of the step in the graph for each frame.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    import onnx_ir as ir

OPSET = 18
DOMAIN = "cry"
# ONNX's gates, by their places among torch's.
GATE_ORDERS = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2), "RNN": (0,)}

_EXPORTING = ContextVar("exporting", default=False)


def is_exporting() -> bool:
    """Only inside `with_loops`. A user's own export of these layers traces them as they are."""
    return torch.onnx.is_in_onnx_export() and _EXPORTING.get()


def with_loops(export: Callable[[], "ir.Model"]) -> "ir.Model":
    """Export, and give each `onnx_scan` its function, which the exporter carries as text."""
    import onnx
    import onnx_ir as ir

    token = _EXPORTING.set(True)
    try:
        model = export()
    finally:
        _EXPORTING.reset(token)
    for index, node in enumerate(node for node in model.graph if node.domain == DOMAIN):
        text = node.attributes.pop("text").as_string()
        function = ir.serde.deserialize_function(onnx.parser.parse_function(text))
        function.name = node.op_type = f"scan_{index}"
        model.functions[function.identifier()] = function
    return model


def onnx_rnn(rnn: Any, frames: Tensor) -> Tensor:
    """The states of one of torch's batch-first RNNs, with one operator for each of its layers."""
    kind, units, directions = type(rnn).__name__, rnn.hidden_size, 1 + rnn.bidirectional
    settings = {"hidden_size": units, "direction": ("forward", "bidirectional")[directions - 1]}
    if kind == "GRU":
        settings["linear_before_reset"] = 1
    rows = torch.tensor(
        [gate * units + unit for gate in GATE_ORDERS[kind] for unit in range(units)]
    )
    states = frames.transpose(0, 1)
    for first in range(0, len(rnn.all_weights), directions):
        from_input, from_state, *biases = (
            torch.stack(both).index_select(1, rows)
            for both in zip(*rnn.all_weights[first : first + directions], strict=True)
        )
        inputs = (states, from_input, from_state, torch.cat(biases, dim=1))
        shape = (states.shape[0], directions, states.shape[1], units)
        states = torch.onnx.ops.symbolic(
            kind, inputs, settings, dtype=frames.dtype, shape=shape, version=OPSET
        )
        states = states.transpose(1, 2).flatten(2) if rnn.bidirectional else states.squeeze(1)
    return states.transpose(0, 1)


def onnx_scan(
    step: str,
    states: Mapping[str, Tensor],
    sequences: Mapping[str, Tensor],
    weights: Mapping[str, Tensor],
) -> Tensor:
    """The first of the (batch, units) `states` after each step of the time-major `sequences`.

    `step` is in ONNX's text syntax. It reads all three by name, and sets `next_x` for a state `x`.
    """
    looped = [*states, *sequences]
    outer = [f"outer_{name}" for name in looped]
    following = [f"next_{name}" for name in states]
    function = f"""
        <domain: "{DOMAIN}", opset_import: ["": {OPSET}]>
        scan ({", ".join([*outer, *weights])}) => (every) {{
            {", ".join(f"last_{name}" for name in states)}, every = Scan ({", ".join(outer)}) <
                num_scan_inputs = {len(sequences)},
                body = step ({_matrices(looped)}) => ({_matrices([*following, "shown"])}) {{
                    {step}
                    shown = Identity ({following[0]})
                }}
            >
        }}"""
    inputs = [*states.values(), *sequences.values(), *weights.values()]
    shape = (inputs[len(states)].shape[0], *inputs[0].shape)
    return torch.onnx.ops.symbolic(
        f"{DOMAIN}::scan", inputs, {"text": function}, dtype=inputs[0].dtype, shape=shape, version=1
    )


def _matrices(names: list[str]) -> str:
    return ", ".join(f"float[?, ?] {name}" for name in names)
