"""Results on standard output; messages and progress on standard error."""

import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import typer

from cry_classifier.common import progress
from cry_classifier.common.errors import Failure
from cry_classifier.common.text import printable

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(stderr: bool = False) -> "Console":
    """Markup and emoji are off, because file names and labels hold brackets and colons."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    if sys.stderr.isatty():
        console(stderr=True).print(lines, style=style)
    else:
        typer.echo(lines, err=True)


def speaks_for_all() -> bool:
    """False in all but the first of the processes that `torchrun` starts."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("RANK") == "0"


def complain(message: str) -> None:
    say(f"Error: {message}", "red")


def emit(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def emit_json(value: Any) -> None:
    emit(json.dumps(value) + "\n")


def show(line: str, style: str | None = None) -> None:
    console().print(printable(line), style=style)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header and the first column holds names. Nothing is ever cut short."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for name, *values in cells:
        padded = (
            " " * (w - cell_len(value)) + value for w, value in zip(widths[1:], values, strict=True)
        )
        lines.append("  ".join(["", name + " " * (widths[0] - cell_len(name)), *padded]).rstrip())
    console().print(lines[0], style="bold")
    emit("".join(f"{line}\n" for line in lines[1:]) + "\n")


class Batch:
    """Passes on a batch's results, reporting its failures and warnings as they come."""

    def __init__(self, results: Iterable[Any], as_json: bool) -> None:
        self._results, self._as_json = results, as_json
        self.exit_code = 0

    def __iter__(self) -> Iterator[Any]:
        for result in self._results:
            if isinstance(result, Failure):
                self.exit_code = 1
                complain(f"{printable(result.file)}: {result.error}")
                if self._as_json:
                    emit_json(vars(result))
                continue
            for warning in result.warnings:
                say(f"Warning: {printable(result.file)}: {warning}", "yellow")
            yield result


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        say("Warning: " * is_warning + record.getMessage(), "yellow" if is_warning else "dim")


@contextmanager
def talking(bars: bool = True) -> Iterator[None]:
    """Show the library's messages and, on a terminal, its progress."""
    log, handler = logging.getLogger("cry_classifier"), _Messages()
    log.setLevel(logging.INFO if speaks_for_all() else logging.ERROR)
    with ExitStack() as undo:
        log.addHandler(handler)
        undo.callback(log.removeHandler, handler)
        if bars and sys.stderr.isatty() and speaks_for_all():
            undo.callback(progress.display.reset, progress.display.set(_progress_bar))
        yield


def _progress_bar(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield from bar.track(items, total, description=description)
