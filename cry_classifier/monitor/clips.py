"""A short WAV file of each alert, in a folder that is kept below a size."""

import io
import logging
import re
import wave
from collections import deque
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from cry_classifier.common.storage import write_file
from cry_classifier.common.text import slug
from cry_classifier.common.units import Array, Samples, Seconds
from cry_classifier.monitor.outlet import Outlet

log = logging.getLogger(__name__)

BEFORE: Seconds = 5.0
"""A clip starts this long before its bout, but at most `MAX_BEFORE` before the alert."""
MAX_BEFORE: Seconds = 20.0
AFTER: Seconds = 10.0
STAMP = "%Y-%m-%dT%H-%M-%S%z"
MAX_UNWRITTEN = 8
CLOSE_WITHIN: Seconds = 10.0


@dataclass
class _Clip:
    at: datetime
    rate: int
    frames: list[Array]
    wanted: int
    """Samples still to come."""


class Clips:
    def __init__(self, folder: Path, name: str, max_bytes: float) -> None:
        self._folder, self._stem, self._max_bytes = folder, slug(name), max_bytes
        self._own = re.compile(rf"{self._stem}-(\d{{4}}-[\d-]+T[\d+-]+)\.alert\.wav")
        self._recent: deque[Array] = deque()
        self._recent_samples, self._rate = 0, 0
        self._open: list[_Clip] = []
        self._disk = Outlet("the clips", self._save, MAX_UNWRITTEN)

    def add(self, samples: Samples, rate: int) -> None:
        """Take the next sound. Between calls of `cut`, its rate and channels stay the same."""
        frames = np.clip(samples.T * 2**15, -(2**15), 2**15 - 1).astype("<i2", order="C")
        self._rate = rate
        self._recent.append(frames)
        self._recent_samples += len(frames)
        while self._recent_samples - len(self._recent[0]) >= MAX_BEFORE * rate:
            self._recent_samples -= len(self._recent.popleft())
        for clip in self._open:
            clip.frames.append(frames[: clip.wanted])
            clip.wanted -= len(clip.frames[-1])
        while self._open and not self._open[0].wanted:
            self._disk.put(self._open.pop(0))

    def keep(self, at: datetime, since: Seconds) -> None:
        """Start a clip of the bout that began at `at`, which is `since` seconds of sound ago."""
        spare = self._recent_samples - round(min(since + BEFORE, MAX_BEFORE) * self._rate)
        frames = []
        for each in self._recent:  # Sharing these, and not joining them, saves megabytes.
            if spare < len(each):
                frames.append(each[max(spare, 0) :])
            spare -= len(each)
        self._open.append(_Clip(at, self._rate, frames, round(AFTER * self._rate)))

    def cut(self) -> None:
        """The sound broke off, so open clips end here."""
        for clip in self._open:
            self._disk.put(clip)
        self._open, self._recent, self._recent_samples = [], deque(), 0

    def close(self) -> bool:
        """Whether every clip was written."""
        self.cut()
        return self._disk.close(CLOSE_WITHIN) and not self._disk.error

    def _save(self, clip: _Clip) -> None:
        with wave.open(content := io.BytesIO(), "wb") as file:
            file.setparams((clip.frames[0].shape[1], 2, clip.rate, 0, "NONE", ""))
            for frames in clip.frames:
                file.writeframesraw(frames.tobytes())
        if (room := self._max_bytes - content.tell()) < 0:
            log.warning("A clip was not kept, since it is larger than the limit for all clips.")
            return
        self._shrink_to(room)
        path = self._folder / f"{self._stem}-{clip.at:{STAMP}}.alert.wav"
        # With a fixed name, what a power cut leaves unfinished is written over by the next clip.
        write_file(path, content.getvalue(), self._folder / f".{self._stem}.alert.partial")

    def _shrink_to(self, size: float) -> None:
        """Delete this monitor's oldest clips. A clip that someone renamed is theirs."""
        own = sorted(path for path in self._folder.glob("*.wav") if self._own.fullmatch(path.name))
        sizes = [path.stat().st_size for path in own]
        excess = sum(sizes) - size
        for path, taken in zip(own, sizes, strict=True):
            if excess <= 0:
                return
            path.unlink(missing_ok=True)
            excess -= taken
