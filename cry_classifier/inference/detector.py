"""The cry detector, on arrays, recordings of any length and live streams."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import DEFAULT_RULES, Event, EventFinder, EventRules
from cry_classifier.audio.arrays import ArrayRecording, checked_rate
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.dead_air import DeadAirFinder
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.resampling import Resampler, resample
from cry_classifier.audio.sketch import Sketches
from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath, Array, Samples, Seconds
from cry_classifier.features import pitch
from cry_classifier.inference import yamnet
from cry_classifier.inference.frame_scoring import (
    DetectorInfo,
    FrameScores,
    frame_stream,
    score_frames,
)
from cry_classifier.inference.model_folder import BUNDLED, LEARNED_FILE, ModelFolder
from cry_classifier.inference.scores import Scores
from cry_classifier.inference.stream import Stream
from cry_classifier.inference.verifier import VerifiedStream, Verifier
from cry_classifier.inference.yamnet import Yamnet


@dataclass(frozen=True)
class Detector:
    """Finds when there is crying. It can be given wherever a model folder is taken.

    Audio is (samples,), (channels, samples) or (samples, channels), as floats or integer PCM.
    """

    folder: ModelFolder
    info: DetectorInfo
    verifier: Yamnet | None = None

    @classmethod
    def load(cls, model: AnyPath | None = None, verifier: AnyPath | None = None) -> Self:
        """Open a model folder or a run that holds one, or by default the bundled detector.

        `verifier` is "yamnet", or the path of its file, to have YAMNet check each candidate.
        """
        if not isinstance(model, cls):
            folder = ModelFolder.open(model or BUNDLED, "detector")
            folder.load_network()
            model = cls(folder, folder.info(DetectorInfo))
        return model if verifier is None else replace(model, verifier=Yamnet.load(verifier))

    def __fspath__(self) -> str:
        return str(self.folder.path)

    def __repr__(self) -> str:
        verifier = f", verifier={str(self.verifier.path)!r}" if self.verifier else ""
        return f"Detector.load({self.folder.name!r}{verifier})"

    @property
    def rate(self) -> int:
        """The sample rate that the network works at. Other rates are resampled."""
        return self.folder.front_end.rate

    @property
    def top_hz(self) -> float:
        """The highest frequency that it uses, which allows a cheaper resampling filter."""
        front_end = self.folder.front_end
        top_bin = np.flatnonzero(front_end.filters.any(axis=1))[-1]
        return float(top_bin * self.rate / len(front_end.window))

    @property
    def frame_seconds(self) -> Seconds:
        return self.folder.front_end.frame_seconds

    @cached_property
    def learned(self) -> frozenset[str]:
        """Fingerprints and sketches of what it, or a model that it began as, learned from."""
        has_record = LEARNED_FILE in self.folder.index["files"]
        return frozenset(json.loads(self.folder.read(LEARNED_FILE)) if has_record else ())

    def learned_from(self, fingerprint: str, audio: AnyPath | None = None) -> bool:
        """Whether figures on the file with this `Source.fingerprint` flatter the model.

        Given its path as `audio`, a converted copy is known too.
        """
        if fingerprint in self.learned:
            return True
        return audio is not None and self._sketches.know(Recording(audio))

    @cached_property
    def _sketches(self) -> Sketches:
        return Sketches(self.learned)

    def detect(
        self,
        audio: ArrayLike,
        rate: int,
        rules: EventRules = DEFAULT_RULES,
        *,
        measure: bool = False,
        threads: int = 1,
    ) -> Detection:
        """The cries in an array. `measure` adds each one's pitch and level."""
        recording = ArrayRecording(audio, rate)
        found = self.detect_recording(recording, rules, threads)
        return with_measures(found, recording, threads) if measure else found

    def scores(self, audio: ArrayLike, rate: int, *, threads: int = 1) -> Scores:
        """Every frame's score, from which cries can be found under any rules."""
        return self.score_recording(ArrayRecording(audio, rate), threads)

    def stream(self, rate: int, rules: EventRules = DEFAULT_RULES, after: Seconds = 0.0) -> Stream:
        """A stream to push live audio to. A bout starts once it holds `after` s of crying."""
        if rules.weak_gap:
            raise UsageError(
                "A stream cannot wait to see if a weak cry counts. Leave out weak_gap."
            )
        provenance = self.provenance(rules)
        frames = frame_stream(self.folder, self.info)
        if verifier := self._start_verifier():
            resampler = Resampler(yamnet.RATE, self.rate, self.top_hz)
            frames = VerifiedStream(frames, verifier, resampler)
        return Stream(
            frames,
            EventFinder(provenance.rules, self.frame_seconds),
            Resampler(checked_rate(rate), *self._band),
            provenance,
            after,
        )

    def provenance(self, rules: EventRules = DEFAULT_RULES) -> Provenance:
        rules = rules.or_threshold(self.info.threshold)
        verifier = yamnet.NAME if self.verifier else None
        return Provenance(self.folder.name, self.folder.digest, rules, verifier=verifier)

    def detect_recording(
        self, recording: Recording, rules: EventRules = DEFAULT_RULES, threads: int = 1
    ) -> Detection:
        """Like `detect`, in flat memory: scores are dropped as soon as they are used."""
        provenance = self.provenance(rules)
        finder = EventFinder(provenance.rules, self.frame_seconds)
        events: list[Event] = []
        summary = self._scan(recording, lambda *part: events.extend(finder.push(*part)), threads)
        events += finder.finish(summary.duration)
        return replace(summary, events=events, provenance=provenance)

    def score_recording(self, recording: Recording, threads: int = 1) -> Scores:
        parts = [np.zeros((2, 0), np.float32)]
        summary = self._scan(recording, lambda *part: parts.append(np.stack(part)), threads)
        extent, values = np.concatenate(parts, axis=1)
        return Scores(values, extent, self.frame_seconds, summary)

    @property
    def _band(self) -> tuple[int, float]:
        """The rate to read audio at, and the highest frequency that is used."""
        return (yamnet.RATE, yamnet.TOP_HZ) if self.verifier else (self.rate, self.top_hz)

    def _start_verifier(self) -> Verifier | None:
        if not self.verifier:
            return None
        info = self.info
        ahead = info.cascade.delay_frames if info.cascade else info.future_frames
        return Verifier(self.verifier, info.threshold, self.frame_seconds, ahead)

    def _frames(self, blocks: Iterator[Samples], threads: int) -> Iterator[FrameScores]:
        if not (verifier := self._start_verifier()):
            return score_frames(self.folder, self.info, blocks, threads)
        blocks = resample(map(verifier.keep, blocks), yamnet.RATE, self.rate, self.top_hz)
        return map(verifier.verify, score_frames(self.folder, self.info, blocks, threads))

    def _scan(
        self, recording: Recording, take: Callable[[Array, Array], None], threads: int
    ) -> Detection:
        """Pass each run of frames' extent and score to `take`. Returns all but the events."""
        dead_air = DeadAirFinder(self._band[0])

        def blocks() -> Iterator[Samples]:
            for block in recording.blocks(*self._band):
                dead_air.push(block)
                yield block

        highest, by_channel = 0.0, np.zeros(1)
        for part in self._frames(blocks(), threads):
            take(part.extent.max(axis=0), part.score.max(axis=0))
            highest = max(highest, float(part.score.max()))
            by_channel = by_channel + np.square(part.score).sum(axis=1)
        duration = round(recording.duration, 3)
        return Detection(
            duration=duration,
            observed=dead_air.finish(duration),
            provenance=self.provenance(),
            score=round(highest, 4),
            channel=int(by_channel.argmax()),
            warnings=sorted(recording.notes),
        )


def with_measures(found: Detection, recording: Recording, threads: int = 1) -> Detection:
    """Add each cry's pitch and level, from the channel with the most crying."""
    if not found.events:
        return found
    ranges = [(round(e.start * pitch.RATE), round(e.end * pitch.RATE)) for e in found.events]
    channel = (block[found.channel] for block in recording.blocks(pitch.RATE))
    return with_measures_of(found, excerpts(channel, ranges), threads)


def with_measures_of(found: Detection, cries: Iterable[Samples], threads: int = 1) -> Detection:
    """The same, from each cry's own samples at `pitch.RATE`."""
    measured = zip(found.events, pitch.measure(cries, threads), strict=True)
    return replace(found, events=[replace(event, measures=m) for event, m in measured])
