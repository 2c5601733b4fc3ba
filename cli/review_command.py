"""The `review` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import cry_classifier as cry
from cry_classifier.common.errors import UsageError, require_extra

from . import options
from .terminal import Batch, emit, emit_json, say, talking


def review(
    paths: options.Paths,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The review's folder. [default: cry-review, beside the audio]"),
    ] = None,
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Who is listening. [default: your login name]")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="[default: a free one]")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    figures: Annotated[
        bool, Option("--figures", help="Print the audit's figures, and open no page.")
    ] = False,
    export: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write the labels as a CSV for `cry prepare`, and open no page."
        ),
    ] = None,
    as_json: options.Json = False,
    table: options.Table = None,
    child: options.Child = None,
    start: options.Start = None,
    date_order: options.DateOrder = None,
    use_modified_time: options.UseModifiedTime = False,
    timezone: options.Timezone = None,
    recorder_timezone: options.RecorderTimezone = None,
    model: options.Model = None,
    verifier: options.Verifier = None,
    threshold: options.Threshold = None,
    min_length: options.MinLength = None,
    merge_gap: options.MergeGap = None,
    jobs: options.Jobs = None,
) -> None:
    """Check and correct detections by ear, on a local page."""
    from cry_classifier.annotations.review import default_folder, is_review

    from .review_views import show_figures

    if reviews := list(filter(is_review, paths)) if not out else []:
        raise UsageError(f"{reviews[0]} is a review. Give the audio, and the review as --out.")
    serves = not (figures or export)
    if serves:
        require_extra("review")
    elif not is_review(folder := out or default_folder(paths)):
        raise UsageError(f"{folder} holds no review. Give its folder with --out, or start one.")
    who = cry.WhoAndWhen(start=start, date_order=date_order.value if date_order else None)
    with talking():
        session = cry.open_review(
            paths,
            out=out,
            reviewer=reviewer,
            model=model,
            verifier=verifier,
            rules=options.rules(threshold=threshold, min_length=min_length, merge_gap=merge_gap),
            jobs=jobs,
            table=table,
            child=child,
            start=who.given_start,
            date_order=who.date_order,
            use_modified_time=use_modified_time,
            timezone=timezone,
            recorder_timezone=recorder_timezone,
        )
        batch = Batch(session.failures, as_json=False)  # A program waits for the address.
        list(batch)
        if export:
            written = str(session.export_labels(export))
            advice = f"Wrote {written}. Give it to `cry prepare --config pretrained --source`."
            emit_json({"labels": written}) if as_json else say(advice)
        if figures:
            found = session.figures()
            emit_json(found.to_json()) if as_json else show_figures(found)
        if serves:
            page = cry.ReviewPage(session, port or 0)

            def announce() -> None:
                say(f"Reviewing as {session.reviewer}. Saving to {session.review.folder}.", "dim")
                say("Open this address, and keep it to yourself. Ctrl-C stops the page.")
                emit_json({"url": page.url}) if as_json else emit(f"{page.url}\n")

            page.serve(not no_browser, announce)
    raise typer.Exit(batch.exit_code)
