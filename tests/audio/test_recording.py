import os
import struct
import zlib

import av
import numpy as np
import pytest
import soundfile
from builders import RATE, encode, pcm, save, tone

from cry_classifier.audio import blocks
from cry_classifier.audio.parts import Part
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


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64", "CAF", "FLAC", "MP3", "AIFF", "OGG"])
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
        pytest.param(b"RIFF\0\0\0\0WAVE" + bytes(1 << 20), "header is damaged", id="zeros"),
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


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize(
    ("container", "endian", "subtypes"),
    [
        ("WAV", "LITTLE", "PCM_U8 PCM_16 PCM_24 PCM_32 FLOAT DOUBLE ULAW ALAW"),
        ("WAV", "BIG", "PCM_U8 PCM_16 PCM_24 PCM_32 FLOAT DOUBLE ULAW ALAW"),
        ("WAVEX", "FILE", "PCM_16 PCM_24 FLOAT"),
        ("W64", "FILE", "PCM_U8 PCM_24 FLOAT ULAW"),
        ("AIFF", "FILE", "PCM_S8 PCM_16 PCM_24 PCM_32 FLOAT DOUBLE ULAW ALAW"),
        ("AIFF", "LITTLE", "PCM_16"),
        ("CAF", "BIG", "PCM_S8 PCM_16 PCM_24 FLOAT ALAW"),
        ("CAF", "LITTLE", "PCM_16 PCM_32 DOUBLE"),
    ],
)
def test_uncompressed_samples_are_those_of_libsndfile(
    tmp_path, container, endian, subtypes, channels
):
    audio = np.random.default_rng(0).uniform(-1, 1, (channels, 4001)) ** 5
    for subtype in subtypes.split():
        path = save(tmp_path / "a", audio, 44100, format=container, subtype=subtype, endian=endian)
        expected = soundfile.read(path, dtype="float32", always_2d=True)[0].T
        recording = Recording(path)
        assert recording.read() == pytest.approx(expected - expected.mean(1)[:, None], abs=2e-7)
        assert (recording.rate, recording.notes) == (44100, set())


@pytest.mark.parametrize(
    ("container", "codec"),
    [("nut", "pcm_s16le"), ("tta", "tta"), ("voc", "pcm_s16le"), ("sox", "pcm_s32le")],
)
def test_rarer_formats(tmp_path, container, codec):
    assert_is_the_signal(encode(tmp_path / "a", SIGNAL, container, codec))


@pytest.mark.parametrize(("name", "channels"), [("a.sw", 1), ("a.pcm", 2)])
def test_no_rate_is_made_up_for_a_file_without_a_header(tmp_path, name, channels):
    (tmp_path / name).write_bytes(pcm(np.repeat(tone(2), channels)))
    with pytest.raises(InputError, match="not audio"):
        Recording(tmp_path / name).read()


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *((name, "pcm_s16le") for name in ("wav", "w64", "caf", "avi", "matroska", "mov")),
        *(("aiff", "pcm_s16be"), ("au", "pcm_s16be"), ("flac", "flac"), ("wv", "wavpack")),
        *(("ipod", "alac"), ("ogg", "libopus"), ("wav", "adpcm_ms"), ("mp3", "libmp3lame")),
        *(("flv", "aac"), ("mpegts", "aac")),
    ],
)
def test_files_joined_end_to_end(tmp_path, container, codec):
    halves = [
        encode(tmp_path / "half", x, container, codec).read_bytes() for x in np.split(SIGNAL, 2)
    ]
    (tmp_path / "a").write_bytes(b"".join(halves))
    is_padded = codec in ("aac", "libmp3lame", "adpcm_ms")
    assert_is_the_signal(tmp_path / "a", slack=0.2 if is_padded else 0.01)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wtv", "mp2"), ("rm", "ac3"), ("swf", "libmp3lame"), ("compressed swf", "libmp3lame")],
)
def test_joined_television_and_web_recordings(tmp_path, container, codec):
    def half(audio):
        data = encode(tmp_path / "half", audio, container.split()[-1], codec, 44100).read_bytes()
        if container == "compressed swf":
            return b"CWS\x06" + data[4:8] + zlib.compress(data[8:])
        return data

    sound = tone(rate=44100)
    (tmp_path / "a").write_bytes(half(0 * sound) + half(sound))
    assert_is_the_signal(tmp_path / "a", slack=0.1)


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("adx", "adpcm_adx", 44100),
        ("argo_asf", "adpcm_argo", 44100),
        ("ast", "pcm_s16be_planar", 44100),
        ("mmf", "adpcm_yamaha", 44100),
        ("nut", "pcm_s16le", 44100),
        ("roq", "roq_dpcm", 22050),
        ("smjpeg", "pcm_s16le", 44100),
        ("wsaud", "adpcm_ima_ws", 22050),
    ],
)
def test_joined_sounds_of_games_and_old_phones(tmp_path, container, codec, rate):
    sound = tone(rate=rate)
    halves = [
        encode(tmp_path / "half", x, container, codec, rate).read_bytes()
        for x in (0 * sound, sound)
    ]
    (tmp_path / "a").write_bytes(b"".join(halves))
    assert_is_the_signal(tmp_path / "a", slack=0.05)


