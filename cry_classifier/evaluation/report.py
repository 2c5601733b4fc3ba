"""One self-contained HTML page of an evaluation."""

import base64
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cry_classifier.common.plotting import legible, png, style
from cry_classifier.evaluation import tables
from cry_classifier.evaluation.metrics import FIGURE_NAMES
from cry_classifier.evaluation.summary import Summary


def html_report(summary: Summary, history: list[dict[str, float]]) -> str:
    with style():
        plots = {"The vote against guessing": _figures(summary), "Confusion": _confusion(summary)}
        if history:
            plots["Training"] = _losses(history)
        images = {title: embedded(plot) for title, plot in plots.items()}
    return render(
        "evaluation",
        summary=summary,
        headline=tables.headline(summary),
        figures=tables.figures_table(summary),
        classes=tables.class_table(summary),
        images=images,
    )


def render(kind: str, **parts: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return pages.get_template(f"{kind}.html.jinja").render(kind=kind, **parts)


def embedded(figure: Figure) -> str:
    return base64.b64encode(png(figure)).decode()


def _figures(summary: Summary) -> Figure:
    figure = Figure(figsize=(8, 3.2))
    axes = figure.subplots()
    names = [name for name in FIGURE_NAMES if name in summary["intervals"]]
    titles = [FIGURE_NAMES[name] for name in names]
    axes.plot([summary[name] for name in names], titles, "o", label="vote, with 95% interval")
    axes.hlines(range(len(names)), *np.transpose([summary["intervals"][name] for name in names]))
    for (label, baseline), marker in zip(summary["baselines"].items(), "x|", strict=True):
        axes.plot([baseline[name] for name in names], titles, marker, markersize=10, label=label)
    axes.set(xlim=(-0.01, 1.01), ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _confusion(summary: Summary) -> Figure:
    counts, classes = np.array(summary["confusion"]), list(map(legible, summary["classes"]))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3 + 0.35 * len(classes), 20)
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the true class", shrink=0.8)
    for row, column in zip(*counts.nonzero(), strict=True):
        color = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="vote", ylabel="true class")
    return figure


def _losses(history: list[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(8, 3))
    axes = figure.subplots()
    for key, label in (("loss", "training, by frame"), ("validation_loss", "validation, by clip")):
        if key in history[0]:
            axes.plot(
                [row["epoch"] for row in history], [row[key] for row in history], ".-", label=label
            )
    axes.set(xlabel="epoch", ylabel="log-loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure
