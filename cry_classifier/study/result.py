"""What the detector found in one recording of a study, and the file that keeps it."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from cry_classifier.annotations.annotation import Annotation, Provenance
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import CRY
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.units import Array, Seconds
from cry_classifier.inference.scores import Scores
from cry_classifier.study.recordings import StudyRecording

RESULT_FORMAT = 1
LEVELS = 255


@dataclass(frozen=True, eq=False)
class Result:
    """A recording's cries as arrays, so that thousands of days fit in memory."""

    recording: StudyRecording
    fingerprint: str
    """That of the file's `Source`."""
    digest: str
    """Of every byte of the file. Only copies share one."""
    duration: Seconds
    provenance: Provenance
    cries: Array
    """(cries, 2) seconds, in order."""
    cry_scores: Array
    pitches: Array
    """Each cry's median pitch in hertz, or NaN."""
    observed: Array
    """(spans, 2) seconds that have a signal."""
    warnings: list[str] = field(default_factory=list)
    saved_at: Path | None = None

    @property
    def file(self) -> str:
        return self.recording.name

    @classmethod
    def of(cls, recording: StudyRecording, found: Annotation, fingerprint: str) -> Self:
        """From cries that were found elsewhere, such as in a monitor's log."""
        assert found.provenance, "a result is a model's"
        return cls(
            recording, fingerprint, fingerprint, found.duration, found.provenance, **_arrays(found)
        )

    @classmethod
    def load(cls, path: Path, recording: StudyRecording) -> Self:
        with _opened(path) as (arrays, info):
            summary = Detection.from_json(info["summary"])
            return cls(
                recording,
                info["fingerprint"],
                info["digest"],
                summary.duration,
                summary.provenance,
                warnings=summary.warnings,
                saved_at=path,
                **{name: arrays[name] for name in ("cries", "cry_scores", "pitches", "observed")},
            )

    def frame_scores(self) -> Scores:
        """Every frame's score, read from the saved file, to the nearest 1/255."""
        if self.saved_at is None:
            raise UsageError(f"{self.file} has no frame scores: it was not made from audio.")
        with _opened(self.saved_at) as (arrays, info):
            values, extent = (arrays[name] / np.float32(LEVELS) for name in ("values", "extent"))
            summary = Detection.from_json(info["summary"])
            return Scores(values, extent, info["frame_seconds"], summary)


def result_bytes(found: Detection, scores: Scores, fingerprint: str, digest: str) -> bytes:
    """The file that `Result.load` reads."""
    info = {
        "format": RESULT_FORMAT,
        "fingerprint": fingerprint,
        "digest": digest,
        "frame_seconds": scores.frame_seconds,
        "summary": scores.summary.to_json() | {"file": "", "provenance": asdict(found.provenance)},
    }
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        info=np.frombuffer(json.dumps(info).encode(), np.uint8),
        values=np.rint(scores.values * LEVELS).astype(np.uint8),
        extent=np.rint(scores.extent * LEVELS).astype(np.uint8),
        **_arrays(found),
    )
    return buffer.getvalue()


def _arrays(found: Annotation) -> dict[str, Any]:
    cries = [event for event in found.events if event.label == CRY]
    pitches = [cry.measures and cry.measures.pitch_median for cry in cries]
    return {
        "cries": np.array([(cry.start, cry.end) for cry in cries], float).reshape(-1, 2),
        "cry_scores": np.array([cry.score for cry in cries], np.float32),
        "pitches": np.array([hertz or np.nan for hertz in pitches], np.float32),
        "observed": np.array(found.observed_spans, float).reshape(-1, 2),
    }


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            info = json.loads(arrays["info"].tobytes())
            if info["format"] > RESULT_FORMAT:
                raise UsageError(
                    f"{path} has format {info['format']}, and this release of cry reads up to "
                    f"{RESULT_FORMAT}. Upgrade cry to use it."
                )
            yield arrays, info
    except (OSError, BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"its saved result, {path}, is missing or damaged; give the recording itself"
        ) from error
