"""A chart as plain data, which `chart.svg.jinja` draws at any width with text of one size.

Matplotlib's figures have a fixed width, and a cohort's 300 would take most of a minute.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

WIDTH = 1440
"""Marks are placed across in minutes of a day, and down in pixels."""


class Ink(NamedTuple):
    color: str
    stroke: float = 0
    """In pixels. It keeps a mark visible however narrow it is, and gives a dot its size."""
    opacity: float = 1


class Tick(NamedTuple):
    at: float
    text: str
    link: str = ""


class Tip(NamedTuple):
    """Words that appear when the pointer rests on a box."""

    x: float
    y: float
    width: float
    height: float
    text: str


@dataclass
class Chart:
    name: str
    title: str
    height: float
    margin: int
    """Room for the labels on the left."""
    legend: dict[str, Ink | None] = field(default_factory=dict)
    """None is the hatching of unrecorded time."""
    x_ticks: list[Tick] = field(default_factory=list)
    y_ticks: list[Tick] = field(default_factory=list)
    has_rows: bool = False
    """Whether the grid runs down across rows, and not along the values."""
    hatched: list[tuple[float, float]] = field(default_factory=list)
    """The top and height of each band that lies under the marks."""
    marks: dict[Ink, list[str]] = field(default_factory=dict)
    tips: list[Tip] = field(default_factory=list)

    def boxes(self, ink: Ink, spans: Iterable[Iterable[float]], top: float, height: float) -> None:
        self.marks.setdefault(ink, []).extend(
            f"M{left:.1f} {top:g}H{right:.1f}v{height:.3g}H{left:.1f}z" for left, right in spans
        )

    def dots(self, ink: Ink, xs: Iterable[float], y: float) -> None:
        self.marks.setdefault(ink, []).extend(f"M{x:.1f} {y:g}v.01" for x in xs)


def scale_to(highest: float) -> list[float]:
    """Three to six round values from 0 that reach `highest`."""
    highest = highest or 1
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if 5 * unit * times >= highest)
    return [round(step * n, 9) for n in range(math.ceil(round(highest / step, 9)) + 1)]
