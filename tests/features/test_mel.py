import librosa
import numpy as np
import pytest
from builders import crying, noise

from cry_classifier import load_config
from cry_classifier.audio.channels import mono_or_stereo
from cry_classifier.features.mel import MelFrontEnd, clip_features

CONFIG = load_config().extract
FRONT_END = MelFrontEnd.design(CONFIG, 8000)
AUDIO = crying(rate=8000) + noise(6, 1e-4, seed=5, rate=8000)


def features(audio, **changes):
    audio = mono_or_stereo(np.atleast_2d(audio).astype("f4"))
    return clip_features(audio, FRONT_END, CONFIG.model_copy(update=changes))


@pytest.mark.parametrize(("normalize", "axis"), [("band", 0), ("file", None)])
def test_features_equal_librosa(normalize, axis):
    mel = librosa.feature.melspectrogram(
        y=AUDIO - AUDIO.mean(),
        sr=8000,
        n_fft=320,
        hop_length=160,
        window="hamming",
        n_mels=40,
        fmin=100,
        fmax=3400,
    )
    log_mel = librosa.power_to_db(mel, ref=np.max, top_db=80).T[:300]
    wanted = (log_mel - log_mel.mean(axis)) / log_mel.std(axis)
    np.testing.assert_allclose(features(AUDIO, normalize=normalize), np.tile(wanted, 2), atol=2e-3)


def test_true_stereo_keeps_left_and_right():
    other = crying(hertz=350, seed=3, rate=8000)
    both = features([AUDIO, other])
    np.testing.assert_allclose(both[:, :40], features(AUDIO)[:, :40], atol=1e-5)
    np.testing.assert_allclose(both[:, 40:], features(other)[:, :40], atol=1e-5)


def test_the_second_channel_can_be_the_time_derivative():
    both = features(AUDIO, channels="delta")
    np.testing.assert_allclose(
        both[1:-1, 40:], 2 * np.gradient(both[:, :40], axis=0)[1:-1], atol=1e-5
    )


@pytest.mark.parametrize(
    "variant",
    [AUDIO * 1e-4, AUDIO + 0.2, [AUDIO, -AUDIO], [0 * AUDIO, AUDIO], [0 * AUDIO, AUDIO, AUDIO / 9]],
    ids=["quiet", "offset", "inverted", "dead", "many"],
)
def test_gain_offset_and_faulty_channels_change_nothing(variant):
    np.testing.assert_allclose(features(variant), features(AUDIO), atol=1e-3)


def test_the_front_end_survives_storage():
    stored = MelFrontEnd.from_bytes(FRONT_END.to_bytes())
    assert np.array_equal(stored.power(AUDIO), FRONT_END.power(AUDIO))
