import struct
from datetime import datetime

import av
import numpy as np
import pytest

from cry_classifier.common.errors import InputError
from cry_classifier.study.starts import find_start, parse_start

NIGHT = "2026-03-01T23:05:10"


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def write_wav(path, before=b"", after=b""):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 8000, 16000, 2, 16))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(chunk(b"RIFF", b"WAVE" + form + before + chunk(b"data", bytes(800)) + after))
    return path


def bext(when, maker=b"TASCAM PCM Recorder DR-05X"):
    return chunk(b"bext", bytes(256) + maker.ljust(64, b"\0") + when + bytes(264))


def audiomoth(when):
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"Recorded at %b by AudioMoth 24F3" % when))


def write_m4a(path, tags, handler=None):
    with av.open(path, "w", "mp4", options={"movflags": "use_metadata_tags"}) as file:
        file.metadata.update(tags)
        track = file.add_stream("aac", 8000, layout="mono")
        track.metadata.update({"handler_name": handler} if handler else {})
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 80_000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


def start_of(path, **options):
    start = find_start(path, **options)
    return start and start.time.isoformat(timespec="seconds")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20260301_230510", NIGHT),
        ("S4A01234_20260301_230510", NIGHT),
        ("SM3_0+1_20260301$230510", NIGHT),
        ("260301-230510", NIGHT),
        ("Voice 260301_230510", NIGHT),
        ("260301_230510_Tr1", NIGHT),
        ("P01_20260301230510_20260302070000", NIGHT),
        ("VID_20260301_230510123", NIGHT),
        ("20260301 230510-7A3B21C4", NIGHT),
        ("20260301_230510-01", NIGHT),
        ("20260301_230510-0001", NIGHT),
        ("2026_03_01_23_05_10", NIGHT),
        ("audio_2026-03-01_23-05-10", NIGHT),
        ("signal-2026-03-01-230510", NIGHT),
        ("baby_12_2026-03-01-23-05-10", NIGHT),
        ("P7_12_03_2026-03-01_23h05m10s", NIGHT),
        ("born 2025-12-24 2026-03-01 23.05.10", NIGHT),
        ("WhatsApp Audio 2026-03-01 at 23.05.10", NIGHT),
        ("Screen Recording 2026-03-01 at 11.05.10\u202fPM", NIGHT),
        ("Bildschirmaufnahme 2026-03-01 um 23.05.10", NIGHT),
        ("Mar 1, 2026 at 11.05.10 p.m.", NIGHT),
        ("01Mar2026_230510", NIGHT),
        ("2026年03月01日 23时05分10秒", NIGHT),
        ("Recording 2026-03-01 at 12.30.00 AM", "2026-03-01T00:30:00"),
        ("260301_2305", "2026-03-01T23:05:00"),
        ("night 2026-03-01 2305", "2026-03-01T23:05:00"),
        ("2026-03-01_2200-0600", "2026-03-01T22:00:00"),
        ("2026-03-01 9pm", "2026-03-01T21:00:00"),
        ("2026-03-01_0000", "2026-03-01T00:00:00"),
        ("2026-03-01T0005", "2026-03-01T00:05:00"),
        ("20260301_000010", "2026-03-01T00:00:10"),
        ("2_22 AM 11_14_2011", "2011-11-14T02:22:00"),
        ("13-03-2026 23.05", "2026-03-13T23:05:00"),
        ("03-13-2026 23.05", "2026-03-13T23:05:00"),
        ("03-03-2026 23.05", "2026-03-03T23:05:00"),
        ("2026-03-01T23-05-10Z", NIGHT + "+00:00"),
        ("20260301T230510+0530", NIGHT + "+05:30"),
        ("20260301T230510-0500_nursery", NIGHT + "-05:00"),
        ("2026-03-01 23.05.10 UTC", NIGHT + "+00:00"),
        ("PXL_20260301_230510123", NIGHT + "+00:00"),
        ("GMT20260301-230510_Recording", NIGHT + "+00:00"),
        ("5EC5A158", "2020-05-20T21:30:00+00:00"),
        ("2026-03-01/23-05-10", NIGHT),
        ("2026/03/01/230510", NIGHT),
        ("20260301/rec_230510", NIGHT),
        ("2026-03-01/23/05.10", NIGHT),
        ("2026-03-01 23.05.10 Meeting/audio1", NIGHT),
        # Dates alone, counters, ids and unset clocks.
        ("2026-03-01", None),
        ("2026-03-01_02", None),
        ("2026-03-01 night 2", None),
        ("2026-03-01_P1230", None),
        ("2026-03-01_2026-03-02", None),
        ("20260301_20260302", None),
        ("PTT-20260301-WA0001", None),
        ("260301_0001", None),
        ("260301_001", None),
        ("ZOOM0001", None),
        ("1772406310", None),
        ("120301230510", None),
        ("DEADBEEF", None),
        ("60123456", None),
        ("0a983cd2-0078-4698-a048-99ac01eb167a-1433917038889-1.7-f-04-hu", None),
        ("e20160420_165405_010572", None),
        ("19700101_000312", None),
        ("000101_120000", None),
        ("2026-03-01/0001", None),
        ("2026-03-01/000001", None),
        ("2026-03-01/01/02", None),
        ("2021-03-01/210301", None),
    ],
)
def test_the_start_in_a_name(tmp_path, name, expected):
    assert start_of(write_wav(tmp_path / "home" / f"{name}.wav")) == expected


