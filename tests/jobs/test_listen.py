import json
import select
import subprocess

import numpy as np
import pytest
from builders import RATE, crying, noise, pcm, save, spawn

import cry_classifier as api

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


def test_after_waits_for_that_much_crying_in_one_bout():
    audio = crying(40, (2, 3.5, 16, 17.5, 19, 20.5, 22))
    start, end = alerts(audio, after=3.5)
    assert [start.time, end.time] == [alert.time for alert in alerts(audio)[2:]]
    assert 20.5 + 0.5 < start.heard_at < 20.5 + 2
    assert alerts(audio, after=6) == []


def test_a_minimum_length_that_no_cry_has_is_refused():
    with pytest.raises(api.CryError, match="--after 10"):
        alerts(TWO_BOUTS, rules=api.EventRules(min_length=10))
    assert len(alerts(TWO_BOUTS, rules=api.EventRules(min_length=5, merge_gap=3))) == 2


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
