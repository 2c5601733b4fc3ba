import csv
import tracemalloc

import numpy as np
import parselmouth
import pytest
import soundfile
from builders import RATE, cry, crying, encode, noise, save, wail
from matplotlib.image import imread
from parselmouth.praat import call
from praatio import textgrid

import cry_classifier as api
from cry_classifier.features import pitch
from cry_classifier.inference.detector import Detector

WAILS = [(1, 2), (2.5, 3.5), (4, 5)]


def detected(path, **options):
    (found,) = api.detect(path, **options)
    return found


def spans(found):
    return [(event.start, event.end) for event in found.events]


def test_cries_bouts_and_totals(tmp_path):
    starts = (1, 2.5, 4, 119.5, 121, 122.5)  # The second bout lies across a chunk's end.
    (line,) = cry("detect", save(tmp_path / "a.wav", crying(150, starts)), "--json").lines
    found = [(event["start"], event["end"]) for event in line["events"]]
    np.testing.assert_allclose(found, [(start, start + 1) for start in starts], atol=0.12)
    assert [bout["cries"] for bout in line["bouts"]] == [3, 3]
    assert line["cry_seconds"] == pytest.approx(np.diff(found).sum())
    assert line["minutes_per_hour"] == pytest.approx(line["cry_seconds"] * 60 / 150, abs=0.01)
    assert line["score"] == max(event["score"] for event in line["events"])


def test_cores_change_nothing(tmp_path):
    path = save(tmp_path / "a.wav", np.tile(crying(50), 5))
    assert detected(path, jobs=3) == detected(path, jobs=1)


def test_memory_does_not_grow_with_length(tmp_path):
    peaks = []
    for minutes in (6, 24):
        path = save(tmp_path / "a.wav", np.tile(crying(60), minutes))
        tracemalloc.start()
        found = detected(path, jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.events[-1].start == pytest.approx(60 * (minutes - 1) + 4, abs=0.12)
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    "fault", ["inverted", "one of many", "quiet", "clipped", "noise machine", "m4a"]
)
def test_real_recordings_give_the_same_cries(tmp_path, fault):
    audio, path = crying(), tmp_path / "a"
    if fault == "m4a":
        encode(path, crying(rate=44100), "ipod", "aac", 44100)
    else:
        faulty = {
            "inverted": [audio, -audio],
            "one of many": [*(noise(6, 0.2, seed) for seed in range(5)), audio / 50],
            "quiet": audio / 3000,
            "clipped": (audio * 5).clip(-1, 1),
            "noise machine": audio + noise(6, audio.std(), seed=9),
        }
        save(path, faulty[fault], subtype="FLOAT")
    np.testing.assert_allclose(spans(detected(path)), WAILS, atol=0.15)


def test_the_rules_can_be_set(cry_wav, deaf_detector):
    def count(*options):
        (line,) = cry("detect", cry_wav, "--json", *options).lines
        return len(line["events"]), len(line["bouts"])

    assert count("--merge-gap", 1) == (1, 1)
    assert count("--bout-gap", 0.1) == (3, 3)
    assert count("--min-length", 2) == (0, 0)
    assert (
        count("--model", deaf_detector)
        == (0, 0)
        < count("--model", deaf_detector, "--threshold", 0.3)
    )


def test_other_tools_read_every_format(tmp_path, cry_wav):
    name = cry_wav.rename('night "1".wav').name
    formats = [f"--format={form}" for form in ("csv", "audacity", "textgrid", "rttm")]
    assert cry("detect", name, "--out", "out", *formats).code == 0
    wanted, stem = spans(detected(name)), f"out/{name}"
    assert len(wanted) == 3

    rows = csv.DictReader((tmp_path / f"{stem}.csv").read_text().splitlines())
    assert [(float(row["start"]), float(row["end"])) for row in rows] == wanted
    np.testing.assert_allclose(np.loadtxt(f"{stem}.txt", delimiter="\t", usecols=(0, 1)), wanted)
    rttm = np.loadtxt(f"{stem}.rttm", dtype=str)
    assert rttm.shape == (3, 10)
    np.testing.assert_allclose(rttm[:, 3:5].astype(float).cumsum(axis=1), wanted)
    grid = textgrid.openTextgrid(f"{stem}.TextGrid", includeEmptyIntervals=False)
    assert [(entry.start, entry.end) for entry in grid.getTier("cries").entries] == wanted
    in_praat = parselmouth.read(f"{stem}.TextGrid")
    assert call(in_praat, "Get number of intervals", 1) == 7
    assert call(in_praat, "Get start time of interval", 1, 2) == wanted[0][0]


def test_one_label_file_cannot_hold_two_recordings(cry_wav):
    outcome = cry("detect", cry_wav, cry_wav, "--format", "audacity")
    assert (outcome.code, outcome.out) == (2, "")


