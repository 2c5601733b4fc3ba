"""A trained student as the files of a model folder, and a stored detector as a student."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from cry_classifier.common.storage import json_text
from cry_classifier.common.units import Array
from cry_classifier.inference.cascade import GATE_EVERY, GATE_FILE, CascadeInfo, GateInfo
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.model_folder import LEARNED_FILE, NETWORK_FILE, WEIGHTS_FILE
from cry_classifier.networks.detector import DetectorNetwork, StreamingDetector
from cry_classifier.training.detector.student import Student
from cry_classifier.training.export import export_network, load_weights, settle_weights

HALF_PRECISION_FROM = 2_000  # values in a tensor
BOUT_FRAMES, BOUT_BOOST = 252, 3.0
GATE_HOLD_FRAMES = 64


def stored_design(start: Detector) -> dict[str, Any]:
    """The recipe's keys that fine-tuning must keep."""
    config = start.info.config
    design = {key: config.get(key) for key in ("sample_rate", "features", "model", "gate")}
    return design if start.info.cascade else design | {"model": _format_1_model(config["model"])}


def load_student(student: Student, start: Detector) -> None:
    load_weights(_stored_layers(student), start.folder)


def network_files(student: Student, log_mel: Array) -> dict[str, bytes]:
    """`log_mel` is any example of a few seconds, to check the graphs on."""
    files = {WEIGHTS_FILE: settle_weights(_stored_layers(student), HALF_PRECISION_FROM)}
    files[NETWORK_FILE] = _graph(student.detector, log_mel)
    return files | ({GATE_FILE: _graph(student.gate, log_mel)} if student.gate else {})


def learned_file(entries: Iterable[str]) -> dict[str, bytes]:
    """Each entry is a fingerprint or a sketch."""
    return {LEARNED_FILE: json_text(sorted(entries)).encode()}


def detector_info(student: Student, gate_threshold: float, **rest: Any) -> DetectorInfo:
    network, gate = student.detector, student.gate
    cascade = CascadeInfo(
        delay_frames=network.delay,
        context_frames=network.context,
        gate=GateInfo(threshold=gate_threshold, hold_frames=GATE_HOLD_FRAMES) if gate else None,
        bout_frames=BOUT_FRAMES,
        bout_boost=BOUT_BOOST,
    )
    gate_reach = GATE_EVERY * gate.context + GATE_HOLD_FRAMES if gate else 0
    return DetectorInfo(
        stride=student.stride,
        past_frames=max(network.context, gate_reach) + BOUT_FRAMES + student.stride - network.delay,
        future_frames=network.delay + student.stride,
        cascade=cascade,
        **rest,
    )


def _stored_layers(student: Student) -> nn.Module:
    gate = {"gate": student.gate} if student.gate else {}
    return nn.ModuleDict(dict(student.detector.named_children()) | gate)


def _graph(network: DetectorNetwork, log_mel: Array) -> bytes:
    streaming, stride = StreamingDetector(network).eval(), network.stride
    log_mel = log_mel[: len(log_mel) // stride * stride]
    with torch.no_grad():
        state = streaming(torch.from_numpy(log_mel))[1].numpy()
    examples = [{"log_mel": frames, "state": state} for frames in (log_mel, log_mel[:stride])]
    return _halved(export_network(streaming, examples, {"log_mel": [0]})[NETWORK_FILE])


def _halved(graph: bytes) -> bytes:
    """Large weights in half precision. ONNX Runtime widens them once, as it loads the graph."""
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= HALF_PRECISION_FROM:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model.SerializeToString()


def _format_1_model(model: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored only its network's sizes. This is the rest of that network's design."""
    layers = zip(model["channels"], (1, 2, 1), strict=True)
    temporal = ((1, 1), (2, 1), (4, 1), (8, 0), (16, 0), (4, 1))
    return {
        "level_past": 75,
        "level_ahead": 15,
        "spectral": [{"channels": size, "frames": 3, "stride": step} for size, step in layers],
        "width": model["width"],
        "temporal": [{"dilation": dilation, "ahead": ahead} for dilation, ahead in temporal],
        "dropout": model["dropout"],
        "sustain": 7,
    }
