"""Finding when there is crying, in recordings of any length."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.annotations.formats import FORMATS
from cry_classifier.annotations.intervals import Truth
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.files import GENERATED_MARK
from cry_classifier.audio.recording import Recording, wav_bytes
from cry_classifier.common.errors import Failure, UsageError
from cry_classifier.common.storage import read_json, short_digest, write_beside, write_json
from cry_classifier.common.units import AnyPath, Seconds, Span
from cry_classifier.inference.detector import Detector, with_measures
from cry_classifier.jobs.batch import (
    DEFAULT_OUT,
    Input,
    find_inputs,
    in_shard,
    run_batch,
    threads_a_file,
)

JOURNAL = ".cry-journal"
CLIP_MARGIN: Seconds = 0.2


@dataclass(frozen=True)
class Outputs:
    """Files to write for each recording. An interrupted batch goes on where it stopped."""

    folder: AnyPath = DEFAULT_OUT
    formats: Sequence[str] = ("json",)
    """Any of json, csv, audacity, textgrid and rttm."""
    plot: bool = False
    clips: bool = False
    """Whether to cut each cry out as a WAV file."""

    def __post_init__(self) -> None:
        if unknown := set(self.formats) - FORMATS.keys():
            raise UsageError(f"Unknown format {unknown.pop()!r}. Use: {', '.join(FORMATS)}.")


def detect(
    paths: AnyPath | Iterable[AnyPath],
    *,
    model: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
    measure: bool = False,
    truth: Truth | None = None,
    outputs: Outputs | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Iterator[Detection | Failure]:
    """Yield the cries of each file, and of each audio file below each folder, in order.

    `measure` adds pitch and level. `truth` scores the result against marked intervals.
    `shard=(i, n)` takes the i-th of n even shares of the files.
    """
    detector, inputs = Detector.load(model), find_inputs(paths)
    if truth:
        truth = truth.covering([item.path for item in inputs if isinstance(item, Input)])
    if outputs:
        outputs = replace(outputs, folder=Path(outputs.folder).absolute())
    inputs = in_shard(inputs, shard)
    job = _Job(detector, rules, measure, truth, outputs, threads_a_file(jobs, inputs))
    return run_batch(job, inputs, jobs, "Detecting")


@dataclass(frozen=True)
class _Job:
    detector: Detector
    rules: EventRules
    measure: bool
    truth: Truth | None
    outputs: Outputs | None
    threads: int

    def __call__(self, item: Input) -> Detection:
        marked = self.truth.cries_of(item.path) if self.truth and item.path.is_file() else None
        entry = self._journal_entry(item, marked)
        with suppress(OSError, ValueError, KeyError, TypeError):
            done = Detection.from_json(read_json(entry)) if entry else None
            if done and all(Path(output).exists() for output in done.outputs):
                return done

        recording = Recording(item.path)
        found = self.detector.detect_recording(recording, self.rules, self.threads)
        found = replace(found, file=item.file)
        if self.measure:
            found = with_measures(found, recording, self.threads)
        if marked is not None:
            found = _scored(found, marked)
        if self.outputs and entry:
            written = _write_outputs(found, marked, recording, item, self.outputs)
            found = replace(found, outputs=list(map(str, written)))
            write_json(entry, found.to_json())
        return found

    def _journal_entry(self, item: Input, marked: list[Span] | None) -> Path | None:
        """Named by everything that the result depends on, so that a stale one is never found."""
        if not (self.outputs and item.path.is_file()):
            return None
        status = item.path.stat()
        audio = (item.file, str(item.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        settings = (self.detector.folder.digest, asdict(self.rules), self.measure, marked)
        outputs = (repr(self.outputs), str(item.output_name))
        return Path(self.outputs.folder, JOURNAL, f"{short_digest(audio, settings, outputs)}.json")


def _scored(found: Detection, marked: list[Span]) -> Detection:
    warnings = found.warnings
    if marked and marked[-1][0] >= found.duration:
        warnings = [*warnings, "marked cries past its end were left out; are they this file's?"]
    agreement = Agreement.between(found, Annotation.of_cries(marked))
    return replace(found, agreement=agreement, warnings=warnings)


def _write_outputs(
    found: Detection, marked: list[Span] | None, recording: Recording, item: Input, outputs: Outputs
) -> Iterator[Path]:
    folder = Path(outputs.folder)
    for form in (FORMATS[name] for name in outputs.formats):
        yield write_beside(item.output(folder, form.suffix), form.header + form.render(found))
    if outputs.plot:
        from cry_classifier.jobs.timeline import timeline_png

        yield write_beside(item.output(folder, ".timeline.png"), timeline_png(found, marked))
    if outputs.clips and found.events:
        clips, rate = item.output(folder, ".cries"), recording.rate
        clips.mkdir(parents=True, exist_ok=True)
        (clips / GENERATED_MARK).touch()
        ranges = [
            (
                max(round((event.start - CLIP_MARGIN) * rate), 0),
                round((event.end + CLIP_MARGIN) * rate),
            )
            for event in found.events
        ]
        for event, samples in zip(found.events, excerpts(recording.blocks(), ranges), strict=True):
            name = f"{event.start:09.2f}-{event.end:09.2f}.wav"
            yield write_beside(clips / name, wav_bytes(samples, rate, "PCM_24"))
