import io
import sys

import numpy as np
import pytest
import soundfile
from builders import RATE, cry, crying, noise

SUBTYPES = {
    "s16le": ("PCM_16", "LITTLE"),
    "s16be": ("PCM_16", "BIG"),
    "s24le": ("PCM_24", "LITTLE"),
    "s32le": ("PCM_32", "LITTLE"),
    "f32le": ("FLOAT", "LITTLE"),
    "f64le": ("DOUBLE", "LITTLE"),
    "mulaw": ("ULAW", "FILE"),
    "alaw": ("ALAW", "FILE"),
    "u8": ("PCM_U8", "FILE"),
}


@pytest.fixture
def listen(monkeypatch):
    def run(audio, form, *options):
        data = io.BytesIO()
        soundfile.write(data, np.transpose(audio), RATE, *SUBTYPES[form], "RAW")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data.getvalue())))
        return cry("listen", "-", "--rate", RATE, "--json", *options)

    return run


@pytest.mark.parametrize("form", SUBTYPES)
def test_a_stated_format_is_heard_on_either_channel(listen, form):
    outcome = listen([noise(6, seed=1), crying()], form, "--format", form, "--channels", 2)
    assert [line["time"] for line in outcome.lines] == pytest.approx([1, 5], abs=0.2)
    assert (outcome.code, outcome.err) == (0, "")


@pytest.mark.parametrize("form", list(SUBTYPES)[1:])
def test_an_unstated_format_is_named_even_after_silence(listen, form):
    audio = np.concatenate([np.zeros(3 * RATE), 0.1 * crying(3, (0, 1, 2))])
    assert f"Try --format {form}." in listen(audio, form).err


def test_integers_stated_as_floats_and_stereo_as_mono(listen):
    assert "does not look like 1-channel f32le" in listen(crying(), "s16le", "--format=f32le").err
    assert "Try --channels 2." in listen([crying(), crying()], "s16le").err


@pytest.mark.parametrize("option", ["--format=wav", "--channels=0", "--channels=65"])
def test_a_bad_description_is_refused(listen, option):
    assert listen(noise(1), "s16le", option).code == 2


def test_a_pipe_that_sends_nothing_is_an_error(listen):
    outcome = listen(np.zeros(0), "s16le")
    assert (outcome.code, "No sound arrived" in outcome.err) == (1, True)
