"""Feeds a month of a home through the monitor's own loop, by a simulated clock. Linux only.

The camera's clock runs 100 ppm slow on some days and fast on the others, and its blocks come up to
0.3 s late. Each day has a dropout of 3 s and an outage of 5 minutes. The system clock starts an
hour wrong. The broker, the log and the clips are real.

python monitor_month.py HOME.wav, which held_out.py writes
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import FFMPEG, Mosquitto
from simulation import Simulation

import cry_classifier as cry
from cry_classifier.audio.blocks import Block
from cry_classifier.monitor.source import SourceLost

RATE, BLOCK, DAY = 8000, 8, 86400
EPOCH, CLOCK_ERROR = 1_772_000_000, -3600


def megabytes(key: str) -> float:
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


class Camera:
    """Knows when each of its recent samples was really made."""

    def __init__(self, pcm: Path, days: int) -> None:
        self._pcm, self._days, self._made = pcm, days, {}
        self.seconds_heard, self.memory = 0.0, []

    def true_time(self, position: float, is_start: bool) -> float:
        index = int((position + (0.001 if is_start else -0.001)) // BLOCK)
        began, pace = self._made[max(index, 0)]
        return EPOCH + began + (position - index * BLOCK) * pace

    def script(self, simulation: Simulation):
        rng, now, blocks_a_day = random.Random(0), 0.0, DAY // BLOCK
        with self._pcm.open("rb") as file:
            for index in range(self._days * blocks_a_day):
                day, within = divmod(index, blocks_a_day)
                if index == 4:
                    simulation.boot_time = EPOCH
                if within == 1000:
                    now += 3
                if within == 5000:
                    yield SourceLost("unplugged")
                    yield from simulation.stall(300)
                    now += 300
                if within == blocks_a_day - 1:
                    self.memory.append(megabytes("VmRSS"))
                    print(f"day {day + 1}: {self.memory[-1]:.1f} MB", file=sys.stderr)
                if len(data := file.read(2 * BLOCK * RATE)) < 2 * BLOCK * RATE:
                    file.seek(0)
                    data = file.read(2 * BLOCK * RATE)
                pace = 1 + (1e-4 if day % 5 else -1e-4)
                self._made[index] = now, pace
                self._made.pop(index - 1000, None)
                now += BLOCK * pace
                self.seconds_heard += BLOCK * pace
                simulation.now = now + 0.3 * rng.random() ** 4
                yield Block(RATE, np.frombuffer(data, "<i2")[None] * np.float32(2**-15), True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--days", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(folder := Path(scratch)) as broker:
        pcm = folder / "home.pcm"
        convert = ["-i", options.home, "-f", "s16le", "-ac", "1", "-ar", str(RATE), pcm]
        subprocess.run([*FFMPEG, *convert], check=True)
        camera, counts, errors = Camera(pcm, options.days), Counter(), []
        outputs = {"mqtt": broker.url, "log": folder / "log", "clips": folder / "clips"}
        simulation = Simulation(
            camera.script, EPOCH + CLOCK_ERROR, 3, clips_megabytes=20, **outputs
        )
        for event in simulation.monitor:
            counts[event.event] += 1
            true = camera.true_time(event.time, event.event in ("start", "restored"))
            errors.append(abs(event.at.timestamp() - true))
        peak, used = max(megabytes("VmHWM"), *camera.memory), time.process_time()
        logged = sum(each.observed_seconds for each in cry.read_log(folder / "log"))
        clips = sum(clip.stat().st_size for clip in (folder / "clips").iterdir())

    print(f"{options.days} days in {used:.0f} s of processor time: {dict(counts)}")
    first, last = camera.memory[0], camera.memory[-1]
    print(f"memory: {first:.1f} MB after a day, {last:.1f} MB at the end, {peak:.1f} MB at most")
    late = errors[-len(errors) // options.days :]
    for name, part in (("all events", errors), ("the last day", late)):
        print(f"error of `at`, {name}: median {np.median(part):.3f} s, at most {max(part):.3f} s")
    print(f"heard: {camera.seconds_heard:.0f} s; logged as heard: {logged:.0f} s")
    print(f"clips: {clips / 1e6:.1f} MB, with a limit of 20")


if __name__ == "__main__":
    main()
