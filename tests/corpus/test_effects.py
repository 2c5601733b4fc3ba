import numpy as np
import pytest
from builders import RATE, tone

from cry_classifier.annotations.spans import frames_in
from cry_classifier.corpus import effects


@pytest.mark.parametrize("speed", [1.0, 1.17, 3.0])
def test_speeding_up_keeps_pitch_level_and_order(speed):
    audio = np.concatenate([tone(1.5, 440), tone(1.5, 700)])[None]
    (faster,) = effects.speed_up(audio, speed, RATE)
    assert len(faster) == round(3 * RATE / speed)
    for half, hertz in zip(np.array_split(faster, 2), (440, 700), strict=True):
        assert np.abs(np.fft.rfft(half)).argmax() * RATE / len(half) == pytest.approx(hertz, abs=3)
        assert half.std() == pytest.approx(audio.std(), rel=0.05)


def test_noise_is_relative_to_the_peak():
    audio = tone()[None]
    added = effects.add_noise(audio, 0.05, np.random.default_rng(0)) - audio
    assert added.std() == pytest.approx(0.05 * 0.4, rel=0.03)


def test_a_shift_loses_nothing():
    assert effects.shift(np.arange(10)[None], 0.2).tolist() == [[8, 9, 0, 1, 2, 3, 4, 5, 6, 7]]


@pytest.mark.parametrize("share", [0.2, -0.15])
def test_marked_cries_move_with_a_shift(share):
    spans = ((0.05, 0.3), (0.6, 0.9))
    moved = effects.shift(frames_in(spans, 100, 0.01)[None], share)[0]
    assert frames_in(effects.shift_spans(spans, share, 1.0), 100, 0.01).tolist() == moved.tolist()
