"""The commands that take audio. Each imports the library late, to keep `cry --help` quick."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import cry_classifier as cry
from cry_classifier.common.errors import UsageError

from . import options
from .listen_command import listen
from .terminal import Batch, emit_json, say, show, talking


class DetectFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    audacity = "audacity"
    textgrid = "textgrid"
    rttm = "rttm"
    elan = "elan"
    raven = "raven"


class PredictFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Csv = Annotated[bool, Option("--csv", help="Write CSV.")]


def predict(
    paths: options.Paths,
    model: options.Model = None,
    detector: options.Detector = None,
    workdir: options.Workdir = options.HERE,
    form: Annotated[PredictFormat | None, Option("--format", help="[default: table]")] = None,
    as_json: options.Json = False,
    as_csv: Csv = False,
    votes: Annotated[
        bool,
        Option("--votes", help="Show the classes' votes even if the model has no skill."),
    ] = False,
    measure: Annotated[bool, Option("--measure", help="Add the pitch to JSON or CSV.")] = False,
    plot: Annotated[bool, Option("--plot", help="Draw each file into --out.")] = False,
    out: options.Out = None,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
) -> None:
    """Say whether each file is a cry, and of which class."""
    from cry_classifier.jobs.batch import DEFAULT_OUT
    from cry_classifier.jobs.predict import default_model

    from . import audio_views as views

    chosen = _one_format(form, as_json, as_csv)
    if out and not plot:
        raise UsageError("--out is the folder for --plot. To save results, redirect them with >.")
    # A bar would be torn up by results on the same terminal.
    with talking(bars=not sys.stdout.isatty()):
        classifier = cry.Classifier.load(model or default_model(workdir))
        views.introduce(classifier)
        plots = (out or DEFAULT_OUT) if plot else None
        results = cry.predict(
            paths,
            model=classifier,
            detector=detector,
            measure=measure or chosen == "table",
            plots=plots,
            plot_votes=votes,
            jobs=jobs,
            shard=options.shard(shard),
        )
        batch = Batch(results, chosen == "json")
        views.show_predictions(batch, classifier, chosen, votes, measure)
    raise typer.Exit(batch.exit_code)


def detect(
    paths: options.Paths,
    model: options.Model = None,
    verifier: options.Verifier = None,
    threshold: options.Threshold = None,
    min_length: options.MinLength = None,
    merge_gap: options.MergeGap = None,
    bout_gap: options.BoutGap = None,
    measure: Annotated[bool, Option("--measure", help="Add each cry's pitch and level.")] = False,
    truth: options.Truth = None,
    labels: options.Labels = None,
    forms: Annotated[
        list[DetectFormat] | None,
        Option(
            "--format",
            metavar="NAME",
            help=f"One of {', '.join(DetectFormat)}. Repeatable with --out.",
        ),
    ] = None,
    as_json: options.Json = False,
    as_csv: Csv = False,
    plot: Annotated[bool, Option("--plot", help="Draw a timeline into --out.")] = False,
    clips: Annotated[bool, Option("--clips", help="Cut each cry out as WAV, into --out.")] = False,
    scores: Annotated[
        bool, Option("--scores", help="Save frame scores into --out; detect reads them as input.")
    ] = False,
    out: options.Out = None,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
) -> None:
    """Find when there is crying, in recordings of any length."""
    from cry_classifier.jobs.batch import DEFAULT_OUT

    from . import audio_views as views

    named = [form.value for form in forms or () if form != "table"]
    if len(named) > 1 and not out:
        raise UsageError("Several formats need a folder to go into. Give --out DIR.")
    chosen = _one_format(None if out or not named else named[0], as_json, as_csv)
    if labels and not truth:
        raise UsageError("--label says which marks in --truth are cries. Give --truth too.")
    outputs = None
    if out or plot or clips or scores:
        formats = (named or ["json"]) if out else []
        outputs = cry.Outputs(out or DEFAULT_OUT, formats, plot, clips, scores)
    views.check_fits_one_stream(chosen, paths)
    with talking(bars=not sys.stdout.isatty()):
        results = cry.detect(
            paths,
            model=model,
            verifier=verifier,
            rules=options.rules(
                threshold=threshold, min_length=min_length, merge_gap=merge_gap, bout_gap=bout_gap
            ),
            measure=measure,
            truth=cry.Truth(truth, labels or ()) if truth else None,
            outputs=outputs,
            jobs=jobs,
            shard=options.shard(shard),
        )
        views.show_detections(batch := Batch(results, chosen == "json"), chosen, bool(truth))
    raise typer.Exit(batch.exit_code)


def embed(
    paths: options.Paths,
    encoder: Annotated[
        str | None,
        Option(
            "--encoder",
            "--model",
            metavar="NAME_OR_DIR",
            help="A Hugging Face model, or one trained with --config pretrained. "
            "[default: that config's]",
        ),
    ] = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new npz file. [default: embeddings.npz]")
    ] = None,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
) -> None:
    """Compute one embedding for each file, into an npz file or as JSON."""
    from cry_classifier.jobs.embed import save_embeddings

    out, kept = out or (None if as_json else Path("embeddings.npz")), []
    if out and out.exists():
        raise UsageError(f"{out} exists. Give --out the name of a new file.")
    with talking(bars=not (as_json and sys.stdout.isatty())):
        results = cry.embed(paths, encoder=encoder, jobs=jobs, shard=options.shard(shard))
        for each in (batch := Batch(results, as_json)):
            if as_json:
                facts = {"file": each.file, "duration": each.duration, "warnings": each.warnings}
                emit_json(facts | {"embedding": each.vector.astype(float).round(5).tolist()})
            if out:
                kept.append(each)
    if out and kept:
        save_embeddings(kept, out)
        (say if as_json else show)(f"{len(kept)} x {len(kept[0].vector)} values: {out}")
    raise typer.Exit(batch.exit_code)


def _one_format(form: str | None, as_json: bool, as_csv: bool) -> str:
    asked = set(filter(None, (form, as_json and "json", as_csv and "csv")))
    if len(asked) > 1:
        raise UsageError(
            "Standard output takes one format. Give only one of --format, --json and --csv."
        )
    return str(asked.pop()) if asked else "table"


COMMANDS = (predict, detect, listen, embed)