def test_clips_and_timeline(tmp_path, cry_wav):
    found = detected(cry_wav, outputs=api.Outputs("out", plot=True, clips=True))
    original = soundfile.read(cry_wav)[0]
    clips = sorted(tmp_path.glob("out/cry.wav.cries/*.wav"))
    for clip, (start, end) in zip(clips, spans(found), strict=True):
        wanted = original[round((start - 0.2) * RATE) : round((end + 0.2) * RATE)]
        np.testing.assert_allclose(soundfile.read(clip)[0], wanted, atol=1e-3)
    assert imread(tmp_path / "out/cry.wav.timeline.png").std() > 0.1
    assert len(list(api.detect(tmp_path))) == 1, "its own clips are not input"


def test_a_batch_resumes_but_redoes_what_changed(tmp_path, monkeypatch):
    for name in "abc":
        save(tmp_path / f"in/{name}.wav", crying())
    scans, scan = [], Detector.detect_recording
    monkeypatch.setattr(Detector, "detect_recording", lambda *args: scans.append(1) or scan(*args))

    def batch(**options):
        return api.detect("in", outputs=api.Outputs("out"), measure=True, jobs=1, **options)

    first = next(batch())
    assert list(batch())[0] == first  # noqa: RUF015  (the whole batch must run)
    assert len(scans) == 3
    save(tmp_path / "in/b.wav", noise(6))
    (tmp_path / "out/c.wav.json").unlink()
    assert [len(found.events) for found in batch()] == [3, 0, 3]
    assert len(scans) == 5
    assert [found.events for found in batch(rules=api.EventRules(min_length=3))] == [[]] * 3


def test_scoring_against_marked_cries(tmp_path, cry_wav):
    (tmp_path / "marks").mkdir()
    (tmp_path / "marks/cry.txt").write_text("1\t2\tcry\n2.5\t3.5\tCry\n5.5\t5.9\tdog\n")
    truth = cry("detect", cry_wav, "--truth", "marks", "--json").lines[0]["truth"]
    assert (truth["event_f1"], truth["false_alarms_per_hour"]) == (0.8, 600)
    assert truth["frame_f1"] == pytest.approx(0.8, abs=0.06)
    assert "event f1: 0.8" in cry("detect", cry_wav, "--truth", "marks/cry.txt").out
    twin = save(tmp_path / "other/cry.wav", crying())
    assert "truth for both" in cry("detect", cry_wav, twin, "--truth", "marks").err


@pytest.mark.parametrize("hertz", [260, 450, 800, 1100])
def test_pitch_agrees_with_praat(hertz):
    audio = wail(1.0, hertz) + noise(1, 0.01)
    track = parselmouth.Sound(audio.astype(float), RATE).to_pitch_ac(None, 200, pitch_ceiling=1200)
    praat = track.selected_array["frequency"]
    praat, (measures,) = praat[praat > 0], pitch.measure([audio])
    assert measures.pitch_median == pytest.approx(np.median(praat), rel=0.01)
    assert measures.pitch_min == pytest.approx(praat.min(), rel=0.06)
    assert measures.pitch_max == pytest.approx(praat.max(), rel=0.04)


def test_noise_has_a_level_but_no_pitch():
    (measures,) = pitch.measure([noise(1, 0.1)])
    assert (measures.pitch_median, measures.level) == (None, pytest.approx(-20, abs=0.1))


def test_cries_measured_together_get_what_each_gets_alone():
    cries = [wail(0.4, 300), noise(0.005, 0.1), wail(2.0, 700), wail(1.0, 450)]
    together = list(pitch.measure(cries))
    assert together == [next(pitch.measure([audio])) for audio in cries]
    assert [m.pitch_median or 0 for m in together] == pytest.approx([300, 0, 700, 450], rel=0.05)


def test_measures_reach_the_output(cry_wav):
    events = cry("detect", cry_wav, "--measure", "--json").lines[0]["events"]
    assert [event["pitch_median"] for event in events] == pytest.approx([440] * 3, rel=0.03)


def test_a_rate_is_of_recorded_time_and_a_memo_has_none(tmp_path):
    save(tmp_path / "in/dead.wav", np.zeros(90 * RATE))
    save(tmp_path / "in/memo.wav", crying(15))
    save(tmp_path / "in/night.wav", np.concatenate([crying(120), np.zeros(240 * RATE)]))
    dead, memo, night = cry("detect", "in", "--json", "--plot").lines
    assert (dead["observed_seconds"], dead["minutes_per_hour"]) == (0, None)
    assert (memo["observed_seconds"], memo["minutes_per_hour"]) == (15, None)
    assert night["observed_seconds"] == pytest.approx(120, abs=0.3)  # Resampling leaves a tail.
    assert night["minutes_per_hour"] == pytest.approx(night["cry_seconds"] / 2, abs=0.01)
    dead, memo, night = (cry("detect", line["file"]).out for line in (dead, memo, night))
    assert ("not recorded" in dead, "no cry" in dead, "hour" in memo) == (True, False, False)
    assert all(words in night for words in ("in 0:02:00", "not recorded", "per recorded hour"))
