"""A recording's frame scores, which can be saved and turned into cries under any rules."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import DEFAULT_RULES, Event, EventFinder, EventRules
from cry_classifier.common.errors import InputError
from cry_classifier.common.outputs import Source
from cry_classifier.common.storage import write_file
from cry_classifier.common.units import AnyPath, Array, Seconds

SCORES_FORMAT = 1
SCORES_SUFFIX = ".scores"
METADATA_KEY = "cry-scores"


@dataclass(frozen=True, eq=False)
class Scores:
    """The detector's outputs for every frame. With several channels, each takes the highest."""

    values: Array
    """How surely there is crying at each frame, from 0 to 1."""
    extent: Array
    """A second output, from 0 to 1, that places the start and end of each cry."""
    frame_seconds: Seconds
    summary: Detection
    """A detection without events: the file, its duration and score, and the model."""
    source: Source | None = None
    """The recording's file, if they were saved by `detect`."""

    @property
    def times(self) -> Array:
        """The start of each frame, in seconds."""
        return np.arange(len(self.values)) * self.frame_seconds

    def events(self, rules: EventRules = DEFAULT_RULES) -> list[Event]:
        return self.detection(rules).events

    def detection(self, rules: EventRules = DEFAULT_RULES) -> Detection:
        """What `Detector.detect` gives for the same audio and rules."""
        provenance = self.summary.provenance
        rules = rules.or_threshold(provenance.rules.threshold)
        finder = EventFinder(rules, self.frame_seconds)
        events = finder.push(self.extent, self.values) + finder.finish(self.summary.duration)
        return replace(self.summary, events=events, provenance=replace(provenance, rules=rules))

    def save(self, path: AnyPath) -> None:
        """Write a file that `Scores.load` and, if it is named NAME.scores, `cry detect` read."""
        write_file(Path(path), self.to_bytes())

    def to_bytes(self) -> bytes:
        info = {
            "format": SCORES_FORMAT,
            "frame_seconds": self.frame_seconds,
            "summary": self.summary.to_json(),
            "source": self.source and asdict(self.source),
        }
        arrays = {"values": self.values, "extent": self.extent}
        return safetensors.numpy.save(arrays, {METADATA_KEY: json.dumps(info)})

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        with _opened(path) as (file, info):
            values, extent = file.get_tensor("values"), file.get_tensor("extent")
            if not (values.ndim == 1 and values.shape == extent.shape):
                raise ValueError("the arrays do not fit together")
            summary = Detection.from_json(info["summary"])
            return cls(values, extent, float(info["frame_seconds"]), summary, _source(info))


def read_source(path: AnyPath) -> Source | None:
    """The `source` of saved scores, without reading the scores."""
    with _opened(path) as (_, info):
        return _source(info)


def _source(info: dict[str, Any]) -> Source | None:
    return Source(**info["source"]) if info["source"] else None


@contextmanager
def _opened(path: AnyPath) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            info = json.loads(file.metadata()[METADATA_KEY])
            if info["format"] > SCORES_FORMAT:
                raise InputError(
                    f"{path} has format {info['format']}, and this release of cry reads up to "
                    f"{SCORES_FORMAT}. Upgrade cry to use it."
                )
            yield file, info
    except OSError as error:
        raise InputError(f"Cannot read {path}. Check the path.") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} does not hold whole scores. Save them again with `cry detect --scores`."
        ) from error
