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
WITHIN_TOLERANCE = (*FIGURE_NAMES, "log_loss")


@dataclass(frozen=True)
class Expectation:
    figures: dict[str, float]
    facts: dict[str, str]
    tolerance: float

    @classmethod
    def read(cls, path: AnyPath) -> Self:
        """A YAML file of figures and a `tolerance` (default 0), or an earlier metrics.json."""
        if not Path(path).is_file():
            raise UsageError(f"There is no file {path} of expected figures.")
        stated: Any = parse_yaml(Path(path).read_bytes(), path)
        if not isinstance(stated, dict) or not stated.keys() & set(WITHIN_TOLERANCE):
            raise UsageError(f"{path} states none of: {', '.join(WITHIN_TOLERANCE)}.")
        known = (*EXACT, *WITHIN_TOLERANCE, "tolerance")
        if "confusion" not in stated and (unknown := sorted(stated.keys() - set(known))):
            raise UsageError(f"{path}: unknown key '{unknown[0]}'.{hint(unknown[0], list(known))}")
        try:
            figures = {n: float(stated[n]) for n in WITHIN_TOLERANCE if stated.get(n) is not None}
            tolerance = float(stated.get("tolerance", 0))
        except (TypeError, ValueError) as error:
            raise UsageError(f"{path}: figures and tolerance must be numbers ({error}).") from error
        if not figures:
            raise UsageError(f"{path} gives no figure a value.")
        return cls(figures, {name: stated[name] for name in EXACT if name in stated}, tolerance)

    def unmet(self, summary: Summary) -> list[str]:
        return [
            f"{name} is {summary[name]}, expected {wanted}"
            for name, wanted in self.facts.items()
            if str(summary[name]) != str(wanted)
        ] + [
            f"{name} is {summary[name]}, expected {wanted} within {self.tolerance}"
            for name, wanted in self.figures.items()
            if summary[name] is None or not abs(summary[name] - wanted) <= self.tolerance + 1e-9
        ]
