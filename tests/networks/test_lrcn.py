import torch
from torch.nn import functional as F

from cry_classifier import load_config
from cry_classifier.layers import MarkedLSTM
from cry_classifier.networks.lrcn import LocalResponseNorm, Lrcn

SMALL = ["model.filters=[8, 8, 8, 8, 8]", "model.dense=16", "model.units=16", "model.dropout=0"]


def test_packed_clips_equal_the_same_clips_through_torchs_lstm():
    layer, plain = MarkedLSTM(3, 4), torch.nn.LSTM(3, 4)
    plain.weight_ih_l0, plain.bias_ih_l0 = layer.from_input.weight, layer.from_input.bias
    plain.weight_hh_l0 = layer.from_state.weight
    plain.bias_hh_l0.data.zero_()
    inputs, markers = torch.randn(16, 2, 3), torch.ones(16, 2)
    markers[[0, 5, 6], 0] = markers[[0, 9], 1] = 0
    packed = layer(inputs, markers)
    for stream, lengths in enumerate([(5, 1, 10), (9, 7)]):
        apart = [plain(clip)[0] for clip in inputs[:, stream].split(lengths)]
        torch.testing.assert_close(packed[:, stream], torch.cat(apart))


def test_local_response_norm_equals_torchs():
    images = 30 * torch.randn(2, 9, 4, 5)
    torch.testing.assert_close(LocalResponseNorm(9)(images), F.local_response_norm(images, 5))


def test_inference_averages_the_clips_that_cover_a_step():
    network, embedded = Lrcn(load_config("lrcn", SMALL).model, 40, 3).eval(), []
    network.dense.register_forward_hook(lambda _, __, output: embedded.append(output))
    logits, _ = network(torch.randn(1, 2, 160, 40), torch.tensor([160]))

    def from_clip(first, step):
        steps = embedded[0][first : step + 1, None]
        return network.head(network.lstm(steps, torch.ones(len(steps), 1)))[-1, 0].softmax(0)

    for step, firsts in [(3, [0]), (10, [0, 8]), (16, [8, 16]), (39, [24, 32])]:
        wanted = torch.stack([from_clip(first, step) for first in firsts]).mean(dim=0)
        torch.testing.assert_close(logits[0, 4 * step].exp(), wanted)


def test_it_learns_the_order_of_tones():
    """The tones are further apart than a patch is long, so only the LSTM can know their order."""

    def two_tones(count):
        features, rising = 0.1 * torch.randn(count, 2, 48, 16), torch.arange(count) % 2
        for clip, is_rising in zip(features, rising, strict=True):
            bands = torch.randint(0, 8, (2,)) + torch.tensor([0, 8])
            clip[:, 0:6, bands[1 - is_rising]] += 3
            clip[:, 24:30, bands[is_rising]] += 3
        return features, torch.full((count,), 48), rising

    network = Lrcn(load_config("lrcn", SMALL).model, 16, 2)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(50):
        *batch, rising = two_tones(24)
        optimizer.zero_grad()
        F.cross_entropy(network(*batch)[0][:, -1], rising).backward()
        optimizer.step()
    *batch, rising = two_tones(100)
    assert (network.eval()(*batch)[0][:, -1].argmax(dim=1) == rising).float().mean() > 0.95
