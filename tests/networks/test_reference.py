import copy

import pytest
import torch

from cry_classifier import load_config
from cry_classifier.networks import convolution
from cry_classifier.networks.attention import LocalSelfAttention
from cry_classifier.networks.base import valid_frames
from cry_classifier.networks.convolution import ConvBlock, dropout_mask
from cry_classifier.networks.recurrent import WIDE_INPUT, Recurrent
from cry_classifier.networks.reference import ReferenceNetwork


def test_the_default_network_is_the_published_one():
    network = ReferenceNetwork(load_config().model, 40, 9).eval()
    assert network.blocks[0].conv.weight.shape == (128, 2, 5, 5)
    assert network.recurrent.onward.weight_ih_l0.shape == (4 * 128, 1664)
    assert (network.attention.width, network.dense[0].out_features) == (32, 64)
    assert network(torch.randn(1, 2, 381, 40), torch.tensor([381]))[0].shape == (1, 381, 9)


@pytest.mark.parametrize("kind", ["multiplicative", "additive"])
@pytest.mark.parametrize(
    ("width", "causal"), [(1, False), (4, False), (5, False), (4, True), (32, False)]
)
def test_attention_equals_its_equations(kind, width, causal):
    layer, frames, lengths = (
        LocalSelfAttention(6, width, kind, causal),
        torch.randn(2, 13, 6),
        (13, 7),
    )
    attended, received = layer(frames, valid_frames(torch.tensor(lengths), 13))
    for clip, length in enumerate(lengths):
        total = torch.zeros(13)
        for t in range(length):
            first = t - width + 1 if causal else t - width // 2
            window = slice(max(first, 0), min(first + width, length))
            query, keys = layer.query(frames[clip, t]), frames[clip, window]
            if kind == "multiplicative":
                scores = keys @ query + layer.bias
            else:
                scores = layer.score(torch.tanh(query + layer.key(keys)))[:, 0]
            weights = scores.tanh().softmax(dim=0)
            total[window] += weights
            torch.testing.assert_close(attended[clip, t], weights @ keys)
        torch.testing.assert_close(received[clip], total)


@pytest.mark.parametrize("mono", [True, False])
def test_the_fast_convolution_equals_the_plain_one(mono, monkeypatch):
    # The two draw their masks in different shapes, so drop the same filters from both.
    monkeypatch.setattr(convolution, "dropout_mask", lambda like, share: torch.arange(8) % 2 * 2.0)
    fast = ConvBlock(2, 8, 5, 3, dropout=0.5)
    torch.nn.init.normal_(fast.norm.weight)
    plain = copy.deepcopy(fast)
    valid = valid_frames(torch.tensor([150, 90]), 150)
    images = (torch.randn(2, 150, 10, 1 if mono else 2) + 0.5).expand(-1, -1, -1, 2)
    images, target = images * valid[:, :, None, None], torch.randn(2, 150, 3, 8)
    outputs = fast.train_on_patches(images, valid), plain.train_on_images(images, valid)
    for output in outputs:
        (output * target).mean().backward()
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-5, rtol=1e-3)
    torch.testing.assert_close(fast.norm.running_mean, plain.norm.running_mean)
    torch.testing.assert_close(fast.norm.running_var, plain.norm.running_var)


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = dropout_mask(torch.ones(200_001), 0.3)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_the_fast_recurrence_equals_torchs(cell):
    layer, lengths = Recurrent(WIDE_INPUT, 5, cell, bidirectional=True), torch.tensor([9, 4])
    frames, target = torch.randn(2, 9, WIDE_INPUT, requires_grad=True) / 9, torch.randn(2, 9, 10)
    fast, plain = (layer.train(mode)(frames, lengths) for mode in (True, False))
    torch.testing.assert_close(fast, plain)
    wrt = [frames, *layer.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(out, wrt, target) for out in (fast, plain)))
