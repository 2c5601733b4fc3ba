import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from builders import RATE, cry, crying, pcm
from servers import Listener, program, until

import cry_classifier as api
from cry_classifier.annotations.listen_log import is_log

PIPE = ("-", "--rate", RATE)
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals and pipes.")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_ends_the_bout_and_the_log(tmp_path, number, code):
    # A job in the background inherits an order to ignore Ctrl-C.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with Listener(*PIPE, "--log", tmp_path, **heed) as monitor:
        monitor.send(pcm(crying(3, (1,))))
        until(lambda: monitor.kinds)
        assert monitor.stop(number) == code
    assert (monitor.kinds, monitor.err) == (["start", "end"], "")
    assert len(api.read_log(tmp_path)[0].events) == 1


def test_blocked_output_holds_up_neither_the_listening_nor_a_stop(tmp_path):
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with pytest.raises(BlockingIOError):
        os.write(full, bytes(1 << 22)) and os.write(full, b"!")
    os.set_blocking(full, True)
    with Listener(*PIPE, "--log", tmp_path, stdout=full, stderr=full) as monitor:
        monitor.send(pcm(crying(90, (1, 20, 40))))
        until(lambda: is_log(tmp_path))
        assert monitor.stop(signal.SIGTERM) == 1
    assert len(api.read_log(tmp_path)[0].events) == 3
    os.close(unread), os.close(full)


@pytest.mark.parametrize("has_log", [False, True])
def test_closed_output_stops_only_a_monitor_with_no_other(tmp_path, has_log):
    gone, output = os.pipe()
    os.close(gone)
    with Listener(*PIPE, *["--log", tmp_path] * has_log, stdout=output) as monitor:
        monitor.send(pcm(crying(3, (1,))))
        until(lambda: "Cannot write to standard output" in monitor.err)
        if has_log:
            monitor.send(pcm(crying(10)))
            monitor.process.stdin.close()
        assert monitor.process.wait(60) == 1
    assert not has_log or len(api.read_log(tmp_path)[0].events) == 4
    os.close(output)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--min-length", 10), "--after 10"),
        (("--name", " "), "name"),
        (("--log", ""), "empty value"),
        (("--log", __file__), "Cannot make the folder"),
        (("--mqtt", "localhost"), "mqtt://"),
        (("--ca-file", __file__), "PEM"),
        (("--silence", -1), "--silence"),
        (("--rate", 8000), "describes itself"),
    ],
)
def test_bad_options_are_refused_before_listening(options, words):
    outcome = cry("listen", "rtsp://127.0.0.1:9/x", *options)
    assert (outcome.code, words in outcome.err) == (2, True)


def test_the_documented_unit_passes_systemds_own_check(tmp_path):
    if not (program("systemd-analyze") or os.environ.get("CI")):
        pytest.skip("Install systemd.")
    page = (Path(__file__).parents[2] / "docs/monitor.md").read_text("utf-8")
    unit = re.search(r"```ini\n(\[Unit\].*?)```", page, re.DOTALL)[1]
    (path := tmp_path / "cry.service").write_text(unit.replace("/opt/cry/bin/cry", "/bin/true"))
    checked = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert (checked.returncode, "cry.service" in checked.stderr) == (0, False)
