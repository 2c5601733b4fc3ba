"""Scoring a classifier on clips that it has never met."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cry_classifier.common.errors import Failure, InputError, UsageError, require_extra
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.runs import RUN_FILE, finished_models
from cry_classifier.common.storage import read_json, write_file, write_json
from cry_classifier.common.units import AnyPath
from cry_classifier.config.loading import override_layer, read_layer
from cry_classifier.config.pipeline import Config, from_layers
from cry_classifier.corpus.clean import clean, failures
from cry_classifier.corpus.download import absolute_source, download
from cry_classifier.corpus.extract import stored_features, wav_windows
from cry_classifier.corpus.manifest import Clip, Manifest, class_counts, in_words, is_whole
from cry_classifier.corpus.seen import Seen
from cry_classifier.corpus.split import with_groups
from cry_classifier.corpus.workdir import data_folder, own_detector
from cry_classifier.evaluation.corrections import with_corrections
from cry_classifier.evaluation.expectation import Expectation
from cry_classifier.evaluation.summary import Summary, summarise_model
from cry_classifier.inference.classifier import Classifier
from cry_classifier.inference.voting import Tally

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    metrics: Summary
    report: Path
    unmet: list[str]
    """How the figures differ from those expected."""
    failures: list[Failure]
    """Files of `source` that could not be read."""


def evaluate(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    model: AnyPath | None = None,
    source: AnyPath | None = None,
    expect: AnyPath | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """Score a model on its test split, or on all of `source`, and write JSON and HTML reports.

    `model` defaults to the workdir's newest, or its newest trained with `config`. Clips whose
    speaker or audio the model was trained on are left out. `expect` is a file of figures to meet.
    """
    require_extra("train", "jinja2")
    expectation = Expectation.read(expect) if expect else None
    classifier = Classifier.load(model or _newest_model(workdir, config, overrides))
    info, data = classifier.info, data_folder(workdir)
    layer = read_layer(config) if config else {}
    settings = from_layers(info.config, layer, override_layer(overrides))

    if source:
        manifest = _cleaned(source, classifier, settings, data, jobs)
        clips, changes = with_groups(manifest.kept()), list[str]()
        learned = Seen.by(classifier, manifest, jobs)
        seen, tally = learned.identities, _tally_wav
    else:
        manifest = _extracted(classifier, data)
        clips, changes = with_corrections(manifest)
        # The published protocol's own test split leaks by design.
        seen, tally = set(() if info.protocol == "published" else info.seen), _tally_npz
    score = partial(tally, classifier, manifest.folder)
    clips, left_out = _scorable(clips, info.classes, seen)
    tallies = list(track(parallel_map(score, clips, jobs), "Scoring", len(clips)))

    metrics = {
        "model": str(classifier.folder.path),
        "data_fingerprint": manifest.facts.get("fingerprint", manifest.key),
        **summarise_model(info, clips, tallies, settings.evaluate.resamples),
    }
    if source:
        metrics["notes"].remove(info.verdict)
        metrics["notes"].append(f"From the model's own test split, not this source: {info.verdict}")
    if dropped := manifest.dropped:
        metrics["notes"].append(f"Cleaning dropped: {in_words(dropped)}.")
    if source and learned.gap:
        metrics["notes"].append(
            f"{learned.gap} If the source holds any, these figures are too high."
        )
    metrics["notes"] += changes + left_out
    report = _write_reports(
        metrics, classifier, Path(workdir) / "runs", manifest.key if source else ""
    )
    unmet = expectation.unmet(metrics) + changes if expectation else []
    return Evaluation(metrics, report, unmet, failures(manifest))


def _newest_model(workdir: AnyPath, config: AnyPath | None, overrides: Sequence[str]) -> Path:
    name = read_layer(config)["name"] if config else None
    for model, record in finished_models(workdir, "classifier"):
        stored = from_layers(Classifier.load(model).info.config)
        wanted = from_layers(stored.model_dump(), override_layer(overrides))
        # `--set seed=1` means the run that had that seed. These two sections steer the scoring.
        alike = stored.model_copy(update={"clean": wanted.clean, "evaluate": wanted.evaluate})
        if name in (None, record["name"]) and wanted == alike:
            log.info("Evaluating %s", model)
            return model
    which = " with that config" if config or overrides else ""
    raise UsageError(f"No model was trained{which} in {workdir}. Run `cry train`, or give --model.")


def _extracted(classifier: Classifier, data: Path) -> Manifest:
    """The model's own data, from this workdir or from the one that holds its run."""
    key = Path(classifier.info.data).name
    for root in (data, classifier.folder.path.parent.parent.parent / "data"):
        if is_whole(root / "extract" / key):
            return Manifest.read(root / "extract" / key)
    raise UsageError(
        f"The test split of {classifier.folder.path} is not in {data}. Run `cry prepare` with the "
        "model's config and source, or score it on other data with --source."
    )


def _cleaned(
    source: AnyPath, classifier: Classifier, settings: Config, data: Path, jobs: int | None
) -> Manifest:
    # The choice of phone and the quotas belong to the data that the model was trained on.
    fitted = {"sample_rate": classifier.folder.front_end.rate, "phone": "any", "keep": None}
    listed, root = download(absolute_source(str(source)), data)
    config = settings.clean.model_copy(update=fitted)
    cleaned = clean(listed, root, config, data, jobs, own_detector=own_detector(data))
    for clip in cleaned.kept():
        if clip.detail:
            log.warning("%s: %s", clip.path, clip.detail)
    return cleaned


def _scorable(
    clips: list[Clip], classes: list[str], seen: set[str]
) -> tuple[list[Clip], list[str]]:
    """The clips that make a fair test, and a note on each kind that does not."""
    notes = []
    if unknown := class_counts(clip for clip in clips if clip.label not in classes):
        notes.append(
            f"Left out {unknown.total()} clips of classes that the model lacks "
            f"({', '.join(unknown)}); its classes are {', '.join(classes)}."
        )
    known = [clip for clip in clips if clip.label in classes]
    met = {clip.group for clip in known if clip.identities & seen}
    fair = [clip for clip in known if clip.group not in met]
    if met:
        notes.append(
            f"Left out {len(known) - len(fair)} clips whose group name or audio, or a copy of "
            "it, the model was trained on. If these are other speakers, give them other names."
        )
    if not fair:
        raise InputError(" ".join(["No clip is left to score.", *notes]))
    return fair, notes


def _tally_npz(classifier: Classifier, folder: Path, clip: Clip) -> Tally:
    return classifier.tally(stored_features(folder, clip), clip.cries)


def _tally_wav(classifier: Classifier, folder: Path, clip: Clip) -> Tally:
    front_end, frames = classifier.folder.front_end, classifier.info.frames
    windows = wav_windows(folder / f"{clip.id}.wav", front_end, frames)
    return classifier.tally(list(map(classifier.features, windows)), clip.cries)


def _write_reports(metrics: Summary, classifier: Classifier, runs: Path, other_data: str) -> Path:
    """Into the model's run if it is in this workdir; never into a model folder."""
    from cry_classifier.evaluation.report import html_report

    run = classifier.folder.path.parent
    is_ours = (run / RUN_FILE).is_file() and run.parent.resolve() == runs.resolve()
    history = read_json(run / "history.json") if is_ours else []
    folder = runs / (run.name if is_ours else f"model-{classifier.folder.digest}")
    if other_data:
        folder /= f"on-{other_data}"
    write_json(folder / "metrics.json", metrics)
    write_file(folder / "report.html", html_report(metrics, history))
    return folder / "report.html"
