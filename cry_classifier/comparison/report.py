"""One self-contained HTML page of a comparison."""

import numpy as np
from matplotlib.figure import Figure

from cry_classifier.common.plotting import style
from cry_classifier.comparison.summary import LEGEND, comparison_table
from cry_classifier.evaluation.metrics import FIGURE_NAMES
from cry_classifier.evaluation.report import embedded, render
from cry_classifier.evaluation.summary import Summary
from cry_classifier.evaluation.tables import headline


def html_report(summary: Summary) -> str:
    with style():
        images = {"Against chance": embedded(_intervals(summary))}
    return render(
        "comparison",
        summary=summary,
        headline=headline(summary),
        figures=comparison_table(summary),
        legend=LEGEND,
        images=images,
    )


def _intervals(summary: Summary) -> Figure:
    models, rows = summary["models"], np.arange(len(summary["models"]))
    tested = len(summary["classes"]) - len(summary["missing_classes"])
    figure = Figure(figsize=(9, 1.3 + 0.3 * len(models)))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name, chance in zip(
        panels, ("balanced_accuracy", "macro_auc"), (1 / tested, 0.5), strict=True
    ):
        folds = np.array([[fold[name] for fold in model["by_fold"]] for model in models], float)
        bounds = [model["intervals"].get(name, [np.nan] * 2) for model in models]
        axes.axvline(chance, color="gray", linestyle=":", label="chance")
        axes.plot(folds.ravel(), rows.repeat(folds.shape[1]), "|", color="C1", label="one fold")
        axes.hlines(rows, *np.transpose(bounds), label="95% interval")
        axes.plot(np.array([model[name] for model in models], float), rows, "o", label="all folds")
        axes.set(xlabel=FIGURE_NAMES[name], xlim=(-0.02, 1.02), ylim=(len(models) - 0.5, -0.5))
    panels[0].set_yticks(rows, [model["name"] for model in models])
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure
