"""Is it a cry, and of which class?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.spans import frames_in
from cry_classifier.audio.channels import is_silent, mono_or_stereo
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import Failure
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.runs import finished_models
from cry_classifier.common.storage import write_beside
from cry_classifier.common.units import AnyPath, Array, Samples, Seconds
from cry_classifier.features.mel import clip_features
from cry_classifier.inference.classifier import Classifier
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.model_folder import BUNDLED
from cry_classifier.inference.voting import Tally
from cry_classifier.jobs.batch import Input, find_inputs, in_shard, run_batch, threads_a_file

if TYPE_CHECKING:
    from cry_classifier.jobs.vote_plot import VotePlot


@dataclass(frozen=True)
class Prediction:
    file: str
    duration: Seconds
    cry: bool
    """For a model of other sounds, whether there is any sound at all."""
    label: str | None = None
    """The most probable class."""
    vote: str | None = None
    """The class that won the most frames."""
    confident: bool = False
    probabilities: dict[str, float] = field(default_factory=dict)
    votes: dict[str, int] = field(default_factory=dict)
    base_rates: dict[str, float] = field(default_factory=dict)
    cry_score: float | None = None
    """The detector's score for the file. None for a model of other sounds."""
    warnings: list[str] = field(default_factory=list)
    plot: str | None = None
    model: str = ""


def predict(
    paths: AnyPath | Iterable[AnyPath],
    *,
    model: AnyPath | Classifier | None = None,
    workdir: AnyPath = ".",
    plots: AnyPath | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Iterator[Prediction | Failure]:
    """Yield a prediction for each file, and each audio file below each folder, in order.

    `model` defaults to `default_model(workdir)`. `plots` is a folder for a picture of each.
    `shard=(i, n)` takes the i-th of n even shares of the files.
    """
    if not isinstance(model, Classifier):
        model = Classifier.load(model or default_model(workdir))
    detector = Detector.load() if model.info.cry_check else None
    inputs, folder = in_shard(find_inputs(paths), shard), Path(plots).absolute() if plots else None
    job = _Job(model, detector, folder, threads_a_file(jobs, inputs))
    return run_batch(job, inputs, jobs, "Predicting")


def default_model(workdir: AnyPath = ".") -> AnyPath:
    """The workdir's newest model that is neither synthetic nor leaky, else the bundled one."""
    for model, record in finished_models(workdir, "classifier"):
        if record["protocol"] == "grouped" and not record["synthetic"]:
            return model
    return BUNDLED


@dataclass(frozen=True)
class _Job:
    classifier: Classifier
    detector: Detector | None
    plots: Path | None
    threads: int

    def __call__(self, item: Input) -> Prediction:
        recording, info = Recording(item.path), self.classifier.info
        heard, plot = None, None
        if self.detector:
            heard = self.detector.detect_recording(recording, threads=self.threads)
        if self.plots:
            from cry_classifier.jobs.vote_plot import VotePlot

            plot = VotePlot(self.classifier)
        worth_reading = plot or heard is None or heard.events
        tally = self._tally(recording, heard, plot) if worth_reading else None
        prediction = Prediction(
            item.file,
            round(recording.duration, 3),
            cry=tally is not None,
            cry_score=heard.score if heard else None,
            warnings=sorted(recording.notes),
            model=str(self.classifier.folder.path),
        )
        if tally:
            probabilities = info.probabilities(tally.mean)
            ranked = {info.classes[i]: i for i in np.argsort(-probabilities, kind="stable")}
            prediction = replace(
                prediction,
                label=next(iter(ranked)),
                vote=info.classes[tally.winner],
                confident=info.is_confident(tally),
                probabilities={
                    name: round(float(probabilities[i]), 6) for name, i in ranked.items()
                },
                votes={name: int(tally.votes[i]) for name, i in ranked.items()},
                base_rates={name: round(info.base_rates[i], 6) for name, i in ranked.items()},
            )
        if plot and self.plots:
            picture = plot.png(item.path.name, headline(prediction))
            prediction = replace(
                prediction, plot=str(write_beside(item.output(self.plots, ".png"), picture))
            )
        return prediction

    def _tally(
        self, recording: Recording, heard: Detection | None, plot: "VotePlot | None"
    ) -> Tally | None:
        info, front_end = self.classifier.info, self.classifier.folder.front_end

        def score(window: tuple[Samples, Array]) -> tuple[Samples, Array, Any]:
            piece, voters = mono_or_stereo(window[0], heard.channel if heard else None), window[1]
            if not voters.any():
                return piece, voters, None
            features = clip_features(piece, front_end, info.features)
            return piece, voters, self.classifier.score(features)

        windows = (w for w in self._windows(recording, heard) if plot or w[1].any())
        tally = None
        for piece, voters, scored in map_in_threads(score, windows, self.threads):
            if scored:
                counted = Tally.of(scored[0][voters])
                tally = tally + counted if tally else counted
            if plot:
                plot.add(piece, voters, scored)
        return tally

    def _windows(
        self, recording: Recording, heard: Detection | None
    ) -> Iterator[tuple[Samples, Array]]:
        """Each window, and which frames vote: the cries, or with no detector all but silence."""
        front_end = self.classifier.folder.front_end
        total = round(recording.duration / front_end.frame_seconds) + 2
        spans = [(event.start, event.end) for event in heard.events] if heard else []
        in_cries, first = frames_in(spans, total, front_end.frame_seconds), 0
        for piece in front_end.windows(
            recording.blocks(front_end.rate), self.classifier.info.frames
        ):
            count = front_end.frame_count(piece.shape[1])
            yield piece, in_cries[first:][:count] if heard else np.full(count, not is_silent(piece))
            first += count


def headline(prediction: Prediction) -> str:
    """The answer in a few words, no surer than the model has earned."""
    is_cry_model = prediction.cry_score is not None
    if not prediction.cry:
        return "no cry" if is_cry_model else "no cry: silence"
    if prediction.confident:
        return f"crying; {prediction.label}" if is_cry_model else str(prediction.label)
    return "crying; reason unsure" if is_cry_model else "class unsure"
