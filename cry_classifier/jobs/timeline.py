"""A picture of when the crying was."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.spans import seconds_before
from cry_classifier.common.plotting import legible, png, style
from cry_classifier.common.units import Array, Seconds, Span

MAX_BINS, MAX_TICKS = 96, 12
ROUND_STEPS = [count * unit for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)]
ROUND_STEPS += [3600 * hours for hours in (1, 2, 3, 6, 12, 24)]
COLORS = {"bouts": "#f2b880", "cries": "#c8451f", "marked": "#2b6a99", "not recorded": "#dcdcdc"}


def timeline_png(found: Annotation, marks: Annotation | None) -> bytes:
    rows: dict[str, Sequence[Span]] = {
        "bouts": [(bout.start, bout.end) for bout in found.bouts],
        "cries": found.cries,
        **({"marked": marks.cries} if marks else {}),
    }
    has_rate = found.minutes_per_hour is not None
    with style():
        figure = Figure(figsize=(10, 4 if has_rate else 2.5))
        panels = figure.subplots(1 + has_rate, sharex=True, squeeze=False)[:, 0].tolist()
        bars = panels[0]
        for row, (name, spans) in enumerate(rows.items()):
            ranges = [(start, end - start) for start, end in spans]
            # The outline keeps a one-second cry visible in a day.
            bars.broken_barh(ranges, (row - 0.35, 0.7), color=COLORS[name], linewidth=0.3)
        bars.set_yticks(range(len(rows)), list(rows))
        bars.set_ylim(len(rows) - 0.5, -0.5)
        bars.set_title(f"{legible(Path(found.file).name)}\n{_totals(found)}", loc="left")
        if has_rate:
            _draw_rate(panels[1], found)
        _shade_unrecorded(panels, found)
        _mark_time(panels[-1], max(found.duration, 0.001))
        return png(figure)


def _totals(found: Annotation) -> str:
    if not found.observed_seconds:
        return "not recorded: no signal"
    recorded = timedelta(seconds=round(found.observed_seconds))
    totals = f"cries: {len(found.events)}, bouts: {len(found.bouts)}, in {recorded} recorded"
    rate = found.minutes_per_hour
    return totals if rate is None else f"{totals}; {rate:.1f} minutes per recorded hour"


def _draw_rate(axes: Axes, found: Annotation) -> None:
    step = _round_step(found.duration / MAX_BINS)
    edges = np.arange(0, found.duration + step, step)
    crying, observed = (_seconds_in(edges, spans) for spans in (found.cries, found.observed_spans))
    rates = np.divide(60 * crying, observed, out=np.zeros(len(crying)), where=observed > 0)
    axes.stairs(rates.clip(max=60), edges, fill=True, color=COLORS["cries"])
    axes.set(ylim=(0, max(axes.get_ylim()[1], 1)), ylabel="minutes per\nrecorded hour")


def _seconds_in(edges: Array, spans: Sequence[Span]) -> Array:
    return np.diff(seconds_before(np.reshape(spans, (-1, 2)), edges))


def _shade_unrecorded(panels: Sequence[Axes], found: Annotation) -> None:
    edges = np.array([0, *np.ravel(found.observed_spans), found.duration]).reshape(-1, 2)
    shades = [
        axes.axvspan(start, end, color=COLORS["not recorded"], linewidth=0, zorder=layer)
        for start, end in edges
        for axes, layer in zip(panels, (0, 2), strict=False)  # behind marks, but over rates
        if end > start
    ]
    if shades:
        place = {"bbox_to_anchor": (1, 1), "borderaxespad": 0}
        panels[0].legend(shades[:1], ["not recorded"], loc="lower right", frameon=False, **place)


def _mark_time(axes: Axes, duration: Seconds) -> None:
    ticks = range(0, int(duration) + 1, _round_step(duration / MAX_TICKS))
    unit, name = (60, "h:mm") if duration >= 3600 else (1, "m:ss")
    axes.set_xticks(ticks, [f"{tick // unit // 60}:{tick // unit % 60:02}" for tick in ticks])
    axes.set(xlim=(0, duration), xlabel=f"time from the start ({name})")


def _round_step(least: Seconds) -> int:
    day = ROUND_STEPS[-1]
    return next((step for step in ROUND_STEPS if step >= least), day * int(least // day + 1))