def test_day_and_month_are_never_guessed(tmp_path):
    path = write_wav(tmp_path / "01-03-2026 23.05.10.wav")
    with pytest.raises(InputError, match=r"3 January 2026 or 1 March 2026.*--date-order"):
        find_start(path)
    assert start_of(path, order="dmy") == NIGHT
    assert start_of(path, order="mdy") == "2026-01-03T23:05:10"
    assert start_of(write_wav(path, bext(b"2026-03-0123:05:10"))) == NIGHT
    assert start_of(write_wav(tmp_path / "20260301_230510.wav"), order="mdy") == NIGHT


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        (["0123", "0124", "0126"], None),
        (["1259", "1260"], None),
        (["1001", "1002", "1003"], None),
        (["1259", "1300", "1301"], "2026-03-01T12:59:00"),
        (["0035", "0410", "2305"], "2026-03-01T00:35:00"),
    ],
)
def test_its_neighbours_tell_a_counter_from_a_time(tmp_path, numbers, expected):
    paths = [write_wav(tmp_path / f"260301_{number}.wav") for number in numbers]
    assert start_of(paths[0]) == expected


def test_the_recorders_make_tells_a_counter_from_a_time(tmp_path):
    sony = write_wav(tmp_path / "a/260301_0035.wav", chunk(b"id3 ", b"SONY IC RECORDER MP3"))
    tascam = write_wav(tmp_path / "b/260301_1204.wav", bext(b"2026-03-0123:05:10"))
    assert start_of(sony) == "2026-03-01T00:35:00"
    assert start_of(tascam) == NIGHT


def test_a_folders_time_is_not_given_to_each_of_its_files(tmp_path):
    paths = [write_wav(tmp_path / "2026-03-01 23.05.10" / f"{name}.wav") for name in "ab"]
    assert start_of(paths[0]) is None


OLYMPUS = chunk(b"olym", b"\3dss" + bytes(8) + b"LS-P4".ljust(26) + b"260301230510260302070000")


@pytest.mark.parametrize(
    ("name", "before", "after", "expected", "source"),
    [
        ("a", bext(b"2026:03:0123-05-10"), b"", NIGHT, "Broadcast Wave"),
        ("a", OLYMPUS, b"", NIGHT, "Olympus"),
        ("a", b"", chunk(b"guan", b"Make: X\nTimestamp: 2026-03-01T23:05:10\n"), NIGHT, "GUANO"),
        ("a", audiomoth(b"23:05:10 01/03/2026 (UTC-3:30)"), b"", NIGHT + "-03:30", "AudioMoth"),
        ("5EC5A158", audiomoth(b"23:05:10 01/03/2026 (UTC+1)"), b"", NIGHT + "+01:00", "comment"),
        # A part that was split off keeps the comment of the whole.
        ("20260301_230510", audiomoth(b"22:00:00 01/03/2026 (UTC)"), b"", NIGHT + "+00:00", "name"),
        (
            "SMA_20260301_230510",
            b"",
            chunk(b"guan", b"Timestamp:2026-03-01 23:05:10-05:00"),
            NIGHT + "-05:00",
            "zone of its GUANO",
        ),
        ("20260301_230510", bext(b"2026-04-0410:00:00"), b"", NIGHT, "name"),
    ],
)
def test_the_start_in_a_wav_header(tmp_path, name, before, after, expected, source):
    start = find_start(write_wav(tmp_path / f"{name}.wav", before, after))
    assert start.time.isoformat() == expected
    assert source in start.source


