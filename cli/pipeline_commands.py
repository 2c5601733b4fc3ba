"""The commands that work in a workdir. Each imports the library late, as the others do."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import cry_classifier as cry

from . import options
from .heap import keep_freed_memory
from .terminal import complain, emit, emit_json, say, show, show_table, speaks_for_all, talking

if TYPE_CHECKING:
    from cry_classifier.corpus.prepare import Prepared


def prepare(
    source: options.Source = None,
    detector: options.Detector = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Download, clean, augment and extract.

    Stages that are up to date are skipped.
    """
    with talking():
        prepared = cry.prepare(
            config, overrides or (), workdir=workdir, source=source, detector=detector, jobs=jobs
        )
    _report(prepared, as_json)


def download(
    source: options.Source = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    as_json: options.Json = False,
) -> None:
    """Fetch the corpus, or list your own clips."""
    with talking():
        prepared = cry.download(config, overrides or (), workdir=workdir, source=source)
    _report(prepared, as_json)


def clean(
    detector: options.Detector = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Convert the clips to WAV, and drop the unusable."""
    with talking():
        prepared = cry.clean(config, overrides or (), workdir=workdir, detector=detector, jobs=jobs)
    _report(prepared, as_json)


def _stage(name: str, summary: str) -> Callable[..., None]:
    def command(
        config: options.Config = None,
        overrides: options.Overrides = None,
        workdir: options.Workdir = options.HERE,
        jobs: options.Jobs = None,
        as_json: options.Json = False,
    ) -> None:
        with talking():
            prepared = getattr(cry, name)(config, overrides or (), workdir=workdir, jobs=jobs)
        _report(prepared, as_json)

    command.__name__, command.__doc__ = name, summary
    return command


def _report(prepared: "Prepared", as_json: bool) -> None:
    from .pipeline_views import show_prepared

    show_prepared(prepared, as_json)
    raise typer.Exit(1 if prepared.failures else 0)


def train(
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    init: options.Init = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Fit a classifier. After an interrupt, the same command resumes."""
    keep_freed_memory()
    with talking():
        trained = cry.train(config, overrides or (), workdir=workdir, init=init, jobs=jobs)
    if not speaks_for_all():
        return
    info = trained.info
    if as_json:
        facts = {"model": str(trained.model), "protocol": info.protocol, "classes": info.classes}
        epochs = {"epochs": len(trained.history), "best_epoch": trained.best_epoch}
        emit_json(facts | epochs | {"can_be_confident": info.has_skill})
    else:
        show(f"Model: {trained.model}", "bold")
        kept = f"Kept epoch {trained.best_epoch} of {len(trained.history)}. "
        show((kept if len(trained.history) > 1 else "") + info.verdict)
        say("Next: cry evaluate", "dim")


def evaluate(
    model: options.Model = None,
    source: options.Source = None,
    expect: Annotated[
        Path | None, Option(metavar="FILE", help="Exit 1 unless the figures match this file.")
    ] = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Score a classifier on its test split, or on --source."""
    from .pipeline_views import show_evaluation

    with talking():
        evaluation = cry.evaluate(
            config,
            overrides or (),
            workdir=workdir,
            model=model,
            source=source,
            expect=expect,
            jobs=jobs,
        )
    show_evaluation(evaluation, as_json)
    for difference in evaluation.unmet:
        complain(difference)
    if expect and not evaluation.unmet:
        say(f"The figures match {expect}.", "green")
    raise typer.Exit(1 if evaluation.unmet or evaluation.failures else 0)


def compare(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[CONFIG]...", help="Names or YAML files. [default: the prepared one]"),
    ] = None,
    configs: Annotated[
        list[str] | None,
        Option("--config", "-c", metavar="NAME_OR_FILE", help="One more config. Repeatable."),
    ] = None,
    encoders: Annotated[
        list[str] | None,
        Option(
            "--encoder",
            metavar="NAME",
            help="A Hugging Face audio model to try with a linear head. Repeatable.",
        ),
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Sets compare.folds.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Sets compare.repeats.")] = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Cross-validate configs on the same folds, beside baselines.

    After an interrupt, the same command resumes.
    """
    from .pipeline_views import show_comparison

    given = {"folds": folds, "repeats": repeats}
    settings = [f"compare.{key}={value}" for key, value in given.items() if value is not None]
    keep_freed_memory()
    with talking():
        comparison = cry.compare(
            [*(names or ()), *(configs or ())],
            [*(overrides or ()), *settings],
            encoders=encoders or (),
            workdir=workdir,
            jobs=jobs,
        )
    show_comparison(comparison, as_json)
    raise typer.Exit(1 if comparison.failures else 0)


def train_detector(
    source: Annotated[
        Path | None, Option(metavar="DIR", help="A folder with local copies of the public sets.")
    ] = None,
    audio: Annotated[
        list[Path] | None, Option(help="A recording or folder of your own. Repeatable.")
    ] = None,
    truth: options.Truth = None,
    labels: options.Labels = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="A table of each recording's child and start.")
    ] = None,
    init: options.Init = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workdir: options.Workdir = options.HERE,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune the cry detector."""
    keep_freed_memory()
    with talking():
        trained = cry.train_detector(
            config,
            overrides or (),
            workdir=workdir,
            source=source,
            audio=audio or (),
            truth=cry.Truth(truth, labels or ()) if truth else None,
            table=table,
            init=init,
            jobs=jobs,
        )
    if not speaks_for_all():
        return
    info = trained.info
    if as_json:
        emit_json(
            {"model": str(trained.model), "threshold": info.threshold, "figures": info.figures}
        )
        return
    from cry_classifier.training.detector.figures import figures_table
    from cry_classifier.training.tuning import report

    show(f"Model: {trained.model} (threshold {info.threshold})", "bold")
    if not init:
        show_table(figures_table(info.figures))
        return
    show(report.held_out_line(info.figures))
    if info.figures["held_out"]:
        show_table(report.comparison_table(info.figures))
        *notes, outcome = report.conclusions(info.figures)
        for note in notes:
            show(note, "dim")
        show(outcome, "bold")


def config(
    name: Annotated[str | None, Argument(help="Leave it out to list the names.")] = None,
) -> None:
    """Print a commented config to start your own from."""
    from cry_classifier.config.loading import shipped_names, shipped_text

    emit(shipped_text(name) if name else "".join(f"{name}\n" for name in shipped_names()))


COMMANDS = (
    prepare,
    download,
    clean,
    _stage("augment", "Split by speaker, then balance the training part."),
    _stage("extract", "Compute the features."),
    train,
    evaluate,
    compare,
    train_detector,
    config,
)
