"""What fine-tuning did and found, in words: for the terminal and for the model's card."""

import re
from typing import Any

from cry_classifier.common.text import printable, some_of
from cry_classifier.inference.model_folder import BUNDLED, ModelFolder
from cry_classifier.training.detector.card import markdown_table
from cry_classifier.training.tuning import comparison
from cry_classifier.training.tuning.holding_out import CHILDREN, DAYS, RECORDINGS, STRETCHES

MOST_NAMED = 40
HELD_OUT = {
    CHILDREN: "Held out, whole children: {}.",
    DAYS: "Held out, the later days: {}. The figures say nothing of other children.",
    RECORDINGS: "Held out, the last recordings: {}. They may be of the same child and day as the "
    "rest, so the figures say nothing of others.",
    STRETCHES: "Held out, the end of the one recording: {}. The figures say nothing of other days "
    "or children.",
}
OUTCOMES = {
    comparison.HELPED: "Fine-tuning helped: {} rose by more than chance explains.",
    comparison.HARMED: "Fine-tuning made it worse: {} fell. Keep the starting model.",
    comparison.NO_HELP: "Fine-tuning did not help: {} is no higher. Keep the starting model.",
    comparison.UNCLEAR: "There is too little to tell whether fine-tuning helped: {} rose, but that "
    "may be chance. Judge or mark more, or add recordings.",
}
TOO_FEW_CRIES = (
    "There is too little to tell whether fine-tuning helped: that takes {} held-out {}, and there "
    "are {}. Judge or mark more, or add recordings."
)
HAND_PICKED_CAVEAT = (
    "The frame and event figures are of the stretches corrected by hand. Those tend to be where "
    "the starting model erred, which favours any other, so they decide nothing."
)
NOTHING_HELD_OUT = (
    "Nothing was held out, so there is no telling whether fine-tuning helped. That needs "
    "tuning.held_out above 0, and recordings that the starting model did not learn from."
)
AUDIT_CAVEAT = (
    "The audit drew most of its windows where the detector fired or nearly did, so these are not "
    "the study's figures, and a new false alarm elsewhere may not show. "
    "`cry review STUDY --figures --model MODEL` gives the study's."
)


def held_out_line(figures: dict[str, Any]) -> str:
    if not figures["held_out"]:
        return NOTHING_HELD_OUT
    return HELD_OUT[figures["unit"]].format(some_of(figures["held_out"], MOST_NAMED))


def comparison_table(figures: dict[str, Any]) -> list[list[str]]:
    def cell(value: float | None) -> str:
        return "n/a" if value is None else f"{value:.2f}"

    rows = [["Held out", "Before", "After", "Change (95%)"]]
    for name, each in figures["agreement"].items():
        change = "none" if each["before"] == each["after"] is not None else "n/a"
        if each["change"]:
            change = "{:+.2f} to {:+.2f}".format(*each["change"])
        rows.append([_spelled(name), cell(each["before"]), cell(each["after"]), change])
    return rows


def conclusions(figures: dict[str, Any]) -> list[str]:
    """The last is the outcome."""
    amounts = [f"{figures['windows']} audited windows"] * bool(figures["windows"])
    amounts += [f"{figures['marked_seconds']:g} marked seconds"] * bool(figures["marked_seconds"])
    basis = f"The figures rest on {' and '.join(amounts) or 'nothing'}."
    if (count := figures["interval_units"]) >= comparison.MIN_UNITS:
        basis += f" The intervals are over {count} {figures['interval_unit']}"
        if figures["interval_unit"] != figures["unit"]:
            basis += f", and hold for these {figures['unit']} only"
        basis += "."
    caveats = [HAND_PICKED_CAVEAT] * bool(figures["hand_picked"] and figures["marked_seconds"])
    caveats += [AUDIT_CAVEAT] * bool(figures["windows"])
    return [basis, *caveats, _outcome_line(figures)]


def _outcome_line(figures: dict[str, Any]) -> str:
    if figures["cries"] >= comparison.MIN_CRIES:
        return OUTCOMES[figures["outcome"]].format(_spelled(figures["decided_by"]))
    unit = "cries" if figures["decided_by"] == "frame_f1" else "audited windows with crying"
    return TOO_FEW_CRIES.format(comparison.MIN_CRIES, unit, figures["cries"])


def tuned_card(
    figures: dict[str, Any], start: ModelFolder, threshold: float, is_anchored: bool
) -> str:
    results = [_inert(held_out_line(figures))]
    if figures["held_out"]:
        results += [markdown_table(comparison_table(figures)), *conclusions(figures)]
    examples, anchor = figures["examples"], "its own examples, which protects other sounds little"
    if is_anchored:
        anchor = "the starting model's summary of its original training sounds"
    trained_on = some_of(figures["trained_on"], MOST_NAMED)
    origin = "the bundled detector" if start.name == BUNDLED else "another detector"
    paragraphs = "\n\n".join(results)
    return f"""# Fine-tuned cry detector

Finds infant crying. It misses some cries, and is neither a medical nor a safety device.

## What was done

It began as {origin} ({start.digest}), whose card credits its data. Its later layers were then
fitted to {examples["cries"]} examples with crying and {examples["others"]} without, of up to a \
second each. They came from these {figures["unit"]}: {_inert(trained_on)}.

The changes were kept small by {anchor}.
The threshold, {threshold}, is the starting model's, and the number of steps was fixed beforehand.
Nothing that was held out was used to fit or choose anything.

## Figures

{paragraphs}

This model was not measured on any other sound. `model.json` holds the settings, and `learned.json`
a fingerprint and a sketch of each recording that it learned from. They hold no words or voices.
"""


def _spelled(name: str) -> str:
    return name.replace("_", " ").replace("f1", "F1")


def _inert(text: str) -> str:
    """A name must not become a link, an image or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", printable(text))
