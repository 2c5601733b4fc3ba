"""Choosing the default training recipe by grouped cross-validation, without the test split."""

import argparse
import logging
from pathlib import Path

import yaml

import cry_classifier as cry
from cry_classifier.common.text import csv_text
from cry_classifier.comparison.summary import comparison_table

MUON = {"optimizer": "muon", "learning_rate": 0.004}
DISTORTED = {"crop": 0.15, "stretch": 0.2, "warp": 0.08, "mask": 0.15}
RECIPES = {
    "adam-12": {"optimizer": "adamw", "learning_rate": 0.001, "epochs": 12},
    "muon-6": MUON | {"epochs": 6},
    "muon-12-distorted": MUON | {"epochs": 12, "distort": DISTORTED},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--corpus", help="a local copy of donateacry")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cry_classifier").setLevel(logging.INFO)

    # `compare` leaves out a test split that the source names, so list the default one in a table.
    prepared = cry.prepare(source=arguments.corpus, workdir=arguments.workdir)
    rows = [
        (prepared.root / c.path, c.label, c.group, "test" if c.split == "test" else "train")
        for c in prepared.augmented.clips
        if not c.copy_of
    ]
    workdir = arguments.workdir / "recipes"
    workdir.mkdir(exist_ok=True)
    table = workdir / "clips.csv"
    table.write_text(csv_text([("path", "label", "group", "split"), *rows]), newline="")
    cry.download(source=table, workdir=workdir)

    configs = [workdir / f"{name}.yaml" for name in RECIPES]
    for config in configs:
        config.write_text(yaml.safe_dump({"train": RECIPES[config.stem]}))
    comparison = cry.compare(configs, ["compare.folds=3", "compare.repeats=1"], workdir=workdir)
    for row in comparison_table(comparison.metrics):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
