"""Times `cry diary` on a large study whose results are saved, and prints a Markdown table.

The cries are drawn at random. Each recording is a short stand-in with a day's result saved for
it, less the frame scores: a diary reads neither those nor unchanged audio. Linux only.
"""

import argparse
import io
import os
import subprocess
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from speed import CRY

import cry_classifier as cry
from cry_classifier.audio.recording import wav_bytes
from cry_classifier.study.result import result_bytes
from cry_classifier.study.results import study_rules
from cry_classifier.study.store import Store, file_stamp, result_name

FIRST_DAY = datetime(2026, 3, 10)  # The clocks change on the 29th.


def day_of_cries(rng: np.random.Generator, duration: float, bouts: float) -> np.ndarray:
    """Bouts of a few minutes, most of them in the evening, and some lone cries."""
    count = rng.poisson(bouts)
    hours = np.where(rng.random(count) < 0.4, rng.normal(19, 2, count), rng.uniform(0, 24, count))
    sizes = [*rng.lognormal(5, 0.9, count).astype(int), *rng.integers(1, 4, 30)]
    starts = np.concatenate(
        [
            3600 * hour + np.cumsum(rng.uniform(1, 2.4, size))
            for hour, size in zip([*hours % 24, *rng.uniform(0, 24, 30)], sizes, strict=True)
        ]
    )
    starts = np.sort(starts[starts < duration - 2])
    starts = starts[np.diff(starts, prepend=-1) >= 1]
    return np.column_stack([starts, starts + rng.uniform(0.5, 0.95, len(starts))]).round(2)


def write_study(workdir: Path, children: int, days: int) -> int:
    """Returns the number of cries."""
    rng, store, detector = (
        np.random.default_rng(0),
        Store.open(workdir / "out"),
        cry.Detector.load(),
    )
    audio = rng.normal(0, 0.01, (1, 8000)).astype("f4")
    scores, total = detector.scores(audio, 8000), 0
    made_by = detector.provenance(study_rules(cry.EventRules()))
    for child in range(children):
        bouts = rng.lognormal(3, 0.35)
        for day in range(days):
            start = FIRST_DAY + timedelta(day)
            path = workdir / f"study/P{child + 1:03}/{start:%Y%m%d_%H%M%S}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(wav_bytes(audio, 8000))
            duration, digest = round(3600 * min(rng.normal(23, 2), 24)), rng.bytes(12).hex()
            cries = day_of_cries(rng, duration, bouts)
            long = replace(
                scores, summary=replace(scores.summary, duration=duration, observed=None)
            )
            arrays = dict(
                np.load(io.BytesIO(result_bytes(long.summary, long, digest[:16], digest)))
            )
            arrays["cries"], arrays["cry_scores"] = cries, rng.random(len(cries), "f4")
            arrays["pitches"] = rng.normal(450, 60, len(cries)).round(1).astype("f4")
            saved = store.path(result_name(digest, made_by))
            saved.parent.mkdir(exist_ok=True)
            np.savez_compressed(saved, **arrays)
            store.note_digest(file_stamp(path), digest)
            total += len(cries)
    return total


def row(job: str, *arguments: object) -> None:
    command = [*CRY, "diary", *map(str, arguments), "--timezone", "Europe/Paris"]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    wall, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {job} | {wall:.1f} s | {busy:.1f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True, help="for scratch, about 200 MB")
    parser.add_argument("--children", type=int, default=100)
    parser.add_argument("--days", type=int, default=30)
    options = parser.parse_args()
    study, out = options.workdir / "study", options.workdir / "out"
    if not study.exists():
        print(f"{write_study(options.workdir, options.children, options.days):,} cries\n")
    print("| Job | Wall time | Processor time | Peak memory |\n|---|---|---|---|")
    row("check the audio, and write the report and tables", study, "--out", out)
    row("the same, with other episodes", study, "--out", out, "--episode-gap", 120)
    row("JSON from the saved results alone", out, "--json")
    if len(list(out.glob("private/results/*"))) != len(list(study.glob("*/*.wav"))):
        raise SystemExit("Stand-ins were decoded, so these times are wrong. Use a new --workdir.")


if __name__ == "__main__":
    main()
