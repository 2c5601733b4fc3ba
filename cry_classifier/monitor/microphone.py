"""A microphone, through PortAudio."""

import logging
import queue
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from cry_classifier.audio.arrays import checked_rate
from cry_classifier.audio.blocks import Block
from cry_classifier.common.errors import InputError, UsageError, require_extra
from cry_classifier.common.units import Samples, Seconds
from cry_classifier.monitor.source import BLOCK, SourceLost

log = logging.getLogger(__name__)

UNPLUGGED_AFTER: Seconds = 3.0
MAX_WAITING_BLOCKS = 100


class Microphone:
    """`device` is a name or a number. Without them, the default device runs at its own rate."""

    is_live = True

    def __init__(self, device: str | int | None = None, rate: int | None = None) -> None:
        require_extra("listen", "sounddevice")
        try:
            import sounddevice
        except OSError as error:
            raise UsageError(
                "PortAudio is missing. On Debian: apt install libportaudio2"
            ) from error
        self._library, self._was_opened = sounddevice, False
        self._device = int(device) if isinstance(device, str) and device.isdigit() else device
        self._rate = None if rate is None else checked_rate(rate)
        try:
            self._name = str(sounddevice.query_devices(self._device, "input")["name"])
        except (sounddevice.PortAudioError, ValueError) as error:
            raise InputError(
                f"Cannot open the microphone ({error}). `python -m sounddevice` lists the devices."
            ) from error

    def __str__(self) -> str:
        return f"the microphone ({self._name})"

    def blocks(self) -> Iterator[Block]:
        try:
            yield from self._record()
        except queue.Empty:
            raise SourceLost("the microphone sends no sound") from None
        except (self._library.PortAudioError, ValueError) as error:
            raise SourceLost(f"cannot open the microphone ({error})") from None

    def _record(self) -> Iterator[Block]:
        sounddevice = self._library
        if self._was_opened:  # PortAudio lists the devices only as it starts.
            with suppress(sounddevice.PortAudioError):
                sounddevice._terminate()
            sounddevice._initialize()
        self._was_opened = True
        arrived: queue.Queue[tuple[Samples, Any]] = queue.Queue(MAX_WAITING_BLOCKS)

        def keep(block: Samples, _frames: int, _time: Any, status: Any) -> None:
            with suppress(queue.Full):
                arrived.put_nowait((block.T.copy(), status))

        described = sounddevice.query_devices(self._device, "input")
        rate = self._rate or int(described["default_samplerate"])
        stream = sounddevice.InputStream(
            rate, round(BLOCK * rate), self._device, channels=1, dtype="float32", callback=keep
        )
        with closing(stream):
            stream.start()
            while True:
                samples, status = arrived.get(timeout=UNPLUGGED_AFTER)
                if status:
                    log.warning("The microphone dropped some sound (%s).", status)
                yield Block(rate, samples)
