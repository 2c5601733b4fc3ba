"""The files that `detect` writes for each recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.formats import FORMATS
from cry_classifier.annotations.scored_csv import formats_for
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.recording import Recording, wav_bytes
from cry_classifier.common.errors import UsageError
from cry_classifier.common.outputs import OutputFiles
from cry_classifier.common.storage import GENERATED_MARK, as_bytes
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.inference.scores import SCORES_SUFFIX, Scores
from cry_classifier.jobs.batch import DEFAULT_OUT

PLOT_SUFFIX, CLIPS_SUFFIX = ".timeline.png", ".cries"
CLIP_MARGIN: Seconds = 0.2


@dataclass(frozen=True)
class Outputs:
    """Files to write for each recording. An interrupted batch goes on where it stopped."""

    folder: AnyPath = DEFAULT_OUT
    formats: Sequence[str] = ("json",)
    """Any of json, csv, audacity, textgrid, rttm, elan and raven."""
    plot: bool = False
    clips: bool = False
    """Whether to cut each cry out as a WAV file."""
    scores: bool = False
    """Whether to save every frame's score, so that other rules can be tried without the audio."""

    def __post_init__(self) -> None:
        if isinstance(self.formats, str):
            object.__setattr__(self, "formats", [self.formats])
        if unknown := set(self.formats) - FORMATS.keys():
            raise UsageError(f"Unknown format {unknown.pop()!r}. Use: {', '.join(FORMATS)}.")

    def and_earlier(self, suffixes: Iterable[str]) -> Self:
        """With the kinds of file that an earlier run wrote, so that none of them goes stale."""
        earlier = set(suffixes)
        formats = (name for name, form in FORMATS.items() if form.suffix in earlier)
        return replace(
            self,
            formats=list(dict.fromkeys([*self.formats, *formats])),
            plot=self.plot or PLOT_SUFFIX in earlier,
            clips=self.clips or any(suffix.startswith(CLIPS_SUFFIX) for suffix in earlier),
            scores=self.scores or SCORES_SUFFIX in earlier,
        )

    def contents(
        self, found: Detection, marks: Annotation | None, scores: Scores | None
    ) -> Iterator[tuple[str, bytes]]:
        """The suffix and content of each file but the clips."""
        for form in (formats_for(marks is not None)[name] for name in self.formats):
            yield form.suffix, as_bytes(form.header + form.render(found))
        if self.scores and scores:
            yield SCORES_SUFFIX, scores.to_bytes()
        if self.plot:
            from cry_classifier.jobs.timeline import timeline_png

            yield PLOT_SUFFIX, timeline_png(found, marks)


def clips(
    found: Detection, recording: Recording, files: OutputFiles
) -> Iterator[tuple[str, bytes]]:
    """The suffix and content of a WAV file for each cry."""
    if not found.events:
        return
    files.path(CLIPS_SUFFIX).mkdir(parents=True, exist_ok=True)
    (files.path(CLIPS_SUFFIX) / GENERATED_MARK).touch()
    rate = recording.rate
    ranges = [
        (max(round((event.start - CLIP_MARGIN) * rate), 0), round((event.end + CLIP_MARGIN) * rate))
        for event in found.events
    ]
    for event, samples in zip(found.events, excerpts(recording.blocks(), ranges), strict=True):
        name = f"{event.start:09.2f}-{event.end:09.2f}.wav"
        yield f"{CLIPS_SUFFIX}/{name}", wav_bytes(samples, rate, "PCM_24")
