"""Times `detect` and `listen` beside the real YAMNet, and prints a Markdown table. Linux only."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from speed import CRY, ONE_CORE, row, timed, write_recording, yamnet_command

BLOCK_SECONDS, BLOCK_BYTES, WAV_HEADER_BYTES = 0.05, 1600, 44
WARM_UP_BLOCKS = 200


def paced_share(commands: list[list], recording: Path, seconds: int) -> list[float]:
    """The share of a core that each command uses, when all are fed the same sound in real time."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    listeners = [subprocess.Popen(c, 0, stdin=subprocess.PIPE, **quiet) for c in commands]
    with recording.open("rb") as file:
        started = time.perf_counter()
        for block in range(WARM_UP_BLOCKS + round(seconds / BLOCK_SECONDS)):
            if block == WARM_UP_BLOCKS:
                before = list(map(_processor_seconds, listeners))
            if block % 200 == 0:  # Ten seconds of each minute, to meet an hour's mix of sounds.
                file.seek(WAV_HEADER_BYTES + block * 6 * BLOCK_BYTES)
            data = file.read(BLOCK_BYTES)
            due = started + block * BLOCK_SECONDS
            time.sleep(max(due - time.perf_counter(), 0))
            for listener in listeners:
                listener.stdin.write(data)
    used = [_processor_seconds(one) - start for one, start in zip(listeners, before, strict=True)]
    for listener in listeners:
        listener.communicate()
    return [taken / seconds for taken in used]


def _processor_seconds(process: subprocess.Popen) -> float:
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True, help="for downloads and scratch")
    parser.add_argument("--source", help="a folder with local copies of the public sets")
    parser.add_argument(
        "--cries", type=Path, help="donateacry's curated `hungry`, for the worst case"
    )
    parser.add_argument("--paced", type=int, default=600, help="seconds of real time for `listen`")
    options = parser.parse_args()
    options.workdir.mkdir(parents=True, exist_ok=True)
    hour, ten_hours = (options.workdir / f"home-{hours}.wav" for hours in (1, 10))
    for file, hours in ((hour, 1), (ten_hours, 10)):
        if not file.exists():
            writer = [sys.executable, Path(__file__).with_name("held_out.py"), file, str(hours)]
            source = ["--source", options.source] if options.source else []
            subprocess.run([*writer, "--workdir", options.workdir, *source], check=True)

    yamnet, detect = yamnet_command(), [*CRY, "detect", "--json"]
    print("| Job | cry | YAMNet | Ratio |\n|---|---|---|---|")
    files = {"an hour of a home": hour, "ten hours of a home": ten_hours}
    if options.cries:
        write_recording(options.cries, crying := options.workdir / "crying.wav", 1)
        files["an hour of nothing but crying"] = crying
    for name, file in files.items():
        baseline = timed([*ONE_CORE, *yamnet, file])
        row(f"{name}, one core", timed([*ONE_CORE, *detect, file], 3), baseline)
        row(f"the same on {len(os.sched_getaffinity(0))} cores", timed([*detect, file], 3))
        verified = [*ONE_CORE, *detect, file, "--verifier", "yamnet"]
        row("the same with the verifier, one core", timed(verified, 2), baseline)

    if options.paced:
        listen = [*CRY, "listen", "-", "--rate", "16000"]
        commands = [listen, [*listen, "--verifier", "yamnet"], [*yamnet, "-"]]
        shares = paced_share(commands, hour, options.paced)
        for name, share in zip(("listen", "with the verifier", "YAMNet"), shares, strict=True):
            print(f"{name}, in real time: {share:.2%} of a core")


if __name__ == "__main__":
    main()
