"""Before and after on what was held out, and what may be concluded from that."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from scipy import stats

from cry_classifier.annotations.agreement import Agreement

Pair = tuple[Agreement, Agreement]
"""Before and after."""
MIN_UNITS, MIN_CRIES = 3, 10
HELPED, HARMED, NO_HELP, UNCLEAR = "helped", "harmed", "did not help", "too little to tell"


def compare(pairs: Sequence[Pair], hand_picked: bool = False) -> dict[str, Any]:
    """Each pair is of one unit, such as a child, whose errors go together.

    People correct a detector where it errs, and there almost any other does better. So marked time
    that was `hand_picked` decides nothing, and gives no rate an hour.
    """
    before, after = (sum((pair[side] for pair in pairs), Agreement()) for side in (0, 1))
    figures: dict[str, Any] = {}
    for name, (old, new) in _both(before, after).items():
        rests = (_both(_less(before, a), _less(after, b)).get(name, (None, None)) for a, b in pairs)
        figures[name] = {"before": old, "after": new, "change": _change(old, new, list(rests))}
    if hand_picked:
        figures.pop("false_alarms_per_hour", None)
    deciding, cries = "frame_f1", before.true_events
    if hand_picked or before.windows:
        deciding, cries = "window_f1", before.true_windows
    return {
        "windows": before.windows,
        "marked_seconds": round(before.duration, 1),
        "hand_picked": hand_picked,
        "cries": cries,
        "agreement": figures,
        "decided_by": deciding,
        "outcome": _outcome(**figures[deciding]) if cries >= MIN_CRIES else UNCLEAR,
    }


def _both(before: Agreement, after: Agreement) -> dict[str, tuple[float | None, float | None]]:
    old, new = _figures(before), _figures(after)
    return {name: (old[name], new[name]) for name in old}


def _figures(agreement: Agreement) -> dict[str, float | None]:
    """Only those for which something was held out."""
    figures = {
        name: value
        for name, value in agreement.figures().items()
        if name.startswith("window") or agreement.duration > 1e-6
        if name not in ("event_precision", "event_recall")
    }
    if others := agreement.windows - agreement.true_windows:
        fired = agreement.found_windows - agreement.shared_windows
        figures["window_false_alarm_share"] = round(fired / others, 4)
    return figures


def _less(whole: Agreement, part: Agreement) -> Agreement:
    return Agreement(*(a - b for a, b in zip(astuple(whole), astuple(part), strict=True)))


def _change(
    old: float | None, new: float | None, rests: list[tuple[float | None, float | None]]
) -> list[float] | None:
    """A 95% interval, by leaving out one unit at a time. With few, a bootstrap's is too narrow."""
    changes = [b - a for a, b in rests if a is not None and b is not None]
    if old is None or new is None or len(changes) < max(len(rests), MIN_UNITS):
        return None
    freedom = len(changes) - 1
    reach = stats.t.ppf(0.975, freedom) * np.sqrt(freedom * np.var(changes))
    low, high = (round(float(new - old + side * reach), 4) for side in (-1, 1))
    return [low, high] if low < high else None  # Units that all agree do not make it certain.


def _outcome(before: float | None, after: float | None, change: list[float] | None) -> str:
    if before is None or after is None:
        return UNCLEAR
    if change and change[1] < 0:
        return HARMED
    if after <= before:
        return NO_HELP
    return HELPED if change and change[0] > 0 else UNCLEAR
