import av
import numpy as np
import pytest
from builders import RATE, encode, noise, save

from cry_classifier.audio import seeking
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.seeking import SeekableRecording
from cry_classifier.common.errors import InputError


def sound(seconds=30, rate=RATE, seed=0):
    """Low notes that never repeat, with clicks, which make a codec change its block size."""
    rng = np.random.default_rng(seed)
    pitch = np.repeat(rng.uniform(100, 400, seconds * 10), rate // 10)
    audio = 0.3 * np.sin(2 * np.pi * np.cumsum(pitch) / rate) + noise(seconds, 0.001, seed, rate)
    audio[rng.integers(len(audio), size=seconds)] = 0.9
    return audio.astype("f4")


def mp3(path, audio, rate=RATE, **options):
    return save(path, audio, rate, format="MP3", **options).read_bytes()


@pytest.fixture
def reads_from_the_start(monkeypatch):
    paths, cursor = [], seeking._Cursor
    monkeypatch.setattr(seeking, "_Cursor", lambda *given: paths.append(given) or cursor(*given))
    return paths


def assert_same_as_reading_it_all(path, step=3.7):
    recording = Recording(path)
    whole = np.pad(recording.read(RATE), ((0, 0), (2 * RATE, 9 * RATE)))
    seekable = SeekableRecording(path, round(recording.duration, 3))
    starts = [*np.arange(-1, recording.duration, step), recording.duration - 1.5]
    for start in np.random.default_rng(0).permutation(starts).round(2):
        first = round((start + 2) * RATE)
        wanted, read = whole[:, first : first + 3 * RATE], seekable.read(start, start + 3, RATE)
        assert read.shape == wanted.shape
        # A shift of half a millisecond would give over 0.1.
        assert np.std(read - wanted) < 0.03, start
    assert not seekable.read(recording.duration + 5, recording.duration + 6, RATE).any()
    seekable.close()


@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (RATE, {"subtype": "PCM_16"}),
        (44100, {"subtype": "PCM_24"}),
        (RATE, {"subtype": "IMA_ADPCM"}),
        (RATE, {"format": "AIFF"}),
        (22050, {"format": "FLAC"}),
        (44100, {"format": "OGG"}),
        (RATE, {"format": "OGG"}),
        (RATE, {"format": "OGG", "subtype": "OPUS", "compression_level": 0.9}),
        (44100, {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": 0.5}),
        (44100, {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.5}),
        (8000, {"format": "MP3"}),
    ],
)
def test_usual_files_are_not_read_from_the_start(tmp_path, reads_from_the_start, rate, options):
    assert_same_as_reading_it_all(save(tmp_path / "a", sound(rate=rate), rate, **options))
    assert not reads_from_the_start


@pytest.mark.parametrize(("codec", "video"), [("aac", False), ("aac", True), ("alac", False)])
def test_mp4(tmp_path, reads_from_the_start, codec, video):
    assert_same_as_reading_it_all(encode(tmp_path / "a", sound(), "mp4", codec, video=video))
    assert not reads_from_the_start


def test_stereo_keeps_its_channels(tmp_path):
    assert_same_as_reading_it_all(save(tmp_path / "a", [sound(), sound(seed=1)], format="FLAC"))


TAG = b"ID3\4\0\0\0\0\1\0" + bytes(128)


@pytest.mark.parametrize(
    "alter",
    [
        pytest.param(lambda a, b: a[a.index(a[:2], 100) :], id="no table of contents"),
        pytest.param(lambda a, b: a[:-3001], id="cut short"),
        pytest.param(lambda a, b: a + a, id="joined"),
        pytest.param(lambda a, b: TAG + a + TAG + b + b"TAG" + bytes(125), id="two rates"),
        pytest.param(lambda a, b: a[:20000] + a[20777:], id="bytes lost"),
        pytest.param(lambda a, b: a[:20000] + bytes(5000) + a[25000:], id="zeroed"),
    ],
)
def test_untidy_mp3(tmp_path, reads_from_the_start, alter):
    first, second = mp3(tmp_path / "1", sound()), mp3(tmp_path / "2", sound(25, 22050, 1), 22050)
    (tmp_path / "a.mp3").write_bytes(alter(first, second))
    assert_same_as_reading_it_all(tmp_path / "a.mp3", step=2.3)
    assert not reads_from_the_start


def test_a_little_added_to_an_mp3_after_its_stated_end(tmp_path):
    joined = mp3(tmp_path / "1", sound(150)) + mp3(tmp_path / "2", sound(8, seed=1))
    (tmp_path / "a.mp3").write_bytes(joined)
    assert_same_as_reading_it_all(tmp_path / "a.mp3", step=19)


@pytest.mark.parametrize("form", ["WAV", "FLAC", "OGG"])
def test_joined_files(tmp_path, form):
    pieces = [
        save(tmp_path / "1", sound(25, seed=seed), format=form).read_bytes() for seed in (0, 1)
    ]
    (tmp_path / "a").write_bytes(b"".join(pieces))
    assert_same_as_reading_it_all(tmp_path / "a")


@pytest.mark.parametrize(("form", "codec"), [("mp4", "aac"), ("webm", "libopus")])
@pytest.mark.parametrize("gaps", [[(8, 10)], [(8, 8.06)], [(8, 8.06), (20, 22)]])
def test_dropouts(tmp_path, form, codec, gaps):
    whole = encode(tmp_path / "whole", sound(), form, codec)
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a"), "w", format=form) as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size and not any(a <= packet.pts * packet.time_base < b for a, b in gaps):
                packet.stream = stream
                target.mux(packet)
    assert_same_as_reading_it_all(tmp_path / "a")


@pytest.mark.parametrize("form", ["FLAC", "OGG"])
def test_damage(tmp_path, form):
    data = save(tmp_path / "a", sound(), format=form).read_bytes()
    third = len(data) // 3
    (tmp_path / "a").write_bytes(data[:third] + data[third + 3000 :])
    assert_same_as_reading_it_all(tmp_path / "a", step=1.7)


def test_single_frames_lost_from_a_flac_shift_nothing(tmp_path):
    audio = sound(rate=44100)
    data = bytearray(save(tmp_path / "a", audio, 44100, format="FLAC").read_bytes())
    for share in (0.3, 0.7):
        data[data.index(b"\xff\xf8\xc9", int(share * len(data)))] = 0
    (tmp_path / "a").write_bytes(data)
    middle = slice(14 * 44100, 16 * 44100)
    assert np.std(Recording(tmp_path / "a").read()[0, middle] - audio[middle]) < 0.001
    assert_same_as_reading_it_all(tmp_path / "a")


def test_a_slow_file_goes_back_only_for_what_it_no_longer_holds(
    tmp_path, monkeypatch, reads_from_the_start
):
    monkeypatch.setattr(seeking, "KEPT_BEHIND", 5)
    path = encode(tmp_path / "a", sound(), "adts", "aac")
    whole, seekable = Recording(path).read(RATE), SeekableRecording(path, 30)
    for start, passes in ((20, 1), (25, 1), (22, 1), (2, 2)):
        read = seekable.read(start, start + 1, RATE)
        assert np.array_equal(read, whole[:, start * RATE : (start + 1) * RATE])
        assert len(reads_from_the_start) == passes


def test_a_missing_file_is_named_and_read_once_it_is_back(tmp_path):
    seekable = SeekableRecording(tmp_path / "a.wav", 30)
    with pytest.raises(InputError, match="No such file"):
        seekable.read(5, 6, RATE)
    save(tmp_path / "a.wav", sound())
    assert seekable.read(5, 6, RATE).std() > 0.1
