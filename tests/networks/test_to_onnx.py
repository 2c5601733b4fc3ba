import gc
import logging
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from cry_classifier.common.onnx import open_session
from cry_classifier.networks.recurrent import CELLS, rnn_states
from cry_classifier.networks.to_onnx import to_onnx
from cry_classifier.networks.tsesn import TaskSynchronizedESN
from cry_classifier.networks.tsgru import TaskSynchronizedGRU


class Loops(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnns = nn.ModuleList(
            cell(3, 4, 1 + both, batch_first=True, bidirectional=both)
            for cell in CELLS.values()
            for both in (False, True)
        )
        self.timed = nn.ModuleList([TaskSynchronizedGRU(3, 4), TaskSynchronizedESN(3, 4, 0.5, 0.9)])

    def forward(self, x):
        timed = (layer(x, x[..., 0].abs()) for layer in self.timed)
        return (*(rnn_states(rnn, x) for rnn in self.rnns), *timed)


def exported_loops():
    torch.manual_seed(0)
    examples = [{"x": torch.randn(*size, 3).numpy()} for size in ((1, 1), (2, 30), (5, 7))]
    return to_onnx(Loops(), examples, {"x": [0, 1]}, tolerance=1e-5)


@pytest.fixture(scope="module")
def graph():
    return exported_loops()


def test_each_recurrent_layer_is_one_operator_of_any_length(graph):
    model = onnx.load_from_string(graph)
    counts = Counter(node.op_type for node in model.graph.node)
    assert [counts[kind] for kind in ("RNN", "LSTM", "GRU", "Scan")] == [3, 3, 3, 2]
    assert [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim] == [0, 0, 3]


def test_a_graph_is_plain_onnx_that_the_oldest_runtime_reads(graph):
    model = onnx.load_from_string(graph)
    onnx.checker.check_model(model)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 18)]
    assert model.ir_version <= 10


def test_a_graph_says_nothing_of_the_code_or_the_machine(graph):
    for trace in (".py", "pkg.torch", "site-packages", Path(__file__).parent.name):
        assert trace.encode() not in graph


def test_another_process_makes_the_same_bytes_and_prints_nothing(graph):
    script = "import test_to_onnx as own; open('graph', 'wb').write(own.exported_loops())"
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    env = os.environ | {"PYTHONPATH": paths, "PYTHONHASHSEED": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
    assert Path("graph").read_bytes() == graph


def test_a_failed_export_leaves_the_process_as_it_was():
    class Broken(nn.Module):
        def forward(self, x):
            raise ValueError

    with pytest.raises(torch.onnx.OnnxExporterError):
        to_onnx(Broken(), [{"x": np.zeros(2, "f4")}], {})
    assert gc.isenabled()
    assert logging.getLogger().isEnabledFor(logging.WARNING)


def test_a_user_can_export_the_layers_without_us():
    layer, inputs = TaskSynchronizedGRU(3, 4).eval(), (torch.randn(2, 2, 3), torch.rand(2, 2))
    graph = torch.onnx.export(layer, inputs, dynamo=True, verbose=False).model_proto
    (found,) = open_session(graph.SerializeToString()).run(
        None, {"inputs": inputs[0].numpy(), "dt": inputs[1].numpy()}
    )
    np.testing.assert_allclose(found, layer(*inputs).detach(), atol=1e-5)


def test_a_tiny_term_is_kept():
    class Guarded(nn.Module):
        def forward(self, x):
            return (x + 1e-9).log()

    assert to_onnx(Guarded(), [{"x": np.zeros(2, "f4")}], {})


def test_an_export_that_froze_a_shape_is_caught():
    class Frozen(nn.Module):
        def forward(self, x):
            return x * 2 if x.shape[0] > 2 else x

    with pytest.raises(AssertionError, match="differs from torch"):
        to_onnx(Frozen(), [{"x": np.ones(size, "f4")} for size in (2, 4)], {"x": [0]})
