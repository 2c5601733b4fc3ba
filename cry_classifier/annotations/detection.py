"""What the detector finds in one recording."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation, Provenance


@dataclass(frozen=True, kw_only=True)
class Detection(Annotation):
    """An annotation that a model made. Dead audio is left out of its `observed` spans."""

    provenance: Provenance
    score: float
    """Ranks how surely the recording holds a cry, whether or not any reached the threshold."""
    channel: int = 0
    """The channel with the most crying."""
    warnings: list[str] = field(default_factory=list)
    agreement: Agreement | None = None
    """How well it agrees with a person's marks, if any were given."""
    learned: bool = False
    """Whether the model learned from this audio, which makes its agreement too good.

    `detect` looks this up when it is given a truth or outputs.
    """
    outputs: list[str] = field(default_factory=list)
    """The files that were written for it."""

    def to_json(self) -> dict[str, Any]:
        truth = self.agreement and self.agreement.figures() | {"counts": asdict(self.agreement)}
        return {
            "file": self.file,
            "duration": self.duration,
            "score": self.score,
            **super().to_json(),
            "channel": self.channel,
            "warnings": self.warnings,
            **({"learned": self.learned} if truth or self.learned else {}),
            **({"truth": truth} if truth else {}),
            **({"outputs": self.outputs} if self.outputs else {}),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], **more: Any) -> Self:
        return super().from_json(
            stored,
            score=stored["score"],
            channel=stored["channel"],
            warnings=stored["warnings"],
            agreement=Agreement(**stored["truth"]["counts"]) if "truth" in stored else None,
            learned=stored.get("learned", False),
            outputs=stored.get("outputs", []),
            **more,
        )
