"""Each recording's result, decoding only the audio that has none saved."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import Failure, InputError
from cry_classifier.common.outputs import Source
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import file_digest, write_file
from cry_classifier.common.units import AnyPath
from cry_classifier.features import pitch
from cry_classifier.inference.detector import Detector, with_measures_of
from cry_classifier.jobs.batch import threads_a_file
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result, result_bytes
from cry_classifier.study.store import Store, file_stamp, result_name

__all__ = ["Result", "results_of"]
log = logging.getLogger(__name__)
DIGEST_DIGITS = 24
WEAK_GAP = 30.0  # chosen on the validation days of benchmarks/diary.py


def study_rules(rules: EventRules) -> EventRules:
    """The model's threshold guards against false alarms, and alone it would count too few minutes.

    So a study counts weak cries among sure ones too, unless it names a threshold.
    """
    return rules if rules.threshold or rules.weak_gap else replace(rules, weak_gap=WEAK_GAP)


def results_of(
    recordings: Iterable[StudyRecording | Failure],
    detector: Detector,
    rules: EventRules = DEFAULT_RULES,
    folder: AnyPath | None = None,
    jobs: int | None = None,
) -> Iterator[Result | Failure]:
    """Yield a result for each recording, in order. Failures are passed on.

    Results are saved below `folder`, an output folder, or else in the user's cache.
    """
    rules = study_rules(rules)
    items, store, made_by = list(recordings), Store.open(folder), detector.provenance(rules)
    known = [_saved_name(item, store, made_by) for item in items]
    unknown = [
        item
        for item, name in zip(items, known, strict=True)
        if isinstance(item, StudyRecording) and not name
    ]
    job = _Job(detector, rules, store, threads_a_file(jobs, unknown))
    # Workers pass back only names, so results never pile up in memory.
    names = parallel_map(job, unknown, jobs)
    for item, name in track(zip(items, known, strict=True), "Detecting", len(items)):
        yield item if isinstance(item, Failure) else job.load(item, name or next(names))
    next(names, None)  # Lets the workers shut down.


def _saved_name(item: StudyRecording | Failure, store: Store, made_by: Provenance) -> str | None:
    """The name of its result, if the file is unchanged since that was saved."""
    if isinstance(item, StudyRecording):
        with suppress(OSError, ValueError):  # It is reported when its turn comes.
            digest = store.digest_of(file_stamp(item.path))
            if digest and store.has(name := result_name(digest, made_by)):
                return name
    return None


@dataclass(frozen=True)
class _Job:
    detector: Detector
    rules: EventRules
    store: Store
    threads: int

    def __call__(self, recording: StudyRecording) -> str | Failure:
        """Make sure that the recording has a saved result, and return its name."""
        try:
            stamp, digest = _identify(recording.path)
            name = result_name(digest, self.detector.provenance(self.rules))
            if not self.store.has(name):
                write_file(self.store.path(name), self._decode(recording.path, digest))
        except InputError as error:
            return Failure(recording.typed or str(recording.path), str(error))
        self.store.note_digest(stamp, digest)
        return name

    def load(self, recording: StudyRecording, name: str | Failure) -> Result | Failure:
        if isinstance(name, Failure):
            return name
        try:
            return Result.load(self.store.path(name), recording)
        except InputError:
            log.warning("The saved result of %s is damaged, so it is made again", recording.name)
            self.store.discard(name)
        again = self(recording)
        return (
            again if isinstance(again, Failure) else Result.load(self.store.path(again), recording)
        )

    def _decode(self, path: Path, digest: str) -> bytes:
        from cry_classifier.audio.seeking import SeekableRecording

        scores = self.detector.score_recording(Recording(path), self.threads)
        found = scores.detection(self.rules)
        # Crying is a small part of a night, so seeking to it saves a second decoding of the whole.
        with closing(SeekableRecording(path, found.duration)) as audio:
            cries = audio.read_each(((cry.start, cry.end) for cry in found.events), pitch.RATE)
            channel = (samples[min(found.channel, len(samples) - 1)] for samples in cries)
            found = with_measures_of(found, channel, self.threads)
        return result_bytes(found, scores, Source.of(path).fingerprint, digest)


def _identify(path: Path) -> tuple[str, str]:
    """Every byte counts: muting a private remark changes neither a file's size nor much of it."""
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file; for a stream, use `cry listen -`")
    try:
        return file_stamp(path), file_digest(path)[:DIGEST_DIGITS]
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror}); check the path") from error
