"""Live audio as (1, samples) blocks: a microphone, or raw PCM from a pipe."""

import logging
import queue
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

import numpy as np

from cry_classifier.common.errors import InputError, UsageError, require_extra
from cry_classifier.common.units import Samples, Seconds

log = logging.getLogger(__name__)

READ_BYTES = 1 << 20
BLOCK: Seconds = 0.05
LOST_AFTER: Seconds = 3.0
FILE_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"#!AMR", b"caff")


def pcm_blocks(stream: BufferedIOBase) -> Iterator[Samples]:
    """Signed 16-bit little-endian mono, passed on as soon as any of it arrives."""
    held = stream.read(8)
    if held.startswith(FILE_SIGNATURES):
        raise InputError(
            "The input is an audio file, not raw PCM. Use `cry detect FILE`, or convert it: "
            "ffmpeg -i FILE -f s16le -ac 1 -ar 16000 -"
        )
    while True:
        whole = len(held) // 2 * 2
        yield np.frombuffer(held[:whole], "<i2")[None] / np.float32(32768)
        if not (more := stream.read1(READ_BYTES)):
            return
        held = held[whole:] + more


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
