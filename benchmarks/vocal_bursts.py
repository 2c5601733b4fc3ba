"""A config on 504 short clips of EmoGator's vocal bursts, with the default split by speaker."""

import argparse
import time
from pathlib import Path

import cry_classifier as cry
from cry_classifier.common.text import csv_text

EMOTIONS = {
    **{2: "amusement", 3: "anger", 10: "disgust", 15: "fear"},
    **{18: "neutral", 22: "relief", 24: "sadness"},
}
SPEAKERS = range(101, 125)  # The settings of `pretrained` were chosen on speakers 1 to 36.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp3", type=Path, help="data/mp3 of fredbuhl/EmoGator")
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--config", default="pretrained")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    workdir, jobs = arguments.workdir, arguments.jobs
    workdir.mkdir(parents=True, exist_ok=True)
    rows = [
        (arguments.mp3.absolute() / f"{speaker:06}-{number:02}-{take}.mp3", emotion, speaker)
        for speaker in SPEAKERS
        for number, emotion in EMOTIONS.items()
        for take in (1, 2, 3)
    ]
    table = workdir / "clips.csv"
    table.write_text(csv_text([("path", "label", "group"), *rows]), newline="")
    for seed in range(arguments.seeds):
        started = time.process_time()
        cry.prepare(arguments.config, [f"seed={seed}"], source=table, workdir=workdir, jobs=jobs)
        model = cry.train(workdir=workdir, jobs=jobs).model
        seconds = time.process_time() - started
        metrics = cry.evaluate(model=model, workdir=workdir, jobs=jobs).metrics
        names = ("clips", "accuracy", "confident_share", "confident_accuracy")
        print(
            f"seed {seed}: {seconds:.0f} CPU seconds,", {n: metrics[n] for n in names}, flush=True
        )


if __name__ == "__main__":
    main()
