import os
import struct

import av
import numpy as np
import pytest
from builders import RATE, encode, save, tone

from cry_classifier.audio import blocks
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import InputError

SIGNAL = np.concatenate([np.zeros(RATE, "f4"), tone(1.0)])


def assert_is_the_signal(path, slack=0.01, notes=()):
    recording = Recording(path)
    (audio,) = recording.read(8000)
    assert recording.duration == pytest.approx(2, abs=slack)
    assert np.argmax(np.abs(audio) > 0.2) / 8000 == pytest.approx(1, abs=slack)
    steady = audio[10000:14000]
    assert np.abs(np.fft.rfft(steady)).argmax() * 2 == 440
    assert steady.std() == pytest.approx(0.4 / np.sqrt(2), rel=0.1)
    assert recording.notes == set(notes)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *(("WAV", s) for s in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")),
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_16"),
        ("W64", "PCM_16"),
        ("AIFF", "PCM_16"),
        ("CAF", "PCM_16"),
        ("FLAC", "PCM_24"),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("MP3", "MPEG_LAYER_III"),
    ],
)
def test_formats_are_read_whatever_the_extension(tmp_path, container, subtype):
    path = save(tmp_path / "sound.m4a", SIGNAL, format=container, subtype=subtype)
    assert_is_the_signal(path, slack=0.07 if "ADPCM" in subtype else 0.02)


@pytest.mark.parametrize(
    ("container", "codec", "video"),
    [
        ("ipod", "aac", False),
        ("ipod", "alac", False),
        ("3gp", "aac", False),
        ("caf", "adpcm_ima_qt", False),
        ("webm", "libopus", False),
        ("mp4", "aac", True),
        ("avi", "pcm_s16le", True),
    ],
)
def test_phone_and_video_formats(tmp_path, container, codec, video):
    assert_is_the_signal(encode(tmp_path / "a.wav", SIGNAL, container, codec, video=video), 0.07)


def test_a_tag_that_is_not_utf8(tmp_path):
    path = save(tmp_path / "a.flac", SIGNAL, format="FLAC")
    assert b"reference" in path.read_bytes()
    comment = b"TITLE=b\xe9b\xe9"
    block = struct.pack("<I", 0) + struct.pack("<II", 1, len(comment)) + comment
    data = path.read_bytes()
    path.write_bytes(data[:42] + b"\x04" + len(block).to_bytes(3, "big") + block + data[42:])
    assert_is_the_signal(path)


def test_a_rate_that_changes_midway(tmp_path):
    first = encode(tmp_path / "1", np.zeros(44100, "f4"), "adts", "aac", 44100)
    second = encode(tmp_path / "2", tone(1.0), "adts", "aac")
    (joined := tmp_path / "a.aac").write_bytes(first.read_bytes() + second.read_bytes())
    assert_is_the_signal(joined, slack=0.15)


def test_a_chained_ogg_of_two_rates(tmp_path):
    first = save(tmp_path / "1", np.zeros(44100), 44100, format="OGG")
    second = save(tmp_path / "2", tone(1.0), format="OGG")
    (joined := tmp_path / "a.ogg").write_bytes(first.read_bytes() + second.read_bytes())
    assert_is_the_signal(joined, slack=0.05)


def test_a_dropout_does_not_shift_later_times(tmp_path):
    whole = encode(tmp_path / "whole", SIGNAL, "webm", "libopus")
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.webm"), "w") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size and not 0.2 < packet.pts * packet.time_base < 0.8:
                packet.stream = stream
                target.mux(packet)
    assert_is_the_signal(tmp_path / "a.webm", slack=0.02)


def test_amr_silence_frames_keep_their_time(tmp_path):
    speech, comfort_noise, no_data = b"\x3c" + bytes(31), b"\x44" + bytes(5), b"\x7c"
    frames = speech * 30 + comfort_noise + no_data * 39 + speech * 30
    (path := tmp_path / "a.amr").write_bytes(b"#!AMR\n" + frames)
    recording = Recording(path)
    assert recording.read().shape == (1, 16000)
    assert not recording.notes


@pytest.mark.parametrize("length", [0, 1000])
def test_a_header_that_was_never_finished(tmp_path, length):
    data = bytearray(save(tmp_path / "a.wav", SIGNAL).read_bytes())
    data[4:8], data[40:44] = struct.pack("<I", length + 36), struct.pack("<I", length)
    (tmp_path / "a.wav").write_bytes(data)
    assert_is_the_signal(tmp_path / "a.wav", notes=[blocks.UNFINISHED])


def test_a_wav_written_to_a_pipe(tmp_path):
    data = bytearray(save(tmp_path / "a.wav", SIGNAL).read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    assert_is_the_signal(tmp_path / "a.wav")


def test_tags_after_the_sound_are_not_sound(tmp_path):
    path = save(tmp_path / "a.wav", SIGNAL)
    path.write_bytes(path.read_bytes() + b"LIST" + struct.pack("<I", 4000) + b"INFO" * 1000)
    assert_is_the_signal(path)


@pytest.mark.parametrize("container", ["WAV", "RF64", "FLAC", "MP3", "AIFF", "OGG"])
def test_a_truncated_file_gives_what_is_there_and_says_so(tmp_path, container):
    path = save(
        tmp_path / "a", tone(20.0) * np.random.default_rng(0).random(20 * RATE), format=container
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = Recording(path)
    recording.read()
    assert recording.duration == pytest.approx(10, abs=2)
    assert recording.notes == {blocks.TRUNCATED}


def test_nan_samples_become_silence(tmp_path):
    broken = SIGNAL.copy()
    broken[[5, 100, 200]] = np.nan, np.inf, -np.inf
    assert_is_the_signal(
        save(tmp_path / "a.wav", broken, subtype="FLOAT"), notes=[blocks.NOT_FINITE]
    )


def test_a_dc_offset_is_removed(tmp_path):
    assert_is_the_signal(save(tmp_path / "a.wav", SIGNAL + 0.3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b"just some words" * 50, "not audio"),
        (b"RIFF\x00\x00\x00\x00WAVE", "not audio"),
    ],
)
def test_what_is_not_audio_is_named(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Recording(tmp_path / "a.wav").read()


def test_a_header_with_no_sound(tmp_path):
    with pytest.raises(InputError, match="no sound"):
        Recording(save(tmp_path / "a.wav", np.zeros(0))).read()


@pytest.mark.parametrize("name", ["list.wav", "list.m3u8", "list.ffconcat"])
def test_a_playlist_opens_nothing_else(tmp_path, server, name):
    server.files["/a.wav"] = save(tmp_path / "a.wav", SIGNAL).read_bytes()
    for playlist in (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{server.url}/a.wav\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile a.wav\n",
    ):
        (tmp_path / name).write_text(playlist)
        with pytest.raises(InputError, match="not audio"):
            Recording(tmp_path / name).read()
    with pytest.raises(InputError, match="No such file"):
        Recording(f"{server.url}/a.wav").read()
    assert server.requests == []


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    with pytest.raises(InputError, match="not a regular file"):
        Recording(tmp_path / "a.wav").read()


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="rate of 1 Hz"):
        Recording(save(tmp_path / "slow.wav", SIGNAL, 1)).read()
    with pytest.raises(InputError, match="65 channels"):
        Recording(save(tmp_path / "wide.wav", np.zeros((65, 10)))).read()
    monkeypatch.setattr(blocks, "MAX_HOURS", 1 / 3600)
    with pytest.raises(InputError, match="longer than"):
        next(Recording(save(tmp_path / "long.wav", SIGNAL)).blocks())
