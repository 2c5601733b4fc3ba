"""The one type for labelled intervals, whether a model found them or a person marked them."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Self

import numpy as np

from cry_classifier.annotations.events import (
    CRY,
    DEFAULT_RULES,
    Bout,
    Event,
    EventRules,
    Measures,
    find_bouts,
)
from cry_classifier.annotations.spans import merged, total
from cry_classifier.common.units import Hertz, Seconds, Span

MEASURES = [column.name for column in fields(Measures)]
MIN_RATE_SECONDS: Seconds = 60.0


def minutes_per_hour(crying: Seconds, observed: Seconds) -> float | None:
    """None for under a minute: a memo that was made because of a cry says nothing of an hour."""
    return round(60 * crying / observed, 2) if observed >= MIN_RATE_SECONDS else None


@cache
def package_version() -> str:
    from importlib.metadata import version

    return version("cry-classifier")


@dataclass(frozen=True)
class Provenance:
    """What made a result."""

    model: str
    """The model's folder, or "bundled"."""
    digest: str
    """Identifies the model's contents, wherever it is kept."""
    rules: EventRules
    """With the threshold that was used."""
    version: str = field(default_factory=package_version)
    """The release of this package."""
    verifier: str | None = None
    """The second model whose opinion is blended into the scores."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**dict[str, Any](stored, rules=EventRules(**stored["rules"])))


@dataclass(frozen=True, kw_only=True)
class Annotation:
    """Labelled intervals in one recording. Times are seconds from its start."""

    events: list[Event] = field(default_factory=list)
    """In order of their starts."""
    duration: Seconds = 0.0
    observed: list[Span] | None = None
    """The spans that were looked at; None is all of it. Of other times, nothing is known."""
    file: str = ""
    recording_id: str = field(default="", compare=False)
    """Its name in RTTM, distinct within a batch. By default, the file's name without a suffix."""
    start_time: datetime | None = None
    """When the recording began."""
    child: str | None = None
    provenance: Provenance | None = None
    """None for a person's marks."""

    @classmethod
    def of_cries(cls, cries: Iterable[Span], **more: Any) -> Self:
        """From (start, end) pairs, and any other fields by name."""
        return cls(events=[Event(start, end) for start, end in sorted(cries)], **more)

    @property
    def cries(self) -> list[Span]:
        return self.spans(CRY)

    def spans(self, label: str) -> list[Span]:
        """The events with this label as (start, end), with overlapping ones joined."""
        return merged((event.start, event.end) for event in self.events if event.label == label)

    @property
    def bouts(self) -> list[Bout]:
        rules = self.provenance.rules if self.provenance else DEFAULT_RULES
        return self.bouts_within(rules.bout_gap)

    def bouts_within(self, gap: Seconds) -> list[Bout]:
        """The cries, grouped wherever they are at most `gap` apart."""
        return find_bouts(self.cries, gap)

    @property
    def cry_seconds(self) -> Seconds:
        return round(total(self.cries), 3)

    @property
    def pitch_median(self) -> Hertz | None:
        """The median of the cries' own median pitches, if any was measured and voiced."""
        measured = (e.measures.pitch_median for e in self.events if e.measures and e.label == CRY)
        voiced = [hertz for hertz in measured if hertz]
        return round(float(np.median(voiced)), 1) if voiced else None

    @property
    def observed_spans(self) -> list[Span]:
        return [(0.0, self.duration)] if self.observed is None else merged(self.observed)

    @property
    def observed_seconds(self) -> Seconds:
        return round(total(self.observed_spans), 3)

    @property
    def minutes_per_hour(self) -> float | None:
        """Minutes of crying in each hour that was observed, if at least a minute was."""
        return minutes_per_hour(self.cry_seconds, self.observed_seconds)

    def clock_time(self, time: Seconds) -> datetime | None:
        """The date and time of a moment in the recording, if its start is known."""
        start, elapsed = self.start_time, timedelta(seconds=time)
        if start is None or start.tzinfo is None:
            return start and start + elapsed
        # Adding in UTC keeps the answer right across a change to or from daylight saving.
        return (start.astimezone(UTC) + elapsed).astimezone(start.tzinfo)

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each event, as `pandas.DataFrame` takes them. Bouts count from 1."""
        bout_starts = [bout.start for bout in self.bouts]
        return [
            {
                "file": self.file,
                "child": self.child,
                "label": event.label,
                "bout": bisect_right(bout_starts, event.start) if event.label == CRY else None,
                "start": event.start,
                "end": event.end,
                "clock_time": self.clock_time(event.start),
                "score": event.score,
                **{name: getattr(event.measures, name, None) for name in MEASURES},
            }
            for event in self.events
        ]

    def to_json(self) -> dict[str, Any]:
        known = {
            "start_time": self.start_time and self.start_time.isoformat(),
            "child": self.child,
            "provenance": self.provenance and asdict(self.provenance),
        }
        return {
            "file": self.file,
            "duration": self.duration,
            "cry_seconds": self.cry_seconds,
            "observed_seconds": self.observed_seconds,
            "minutes_per_hour": self.minutes_per_hour,
            "events": [event.to_json() for event in self.events],
            "bouts": [vars(bout) for bout in self.bouts],
            "observed": self.observed and list(map(list, self.observed)),
            **{key: value for key, value in known.items() if value is not None},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], **more: Any) -> Self:
        observed, start, made_by = map(stored.get, ("observed", "start_time", "provenance"))
        return cls(
            events=[Event.from_json(event) for event in stored["events"]],
            duration=stored["duration"],
            observed=observed and [(first, last) for first, last in observed],
            file=stored["file"],
            start_time=datetime.fromisoformat(start) if start else None,
            child=stored.get("child"),
            provenance=Provenance.from_json(made_by) if made_by else None,
            **more,
        )
