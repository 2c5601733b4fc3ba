"""`cry listen`: its options, its signals, and output that cannot hold up an alert."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

import cry_classifier as cry
from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import printable

from . import options
from .terminal import emit, emit_json, show, talking

if TYPE_CHECKING:
    from cry_classifier import Monitor, MonitorEvent
    from cry_classifier.monitor.source import Source

log = logging.getLogger("cry_classifier.monitor")

MAX_UNREAD_LINES = 20_000
GRACE = 2.0  # seconds for a reader to take the last lines, once we are told to stop
INTERRUPTED = 130


def listen(
    source: Annotated[
        str | None,
        Argument(
            metavar="[URL|-]",
            envvar="CRY_CAMERA",
            help="An RTSP or HTTP stream, or '-' for standard input. [default: the microphone]",
        ),
    ] = None,
    name: Annotated[str, Option(help="The name in Home Assistant and the log.")] = "nursery",
    mqtt: Annotated[
        str | None,
        Option(metavar="URL", help="A broker: mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS."),
    ] = None,
    after: Annotated[
        float, Option(metavar="SECONDS", help="Alert only once a bout holds this much crying.")
    ] = 0,
    hold: options.BoutGap = None,
    silence: Annotated[
        float,
        Option(metavar="SECONDS", help="Digital silence this long is a loss of sound; 0 is never."),
    ] = 60,
    log_folder: Annotated[
        str | None, Option("--log", metavar="DIR", help="Log the cries here, for `cry diary`.")
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="DIR", help="Keep a short WAV of each alert here.")
    ] = None,
    clips_mb: Annotated[
        float, Option(metavar="MB", help="Delete the oldest clips to stay below this size.")
    ] = 200,
    ca_file: Annotated[
        str | None, Option(metavar="FILE", help="Trust these certificates, and not the system's.")
    ] = None,
    device: Annotated[str | None, Option(help="The microphone's name or number.")] = None,
    rate: Annotated[int | None, Option(help="Samples a second. Raw PCM needs it.")] = None,
    form: Annotated[
        str | None,
        Option("--format", help="The PCM's format: s16le (default), f32le, s24le, u8, mulaw, etc."),
    ] = None,
    channels: Annotated[int | None, Option(help="The PCM's channels (default 1).")] = None,
    model: options.Model = None,
    verifier: options.Verifier = None,
    threshold: options.Threshold = None,
    min_length: options.MinLength = None,
    merge_gap: options.MergeGap = None,
    as_json: options.Json = False,
) -> None:
    """Report crying live, from a camera, a microphone or a pipe.

    Passwords can be left out of the URLs, and given in $CRY_CAMERA_PASSWORD and $CRY_MQTT_PASSWORD.
    """
    with talking(bars=False):
        monitor = cry.Monitor(
            _source(source, device, rate, form, channels),
            name=name,
            after=after,
            silence=silence,
            mqtt=mqtt,
            ca_file=ca_file,
            log=log_folder,
            clips=clips,
            clips_megabytes=clips_mb,
            rules=options.rules(
                threshold=threshold, min_length=min_length, merge_gap=merge_gap, bout_gap=hold
            ),
            model=cry.Detector.load(model, verifier),
        )
        _follow(monitor, as_json, only_prints=not (mqtt or log_folder or clips))


def _source(
    source: str | None, device: str | None, rate: int | None, form: str | None, channels: int | None
) -> "str | Source":
    if source == "-":
        return cry.Pipe(_standard_input(), rate, form, 1 if channels is None else channels)
    if form is not None or channels is not None:
        raise UsageError("--format and --channels describe a pipe. Give '-' to read one.")
    if source is None:
        return cry.Microphone(device, rate)
    if "://" not in source:
        raise UsageError(
            "Give a camera's rtsp:// or http:// address, '-' for standard input, or nothing for "
            "the microphone. Files go to `cry detect`."
        )
    if device is not None or rate is not None:
        raise UsageError("A camera's stream describes itself. Leave out --device and --rate.")
    return source


def _standard_input() -> io.BufferedIOBase:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError(
            f"Standard input is {'a terminal' if sys.stdin else 'closed'}. Pipe the sound in, as "
            "in: SOURCE | cry listen - --rate 16000"
        )
    try:
        # Python aborts at exit if a thread is still reading sys.stdin's own buffer.
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except io.UnsupportedOperation:
        return cast(io.BufferedIOBase, sys.stdin.buffer)


def _follow(monitor: "Monitor", as_json: bool, only_prints: bool) -> None:
    from cry_classifier.monitor.outlet import Outlet

    def write(event: "MonitorEvent") -> None:
        try:
            emit_json(event.to_json()) if as_json else _show(event)
        except OSError:
            if only_prints:  # Nobody would hear of a cry, so this must not seem to be running.
                monitor.stop()
            raise

    lines = Outlet("standard output", write, MAX_UNREAD_LINES)
    (handler,) = (parent := logging.getLogger("cry_classifier")).handlers
    messages = Outlet("standard error", handler.emit, MAX_UNREAD_LINES)
    parent.handlers = [_Forward(messages.put)]
    with _stopping_on_signals(monitor) as received:
        try:
            if monitor.source.is_live:
                log.info("Listening to %s. Ctrl-C stops.", monitor.source)
            for event in monitor:
                lines.put(event)
                if event.why and not sys.stdout.isatty():
                    log.warning("Not hearing: %s.", event.why)
        finally:
            for outlet in (lines, messages):
                while not outlet.close(GRACE):
                    if received:  # Python's own exit would wait for the blocked stream for ever.
                        os._exit(1)
            parent.handlers = [handler]
    if lines.error:
        raise lines.error
    if signal.SIGINT in received:
        raise typer.Exit(INTERRUPTED)


class _Forward(logging.Handler):
    def __init__(self, put: Callable[[logging.LogRecord], None]) -> None:
        super().__init__()
        self._put = put

    def emit(self, record: logging.LogRecord) -> None:
        self._put(record)


@contextmanager
def _stopping_on_signals(monitor: "Monitor") -> Iterator[list[int]]:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        monitor.stop()

    wanted = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    # Under nohup, a hang-up is to be ignored.
    heeded = [each for each in wanted if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, stop) for each in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _show(event: "MonitorEvent") -> None:
    words, style = {
        "start": (f"crying started (score {event.score or 0:.2f})", "bold red"),
        "end": ("crying ended", None),
        "lost": (f"NOT HEARING: {event.why}", "bold yellow"),
        "restored": ("hearing again", "green"),
    }[event.event]
    line = f"{event.at:%Y-%m-%d %H:%M:%S}  {words}"
    show(line, style) if sys.stdout.isatty() else emit(printable(line) + "\n")