def test_a_join_in_a_format_with_no_signature_gets_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("cry_classifier.audio.parts.SIGNATURES", ())
    whole = encode(tmp_path / "a", SIGNAL, "argo_asf", "adpcm_argo").read_bytes()
    (tmp_path / "a").write_bytes(whole + bytes(5000))
    assert_is_the_signal(tmp_path / "a")
    (tmp_path / "a").write_bytes(whole + whole)
    assert_is_the_signal(tmp_path / "a", notes=[blocks.FIRST_PART_ONLY])


@pytest.mark.parametrize(
    ("container", "codec", "picture_codec"),
    [("rm", "ac3", "rv10"), ("avi", "pcm_s16le", "mpeg4"), ("mov", "pcm_s16le", "mpeg4")],
)
@pytest.mark.parametrize("lost", [0, 0.5])
def test_a_dropout_with_no_stored_time_gets_a_warning(
    tmp_path, container, codec, picture_codec, lost
):
    with av.open(str(tmp_path / "a"), "w", format=container) as output:
        picture = output.add_stream(picture_codec, rate=10, width=16, height=16)
        track = output.add_stream(codec, 44100, layout="mono")
        for tenth in range(30):
            output.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")))
            frame = av.AudioFrame.from_ndarray(tone(0.1, rate=44100)[None], "flt", "mono")
            frame.sample_rate, frame.pts = 44100, tenth * 4410
            output.mux([p for p in track.encode(frame) if not 1 <= tenth / 10 < 1 + lost])
        output.mux(picture.encode() + track.encode())
    recording = Recording(tmp_path / "a")
    recording.read(8000)
    assert recording.notes == ({blocks.SHORTER_THAN_PICTURE} if lost else set())


def test_joined_files_of_other_kinds_rates_and_channels(tmp_path):
    first = save(tmp_path / "1", np.zeros(44100), 44100, subtype="PCM_24")
    second = save(tmp_path / "2", np.stack([np.zeros(RATE), tone()]), format="FLAC")
    (tmp_path / "a").write_bytes(first.read_bytes() + second.read_bytes())
    assert_is_the_signal(tmp_path / "a")


def test_a_join_is_found_when_the_first_header_is_wrong(tmp_path):
    first, second = (save(tmp_path / "half", x).read_bytes() for x in np.split(SIGNAL, 2))
    piped = first[:4] + b"\xff" * 4 + first[8:40] + b"\xff" * 4 + first[44:]
    (tmp_path / "a").write_bytes(piped + second)
    assert_is_the_signal(tmp_path / "a")
    (tmp_path / "a").write_bytes(first + second + second[:30])
    assert_is_the_signal(tmp_path / "a", notes=[blocks.PART_LOST])


