"""Training a classifier on what a workdir has prepared."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.units import AnyPath
from cry_classifier.config.pipeline import Config, from_layers
from cry_classifier.corpus.prepare import bring_up_to_date
from cry_classifier.corpus.seen import Seen
from cry_classifier.corpus.workdir import WorkdirState, data_folder
from cry_classifier.inference.classifier import Classifier, ClassifierInfo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Path
    info: ClassifierInfo
    history: list[dict[str, float]]
    best_epoch: int


def train(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    init: AnyPath | None = None,
    jobs: int | None = None,
) -> Trained:
    """Fit a classifier in a new run, or go on with the same run if it was interrupted.

    `config` defaults to the one given to `prepare`; data stages that it changes are redone first.
    `init` is a model to fine-tune, whose network and features then replace the config's.
    Under `torchrun`, the processes share each batch, and the first writes the run.
    """
    require_extra("train", "torch", "onnx")
    folder = data_folder(workdir)
    state = WorkdirState.read(folder)
    resolved, _ = state.resolve(config, overrides)
    start = Classifier.load(init) if init else None
    if start:
        resolved = _with_design_of(start, resolved)
    prepared = bring_up_to_date("extract", state, resolved, folder, jobs)
    if prepared.failures:
        log.warning("%d files are unreadable; `cry clean` names them.", len(prepared.failures))
    cleaned, planned, data = prepared.cleaned, prepared.augmented, prepared.extracted
    assert cleaned is not None
    assert planned is not None
    assert data is not None
    seen_before = Seen.by(start, cleaned, jobs)
    if seen_before.gap:
        log.warning("%s Any among these clips may be used to test it.", seen_before.gap)
    seen = seen_before.including([c for c in data.clips if c.split != "test"], cleaned, jobs)

    from cry_classifier.training.classifier.fitting import calibrate, fit_network, write_classifier
    from cry_classifier.training.classifier.task import ClassifierTask
    from cry_classifier.training.process_group import current_group
    from cry_classifier.training.shared_run import training_run

    facts = {
        "kind": "classifier",
        "protocol": resolved.augment.protocol,
        "synthetic": data.facts["synthetic"],
        "data_fingerprint": data.facts["fingerprint"],
        "init": start and start.folder.digest,
    }
    with training_run(workdir, resolved.name, resolved, facts) as run:
        log.info("Training %s (%s protocol) in %s", resolved.name, facts["protocol"], run)
        group = current_group()
        with TemporaryFile(dir=run if group.is_leader else folder) as scratch:
            task = ClassifierTask(data, resolved, scratch)
            network, history = fit_network(task, start, run)
            weight = group.from_leader(lambda: calibrate(network, task, planned, seen_before))
            if resolved.train.refit:
                log.info("Training again, with the validation groups added")
                task.add_validation_to_training()
                network, history = fit_network(task, start, run / "refit")
            info = group.from_leader(
                lambda: write_classifier(
                    network, history, weight, task, planned, seen_before, seen, run
                )
            )
    return Trained(run.absolute() / "model", info, history.epochs, history.best_epoch)


def _with_design_of(start: Classifier, config: Config) -> Config:
    if "model" not in start.info.config:
        raise UsageError(f"{start.folder.path} does not describe its network.")
    log.info("Fine-tuning %s, with its network, sample rate and features", start.folder.path)
    design = {
        "clean": {"sample_rate": start.folder.front_end.rate},
        "extract": {"encoder": None} | start.info.features.model_dump(exclude={"frames"}),
        "model": from_layers({"model": start.info.config["model"]}).model.model_dump(),
    }
    return from_layers(config.model_dump(), design)
