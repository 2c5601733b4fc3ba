"""The published recipe over three seeds."""

import argparse
from statistics import mean

import cry_classifier as cry

SEEDS = (0, 1, 2)
FIGURES = ("accuracy", "balanced_accuracy", "weighted_f1", "macro_auc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", required=True)
    parser.add_argument("--source")
    arguments = parser.parse_args()

    results = []
    for seed in SEEDS:
        place = {"workdir": arguments.workdir}
        data = cry.prepare(
            "published", [f"seed={seed}"], source=arguments.source, **place
        ).extracted
        metrics = cry.evaluate(model=cry.train(**place).model, **place).metrics
        trained_on = {clip.recording for clip in data.kept("train")}
        leaked = mean(clip.recording in trained_on for clip in data.kept("test"))
        results.append({name: metrics[name] for name in FIGURES} | {"copy_in_train": leaked})
        print(f"seed {seed}:", results[-1], flush=True)
    print("mean:", {name: round(mean(row[name] for row in results), 3) for name in results[0]})


if __name__ == "__main__":
    main()
