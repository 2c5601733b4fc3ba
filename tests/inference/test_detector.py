import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from builders import RATE, crying, encode, noise, save

import cry_classifier as api

PCM = (crying() * 32767).round().astype(np.int16)
FLOATS = PCM / np.float32(32768)
SAME_SOUND = {
    "float64": FLOATS.astype(float),
    "list": FLOATS.tolist(),
    "(1, samples)": FLOATS[None],
    "(samples, 1)": FLOATS[:, None],
    "(2, samples)": np.stack([FLOATS, FLOATS]),
    "(samples, 2)": np.stack([0 * PCM, PCM], axis=1),
    "int16": PCM,
    "big-endian": PCM.astype(">i2"),
    "int32": PCM.astype(np.int32) << 16,
    "uint16": (PCM.astype(np.int32) + 32768).astype(np.uint16),
}


@pytest.fixture(scope="module")
def detector():
    return api.Detector.load()


def streamed(detector, blocks, rate=RATE):
    stream = detector.stream(rate)
    return [alert for block in blocks for alert in stream.push(block)] + stream.close()


@pytest.mark.parametrize("kind", ["wav", "m4a"])
def test_an_array_gives_what_its_file_gives(tmp_path, detector, kind):
    audio, path = crying(40, (1, 2.5, 30), rate=44100) + 0.1, tmp_path / f"a.{kind}"
    save(path, audio, 44100) if kind == "wav" else encode(path, audio, "ipod", "aac", 44100)
    (from_file,) = api.detect(path, model=detector, measure=True)
    loaded, rate = api.load_audio(path)
    assert (len(loaded), rate, len(from_file.events)) == (1, 44100, 3)
    assert detector.detect(loaded, rate, measure=True) == replace(from_file, file="")
    if kind == "wav":
        assert detector.detect(*soundfile.read(path), measure=True).events == from_file.events


@pytest.mark.parametrize("form", SAME_SOUND)
def test_shapes_and_integer_pcm_give_the_same_answer(detector, form):
    wanted, audio = detector.detect(FLOATS, RATE, measure=True), SAME_SOUND[form]
    assert len(wanted.events) == 3
    assert detector.detect(audio, RATE, measure=True).events == wanted.events
    # The last block has two samples, which alone would not show its layout.
    edges = [*range(800, len(PCM), 800), len(PCM) - 2]
    blocks = np.split(np.asarray(audio), edges, axis=np.argmax(np.shape(audio)))
    (bout,) = wanted.bouts
    assert [alert.time for alert in streamed(detector, blocks)] == [bout.start, bout.end]


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        (np.zeros((2, 2)), RATE, "ambiguous"),
        (np.zeros((500, 80)), RATE, "not audio"),
        (np.zeros((1, 2, 800)), RATE, "not audio"),
        (np.zeros(800, np.int64), RATE, "full scale"),
        (np.zeros(800, complex), RATE, "real numbers"),
        ("memo.wav", RATE, "load_audio"),
        (b"\0\0" * 800, RATE, "frombuffer"),
        (bytearray(800), RATE, "frombuffer"),
        (memoryview(bytes(800)), RATE, "frombuffer"),
        ([np.zeros(800), np.zeros(300)], RATE, "differ in length"),
        (np.zeros(800), 16, "rate must be"),
        (np.zeros(800), None, "rate must be"),
    ],
)
def test_what_is_not_clearly_audio_is_refused(detector, audio, rate, message):
    with pytest.raises(api.CryError, match=message):
        detector.detect(audio, rate)
    with pytest.raises(api.CryError, match=message):
        detector.stream(rate).push(audio)


def test_errors_are_raised_and_the_callers_array_is_left_alone(tmp_path, detector):
    with pytest.raises(api.CryError, match=r"gone\.wav"):
        api.load_audio(tmp_path / "gone.wav")
    with pytest.raises(api.CryError, match="no samples"):
        detector.detect(np.zeros(0), RATE)
    audio = FLOATS.copy()
    audio[5] = np.nan
    found = detector.detect(audio, RATE)
    assert (len(found.events), "not numbers" in found.warnings[0]) == (3, True)
    assert [alert.event for alert in streamed(detector, [audio])] == ["start", "end"]
    assert np.isnan(audio[5])


def test_a_stream_keeps_blocks_whose_buffer_is_reused(detector):
    def through_one_buffer():
        buffer = np.empty(160, np.float32)
        for block in FLOATS.reshape(-1, 160):
            buffer[:] = block
            yield buffer

    (bout,) = detector.detect(FLOATS, RATE).bouts
    assert [a.time for a in streamed(detector, through_one_buffer())] == [bout.start, bout.end]


def test_a_stream_refuses_other_channels_and_use_after_closing(detector):
    stream = detector.stream(RATE)
    stream.push(np.zeros((800, 2)))
    with pytest.raises(api.CryError, match="earlier ones had 2"):
        stream.push(np.zeros(800))
    assert stream.close() == stream.close() == detector.stream(RATE).close() == []
    with pytest.raises(api.CryError, match="closed"):
        stream.push(np.zeros((800, 2)))


def test_dead_audio_is_not_observed_but_a_gated_pause_is(detector):
    audio = np.concatenate([FLOATS, np.zeros(70 * RATE), FLOATS, np.zeros(20 * RATE), noise(4)])
    found = detector.detect(audio + 0.1, RATE)
    np.testing.assert_allclose(found.observed, [(0, 6), (76, 106)], atol=0.11)
    assert found.observed_seconds == pytest.approx(36, rel=0.01)
    assert detector.detect(np.zeros(RATE), RATE).observed == []


def test_a_result_says_what_made_it(detector):
    made_by = detector.detect(FLOATS, RATE, api.EventRules(bout_gap=1)).provenance
    assert (made_by.model, made_by.digest) == ("bundled", detector.folder.digest)
    assert made_by.rules == api.EventRules(detector.info.threshold, bout_gap=1)
    assert made_by.version[0].isdigit()


@pytest.mark.parametrize(
    "rules", [api.EventRules(), api.EventRules(0.05, merge_gap=1), api.EventRules(min_length=2)]
)
def test_saved_scores_give_the_detection_under_any_rules(tmp_path, detector, rules):
    detector.scores(FLOATS, RATE).save(tmp_path / "a.scores")
    scores = api.Scores.load(tmp_path / "a.scores")
    assert scores.detection(rules) == detector.detect(FLOATS, RATE, rules)
    assert scores.times[-1] == pytest.approx(6 - scores.frame_seconds)
    assert 1 <= scores.times[scores.values.argmax()] <= 5


def test_rules_from_numpy_give_a_result_that_json_holds(detector):
    found = detector.detect(FLOATS, RATE, api.EventRules(np.float32(0.5), bout_gap=np.int64(2)))
    rules = json.loads(json.dumps(found.to_json()))["provenance"]["rules"]
    assert (rules["threshold"], rules["bout_gap"]) == (0.5, 2)
