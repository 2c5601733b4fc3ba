"""The tables of an evaluation, which the terminal and the HTML report both show."""

from typing import Any

from cry_classifier.evaluation.metrics import FIGURE_NAMES
from cry_classifier.evaluation.summary import Summary

Rows = list[list[str]]


def headline(summary: Summary) -> str:
    kind = summary["grouped_by"] + "s" * (summary["groups"] != 1)
    return f"{summary['protocol']} protocol: {summary['clips']} clips of {summary['groups']} {kind}"


def figures_table(summary: Summary) -> Rows:
    scorers = {"Vote": summary, "Most probable": summary["label"], **summary["baselines"]}
    return [
        ["", *(name[0].upper() + name[1:] for name in scorers)],
        *(
            [title, *(figure_cell(s, name) for s in scorers.values())]
            for name, title in FIGURE_NAMES.items()
        ),
    ]


def class_table(summary: Summary) -> Rows:
    names = ("precision", "recall", "f1", "auc")
    return [
        ["Class", "Clips", "Precision", "Recall", "F1", "AUC"],
        *(
            [label, str(figures["clips"]), *(figure_cell(figures, name) for name in names)]
            for label, figures in summary["per_class"].items()
        ),
    ]


def confusion_table(summary: Summary) -> Rows:
    numbered = list(enumerate(zip(summary["classes"], summary["confusion"], strict=True), start=1))
    return [
        ["True class, by vote", *(str(number) for number, _ in numbered)],
        *([f"{number} {label}", *map(str, row)] for number, (label, row) in numbered),
    ]


def figure_cell(figures: dict[str, Any], name: str) -> str:
    if figures[name] is None:
        return "n/a"
    if not (bounds := figures.get("intervals", {}).get(name)):
        return f"{figures[name]:.2f}"
    low, high = min(bounds[0], 0.99), max(bounds[1], 0.01)  # Rounding must not claim certainty.
    return f"{figures[name]:.2f} ({low:.2f}-{high:.2f})"
