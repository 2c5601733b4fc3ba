"""Running ONNX graphs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(network: bytes) -> "InferenceSession":
    """One thread a call: callers run files side by side, and results do not vary with cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # It keeps a block of memory for each input shape.
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
