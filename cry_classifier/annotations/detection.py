"""What `detect` finds in one file."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.events import Bout, Event, Measures
from cry_classifier.common.units import Seconds


@dataclass(frozen=True)
class Detection:
    file: str
    duration: Seconds
    score: float
    """Ranks how surely the file holds a cry, whether or not any reached the threshold."""
    events: list[Event]
    bouts: list[Bout]
    warnings: list[str]
    agreement: Agreement | None = None
    outputs: list[str] = field(default_factory=list)

    @property
    def cry_seconds(self) -> Seconds:
        return round(sum((event.end - event.start for event in self.events), 0.0), 3)

    @property
    def minutes_per_hour(self) -> float:
        return round(60 * self.cry_seconds / self.duration, 2) if self.duration else 0.0

    @property
    def bout_numbers(self) -> list[int]:
        """For each cry, the number of its bout, from 1."""
        return [number for number, bout in enumerate(self.bouts, 1) for _ in range(bout.cries)]

    def to_json(self) -> dict[str, Any]:
        truth = self.agreement and self.agreement.figures() | {"counts": asdict(self.agreement)}
        return {
            "file": self.file,
            "duration": self.duration,
            "score": self.score,
            "cry_seconds": self.cry_seconds,
            "minutes_per_hour": self.minutes_per_hour,
            "events": [
                {"start": event.start, "end": event.end, "score": event.score}
                | (vars(event.measures) if event.measures else {})
                for event in self.events
            ],
            "bouts": [vars(bout) for bout in self.bouts],
            "warnings": self.warnings,
            **({"truth": truth} if truth else {}),
            **({"outputs": self.outputs} if self.outputs else {}),
        }

    @classmethod
    def from_json(cls, line: dict[str, Any]) -> Self:
        def event(start: Seconds, end: Seconds, score: float, **measures: Any) -> Event:
            return Event(start, end, score, Measures(**measures) if measures else None)

        return cls(
            line["file"],
            line["duration"],
            line["score"],
            [event(**stored) for stored in line["events"]],
            [Bout(**stored) for stored in line["bouts"]],
            line["warnings"],
            Agreement(**line["truth"]["counts"]) if "truth" in line else None,
            line.get("outputs", []),
        )
