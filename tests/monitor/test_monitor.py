"""The monitor's own loop, by a simulated clock."""

import errno
import os
from datetime import date, datetime

import numpy as np
import pytest
import soundfile
from builders import RATE, crying, noise, wail
from simulation import Simulation

import cry_classifier as api
from cry_classifier.annotations.listen_log import LogWriter
from cry_classifier.audio.blocks import Block
from cry_classifier.monitor.source import SourceLost

EPOCH = datetime.fromisoformat("2026-03-01T12:00+01:00").timestamp()
BOUT = crying(12)  # from 1 to 5


def follow(script, epoch=EPOCH, **options):
    """Each event's kind, and its clock time in seconds from `epoch`."""
    events = list(Simulation(script, epoch, **options).monitor)
    return [e.event for e in events], [e.at.timestamp() - epoch for e in events]


def about(*times):
    return pytest.approx(list(times), abs=0.15)


def observed(folder):
    (logged,) = api.read_log(folder)
    since = logged.start_time.timestamp() - EPOCH
    return [since + time for span in logged.observed for time in span]


class Published:
    """Stands in for the broker, and notes each change."""

    def __init__(self, simulation):
        self.changes, simulation.monitor._broker = {}, self
        self.start = self.close = lambda: None
        simulation.monitor.run()

    def update(self, **state):
        for key, value in state.items():
            if self.changes.setdefault(key, [])[-1:] != [value]:
                self.changes[key].append(value)


def test_a_stall_ends_the_bout_and_times_stay_right_after_it(tmp_path):
    def script(s):
        yield from s.play(BOUT[: 6 * RATE], RATE)
        yield from s.stall(100)
        yield from s.play(BOUT, RATE)

    kinds, times = follow(script, log=tmp_path)
    assert kinds == ["start", "end", "lost", "restored", "start", "end"]
    assert times == about(1, 5, 6, 106, 107, 111)
    assert observed(tmp_path) == about(0, 6, 106, 118)


def test_a_short_dropout_is_no_loss_but_is_not_logged_as_heard(tmp_path):
    def script(s):
        yield from s.play(noise(5), RATE)
        yield from s.stall(4)
        yield from s.play(BOUT, RATE)

    assert follow(script, log=tmp_path) == (["start", "end"], about(10, 14))
    assert observed(tmp_path) == about(0, 5, 9, 21)


def held_up(seconds):
    def script(s):
        yield from s.play(noise(5), RATE)
        yield from s.stall(seconds)
        yield Block(RATE, crying(seconds)[None])
        yield from s.play(noise(8), RATE)

    return script


def test_sound_that_was_held_up_keeps_its_own_time(tmp_path):
    assert follow(held_up(8), log=tmp_path) == (["start", "end"], about(6, 10))
    assert observed(tmp_path) == about(0, 21)


def test_crying_from_an_outage_is_counted_but_does_not_turn_the_sensor_on():
    assert Published(Simulation(held_up(8), EPOCH)).changes["crying"] == ["OFF", "ON", "OFF"]
    changes = Published(Simulation(held_up(20), EPOCH)).changes
    assert (changes["crying"], changes["minutes_today"][-1]) == (["OFF"], "0.05")


def test_an_alert_is_not_repeated_while_no_sound_comes():
    def script(s):
        yield from s.play(BOUT[: 4 * RATE], RATE)
        yield from s.stall(20)

    class Timed(Published):
        def update(self, **state):
            sent.append((simulation.now, state["crying"]))

    sent, simulation = [], Simulation(script, EPOCH)
    Timed(simulation)
    assert max(at for at, value in sent if value == "ON") == pytest.approx(4, abs=1.1)


def test_crying_that_goes_on_after_an_outage_turns_the_sensor_on():
    def script(s):
        yield from s.stall(20)
        yield Block(RATE, crying(20, (14, 17, 18.5))[None])
        yield from s.play(BOUT, RATE)

    assert Published(Simulation(script, EPOCH)).changes["crying"] == ["OFF", "ON", "OFF"]


def test_a_backlog_too_long_to_date_turns_the_sensor_on_only_at_its_end():
    def script(s):
        yield Block(RATE, crying(40, (37, 38.5))[None])
        yield Block(RATE, crying(40, (30, 37, 38.5))[None])
        yield from s.play(BOUT, RATE)

    assert Published(Simulation(script, EPOCH)).changes["crying"] == ["OFF", "ON", "OFF"]


