import io
import sys

import numpy as np
import pytest
import soundfile
from builders import RATE, cry, crying, encode, noise, pcm

import cry_classifier as api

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
def pipe(monkeypatch):
    def run(data, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cry("listen", "-", "--json", *options)

    return run


@pytest.fixture
def listen(pipe):
    def run(audio, form, *options):
        data = io.BytesIO()
        soundfile.write(data, np.transpose(audio), RATE, *SUBTYPES[form], "RAW")
        return pipe(data.getvalue(), "--rate", RATE, *options)

    return run


@pytest.mark.parametrize("form", SUBTYPES)
def test_a_stated_format_is_heard_on_either_channel(listen, form):
    outcome = listen([noise(6, seed=1), crying()], form, "--format", form, "--channels", 2)
    assert [line["time"] for line in outcome.lines] == pytest.approx([1, 5], abs=0.2)
    assert (outcome.code, outcome.err) == (0, "")


@pytest.mark.parametrize("form", list(SUBTYPES)[1:])
def test_an_unstated_format_is_named_even_after_silence(listen, form):
    audio = np.concatenate([np.zeros(3 * RATE), 0.1 * crying(3, (0, 1, 2))])
    outcome = listen(audio, form)
    assert (outcome.code, f"Try --format {form}." in outcome.err) == (1, True)


def test_integers_stated_as_floats_and_stereo_as_mono(listen):
    assert "does not look like 1-channel f32le" in listen(crying(), "s16le", "--format=f32le").err
    assert "Try --channels 2." in listen([crying(), crying()], "s16le").err


@pytest.mark.parametrize("option", ["--format=wav", "--channels=0", "--channels=65"])
def test_a_bad_description_is_refused(listen, option):
    assert listen(noise(1), "s16le", option).code == 2


def test_a_pipe_that_sends_nothing_is_an_error(listen):
    outcome = listen(np.zeros(0), "s16le")
    assert (outcome.code, "No sound arrived" in outcome.err) == (1, True)


def test_a_pipe_of_nothing_but_zeros_is_lost_and_an_error(listen):
    outcome = listen(np.zeros(130 * RATE), "s16le")
    assert [(line["event"], line["time"]) for line in outcome.lines] == [("lost", 0)]
    assert (outcome.code, "Only digital silence" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("wav", "pcm_s24le", ()),
        ("wav", "pcm_s16le", ("--rate", 8000)),
        ("flac", "flac", ()),
        ("ogg", "libopus", ()),
        ("adts", "aac", ()),
        ("mpegts", "aac", ()),
        ("mp3", "mp3", ()),
    ],
)
def test_a_stream_with_a_header_describes_itself(pipe, tmp_path, container, codec, options):
    outcome = pipe(encode(tmp_path / "a", crying(), container, codec).read_bytes(), *options)
    assert [line["time"] for line in outcome.lines] == pytest.approx([1, 5], abs=0.25)
    assert (outcome.code, outcome.err) == (0, "")


def test_a_wav_is_heard_beyond_the_length_that_it_states(pipe, tmp_path):
    head = encode(tmp_path / "a", noise(1), "wav", "pcm_s16le").read_bytes()
    assert [line["event"] for line in pipe(head + pcm(crying())).lines] == ["start", "end"]


def test_raw_pcm_needs_its_rate_and_a_playlist_opens_nothing(pipe, cry_wav):
    for data in (pcm(crying()), f"ffconcat version 1.0\nfile {cry_wav.name}\n".encode()):
        outcome = pipe(data)
        assert (outcome.code, outcome.out, "--rate" in outcome.err) == (2, "", True)


def test_samples_split_between_reads_are_joined():
    class Trickle(io.BytesIO):
        def read1(self, size):
            return super().read1(3)

    blocks = api.Pipe(Trickle(np.arange(-999, 999, dtype="<i2").tobytes() + b"!"), RATE).blocks()
    samples = np.hstack([block.samples for block in blocks])
    assert (samples * 32768).tolist() == [list(range(-999, 999))]


def test_a_recording_sent_at_once_is_heard_whole_and_timed_as_if_it_played(tmp_path):
    audio = np.tile(crying(50, (2, 3.5, 40)), 6)
    monitor = api.Monitor(api.Pipe(io.BytesIO(pcm(audio)), RATE), log=tmp_path)
    events, found = list(monitor), api.Detector.load().detect(audio, RATE)
    assert [e.time for e in events] == [t for bout in found.bouts for t in (bout.start, bout.end)]
    assert np.ptp([event.at.timestamp() - event.time for event in events]) < 0.01
    (logged,) = api.read_log(tmp_path)
    assert logged.observed_seconds == pytest.approx(300, abs=0.01)
    assert np.array(logged.cries) == pytest.approx(np.array(found.cries), abs=0.01)
