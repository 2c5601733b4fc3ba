"""Times each job beside its baseline, start to exit, and prints a Markdown table. Linux only."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

BASELINES = Path(__file__).parent / "baselines"
CRY = [Path(sys.executable).with_name("cry")]
PLAIN = [sys.executable, BASELINES / "plain.py"]
EPOCH = [sys.executable, Path(__file__).with_name("epoch.py")]
ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def timed(
    command: list, repeats: int = 1, before: Callable[[], object] = lambda: None
) -> tuple[float, float]:
    """The best wall time in seconds, and the peak memory of the largest process in MB."""
    runs = []
    for _ in range(repeats):
        before()
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"Failed: {command}")
        runs.append((time.perf_counter() - started, usage.ru_maxrss / 1024))
    return min(runs)


def yamnet_command() -> list:
    """The model is found in a process of its own, to keep the library out of this one's memory."""
    script = "from cry_classifier.inference.yamnet import Yamnet; print(Yamnet.load().path)"
    model = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    return [sys.executable, BASELINES / "yamnet.py", model]


def row(job: str, ours: tuple[float, float], baseline: tuple[float, float] | None = None) -> None:
    against = (
        f"{baseline[0]:.2f} s, {baseline[1]:.0f} MB | {baseline[0] / ours[0]:.1f}x"
        if baseline
        else " | "
    )
    print(f"| {job} | {ours[0]:.2f} s, {ours[1]:.0f} MB | {against} |", flush=True)


def write_recording(clips: Path, target: Path, hours: int) -> None:
    """In a process of its own, since a child's peak memory counts its parent's at the fork."""
    script = (
        "import sys, glob, soundfile, soxr, numpy\n"
        "paths = sorted(glob.glob(sys.argv[1] + '/*.wav'))\n"
        "clips = [soundfile.read(path, dtype='int16')[0] for path in paths]\n"
        "hour = soxr.resample(numpy.resize(numpy.concatenate(clips), 8000 * 3600), 8000, 16000)\n"
        "with soundfile.SoundFile(sys.argv[2], 'w', 16000, 1) as file:\n"
        "    for _ in range(int(sys.argv[3])): file.write(hour)"
    )
    subprocess.run([sys.executable, "-c", script, clips, target, str(hours)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", help="a local copy of the corpus")
    source = ["--source", given] if (given := parser.parse_args().source) else []
    print("| Job | cry | Baseline | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        workdir = ["--workdir", scratch]
        timed([*CRY, "download", *workdir, *source])
        buckets = [
            *scratch.glob("data/cry-sources/*/*/*bucket"),
            *Path(given or name).glob("*bucket"),
        ]
        (plain_out := scratch / "plain").mkdir()

        row("`cry --help`", timed([*CRY, "--help"], 5))
        prepare = timed([*CRY, "prepare", *workdir])
        clips = sorted(scratch.glob("data/clean/*/*.wav"))
        timed([*PLAIN, "load", clips[0]])  # Fills numba's cache, so that the baselines run warm.
        row("`cry prepare`", prepare, timed([*PLAIN, "prepare", buckets[0].parent, plain_out]))
        row("the same again", timed([*CRY, "prepare", *workdir], 3))

        epochs = [
            subprocess.check_output([*EPOCH, kind, scratch], text=True).split()
            for kind in ("cry", "plain")
        ]
        row(
            "a training epoch",
            *((float(seconds), float(megabytes)) for seconds, megabytes in epochs),
        )

        one = next(buckets[0].parent.glob("*cleaned*/hungry/*.wav"))
        row(
            "`cry predict`, one clip",
            timed([*CRY, "predict", one], 5),
            timed([*PLAIN, "load", one], 3),
        )
        (many := scratch / "many").mkdir()
        for index, clip in enumerate(islice(cycle(clips), 1000)):
            shutil.copy(clip, many / f"{index}.wav")
        row(
            "`cry predict`, 1,000 clips",
            timed([*CRY, "predict", many, "--json"]),
            timed([*PLAIN, "predict", many]),
        )


if __name__ == "__main__":
    main()