@pytest.mark.parametrize("pace", [0.99, 1.01])
def test_a_camera_whose_clock_drifts_is_followed(tmp_path, pace):
    def script(s):
        yield from s.play(np.concatenate([noise(400), BOUT]), RATE, 0.5, pace)

    assert follow(script, log=tmp_path)[1] == about(401 * pace, 405 * pace)
    assert observed(tmp_path) == pytest.approx([0, 412 * pace], abs=1)


@pytest.mark.parametrize("step", [-7200, 86400 * 365])
def test_setting_the_system_clock_is_no_loss_and_shows_at_once(step):
    def script(s):
        yield from s.play(noise(5), RATE)
        s.boot_time += step
        yield from s.play(BOUT, RATE)

    assert follow(script) == (["start", "end"], about(step + 6, step + 10))


def gated(s):
    yield from s.play(np.concatenate([noise(5), np.zeros(50 * RATE), noise(5)]), RATE, 1)
    yield from s.play(np.concatenate([np.zeros(90 * RATE), wail(), np.zeros(9 * RATE)]), RATE)


def test_a_gate_that_opens_on_a_cry_loses_none_of_it(tmp_path):
    kinds, times = follow(gated, log=tmp_path)
    assert (kinds, times) == (["lost", "restored", "start", "end"], about(60, 150, 150, 151))
    assert observed(tmp_path) == about(0, 60, 150, 160)
    assert api.read_log(tmp_path)[0].cry_seconds == pytest.approx(1, abs=0.15)


def test_silence_can_be_taken_for_a_quiet_room(tmp_path, caplog):
    assert follow(gated, silence=0, log=tmp_path) == (["start", "end"], about(150, 151))
    assert (observed(tmp_path), caplog.text) == (about(0, 160), "")


def test_silence_ends_a_bout_that_is_held_longer():
    def script(s):
        yield from s.play(np.concatenate([BOUT, np.full(70 * RATE, 0.01)]), RATE, 1)

    assert follow(script, rules=api.EventRules(bout_gap=600))[0] == ["start", "end", "lost"]


def test_a_source_that_comes_back_silent_stays_lost():
    def script(s):
        yield from s.play(np.zeros(61 * RATE), RATE, 1)
        yield SourceLost("gone")
        yield from s.play(np.zeros(5 * RATE), RATE)

    assert follow(script)[0] == ["lost"]


def test_the_rate_and_the_channels_may_change(tmp_path):
    def script(s):
        yield from s.play(crying(6, rate=8000), 8000)
        yield SourceLost("gone")
        yield from s.play([crying(6, rate=48000)] * 2, 48000)
        yield from s.play(BOUT, RATE)

    kinds, times = follow(script, clips=tmp_path / "clips")
    assert kinds == ["start", "end", "lost", "restored", *["start", "end"] * 2]
    assert times == about(1, 5, 6, 6, 7, 11, 13, 17)
    rates = [soundfile.info(clip).samplerate for clip in sorted(tmp_path.glob("clips/*.wav"))]
    assert rates == [8000, 48000, RATE]


@pytest.mark.parametrize(("cost", "skips"), [(0.01, False), (3, True)])
def test_only_a_machine_that_cannot_keep_up_skips_a_backlog(monkeypatch, caplog, cost, skips):
    def script(s):
        yield from s.play(noise(30), RATE)
        yield from s.play(crying(30, (1, 29)), RATE, pace=0)

    def push(stream, block, real=api.Stream.push):
        simulation.now += cost * len(block) / RATE
        return real(stream, block)

    monkeypatch.setattr(api.Stream, "push", push)
    simulation = Simulation(script, EPOCH, steps_a_turn=120)
    starts = [event for event in simulation.monitor if event.event == "start"]
    assert (len(starts), "cannot keep up" in caplog.text) == (2 - skips, skips)


def test_todays_minutes_survive_a_restart_and_begin_again_at_local_midnight(tmp_path, in_berlin):
    def minutes(clock_time, audio):
        epoch = datetime.fromisoformat(clock_time).timestamp()
        simulation = Simulation(lambda s: s.play(audio, RATE), epoch, log=tmp_path)
        return Published(simulation).changes["minutes_today"]

    assert minutes("2026-03-01T00:30+01:00", BOUT)[-1] == "0.05"
    late = minutes("2026-03-01T23:59:30+01:00", np.concatenate([BOUT, noise(40), BOUT]))
    assert (late[0], late[-1]) == ("0.05", "0.05")
    assert late.index("0.10") < late.index("0.00")
    assert minutes("2026-03-02T08:00+01:00", noise(1)) == ["0.05"]


