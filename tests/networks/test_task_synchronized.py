import pytest
import torch
from sklearn.linear_model import Ridge

from cry_classifier import load_config
from cry_classifier.layers import RidgeReadout, TaskSynchronizedESN, TaskSynchronizedGRU
from cry_classifier.networks.active_frames import ActiveFrames
from cry_classifier.networks.base import valid_frames


def gru_step(layer, x, h, dt):
    to_z, to_r, to_candidate = layer.from_input(x).chunk(3)
    from_z, from_r = layer.gates(h).chunk(2)
    z, r = (to_z + from_z).sigmoid(), (to_r + from_r).sigmoid()
    return (1 - dt * z) * h + dt * z * torch.tanh(to_candidate + layer.candidate(r * h))


def esn_step(layer, x, h, dt):
    drive = layer.from_input @ torch.cat([torch.ones(1), x]) + layer.from_state @ h
    return (1 - layer.leak * dt) * h + layer.leak * dt * drive.tanh()


CELLS = [
    (lambda: TaskSynchronizedGRU(3, 5), gru_step, 1),
    (lambda: TaskSynchronizedESN(3, 5, leak=0.4, radius=1), esn_step, 1 / 0.4),
]


@pytest.mark.parametrize(("make", "step", "cap"), CELLS)
@pytest.mark.parametrize("dts", [[1, 1, 1, 1], [0.3, 2, 0.9, 50]])
def test_the_cells_equal_their_equations_and_at_dt_1_the_plain_cells(make, step, cap, dts):
    layer, inputs, state = make(), torch.randn(4, 3), torch.zeros(5)
    for x, dt, found in zip(inputs, dts, layer(inputs[None], torch.tensor([dts]))[0], strict=True):
        state = step(layer, x, state, min(dt, cap))
        torch.testing.assert_close(found, state)


@pytest.mark.parametrize("make", [make for make, *_ in CELLS])
def test_dt_0_freezes_the_state(make):
    state = torch.randn(2, 5)
    states = make()(torch.randn(2, 4, 3), torch.zeros(2, 4), state)
    assert torch.equal(states, state[:, None].expand_as(states))


def test_the_reservoir_has_its_radius_and_nothing_to_train():
    layer = TaskSynchronizedESN(3, 50, leak=0.3, radius=0.2)
    assert torch.linalg.eigvals(layer.from_state).abs().max() == pytest.approx(0.2, rel=1e-4)
    assert 0.45 < layer.from_input.abs().max() <= 0.5
    assert not list(layer.parameters())


def test_the_readout_equals_scikit_learns_ridge():
    rows, targets, weights = torch.randn(40, 5).double(), torch.randn(40, 2), torch.rand(40)
    readout = RidgeReadout(5, 2)
    for part in torch.arange(40).split(15):
        readout.add(rows[part], targets[part], weights[part])
    weight, bias = readout.solve(3)
    with_ones = torch.cat([torch.ones(40, 1), rows], dim=1)
    wanted = Ridge(3, fit_intercept=False).fit(with_ones, targets, weights).coef_
    assert torch.cat([bias[:, None], weight], dim=1).numpy() == pytest.approx(wanted)
    errors = (rows @ weight.T + bias - targets).square().sum(dim=1)
    assert readout.error(weight, bias) == pytest.approx(errors @ weights.double() / weights.sum())


def test_silence_is_dropped_and_becomes_the_gap():
    levels = torch.tensor([[0, 9, 8, 0, 1, 0, 9, 0], [5, 5, 0, 0, 0, 0, 0, 0.0]])
    features, valid = levels[:, None, :, None], valid_frames(torch.tensor([8, 2]), 8)
    active = ActiveFrames.of(features, valid, load_config("tsesn", ["model.step=0.5"]).model)
    assert active.frames[0].tolist() == [1, 2, 6]
    assert active.dt.tolist() == [[0.5, 0.5, 2], [0.5, 0.5, 0]]
    scores = active.spread(torch.tensor([[1.0, 2, 6], [1, 3, 99]])[..., None])[..., 0]
    assert scores.tolist() == [[3, 1, 2, 3, 3, 3, 6, 3], [1, 3, 2, 2, 2, 2, 2, 2]]

    saturating = ActiveFrames.of(features, valid, load_config("tsgru").model)
    torch.testing.assert_close(saturating.dt[0], 1 - torch.tensor([-1.0, -1, -4]).exp())
