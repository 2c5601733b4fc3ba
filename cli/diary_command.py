"""The `diary` command."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import cry_classifier as cry
from cry_classifier.common.errors import UsageError

from . import options
from .terminal import Batch, emit, emit_json, say, talking


def diary(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH",
            help="Recordings, folders with a folder for each child, logs of `cry listen --log`, "
            "or an earlier --out folder.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the report, the CSVs and the figures here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Write a line for each child and day.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Write a row for each child and day.")] = False,
    table: options.Table = None,
    child: options.Child = None,
    start: options.Start = None,
    date_order: options.DateOrder = None,
    use_modified_time: options.UseModifiedTime = False,
    timezone: options.Timezone = None,
    recorder_timezone: options.RecorderTimezone = None,
    day_start: Annotated[
        str, Option(metavar="HOUR", help="The hour at which a day begins, as in 7 or 07:00.")
    ] = "0",
    episode_gap: Annotated[
        float | None, Option(metavar="SECONDS", help="A pause that ends an episode. [default: 300]")
    ] = None,
    min_episode: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The least crying in an episode. [default: 10]"),
    ] = None,
    review: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="A review that corrects the minutes. [default: PATH/cry-review]"
        ),
    ] = None,
    model: options.Model = None,
    verifier: options.Verifier = None,
    threshold: options.Threshold = None,
    min_length: options.MinLength = None,
    merge_gap: options.MergeGap = None,
    jobs: options.Jobs = None,
    shard: options.Shard = None,
) -> None:
    """Sum up crying by child, day and clock hour."""
    from cry_classifier.diaries import rows

    from .diary_views import show_diary

    if as_json and as_csv:
        raise UsageError("Standard output takes one format. Give only one of --json and --csv.")
    episodes: dict[str, Any] = {"episode_gap": episode_gap, "min_episode": min_episode}
    settings = cry.DiarySettings(
        day_start=_hour(day_start),
        timezone=timezone,
        recorder_timezone=recorder_timezone,
        **{name: value for name, value in episodes.items() if value is not None},
    )
    who = cry.WhoAndWhen(
        table=table,
        child=child,
        start=start,
        date_order=date_order.value if date_order else None,
        use_modified_time=use_modified_time,
    )
    with talking():
        made = cry.diary(
            paths or (),
            out=out,
            who=who,
            settings=settings,
            model=model,
            verifier=verifier,
            rules=options.rules(threshold=threshold, min_length=min_length, merge_gap=merge_gap),
            review=review,
            jobs=jobs,
            shard=options.shard(shard),
        )
    for line in made.origins:
        say(line, "dim")
    for note in made.notes:
        say(f"Warning: {note}", "yellow")
    if any(day.date is None for day in made.days):
        say("For clock times, give --start, --table or --use-modified-time.", "dim")
    if shard:
        say("When every shard is done, run the command without --shard for the whole diary.", "dim")
    if as_json:
        for day in made.days:
            emit_json(rows.day_json(day, made.settings))
    elif as_csv:
        emit(rows.table_csv("day", made.days, made.settings))
    elif made.days:
        show_diary(made)
    list(batch := Batch(made.failures, as_json))
    raise typer.Exit(batch.exit_code)


def _hour(text: str) -> int:
    hour = text.strip().removesuffix(":00")
    if not (hour.isdecimal() and len(hour) <= 2):
        raise UsageError(f"--day-start takes a whole hour, as in 7 or 07:00, and not '{text}'.")
    return int(hour)
