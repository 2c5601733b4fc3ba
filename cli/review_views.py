"""An audit's figures, for the terminal."""

from cry_classifier.review.estimates import Estimate
from cry_classifier.review.figures import Figures

from .terminal import show, show_table

AGREEMENT = {"precision": "Precision", "recall": "Recall", "f1": "F1", "kappa": "Kappa"}


def show_figures(figures: Figures) -> None:
    made_by = figures.provenance
    show(
        f"Verdicts: {figures.verdicts}, and {figures.unsure} unsure. Recordings: "
        f"{figures.recordings}, with {figures.recorded_minutes / 60:.1f} hours in all."
    )
    verified = f", verified by {made_by.verifier}" if made_by.verifier else ""
    show(f"Model: {made_by.model}, at a threshold of {made_by.rules.threshold:g}{verified}.")
    if made_by.rules.weak_gap:
        show("Weak cries beside sure ones count too. A --threshold, as in the sweep, drops them.")
    if waiting := figures.recordings_waiting:
        show(f"Recordings left out until the audit has caught up with them: {waiting}.", "yellow")
    if learned := figures.recordings_learned_from:
        show(f"The model learned from {learned} of them, so these figures flatter it.", "yellow")
    show("")
    if figures.cry_minutes is None:
        show("There are too few verdicts for figures. Give more on the page of `cry review`.")
        return
    show_table(
        [
            ["Figure", "Estimate", "95% interval"],
            *([title, *_cells(getattr(figures, name))] for name, title in AGREEMENT.items()),
            *(
                [f"{AGREEMENT[name]}, held out", *_cells(estimate)]
                for name, estimate in (figures.held_out or {}).items()
            ),
            ["Minutes detected", f"{figures.detected_minutes:.1f}", ""],
            ["Minutes corrected", *_cells(figures.cry_minutes, 1)],
            ["Minutes, any second with a cry", *_cells(figures.minutes_with_crying, 1)],
        ]
    )
    if len(figures.children) > 1:
        _show_children(figures)
    _show_sweep(figures)
    if figures.reviewers:
        _show_reviewers(figures)


def _show_children(figures: Figures) -> None:
    header = ["Child", "Verdicts", "Hours", "Minutes detected", "Corrected", "95% interval"]
    rows = [
        [
            each.child or "unnamed",
            str(each.verdicts),
            f"{each.recorded_minutes / 60:.1f}",
            f"{each.detected_minutes:.1f}",
            *_cells(each.cry_minutes, 1),
        ]
        for each in figures.children
    ]
    show_table([header, *rows])


def _show_sweep(figures: Figures) -> None:
    rows = [
        [
            f"{each.threshold:.2f}",
            *("-" if x is None else f"{x:.2f}" for x in (each.precision, each.recall, each.f1)),
        ]
        for each in figures.sweep
    ]
    show_table([["Threshold", "Precision", "Recall", "F1"], *rows])


def _show_reviewers(figures: Figures) -> None:
    rows = [
        [" and ".join(each.reviewers), str(each.windows), f"{each.same:.0%}", *_cells(each.kappa)]
        for each in figures.reviewers
    ]
    show_table([["Reviewers", "Windows", "Same", "Kappa", "95% interval"], *rows])


def _cells(estimate: Estimate | None, digits: int = 2) -> list[str]:
    if estimate is None:
        return ["-", ""]
    value, low, high = (f"{x:.{digits}f}" for x in (estimate.value, estimate.low, estimate.high))
    return [value, f"{low} to {high}"]
