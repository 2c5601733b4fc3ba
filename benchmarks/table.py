"""Every model family on three tasks, as one Markdown table. It resumes, as `cry compare` does."""

import argparse
import logging
from pathlib import Path

from digits import digit_rows

import cry_classifier as cry
from cry_classifier.common.text import csv_text
from cry_classifier.evaluation.tables import figure_cell

MODELS = [
    *("reference", "additive", "lstm", "gru", "gru-attention", "bigru", "bigru-attention"),
    *("deep-crnn", "conv-rnn", "lrcn", "tsgru", "tsesn", "conv-transformer"),
]
# The optimiser of `custom` learns in fewer epochs, so that the table takes about two core-hours.
QUICK = [
    *("train.optimizer=muon", "train.learning_rate=0.004"),
    *("train.schedule=cosine", "train.batch_size=32"),
]
TASKS = {
    "published": ("published", 35, ["compare.max_folds=1", *QUICK]),
    "grouped": ("default", 5, ["compare.folds=2", *QUICK]),
    "digits": ("custom", 4, ["compare.folds=3"]),
}


def compare_on(task: str, models: list[str], arguments: argparse.Namespace) -> dict:
    config, epochs, settings = TASKS[task]
    workdir, source = arguments.workdir / task, arguments.corpus
    if task == "digits":
        workdir.mkdir(parents=True, exist_ok=True)
        source = workdir / "digits.csv"
        rows = [("path", "label", "group"), *digit_rows(arguments.digits)]
        source.write_text(csv_text(rows), newline="")
        # With its dropout of 0.5, it has hardly begun to learn after the others' four epochs.
        (longer := workdir / "deep-crnn.yaml").write_text("extends: deep-crnn\ntrain: {epochs: 10}")
        models = [longer if name == longer.stem else name for name in models]
    cry.download(config, [f"train.epochs={epochs}"], source=source, workdir=workdir)
    metrics = cry.compare(models, ["compare.repeats=1", *settings], workdir=workdir).metrics
    return {model["name"]: model for model in metrics["models"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--digits", type=Path, required=True, help="DIGIT_SPEAKER_TAKE.wav files")
    parser.add_argument("--corpus", help="a local copy of donateacry")
    parser.add_argument("--only", choices=TASKS, help="train for one task, and print no table")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cry_classifier").setLevel(logging.INFO)
    if arguments.only:
        compare_on(arguments.only, arguments.models, arguments)
        return

    published, grouped, digits = (compare_on(task, arguments.models, arguments) for task in TASKS)
    print(
        "| Model | Published: accuracy | Grouped: balanced accuracy | macro AUC | corrected p "
        f"| Digits: accuracy | over the SVM | Parameters | Seconds |\n{'|---' * 9}|"
    )
    for name, model in grouped.items():
        gain, (low, high) = (
            digits[name]["gain_over_svm"],
            digits[name]["intervals"]["gain_over_svm"],
        )
        cells = [
            f"{published[name]['accuracy']:.2f}",
            f"{model['balanced_accuracy']:.2f}",
            figure_cell(model, "macro_auc"),
            "" if (p := model["corrected_p_value"]) is None else f"{p:.2g}",
            f"{digits[name]['accuracy']:.2f}",
            f"{gain:+.2f} ({low:+.2f} to {high:+.2f})",
            f"{published[name]['parameters']:,}",
            f"{published[name]['training_seconds']:.0f}",
        ]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
