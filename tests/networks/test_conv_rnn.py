import math

import pytest
import torch
from torch.nn import functional as F

from cry_classifier.layers import ConvolutionalRNN


def explicit_windows(frames, kernel, stride, padding):
    time = len(frames)
    if padding == "same":
        total = max((math.ceil(time / stride) - 1) * stride + kernel - time, 0)
        frames = F.pad(frames, (0, 0, total // 2, total - total // 2))
    return [frames[first : first + kernel] for first in range(0, len(frames) - kernel + 1, stride)]


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (4, 1), (3, 2), (4, 3), (2, 5)])
@pytest.mark.parametrize(
    ("cell", "depth", "bidirectional"), [("simple", 1, False), ("lstm", 1, True), ("gru", 2, True)]
)
def test_it_equals_a_loop_over_windows(cell, depth, bidirectional, kernel, stride, padding):
    layer = ConvolutionalRNN(
        3, 4, kernel, stride, depth=depth, cell=cell, bidirectional=bidirectional, padding=padding
    )
    batch = torch.randn(2, 11, 3)
    for frames, found in zip(batch, layer(batch), strict=True):
        finals = [
            layer.rnn(window)[1] for window in explicit_windows(frames, kernel, stride, padding)
        ]
        hidden = [final[0] if cell == "lstm" else final for final in finals]
        wanted = torch.stack([state[-1 - bidirectional :].flatten() for state in hidden])
        torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize(("pooling", "pool"), [("mean", torch.mean), ("max", torch.amax)])
def test_hidden_states_can_be_pooled(pooling, pool):
    layer, frames = ConvolutionalRNN(3, 4, 3, 2, pooling=pooling), torch.randn(9, 3)
    wanted = [pool(layer.rnn(window)[0], 0) for window in explicit_windows(frames, 3, 2, "same")]
    torch.testing.assert_close(layer(frames[None])[0], torch.stack(wanted))


def test_layers_stack_and_start_truncated_normal():
    stack = torch.nn.Sequential(
        ConvolutionalRNN(3, 64, 3, 2, deviation=0.1), ConvolutionalRNN(64, 5, 2, 2)
    )
    assert stack(torch.randn(2, 11, 3)).shape == (2, 3, 5)
    weights = stack[0].rnn.weight_hh_l0.detach()
    assert weights.abs().max() <= 0.2
    assert weights.std() == pytest.approx(0.088, abs=0.003)
    assert not stack[0].rnn.bias_ih_l0.any()


def test_too_few_frames_are_named():
    with pytest.raises(ValueError, match="too few"):
        ConvolutionalRNN(3, 4, 5, padding="valid")(torch.randn(1, 4, 3))
