"""Live audio as (channels, samples) blocks: a microphone, or raw PCM from a pipe."""

import logging
import queue
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from typing import Any

from cry_classifier.audio.blocks import MAX_CHANNELS
from cry_classifier.audio.parts import starts_a_file
from cry_classifier.audio.pcm import PCM_FORMATS
from cry_classifier.audio.pcm_check import likelier_options
from cry_classifier.common.errors import InputError, UsageError, require_extra
from cry_classifier.common.units import Samples, Seconds

log = logging.getLogger(__name__)

MIN_READ_FRAMES = 128
BLOCK: Seconds = 0.08
LOST_AFTER: Seconds = 3.0
MP3_TAGS = (b"ID3\x03", b"ID3\x04")
CHECK_FRAMES = 9600  # a whole number of samples in every format
MIN_BYTE_VALUES = 12  # With fewer it is next to silence, which looks alike in every format.


def pcm_blocks(
    stream: BufferedIOBase,
    form: str = "s16le",
    channels: int = 1,
    wanted: Callable[[], int] = lambda: 1,
) -> Iterator[Samples]:
    """Interleaved PCM in one of `PCM_FORMATS`, passed on once `wanted()` samples have arrived.

    Waking for every small write would cost more processor time than the detector does.
    """
    name = form.lower().replace("_", "")  # arecord writes S16_LE
    if name not in PCM_FORMATS:
        raise UsageError(f"Unknown PCM format {form!r}. Use: {', '.join(PCM_FORMATS)}.")
    if not 1 <= channels <= MAX_CHANNELS:
        raise UsageError(f"The channels must number 1 to {MAX_CHANNELS}, not {channels}.")
    pcm = PCM_FORMATS[name]
    frames = _whole_frames(stream, pcm.width * channels, wanted)
    return (pcm.decode(data, channels) for data in _checked(frames, name, channels))


def _whole_frames(
    stream: BufferedIOBase, frame_bytes: int, wanted: Callable[[], int]
) -> Iterator[bytes]:
    # The first block must be longer than it is wide, to show which of its axes is time.
    held = stream.read((MAX_CHANNELS + 1) * frame_bytes)
    if not held:
        raise InputError("No sound arrived on standard input. Check the command that sends it.")
    if held.startswith(MP3_TAGS) or starts_a_file(held):
        raise InputError(
            "The input is an audio file, not raw PCM. Use `cry detect FILE`, or convert it: "
            "ffmpeg -i FILE -f s16le -ac 1 -ar 16000 -"
        )
    # A buffered stream gives less than it is asked for only at its end.
    while whole := len(held) // frame_bytes * frame_bytes:
        yield held[:whole]
        held = stream.read(max(wanted(), MIN_READ_FRAMES) * frame_bytes)


def _checked(frames: Iterator[bytes], form: str, channels: int) -> Iterator[bytes]:
    """Pass `frames` on, and warn once if the first sound does not look like `form`."""
    size, held = CHECK_FRAMES * PCM_FORMATS[form].width * channels, b""
    for data in frames:
        yield data
        held += data
        while len(held) >= size and len(set(held[:size])) < MIN_BYTE_VALUES:
            held = held[size:]
        if len(held) >= size:
            break
    enough = len(held) >= size // 8 and len(set(held[:size])) >= MIN_BYTE_VALUES
    if enough and (options := likelier_options(held[:size], form, channels)):
        log.warning(
            "The input does not look like %d-channel %s, so cries may be missed. Try %s.",
            *(channels, form, options),
        )
    yield from frames


def microphone_blocks(device: str | None, rate: int | None) -> tuple[Iterator[Samples], int]:
    """Blocks from an input device (a name or number; None is the default), and their rate."""
    require_extra("listen")
    try:
        import sounddevice
    except OSError as error:
        raise UsageError("PortAudio is missing. On Debian: apt install libportaudio2") from error

    arrived: queue.SimpleQueue[tuple[Samples, Any]] = queue.SimpleQueue()
    chosen = int(device) if device and device.isdigit() else device
    try:
        rate = rate or int(sounddevice.query_devices(chosen, "input")["default_samplerate"])
        stream = sounddevice.InputStream(
            rate,
            round(BLOCK * rate),
            chosen,
            channels=1,
            dtype="float32",
            callback=lambda block, _, __, status: arrived.put((block.T.copy(), status)),
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InputError(
            f"Cannot open the microphone ({error}). `python -m sounddevice` lists the devices."
        ) from error

    def blocks() -> Iterator[Samples]:
        try:
            stream.start()
            while True:
                block, status = arrived.get(timeout=LOST_AFTER)
                if status:
                    log.warning("The microphone dropped some sound (%s).", status)
                yield block
        except (queue.Empty, sounddevice.PortAudioError):
            raise InputError("The microphone was lost: it sends no sound. Reconnect it.") from None
        finally:
            stream.close()

    return blocks(), rate
