"""Finding when there is crying, in files and folders of recordings or of their saved scores."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.annotations.truth import Truth
from cry_classifier.audio.files import audio_files_in, is_hidden
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.outputs import EARLIER, OutputFiles, Source
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.inference.detector import Detector, with_measures
from cry_classifier.inference.scores import SCORES_SUFFIX, Scores, read_source
from cry_classifier.jobs import batch
from cry_classifier.jobs.batch import Input
from cry_classifier.jobs.detect_outputs import Outputs, clips


def detect(
    paths: AnyPath | Iterable[AnyPath],
    *,
    model: AnyPath | None = None,
    verifier: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
    measure: bool = False,
    truth: Truth | None = None,
    outputs: Outputs | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Iterator[Detection | Failure]:
    """Yield the cries of each file, and of each audio file below each folder, in order.

    A NAME.scores file, or a folder with such files and no audio, stands for its recordings.
    `verifier` is as for `Detector.load`.
    `measure` adds pitch and level. `truth` scores the result against marks or a review.
    `shard=(i, n)` takes the i-th of n even shares of the files.
    """
    detector = Detector.load(model, verifier)
    inputs = batch.find_inputs(paths, _audio_or_scores_in)
    files = [item for item in inputs if isinstance(item, Input)]
    sources = _sources_of_scores(files) if truth or outputs else {}
    if truth:
        from cry_classifier.annotations.review_truth import of_its_kind

        truth, saved = of_its_kind(truth), _by_recording(sources.values())
        audio = [item.path for item in files if not _holds_scores(item)]
        truth = truth.covering([*audio, *saved], saved, needs_cries=True)
    ids = batch.recording_ids(map(_recording_name, files))
    inputs = batch.in_shard(inputs, shard)
    if outputs:
        outputs = replace(outputs, folder=batch.output_folder(outputs.folder, inputs))
    threads = batch.threads_a_file(jobs, inputs)
    # The job is copied to worker processes, so it holds only the ids that are not bare names.
    longer_ids = {name: text for name, text in ids.items() if text != name.stem}
    rivals = _scores_with_rivals(files, sources)
    job = _Job(detector, bool(model), rules, measure, truth, outputs, longer_ids, rivals, threads)
    return batch.run_batch(job, inputs, jobs, "Detecting")


def _audio_or_scores_in(folder: Path) -> list[Path]:
    def is_current(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        return not (EARLIER in parts or any(map(is_hidden, parts)))

    audio = list(audio_files_in(folder))
    return audio or sorted(filter(is_current, folder.rglob(f"*{SCORES_SUFFIX}")))


def _holds_scores(item: Input) -> bool:
    return item.path.suffix == SCORES_SUFFIX


def _recording_name(item: Input) -> Path:
    return item.output_name.with_suffix("") if _holds_scores(item) else item.output_name


def _source(item: Input) -> Source:
    """The recording that an input is, or holds the scores of."""
    if not _holds_scores(item):
        return Source.of(item.path)
    return read_source(item.path) or replace(
        Source.of(item.path), path=str(item.path.with_suffix(""))
    )


def _sources_of_scores(files: list[Input]) -> dict[Path, Source]:
    """By each input's output name."""
    sources = {}
    for item in filter(_holds_scores, files):
        with suppress(InputError):  # It is reported when its turn comes.
            sources[item.output_name] = _source(item)
    return sources


def _by_recording(sources: Iterable[Source]) -> dict[Path, Source]:
    """Marks are found by a recording's path, so two recordings must not share one."""
    by_path: dict[Path, Source] = {}
    for source in sources:
        if by_path.setdefault(Path(source.path), source) != source:
            raise UsageError(
                f"These scores are of different recordings that were each at {source.path}. "
                "Compare each with its own marks, in a command of its own."
            )
    return by_path


def _scores_with_rivals(files: list[Input], sources: dict[Path, Source]) -> set[Path]:
    """The output names of the scores whose recording another input stands for too."""
    if not sources:
        return set()
    recordings = {item.output_name: os.path.realpath(item.path) for item in files}
    recordings |= {name: os.path.realpath(source.path) for name, source in sources.items()}
    uses = Counter(recordings.values())
    return {name for name in sources if uses[recordings[name]] > 1}


