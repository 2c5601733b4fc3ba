import numpy as np
import pytest
from builders import noise, save
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier.audio.recording import Recording
from cry_classifier.audio.resampling import resample

RATES = [8001, 11025, 12000, 16000, 22050, 32000, 44100, 48000, 96000, 192000]
SIXTY_DB = 1e-3


def to_8k(blocks, rate, flat_to=3600):
    return np.concatenate(list(resample(blocks, rate, 8000, flat_to)), axis=1)


def sines(hertz, rate):
    return np.sin(2 * np.pi * hertz[:, None] * np.arange(rate // 4) / rate).astype("f4")


@pytest.mark.parametrize("rate", RATES)
def test_the_band_keeps_its_level_and_its_time(rate):
    hertz = np.linspace(100, 3600, 60)
    error = to_8k([sines(hertz, rate)], rate) - sines(hertz, 8000)
    assert np.abs(error[:, 200:-200]).max() < SIXTY_DB


@pytest.mark.parametrize("rate", RATES[1:])
def test_nothing_folds_into_the_band(rate):
    folded = to_8k([sines(np.geomspace(4400, rate / 2, 150), rate)], rate)
    assert np.abs(folded[:, 200:-200]).max() < SIXTY_DB


@given(
    st.sampled_from(RATES),
    st.sampled_from([None, 3600]),
    st.integers(1, 50_000),
    st.lists(st.integers(0, 50_000), max_size=8),
)
def test_cutting_the_stream_changes_nothing(rate, flat_to, length, cuts):
    audio = np.random.default_rng(0).normal(size=(2, length)).astype("f4")
    whole = to_8k([audio], rate, flat_to)
    assert np.array_equal(to_8k(np.split(audio, sorted(cuts), axis=1), rate, flat_to), whole)
    assert whole.shape[1] == pytest.approx(length * 8000 / rate, abs=0.51)


def test_a_file_gives_the_same_samples_as_its_array(tmp_path):
    recording = Recording(save(tmp_path / "a.wav", noise(20, 0.1, rate=44100), 44100))
    from_file = np.concatenate(list(recording.blocks(8000, 3600)), axis=1)
    assert np.array_equal(from_file, to_8k([recording.read()], 44100))


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_live_sound_is_not_held_back(rate):
    first = next(resample([np.ones((1, rate // 10), "f4")], rate, 8000, 3600))
    assert first.shape[1] / 8000 > 0.085
