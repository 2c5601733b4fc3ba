from pathlib import Path

import numpy as np
import pytest
from builders import RATE, crying, encode, noise, save

from cry_classifier.audio.recording import Recording
from cry_classifier.audio.sketch import Sketches, sketch_of, sketches_of


def night(seed):
    return crying(80, (5, 20, 41), seed=seed)


def test_a_converted_and_shortened_copy_is_known_and_a_like_night_is_not(tmp_path):
    known = Sketches({"0123456789abcdef", *sketches_of([save(tmp_path / "a.wav", night(0))])})
    encode(copy := tmp_path / "a.mp3", night(0)[: 70 * RATE] / 3, "mp3", "libmp3lame")
    assert known.know(Recording(copy))
    assert not known.know(Recording(save(tmp_path / "b.wav", night(10))))


@pytest.mark.parametrize("audio", [noise(1), np.pad(noise(10), (40 * RATE, 0))])
def test_too_little_sound_has_no_sketch(tmp_path, audio):
    assert sketch_of(Recording(save(tmp_path / "a.wav", audio))) is None


def test_a_stored_sketch_knows_its_sound(tmp_path):
    stored = (Path(__file__).parents[1] / "stored/format-1.sketch").read_text().strip()
    assert Sketches([stored]).know(Recording(save(tmp_path / "a.wav", night(0))))
