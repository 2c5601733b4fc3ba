import torch
from torch.nn import functional as F

from cry_classifier.layers import ConvAttention, ConvTransformer
from cry_classifier.training.optimizers import Muon


def test_future_frames_never_change_earlier_outputs():
    model = ConvTransformer(1, 8, 2, 2, 8)
    past, future = torch.rand(2, 3, 1, 5, 6), torch.rand(2, 4, 1, 5, 6)
    before = model(past, future)
    for step in range(4):
        changed = torch.cat([future[:, :step], 1 - future[:, step:]], dim=1)
        after = model(past, changed)
        # That includes the output for the first changed frame, which must not see its own target.
        assert torch.equal(after[:, : step + 1], before[:, : step + 1])
        assert step == 3 or not torch.allclose(after[:, step + 1], before[:, step + 1])


def test_on_one_pixel_it_equals_torchs_attention():
    layer, plain = ConvAttention(8, 2), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    projections = (layer.query, layer.key, layer.value)
    plain.in_proj_weight.data = torch.cat([conv.weight[..., 1, 1] for conv in projections])
    plain.in_proj_bias.data = torch.cat([conv.bias for conv in projections])
    plain.out_proj.weight.data, plain.out_proj.bias = layer.out.weight[..., 1, 1], layer.out.bias
    frames, memory = torch.randn(2, 4, 8), torch.randn(2, 5, 8)
    allowed = torch.ones(4, 5).tril().bool()
    found = layer(frames[:, :, None, None], memory[:, :, None, None], allowed[None])
    torch.testing.assert_close(
        found[:, :, 0, 0], plain(frames, memory, memory, attn_mask=~allowed)[0]
    )


def test_a_score_sums_over_pixels_and_the_heads_channels():
    layer, frames = ConvAttention(4, 2), torch.randn(1, 3, 2, 5, 4)
    queries, keys, values = (conv(frames)[0] for conv in (layer.query, layer.key, layer.value))
    heads = []
    for own in (slice(0, 2), slice(2, 4)):
        scores = torch.einsum("thwc,shwc->ts", queries[..., own], keys[..., own]) / 20**0.5
        heads.append(torch.einsum("ts,shwc->thwc", scores.softmax(dim=1), values[..., own]))
    torch.testing.assert_close(layer(frames, frames), layer.out(torch.cat(heads, dim=3)[None]))


def test_a_free_rollout_beats_copying_the_last_frame():
    def moving_squares(count):
        videos = torch.zeros(count, 5, 1, 8, 8)
        for video in videos:
            speed = torch.tensor([[0, 1], [1, 0], [0, -1], [-1, 0]])[torch.randint(4, ())]
            start = torch.randint(0, 3, (2,)) + 4 * (speed < 0)
            for step, frame in enumerate(video):
                top, left = start + step * speed
                frame[0, top : top + 2, left : left + 2] = 1
        return videos[:, :2], videos[:, 2:]

    model = ConvTransformer(1, 16, 2, 1, 16)
    optimizer = Muon(model.parameters(), 0.02, 0)
    for _ in range(120):
        past, future = moving_squares(8)
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(model(past, future), future).backward()
        optimizer.step()
    past, future = moving_squares(50)
    copying = F.mse_loss(past[:, -1:].expand_as(future), future)
    assert F.mse_loss(model.rollout(past, 3), future) < copying / 2
