"""A picture of when the crying was."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.common.plotting import legible, png, style
from cry_classifier.common.units import Span

BINS = 96
COLORS = {"bouts": "#f2b880", "cries": "#c8451f", "marked": "#2b6a99"}


def timeline_png(found: Annotation, marks: Annotation | None) -> bytes:
    units = (("hours", 3600), ("minutes", 60), ("seconds", 1))
    unit, scale = next((u for u in units if found.duration >= 3 * u[1]), units[-1])
    rows: dict[str, Sequence[Span]] = {
        "bouts": [(bout.start, bout.end) for bout in found.bouts],
        "cries": found.cries,
        **({"marked": marks.cries} if marks else {}),
    }
    with style():
        figure = Figure(figsize=(10, 4))
        bars, load = figure.subplots(2, sharex=True)
        for row, (name, spans) in enumerate(rows.items()):
            ranges = [(start / scale, (end - start) / scale) for start, end in spans]
            # The outline keeps a one-second cry visible in a day.
            bars.broken_barh(ranges, (row - 0.35, 0.7), color=COLORS[name], linewidth=0.3)
        bars.set_yticks(range(len(rows)), list(rows))
        bars.set_ylim(len(rows) - 0.5, -0.5)
        bars.set_title(
            f"{legible(Path(found.file).name)}\ncries: {len(found.events)}, "
            f"bouts: {len(found.bouts)}, minutes an hour: {found.minutes_per_hour:g}",
            loc="left",
        )
        edges = np.linspace(0, max(found.duration, 0.001), BINS + 1)
        starts, ends = np.reshape(rows["cries"], (-1, 2)).T
        so_far = (edges[:, None].clip(starts, ends) - starts).sum(axis=1)
        load.stairs(
            60 * np.diff(so_far) / edges[1], edges / scale, fill=True, color=COLORS["cries"]
        )
        load.set(xlim=(0, edges[-1] / scale), ylim=(0, None), xlabel=unit, ylabel="minutes an hour")
        return png(figure)