@dataclass(frozen=True)
class _Job:
    detector: Detector
    model_was_named: bool
    rules: EventRules
    measure: bool
    truth: Truth | None
    outputs: Outputs | None
    ids: dict[Path, str]
    rivals: set[Path]
    threads: int

    def __call__(self, item: Input) -> Detection:
        if not (item.path.is_file() and (self.truth or self.outputs)):
            return self._detect(item, Recording(item.path))[0]
        source = _source(item)
        marks = self.truth.marks_of(Path(source.path), source) if self.truth else None
        if not self.outputs or item.is_repeat:
            found, _ = self._detect(item, Recording(item.path))
            return _scored(self._with_learned(found, item, source), marks)

        has_rival = item.output_name in self.rivals
        owner = Source.of(item.path) if has_rival else source
        files = item.output_files(Path(self.outputs.folder), "detect", owner)
        if has_rival:
            files.notes.append(
                f"another input is of {source.path} too, so the outputs are named after the scores"
            )
        settings = self._settings(item, marks, files)
        if done := files.finished(settings):
            found = replace(Detection.from_json(done), recording_id=self._id(item, files))
        else:
            outputs, recording = self.outputs.and_earlier(files.existing), Recording(item.path)
            found, scores = self._detect(item, recording, outputs.scores)
            found = _scored(self._with_learned(found, item, source), marks)
            found, to_save = replace(found, recording_id=self._id(item, files)), None
            if scores and not has_rival:
                summary = replace(scores.summary, learned=found.learned)
                to_save = replace(scores, summary=summary, source=source)
            contents = outputs.contents(found, marks, to_save)
            if outputs.clips and not _holds_scores(item):
                contents = chain(contents, clips(found, recording, files))
            files.write(contents, settings, found.to_json())
        written = list(map(str, files.existing.values()))
        return replace(found, outputs=written, warnings=found.warnings + files.notes)

    def _detect(
        self, item: Input, recording: Recording, keep_scores: bool = False
    ) -> tuple[Detection, Scores | None]:
        scores = None
        if _holds_scores(item):
            scores = self._saved_scores(item)
        elif keep_scores:
            scores = self.detector.score_recording(recording, self.threads)
            scores = replace(scores, summary=replace(scores.summary, file=item.file))
        if scores:
            found = scores.detection(self.rules)
        else:
            found = self.detector.detect_recording(recording, self.rules, self.threads)
        if self.measure:
            found = with_measures(found, recording, self.threads)
        return replace(found, file=found.file or item.file, recording_id=self._id(item)), scores

    def _with_learned(self, found: Detection, item: Input, source: Source) -> Detection:
        """Saved scores have this from when they were made, unless that was by release 0.3."""
        if found.learned or found.provenance.digest != self.detector.folder.digest:
            return found
        audio = None if _holds_scores(item) else item.path
        return replace(found, learned=self.detector.learned_from(source.fingerprint, audio))

    def _saved_scores(self, item: Input) -> Scores:
        if self.measure or (self.outputs and self.outputs.clips):
            raise InputError("pitch and clips need the audio; give the recording itself")
        scores = Scores.load(item.path)
        made_by = scores.summary.provenance
        if self.model_was_named and made_by.digest != self.detector.folder.digest:
            raise InputError(
                f"another model made these scores ({made_by.model}); give the recording itself"
            )
        if self.detector.verifier and not made_by.verifier:
            raise InputError("the verifier needs the audio; give the recording itself")
        return scores

    def _id(self, item: Input, files: OutputFiles | None = None) -> str:
        name = _recording_name(item)
        if files and len(files.name.parts) > len(name.parts):  # An earlier run has the short one.
            return (files.name.parent / name.stem).as_posix()
        return self.ids.get(name, name.stem)

    def _settings(self, item: Input, marks: Annotation | None, files: OutputFiles) -> str:
        """A digest of everything that the outputs depend on."""
        status = item.path.stat()
        return short_digest(
            (item.file, status.st_size, status.st_mtime_ns, status.st_ctime_ns),
            (asdict(self.detector.provenance(self.rules)), self.measure, repr(marks)),
            (repr(self.outputs), self._id(item, files)),
        )


def _scored(found: Detection, marks: Annotation | None) -> Detection:
    if marks is None:
        return found
    warnings = found.warnings
    if any(start >= found.duration for start, _ in marks.cries):
        warnings = [*warnings, "marked cries past its end were left out; are they this file's?"]
    return replace(found, agreement=Agreement.between(found, marks), warnings=warnings)
