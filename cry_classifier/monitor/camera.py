"""The sound of a camera, or of any other RTSP or HTTP stream."""

import errno
import gc
import ssl
import time
from collections.abc import Iterator
from itertools import groupby

import av

from cry_classifier.audio.blocks import Block
from cry_classifier.audio.resampling import resample
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.monitor.address import Address, checked_ca_file
from cry_classifier.monitor.demuxing import QUICK_LOOK, stream_blocks
from cry_classifier.monitor.source import LOST_AFTER, NO_SOUND, SourceLost

RTSP = ("rtsp", "rtsps")
SCHEMES = (*RTSP, "http", "https")
# Without "file", neither a redirect nor a playlist can make FFmpeg read this machine's files.
PROTOCOLS = "http,https,rtp,udp,tcp,tls,crypto,httpproxy"
LOGIN_PAUSE: Seconds = 30.0  # Cameras lock an account after a few quick failures.
WIDEBAND = 16_000  # samples a second, which is enough for a clip
FLAT_SHARE = 0.9


class _NoSoundSent(SourceLost):
    """The camera answered, and did not send what it was asked for."""


class Camera:
    """A password that `url` lacks is taken from $CRY_CAMERA_PASSWORD.

    `ca_file` holds the certificates to trust for rtsps and https, in place of the system's.
    The sound comes in mono, at no more than 16 kHz unless `needed_rate` is higher.
    """

    is_live = True

    def __init__(self, url: str, ca_file: AnyPath | None = None, needed_rate: int = 0) -> None:
        self._max_rate = max(needed_rate, WIDEBAND)
        self._address = Address.parse(url, "camera", SCHEMES)
        self._options = QUICK_LOOK | {
            "protocol_whitelist": PROTOCOLS,
            "tls_verify": "1",
            "rtsp_flags": "prefer_tcp",  # UDP loses sound on Wi-Fi, and is stopped by firewalls.
        }
        # PyAV's own TLS library looks for certificates where its build machine kept them.
        if trusted := checked_ca_file(ca_file) or ssl.get_default_verify_paths().cafile:
            self._options["ca_file"] = trusted

    def __str__(self) -> str:
        return str(self._address)

    def blocks(self) -> Iterator[Block]:
        try:
            yield from self._sound({"allowed_media_types": "audio"})
        except _NoSoundSent:
            if self._address.scheme not in RTSP:
                raise
            # Some cameras send sound only along with video. Others turn out to have none.
            yield from self._sound({})

    def _sound(self, options: dict[str, str]) -> Iterator[Block]:
        url, began = self._address.url_with_secrets(), time.monotonic()
        is_open = False
        ending: type[SourceLost] = _NoSoundSent
        try:
            with av.open(url, options=self._options | options, timeout=LOST_AFTER) as container:
                is_open = True
                for block in _narrowed(stream_blocks(container, LOST_AFTER), self._max_rate):
                    ending = SourceLost
                    yield block
            lost = ending("the stream ended")
        except av.FFmpegError as error:
            if is_open:
                is_stalled = isinstance(error, av.ExitError | TimeoutError)
                lost = ending(NO_SOUND if is_stalled else f"the stream broke ({error.strerror})")
            elif time.monotonic() - began >= LOST_AFTER:  # RTSP calls this "invalid data".
                lost = SourceLost(f"{self} does not answer")
            else:
                lost = self._explained(error)
        finally:
            gc.collect()  # Earlier attempts left their containers and decoders in cycles.
        raise lost  # Out here it is not chained to FFmpeg's error, which quotes the URL.

    def _explained(self, error: av.FFmpegError) -> SourceLost:
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return SourceLost(f"{self} refused the user name or password", LOGIN_PAUSE)
        if isinstance(error, av.HTTPNotFoundError):
            return SourceLost(f"{self} has no stream at that path")
        if isinstance(error, av.HTTPError):
            return _NoSoundSent(f"{self} refused the request ({error.strerror})")
        if isinstance(error, av.InvalidDataError):
            return _NoSoundSent(f"what {self} sends at that path is not a stream of sound")
        hint = ""
        if error.errno == errno.EIO:  # FFmpeg has this one code for both.
            is_secure = self._address.scheme.endswith("s")
            hint = "; check the host's name" + " and its TLS certificate" * is_secure
        return SourceLost(f"cannot connect to {self} ({error.strerror}){hint}")


def _narrowed(blocks: Iterator[Block], max_rate: int) -> Iterator[Block]:
    """Opus always comes in stereo at 48 kHz, which would fill the backlog and clips for nothing."""
    for rate, run in groupby(blocks, lambda block: block.rate):
        mono = (block.samples.mean(axis=0, keepdims=True) for block in run)
        new_rate = min(rate, max_rate)
        for samples in resample(mono, rate, new_rate, FLAT_SHARE * new_rate / 2):
            if samples.size:
                yield Block(new_rate, samples.copy())  # It is a view of a far larger array.
