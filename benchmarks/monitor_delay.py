"""The delay from the start of a cry to the MQTT message, through mediamtx and mosquitto.

python monitor_delay.py HOME.wav, which held_out.py writes. It takes about three minutes.

The openings of that home's bouts are played in real time, each after 4 s of a quiet room, to an
ffmpeg that publishes them as a camera would. A cry starts where `detect` puts it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from builders import RATE, noise, pcm
from servers import CODECS, FFMPEG, Listener, Mediamtx, Mosquitto, Process, Subscriber, until

import cry_classifier as cry

BLOCK, BEFORE, LEAD, AFTER = 0.02, 4.0, 0.5, 3.0


def openings(home: Path, count: int) -> list[np.ndarray]:
    (found,) = cry.detect(home, jobs=1)
    starts = [bout.start for bout in found.bouts if bout.start > LEAD][:count]
    length = round((LEAD + AFTER) * RATE)
    return [soundfile.read(home, length, round((t - LEAD) * RATE), dtype="f4")[0] for t in starts]


def play(audio: np.ndarray, feed: Process) -> float:
    """Returns when the sound began. Each block is sent as it ends, as a microphone's is."""
    began, step = time.time(), round(BLOCK * RATE)
    for first in range(0, len(audio), step):
        time.sleep(max(began + (first + step) / RATE - time.time(), 0))
        feed.process.stdin.write(pcm(audio[first : first + step]))
    return began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--cries", type=int, default=20)
    parser.add_argument("--codec", choices=CODECS, default="aac")
    options = parser.parse_args()
    rng, parts, onsets = np.random.default_rng(0), [noise(10, 0.001)], []
    for opening in openings(options.home, options.cries):
        parts.append(noise(BEFORE + rng.random(), 0.001))
        onsets.append(sum(map(len, parts)) / RATE + LEAD)
        parts.append(opening)
    audio = np.concatenate([*parts, noise(2, 0.001)])

    with tempfile.TemporaryDirectory() as scratch:
        broker, camera = Mosquitto(Path(scratch)), Mediamtx(Path(scratch))
        source = ["-probesize", "32", "-f", "s16le", "-ar", RATE, "-i", "-"]
        output = ["-f", "rtsp", "-rtsp_transport", "tcp", "-max_delay", "0", camera.url]
        command = [*FFMPEG, *source, *CODECS[options.codec], *output]
        feed = Process(command, stdin=subprocess.PIPE, bufsize=0)
        monitor = Listener(camera.url, "--mqtt", broker.url, "--hold", 1)
        with broker, camera, Subscriber(broker) as seen, monitor, feed:
            until(lambda: seen.values("availability"))
            began = play(audio, feed)
    states = [
        (at - began, value) for at, topic, value in seen.messages if topic.endswith("/crying")
    ]
    alerts = np.array(
        [at for (_, was), (at, now) in pairwise(states) if (was, now) == ("OFF", "ON")]
    )
    delays = [min(alerts[alerts > onset] - onset, default=np.inf) for onset in onsets]
    delays = np.where(np.array(delays) < AFTER + 2, delays, np.inf)
    heard = delays[np.isfinite(delays)]
    print(
        f"{len(heard)} of {len(delays)} cries gave an alert; the load was {os.getloadavg()[1]:.1f}"
    )
    print(f"median {np.median(delays):.2f} s, counting misses as never;", end=" ")
    print(f"of those heard, 90% within {np.quantile(heard, 0.9):.2f} s, at most {max(heard):.2f} s")


if __name__ == "__main__":
    main()
