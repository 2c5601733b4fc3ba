"""Is it a cry, and of which class? For files and folders."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import Failure
from cry_classifier.common.outputs import Source
from cry_classifier.common.runs import finished_models
from cry_classifier.common.units import AnyPath
from cry_classifier.inference.classifier import Classifier
from cry_classifier.inference.detector import Detector, with_measures
from cry_classifier.inference.model_folder import BUNDLED
from cry_classifier.inference.prediction import Prediction
from cry_classifier.jobs.batch import (
    Input,
    find_inputs,
    in_shard,
    output_folder,
    run_batch,
    threads_a_file,
)


def predict(
    paths: AnyPath | Iterable[AnyPath],
    *,
    model: AnyPath | None = None,
    detector: AnyPath | None = None,
    workdir: AnyPath = ".",
    measure: bool = False,
    plots: AnyPath | None = None,
    plot_votes: bool = False,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Iterator[Prediction | Failure]:
    """Yield a prediction for each file, and each audio file below each folder, in order.

    `model` defaults to `default_model(workdir)`, and `detector` to the bundled one. `measure` adds
    the pitch. `plots` is a folder for a picture of each file, which shows the frames' votes if the
    model has skill or `plot_votes` is set. `shard=(i, n)` takes the i-th of n shares of the files.
    """
    classifier = Classifier.load(model or default_model(workdir))
    inputs = in_shard(find_inputs(paths), shard)
    job = _Job(
        classifier,
        classifier.cry_detector(detector),
        measure or bool(plots),
        output_folder(plots, inputs) if plots else None,
        plot_votes or classifier.info.has_skill,
        threads_a_file(jobs, inputs),
    )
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
    measure: bool
    plots: Path | None
    plot_votes: bool
    threads: int

    def __call__(self, item: Input) -> Prediction:
        recording, found = Recording(item.path), None
        if self.detector:
            found = self.detector.detect_recording(recording, threads=self.threads)
            if self.measure:
                found = with_measures(found, recording, self.threads)
        if not self.plots or item.is_repeat:
            prediction = self.classifier.predict_recording(recording, found, self.threads)
            return replace(prediction, file=item.file)

        from cry_classifier.jobs.prediction_plot import PredictionPlot

        plot = PredictionPlot(self.classifier, found, self.plot_votes)
        prediction = self.classifier.predict_recording(recording, found, self.threads, plot.add)
        files = item.output_files(self.plots, "predict", Source.of(item.path))
        files.write([(".png", plot.png(item.path.name, prediction))])
        path, warnings = str(files.existing[".png"]), prediction.warnings + files.notes
        return replace(prediction, file=item.file, plot=path, warnings=warnings)