@pytest.mark.parametrize(
    "header",
    [
        bext(b"1970-01-0100:03:12"),
        bext(b"2026-03-0100:00:00"),
        bext(b"2026-13-0110:00:00"),
        bext(b"2026-03-0123:05:10", b"REAPER"),
        chunk(b"guan", b"Timestamp: 2026-03-01"),
        audiomoth(b"00:00:12 01/01/1970 (UTC)"),
    ],
)
def test_a_header_without_a_real_start_gives_none(tmp_path, header):
    assert find_start(write_wav(tmp_path / "a.wav", header)) is None


def test_android_states_the_end_and_apple_the_start(tmp_path):
    created = {"creation_time": "2026-03-01T22:05:20Z"}
    android = write_m4a(tmp_path / "a.m4a", created, "SoundHandle")
    apple = write_m4a(tmp_path / "b.m4a", created, "Core Media Audio")
    video = created | {"com.apple.quicktime.creationdate": "2026-03-01T23:05:10+0100"}
    end = datetime.fromisoformat(created["creation_time"])
    assert (end - find_start(android).time).total_seconds() == pytest.approx(10, abs=0.3)
    assert start_of(android, duration=20) == "2026-03-01T22:05:00+00:00"
    assert find_start(apple).time == end
    assert start_of(write_m4a(tmp_path / "c.mov", video)) == NIGHT + "+01:00"
    assert find_start(write_m4a(tmp_path / "d.m4a", {})) is None


def test_a_voice_memos_own_date_comes_before_that_of_its_export(tmp_path):
    path = write_m4a(tmp_path / "Home 3.m4a", {"creation_time": "2026-04-04T10:00:00Z"})
    data, box = path.read_bytes(), struct.pack(">I4s20s", 28, b"date", NIGHT.encode() + b"Z")
    for name in (b"moov", b"udta"):  # Each is the last in its parent.
        at = data.rindex(name) - 4
        data = data[:at] + (len(data) - at + len(box)).to_bytes(4) + data[at + 4 :]
    path.write_bytes(data + box)
    assert start_of(path) == NIGHT + "+00:00"


def test_a_lena_export_starts_when_its_its_file_says(tmp_path, caplog):
    def with_second_session_at(clock):
        path.with_suffix(".its").write_text(
            '<ITS><ProcessingUnit><Recording startClockTime="2016-04-02T17:00:00Z" '
            'startTime="PT0.00S" endTime="PT3600.00S"/>'
            f'<Recording startClockTime="2016-04-02T{clock}Z" startTime="PT3600.00S" '
            'endTime="PT7200.00S"/></ProcessingUnit></ITS>'
        )
        return start_of(path)

    path = write_wav(tmp_path / "e20160420_165405_010572.wav")
    assert with_second_session_at("18:00:02") == "2016-04-02T17:00:00+00:00"
    assert with_second_session_at("21:00:00") is None
    assert "paused" in caplog.text


def test_a_missing_or_broken_file_still_has_its_name(tmp_path):
    (tmp_path / "a.m4a").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(40))
    assert find_start(tmp_path / "a.m4a") is None
    assert start_of(tmp_path / "gone" / "20260301_230510.wav") == NIGHT


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NIGHT, NIGHT),
        (" 2026-03-01  23:05 ", "2026-03-01T23:05:00"),
        ("2026-03-01 0:00", "2026-03-01T00:00:00"),
        ("2026-03-01T23:05:10.250Z", NIGHT + ".250000+00:00"),
        ("2026-03-01 23:05-05:00", "2026-03-01T23:05:00-05:00"),
        ("2026-03-01 23:05:10 -0500", NIGHT + "-05:00"),
        ("2026-03-01 23:05:10-05", NIGHT + "-05:00"),
        ("2026-03-01 23:05:10 UTC+1", NIGHT + "+01:00"),
        ("3/13/2026 11:05:10 PM", "2026-03-13T23:05:10"),
        ("3/13/26 23:05", "2026-03-13T23:05:00"),
        ("Sunday, 1 March 2026 23:05:10", NIGHT),
        ("23:05:10 2026-03-01", NIGHT),
    ],
)
def test_a_typed_start(text, expected):
    assert parse_start(text).time.isoformat() == expected


@pytest.mark.parametrize(
    "text", ["2026-03-01", "23:05", "46082.96", "2026-02-30 10:00", "2026-03-01 23:05 EST", ""]
)
def test_what_is_not_a_start_is_refused(text):
    with pytest.raises(InputError, match="not a date with a time of day"):
        parse_start(text)


def test_a_typed_date_needs_its_order():
    with pytest.raises(InputError, match="--date-order"):
        parse_start("1/3/2026 23:05:10")
    assert parse_start("1/3/26 23:05:10", order="dmy").time.isoformat() == NIGHT
