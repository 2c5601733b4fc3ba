"""A config on the Free Spoken Digit Dataset, leaving out one speaker at a time."""

import argparse
from pathlib import Path
from statistics import mean

import cry_classifier as cry
from cry_classifier.common.text import csv_text


def digit_rows(folder: Path) -> list[tuple[str, ...]]:
    """The path, digit and speaker of each recording."""
    return [(str(p.absolute()), *p.stem.split("_")[:2]) for p in sorted(folder.glob("*.wav"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="the folder of DIGIT_SPEAKER_TAKE.wav")
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--config", default="pretrained")
    arguments = parser.parse_args()

    workdir = arguments.workdir
    workdir.mkdir(parents=True, exist_ok=True)
    clips = digit_rows(arguments.recordings)
    results = []
    for left_out in sorted({speaker for *_, speaker in clips}):
        rows = [(*clip, "test" if clip[2] == left_out else "train") for clip in clips]
        table = workdir / f"without-{left_out}.csv"
        table.write_text(csv_text([("path", "label", "group", "split"), *rows]), newline="")
        cry.prepare(arguments.config, source=table, workdir=workdir)
        metrics = cry.evaluate(model=cry.train(workdir=workdir).model, workdir=workdir).metrics
        results.append(metrics["balanced_accuracy"])
        print(f"{left_out}:", results[-1], flush=True)
    print("mean:", round(mean(results), 3))


if __name__ == "__main__":
    main()
