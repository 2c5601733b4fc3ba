"""Holding an evaluation to the figures that a file states."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath
from cry_classifier.config.loading import hint, parse_yaml
from cry_classifier.evaluation.metrics import FIGURE_NAMES
from cry_classifier.evaluation.summary import Summary

EXACT = ("protocol", "clips", "groups", "data_fingerprint")
WITHIN_TOLERANCE = (*FIGURE_NAMES, "log_loss", "top_vote_share")


@dataclass(frozen=True)
class Expectation:
    figures: dict[str, tuple[float, float]]
    """The lowest and the highest value of each."""
    facts: dict[str, str]

    @classmethod
    def read(cls, path: AnyPath) -> Self:
        """A YAML file of figures and a `tolerance` (default 0), or an earlier metrics.json.

        A figure may also be a range, `[low, high]`, which the tolerance does not widen.
        """
        if not Path(path).is_file():
            raise UsageError(f"There is no file {path} of expected figures.")
        stated: Any = parse_yaml(Path(path).read_bytes(), path)
        if not isinstance(stated, dict) or not stated.keys() & set(WITHIN_TOLERANCE):
            raise UsageError(f"{path} states none of: {', '.join(WITHIN_TOLERANCE)}.")
        known = (*EXACT, *WITHIN_TOLERANCE, "tolerance")
        if "confusion" not in stated and (unknown := sorted(stated.keys() - set(known))):
            raise UsageError(f"{path}: unknown key '{unknown[0]}'.{hint(unknown[0], list(known))}")
        try:
            tolerance = float(stated.get("tolerance", 0))
            given = (name for name in WITHIN_TOLERANCE if stated.get(name) is not None)
            figures = {name: _bounds(stated[name], tolerance) for name in given}
        except (TypeError, ValueError) as error:
            raise UsageError(f"{path}: figures and tolerance must be numbers ({error}).") from error
        if not figures:
            raise UsageError(f"{path} gives no figure a value.")
        return cls(figures, {name: stated[name] for name in EXACT if name in stated})

    def unmet(self, summary: Summary) -> list[str]:
        return [
            f"{name} is {summary[name]}, expected {wanted}"
            for name, wanted in self.facts.items()
            if str(summary[name]) != str(wanted)
        ] + [
            f"{name} is {summary[name]}, expected {low:g}" + f" to {high:g}" * (high != low)
            for name, (low, high) in self.figures.items()
            if summary[name] is None or not low - 1e-9 <= summary[name] <= high + 1e-9
        ]


def _bounds(stated: Any, tolerance: float) -> tuple[float, float]:
    if isinstance(stated, list):
        low, high = map(float, stated)
        return low, high
    return float(stated) - tolerance, float(stated) + tolerance