def test_times_keep_their_offset_over_the_change_to_summer_time(tmp_path, in_berlin):
    epoch = datetime.fromisoformat("2026-03-29T01:59:57+01:00").timestamp()
    start, end = Simulation(lambda s: s.play(BOUT, RATE), epoch).monitor
    assert [f"{e.at:%H:%M%z}" for e in (start, end)] == ["01:59+0100", "03:00+0200"]
    assert start.at.date() == date(2026, 3, 29)


def test_a_bout_too_short_for_an_alert_is_still_logged(tmp_path):
    assert follow(lambda s: s.play(BOUT, RATE), after=10, log=tmp_path)[0] == []
    assert len(api.read_log(tmp_path)[0].events) == 3


@pytest.mark.parametrize(
    ("outage", "quiet", "starts"), [(2, 0.1, 2), (40, 0.1, 0), (2, 6, 0)], ids=str
)
def test_crying_adds_up_over_a_camera_that_keeps_dropping(outage, quiet, starts):
    def script(s):
        for _ in range(4):  # Each holds 3 s of crying.
            yield from s.play(np.concatenate([noise(quiet), BOUT[: 6 * RATE]]), RATE)
            yield SourceLost("gone")
            yield from s.stall(outage)

    assert follow(script, after=8)[0].count("start") == starts


def test_a_long_minimum_length_gets_a_warning_and_can_alert(caplog):
    audio = np.concatenate([noise(1), wail(6.5), noise(6)])
    kinds, _ = follow(lambda s: s.play(audio, RATE), rules=api.EventRules(min_length=6))
    assert (kinds, caplog.text.count("--after")) == (["start", "end"], 1)


def test_a_loop_that_is_left_early_still_writes_the_log(tmp_path):
    for _ in Simulation(lambda s: s.play(BOUT, RATE), EPOCH, log=tmp_path).monitor:
        break
    assert api.read_log(tmp_path)[0].cry_seconds > 0.5


@pytest.mark.parametrize("failures", [2, 99])
def test_a_full_disk_stops_no_alert_and_the_log_catches_up(tmp_path, monkeypatch, caplog, failures):
    def append(writer, stretch, real=LogWriter.append, tries=iter(range(999))):  # noqa: B008
        if next(tries) < failures:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(writer, stretch)

    monkeypatch.setattr(LogWriter, "append", append)
    audio, events = np.tile(crying(60), 5), []
    monitor = Simulation(lambda s: s.play(audio, RATE, 1), EPOCH, log=tmp_path).monitor
    if failures == 2:
        events.extend(monitor)
        assert observed(tmp_path) == about(0, 300)
    else:
        with pytest.raises(api.CryError, match="could not be written"):
            events.extend(monitor)
    assert (len(events), caplog.text.count("No space left")) == (10, 1)


def test_a_clip_holds_the_seconds_before_its_alert(tmp_path):
    follow(lambda s: s.play(crying(40, (20,)), RATE), clips=tmp_path / "clips", name="Zoë 1")
    (clip,) = tmp_path.glob("clips/zoe_1*.wav")
    (found,) = api.detect(clip)
    assert (found.cries[0][0], found.duration) == (
        pytest.approx(5, abs=0.1),
        pytest.approx(16, 0.05),
    )


def test_the_limit_deletes_only_this_monitors_oldest_clips(tmp_path, in_berlin):
    names = ["memo.wav", "nursery-2020-01-01T00-00-00+0100.alert keep.wav"]
    names += ["nursery-2-2020-01-01T00-00-00+0100.alert.wav"]
    for name in names:
        (tmp_path / name).write_bytes(bytes(2_000_000))
    audio = np.tile(crying(30, (10.5,)), 4)
    follow(lambda s: s.play(audio, RATE, 1), clips=tmp_path, clips_megabytes=1.2)
    kept = [f"nursery-2026-03-01T12-01-{second}+0100.alert.wav" for second in (10, 40)]
    assert {path.name for path in tmp_path.iterdir()} == {*names, *kept}


def test_no_audio_is_stored_unless_asked_for(tmp_path):
    follow(lambda s: s.play(BOUT, RATE), log=tmp_path / "log")
    assert [path.suffix for path in tmp_path.rglob("*.*")] == [".jsonl"]
