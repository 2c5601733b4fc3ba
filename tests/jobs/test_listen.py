import io
import json
import select
import subprocess
import sys
import types
from importlib.machinery import ModuleSpec

import numpy as np
import pytest
from builders import RATE, cry, crying, noise, pcm, save, spawn

import cry_classifier as api
from cry_classifier.audio import live
from cry_classifier.common.errors import InputError

TWO_BOUTS = crying(26, (2, 3.5, 7, 16, 17.5))


def alerts(audio, block=800, **options):
    return list(api.listen(np.split(audio, range(block, len(audio), block)), RATE, **options))


def test_alerts_are_the_bouts_of_detect_and_come_promptly(tmp_path):
    (found,) = api.detect(save(tmp_path / "a.wav", TWO_BOUTS, subtype="FLOAT"))
    heard = alerts(TWO_BOUTS)
    assert [alert.event for alert in heard] == ["start", "end"] * 2
    assert [alert.time for alert in heard] == [
        t for bout in found.bouts for t in (bout.start, bout.end)
    ]
    assert heard[0].heard_at < 2 + 1.5
    assert heard[2].heard_at < 16 + 1.5
    assert 5 < heard[1].heard_at - heard[1].time < 6.5
    assert [alert.time for alert in alerts(TWO_BOUTS, 123_457)] == [alert.time for alert in heard]


def test_a_longer_hold_makes_one_alert():
    assert [a.event for a in alerts(TWO_BOUTS, 8000, rules=api.EventRules(bout_gap=10))] == [
        "start",
        "end",
    ]


def test_a_start_is_flushed_while_the_pipe_is_open():
    with spawn("listen", "-", "--rate", RATE, "--json", stdin=subprocess.PIPE) as process:
        process.stdin.write(pcm(TWO_BOUTS[: int(3.5 * RATE)]))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        start = json.loads(process.stdout.readline())
        rest, _ = process.communicate()
    assert (start["event"], start["time"]) == ("start", pytest.approx(2, abs=0.12))
    assert (json.loads(rest)["event"], process.returncode) == ("end", 0)


def test_samples_split_between_reads_are_joined():
    class Trickle(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(buffer[:3])

    pipe = io.BufferedReader(Trickle(np.arange(-99, 99, dtype="<i2").tobytes() + b"!"))
    samples = np.hstack(list(live.pcm_blocks(pipe)))
    assert (samples * 32768).tolist() == [list(range(-99, 99))]


def test_a_file_on_standard_input_and_a_missing_rate_are_named(cry_wav):
    with pytest.raises(InputError, match="not raw PCM"):
        next(live.pcm_blocks(io.BytesIO(cry_wav.read_bytes())))
    outcome = cry("listen", "-")
    assert (outcome.code, "--rate" in outcome.err) == (2, True)


def test_a_lost_microphone_ends_the_bout_and_is_an_error(monkeypatch):
    class UnpluggedStream:
        def __init__(self, rate, size, device, callback, **_):
            self.start = lambda: callback(crying()[:, None], 0, 0, None)
            self.close = lambda: None

    sounddevice = types.SimpleNamespace(
        InputStream=UnpluggedStream,
        PortAudioError=OSError,
        __spec__=ModuleSpec("sounddevice", None),
    )
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    monkeypatch.setattr(live, "LOST_AFTER", 0.01)
    outcome = cry("listen", "--rate", RATE, "--json")
    assert [line["event"] for line in outcome.lines] == ["start", "end"]
    assert (outcome.code, "microphone was lost" in outcome.err) == (1, True)


@pytest.mark.parametrize("error", [OSError, RuntimeError, KeyboardInterrupt, SystemExit])
def test_a_source_that_raises_still_ends_the_bout(error):
    def source():
        yield crying()[:, None]
        raise error

    events = []
    with pytest.raises(error):
        events.extend(alert.event for alert in api.listen(source(), RATE))
    assert events == ["start", "end"]


@pytest.mark.parametrize("shape", [(-1,), (-1, 2), (2, -1)])
def test_a_whole_recording_is_not_taken_for_its_rows(shape):
    with pytest.raises(api.CryError, match=r"give \[audio\]"):
        list(api.listen(crying().reshape(shape), RATE))


def test_an_array_of_many_blocks_is_heard():
    assert [a.event for a in api.listen(crying().reshape(-1, 800), RATE)] == ["start", "end"]


def test_each_minute_long_loss_of_signal_is_one_warning(caplog):
    stream, warnings = api.Detector.load().stream(RATE), []
    for dead_seconds in (50, 70, 65):
        for block in [noise(1), *np.zeros((dead_seconds, RATE))]:
            stream.push(block)
        warnings.append(caplog.text.count("no signal"))
    assert warnings == [0, 1, 2]
