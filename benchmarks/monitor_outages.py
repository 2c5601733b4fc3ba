"""Kills, freezes and restarts a real camera server and a real broker under `cry listen`.

Each fault comes while the sensor is on. Several lanes run at once, each with its own mediamtx,
ffmpeg, mosquitto and monitor on loopback.
"""

import argparse
import random
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from queue import Empty, SimpleQueue

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from builders import crying, save
from servers import Listener, Mediamtx, Mosquitto, Subscriber, until

# How long each lasts. A freeze outlasts the 10 s after which a camera is lost, and the 20 s within
# which a broker's keep-alive runs out.
SECONDS = {
    ("camera", "kill"): (2, 12),
    ("camera", "freeze"): (12, 22),
    ("camera", "restart"): (0, 0),
    ("broker", "kill"): (2, 12),
    ("broker", "freeze"): (23, 28),
    ("broker", "restart"): (0, 0),
}
CODECS = ("mulaw", "aac", "opus", "alaw")
PATIENCE = 45
LATE = 2.0  # An ON that comes this long after its bout's last cry was scored is a replay.
HOLD, LOOKAHEAD = 1.0, 1.5


@dataclass
class Trial:
    kind: tuple[str, str]
    reported: bool = False
    back_after: float = float("inf")
    stuck: bool = True
    replayed: int = 0


class Lane(ExitStack):
    def __init__(self, folder: Path, wav: Path, number: int) -> None:
        super().__init__()
        port = 21000 + 2 * number  # below the range from which clients get theirs
        self.broker = self.enter_context(Mosquitto(folder, port=port))
        self.camera = self.enter_context(Mediamtx(folder, port=port + 1))
        self.feed = self.enter_context(self.camera.feed(wav, CODECS[number % len(CODECS)]))
        self.seen = self.enter_context(Subscriber(self.broker))
        options = ("--mqtt", self.broker.url, "--hold", HOLD)
        self.monitor = self.enter_context(Listener(self.camera.url, *options))

    def run(self, trial: Trial, seconds: float) -> None:
        part, fault = trial.kind
        server, seen = getattr(self, part), self.seen
        self._await_sensor("OFF")
        self._await_sensor("ON")
        events, said, began = len(self.monitor.events), len(self.monitor.err), time.time()
        if fault == "freeze":
            server.freeze()
        else:
            server.stop(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
        time.sleep(seconds)
        left_on = part == "camera" and seconds and not seen.shows("crying", "OFF")
        if fault == "freeze":  # A shell that exits thaws what its jobs have frozen.
            assert "(stopped)" in Path(f"/proc/{server.process.pid}/status").read_text()
        returned = time.time()
        server.thaw() if fault == "freeze" else server.start()
        if part == "camera" and (fault != "freeze" or self.feed.process.poll() is not None):
            self.feed.stop()
            self.feed.start()
        until(lambda: self._times("availability", "online", returned), PATIENCE)
        trial.back_after = self._times("availability", "online", returned)[0] - returned
        self._await_sensor("ON")
        self._await_sensor("OFF")
        trial.stuck = bool(left_on) or not seen.shows("availability", "online")
        if part == "camera":
            kinds = [kind for kind in self.monitor.kinds[events:] if kind in ("lost", "restored")]
            was_offline = self._times("availability", "offline", began)
            trial.reported = kinds[:2] == ["lost", "restored"] and bool(was_offline)
        else:
            trial.reported = "Cannot use the broker" in self.monitor.err[said:]
        trial.replayed = sum(map(self._is_replay, self._times("crying", "ON", began)))

    def _await_sensor(self, value: str) -> None:
        until(lambda: self.seen.shows("crying", value), PATIENCE)

    def _times(self, key: str, value: str, since: float) -> list[float]:
        wanted = (f"cry/nursery/{key}", value)
        return [
            at for at, *message in self.seen.messages[:] if at > since and (*message,) == wanted
        ]

    def _is_replay(self, arrived: float) -> bool:
        earlier = [each for each in self.monitor.events if each["at"] < arrived]
        last = [each for each in earlier if each["event"] in ("start", "end")][-1]
        return last["event"] == "end" and arrived - last["at"] > HOLD + LOOKAHEAD + LATE


def run_lane(folder: Path, wav: Path, number: int, waiting: SimpleQueue[Trial]) -> None:
    rng = random.Random(number)
    time.sleep(2 * number)
    with Lane(folder, wav, number) as lane:
        while True:
            try:
                trial = waiting.get_nowait()
            except Empty:
                break
            try:
                lane.run(trial, rng.uniform(*SECONDS[trial.kind]))
            except TimeoutError:
                print(lane.monitor.said[-2000:], file=sys.stderr)
            print(f"lane {number}: {trial}", file=sys.stderr)
        status = Path(f"/proc/{lane.monitor.process.pid}/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        print(f"lane {number}: the monitor's peak memory was {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50, help="of each kind")
    parser.add_argument("--lanes", type=int, default=12)
    options = parser.parse_args()
    trials, waiting = [Trial(k) for _, k in product(range(options.trials), SECONDS)], SimpleQueue()
    for trial in trials:
        waiting.put(trial)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.lanes) as pool:
        wav = save(Path(scratch) / "cries.wav", crying(6, (0.5, 1.7)))
        lanes = [
            pool.submit(run_lane, Path(scratch), wav, n, waiting) for n in range(options.lanes)
        ]
        for lane in lanes:
            lane.result()
    print("| Fault | Reported | Stuck | Replayed | Back after: median | at most |")
    print("|---|---|---|---|---|---|")
    for kind in SECONDS:
        own = [trial for trial in trials if trial.kind == kind]
        back = [trial.back_after for trial in own]
        print(
            f"| {', '.join(kind)} | {sum(t.reported for t in own)} of {len(own)} "
            f"| {sum(t.stuck for t in own)} | {sum(t.replayed for t in own)} "
            f"| {statistics.median(back):.1f} s | {max(back):.1f} s |"
        )


if __name__ == "__main__":
    main()
