"""The app, and the one place where errors become messages and exit codes."""

import atexit
import gc
import io
import os
import sys
from itertools import zip_longest
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cry_classifier.common.errors import CryError, InputError
from cry_classifier.common.text import URL, without_secrets

from . import audio_commands, diary_command, pipeline_commands
from .review_command import review

PATH_OPTIONS = (
    *("--audio", "--config", "--detector", "--expect", "--export", "--init"),
    *("--model", "--out", "--source", "--truth", "--workdir"),
    *("--ca-file", "--clips", "--log", "--mqtt", "--review", "--table"),
)
URL_OPTIONS = ("--mqtt", "--source")


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """The parser's errors quote the arguments, and a misplaced URL may hold a password."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message") and hasattr(error, "message"):
                error.message = without_secrets(error.message)
            raise


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help is three times faster.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (*audio_commands.COMMANDS, diary_command.diary, review, *pipeline_commands.COMMANDS):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"cry {version('cry-classifier')}")
        raise typer.Exit


@app.callback()
def cry(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find infant crying in recordings, and train and honestly evaluate cry classifiers."""


def main() -> None:
    # Work is spread by file, so BLAS threads would only spin, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the libraries for garbage, as they load and at exit, is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        _fail(f"Standard output is closed. To discard the results, send them to {os.devnull}.", 2)
    _refuse_bad_paths(sys.argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        app(prog_name="cry")
    except CryError as error:
        _fail(str(error), 1 if isinstance(error, InputError) else 2)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _fail(f"{error.strerror or error}{where}. Put that right, then run the command again.", 1)


def _refuse_bad_paths(arguments: list[str]) -> None:
    """An unset shell variable would otherwise mean the current folder, or the default model.
    A URL would be quoted in messages, or become a folder's name, with its password."""
    for argument, following in zip_longest(arguments, arguments[1:]):
        option, equals, value = argument.partition("=")
        given = value if equals else following
        if option in PATH_OPTIONS and given == "":
            _fail(f"{option} was given an empty value. Is a shell variable unset?", 2)
        if option in PATH_OPTIONS and option not in URL_OPTIONS and URL.match(given or ""):
            _fail(f"{option} takes a path on this machine, and not a URL.", 2)


def _fail(message: str, code: int) -> None:
    from .terminal import complain

    complain(message)
    sys.exit(code)
