import pytest
import torch
from builders import MODELS
from torch.nn import functional as F

from cry_classifier import load_config
from cry_classifier.config.networks import family_names
from cry_classifier.networks import convolution
from cry_classifier.networks.families import build_network


def network_of(name, bands=40):
    dropout = [] if name in ("tsesn", "linear") else ["model.dropout=0"]
    return build_network(load_config(name, dropout).model, bands, 3)


def test_every_family_is_shipped_and_no_two_configs_are_alike():
    models = [load_config(name).model for name in MODELS]
    assert {model.family for model in models} == set(family_names())
    assert len({model.model_dump_json() for model in models}) == len(MODELS)
    assert load_config("reference").model == load_config().model


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_padding_changes_nothing(name, training):
    network = network_of(name).train(training)
    features, lengths = torch.randn(1, 2, 75, 40), torch.tensor([75])
    tight, _ = network(features, lengths)
    loose, attention = network(F.pad(features, (0, 0, 0, 30)), lengths)
    assert loose.shape == (1, 105, 3)
    torch.testing.assert_close(loose[:, :75], tight, atol=1e-4, rtol=1e-4)
    assert not attention[:, 75:].any()


@pytest.mark.parametrize("name", MODELS)
def test_a_clip_of_one_frame_is_scored_alike_alone_and_in_a_batch(name):
    network = network_of(name, bands=23).eval()
    features = torch.randn(2, 2, 30, 23)
    features[0, :, 1:] = 0
    together, _ = network(features, torch.tensor([1, 30]))
    alone, _ = network(features[:1, :, :1], torch.tensor([1]))
    torch.testing.assert_close(together[:1, :1], alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", family_names())
def test_the_gpu_path_keeps_to_its_device_and_learns_in_bfloat16(name, monkeypatch):
    """A tensor made without naming a device would land on `meta`, and raise."""
    monkeypatch.setattr(convolution, "MAX_PATCH_VALUES", 0)
    monkeypatch.setattr(convolution, "dropout_mask", lambda like, share: torch.ones_like(like))
    network = network_of(name)
    features, lengths = torch.randn(2, 2, 20, 40), torch.tensor([20, 20])
    # oneDNN has no bfloat16 LSTM on many processors.
    with (
        torch.device("meta"),
        torch.autocast("cpu", torch.bfloat16),
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
    ):
        logits, _ = network(features, lengths)
    logits.float().log_softmax(dim=2)[..., 0].sum().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert network.head.weight.grad.any()


def test_the_deep_crnn_is_the_published_one():
    network = network_of("deep-crnn").eval()
    blocks = [(b.conv.out_channels, b.kernel, b.pool) for b in network.blocks]
    assert blocks == [(128, 3, 5), (128, 3, 2), (128, 3, 2)]
    assert [layer.back.hidden_size for layer in network.recurrent] == [32] * 3
    network.head.weight.data.zero_()
    logits, _ = network(torch.randn(1, 2, 9, 40), torch.tensor([9]))
    torch.testing.assert_close(logits[0, 0].exp(), network.head.bias.sigmoid())


@pytest.mark.parametrize("name", ["bigru", "deep-crnn", "conv-rnn"])
def test_recurrent_layers_stay_out_of_autocast(name):
    network, seen = network_of(name).eval(), set()
    for layer in network.modules():
        if isinstance(layer, torch.nn.RNNBase):
            layer.register_forward_hook(
                lambda _, inputs, __: seen.add((inputs[0].dtype, torch.is_autocast_enabled("cpu")))
            )
    with torch.autocast("cpu", torch.bfloat16):
        network(torch.randn(1, 2, 5, 40), torch.tensor([5]))
    assert seen == {(torch.float32, False)}
