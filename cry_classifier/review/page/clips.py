"""The sound that the page plays: short stretches of the study's recordings, and of nothing else."""

import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError
from functools import lru_cache
from pathlib import Path

import numpy as np

from cry_classifier.audio.channels import at_peak, distinct, with_channels
from cry_classifier.audio.recording import wav_bytes
from cry_classifier.audio.seeking import SeekableRecording
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.parallel import abandon_when
from cry_classifier.common.units import Seconds
from cry_classifier.study.result import Result

RATE = 16000
MAX_CLIP: Seconds = 60.0
OPEN_FILES = 8


class Clips:
    """`results` are by fingerprint. Threads may share it."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self._results = results
        self._stamps = {key: _stamp(result.recording.path) for key, result in results.items()}
        self._opened = lru_cache(OPEN_FILES)(self._open)
        self.errors: dict[str, str] = {}
        """Why the last read of a recording failed."""
        self.stopping = threading.Event()

    def problem(self, recording: str) -> str | None:
        """Why this recording cannot be played now, as far as is known without reading it."""
        return self._change(recording) or self.errors.get(recording)

    def wav(self, recording: str, start: Seconds, end: Seconds) -> bytes:
        """Floats, so that a quiet room can be turned up. Beyond the recording there is silence."""
        if recording not in self._results:
            raise UsageError("This recording is not in the review.")
        result = self._results[recording]
        if not (start > -MAX_CLIP and start < result.duration and 0.01 < end - start <= MAX_CLIP):
            raise UsageError(f"Ask for up to {MAX_CLIP:.0f} s from within the recording.")
        if change := self._change(recording):
            raise InputError(f"{result.file}: {change}.")
        abandon_when(self.stopping)  # An odd file may be read from its start.
        try:
            samples = self._opened(recording).read(start, end, RATE)
        except (InputError, CancelledError) as error:
            self.errors[recording] = str(error) or "the server is stopping"
            raise InputError(f"{result.file}: {self.errors[recording]}.") from error
        self.errors.pop(recording, None)
        samples = samples[distinct(samples)]
        samples = with_channels(samples, min(len(samples), 2))
        return wav_bytes(at_peak(samples) if np.abs(samples).max() > 1 else samples, RATE, "FLOAT")

    def _change(self, recording: str) -> str | None:
        stamp = _stamp(self._results[recording].recording.path)
        if stamp is None:
            return "the file is missing"
        return None if stamp == self._stamps[recording] else "the file has changed since its scan"

    def _open(self, recording: str) -> SeekableRecording:
        result = self._results[recording]
        return SeekableRecording(result.recording.path, result.duration)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