@pytest.mark.parametrize(
    ("container", "subtype"),
    [*((c, "PCM_16") for c in ("WAV", "RF64", "W64", "AIFF", "CAF")), ("WAV", "IMA_ADPCM")],
)
def test_a_stale_header_before_digital_silence(tmp_path, monkeypatch, container, subtype):
    early, whole = (
        save(tmp_path / "a", audio, format=container, subtype=subtype).read_bytes()
        for audio in (SIGNAL[:1600], SIGNAL)
    )
    (tmp_path / "a").write_bytes(early + whole[len(early) :])
    reads, read = [], Part.at
    monkeypatch.setattr(Part, "at", lambda *args: reads.append(args) or read(*args))
    assert_is_the_signal(tmp_path / "a", slack=0.07, notes=[blocks.UNFINISHED])
    assert len(reads) < 150  # FFmpeg takes each 8 bytes of the silence for a chunk.


def remuxed(path, container, codec, restamp, audio):
    """`restamp` gives each packet's new time from its old one, or None to lose the packet."""
    whole = encode(path.with_name("whole"), audio, "nut", codec)
    options = {"pes_payload_size": "0"} if container == "mpegts" else {}
    with av.open(str(whole)) as source, av.open(str(path), "w", container, options) as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size and (time := restamp(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(time / packet.time_base)
                packet.stream = stream
                target.mux(packet)
    return path


@pytest.mark.parametrize("start", [0, 500])
@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *((name, "mp2") for name in ("mpegts", "matroska", "asf", "nut")),
        *(("mp4", "aac"), ("flv", "aac"), ("mpeg", "mp2")),
    ],
)
def test_a_dropout_keeps_its_time_wherever_the_clock_starts(tmp_path, container, codec, start):
    audio = np.concatenate([np.zeros(6 * RATE, "f4"), tone(1.0)])
    path = remuxed(
        tmp_path / "a", container, codec, lambda t: None if 2 < t < 5 else start + t, audio
    )
    recording = Recording(path)
    assert np.argmax(np.abs(recording.read()) > 0.2) / RATE == pytest.approx(6, abs=0.1)
    assert recording.notes == set()


@pytest.mark.parametrize("codec", ["mp2", "libmp3lame", "aac"])
def test_dropouts_in_avi_keep_their_time(tmp_path, codec):
    def restamp(time):
        return None if 1 < time < 2 or 3 < time < 5 else time

    audio = np.concatenate([np.zeros(6 * RATE, "f4"), tone(1.0)])
    recording = Recording(remuxed(tmp_path / "a", "avi", codec, restamp, audio))
    assert np.argmax(np.abs(recording.read()) > 0.2) / RATE == pytest.approx(6, abs=0.1)
    assert recording.notes == set()


def test_one_wild_stamp_takes_no_time(tmp_path):
    whole = encode(tmp_path / "whole", SIGNAL, "nut", "mp2")
    options = {"pes_payload_size": "0"}
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.ts"), "w", None, options) as out:
        stream = out.add_stream_from_template(source.streams.audio[0])
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts += round(600 / packet.time_base) * (index == 5)
            packet.stream = stream
            out.mux(packet)
    with av.open(str(tmp_path / "a.ts")) as written:
        assert max(frame.time for frame in written.decode()) > 600
    assert_is_the_signal(tmp_path / "a.ts", slack=0.1)


def with_tracks(path, container, tracks, default):
    with av.open(str(path), "w", container) as output:
        streams = [output.add_stream("alac", RATE, layout="mono") for _ in tracks]
        streams[default].disposition = av.stream.Disposition.default.value
        for stream, audio in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(
                (SIGNAL if audio is None else audio)[None], "flt", "mono"
            )
            frame.sample_rate, frame.pts = RATE, 0
            for packet in stream.encode(frame) + stream.encode():
                if audio is None:
                    packet.update(b"\xa5" * packet.size)
                output.mux(packet)
    return path


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_the_default_track_is_taken_if_it_decodes(tmp_path, container):
    path = with_tracks(tmp_path / "a", container, [0 * SIGNAL, SIGNAL], default=1)
    assert_is_the_signal(path, notes=["it has 2 sound tracks, and only track 2 was used"])
    assert_is_the_signal(with_tracks(tmp_path / "a", container, [None, SIGNAL], default=0))
