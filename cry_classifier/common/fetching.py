"""Downloading one file: patient with a busy server, and resumed where it broke off."""

import logging
import time
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from cry_classifier.common.errors import InputError, require_extra
from cry_classifier.common.progress import track
from cry_classifier.common.storage import file_digest, short_digest
from cry_classifier.common.units import Seconds

if TYPE_CHECKING:
    from requests import Response

log = logging.getLogger(__name__)

TRIES = 6
MAX_WAIT: Seconds = 900.0
CHUNK_BYTES = 1 << 16
PASSING_STATUSES = (408, 416, 429, 500, 502, 503, 504)


def fetch(
    url: str,
    target: Path,
    *,
    sha256: str | None = None,
    extra: str = "train",
    advice: str = "give a local copy with --source",
    show_progress: bool = True,
) -> None:
    """Download `url`, unless `target` exists. It appears only once whole and true to `sha256`.

    What has arrived is kept beside it for the next call. Errors name `extra` and give `advice`.
    """
    require_extra(extra, "requests")
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{short_digest(url)}")
    with FileLock(target.with_name(".download-lock")):
        if target.exists():
            return
        _download_with_retries(url, partial, advice, show_progress)
        _version_file(partial).unlink()
        if sha256 and file_digest(partial) != sha256:
            partial.unlink()
            raise InputError(f"{url} is not the expected file. Try again, or {advice}.")
        partial.replace(target)


def _download_with_retries(url: str, partial: Path, advice: str, show_progress: bool) -> None:
    import requests

    for attempt in range(1, TRIES + 1):
        try:
            return _download_rest(url, partial, show_progress)
        except requests.RequestException as error:
            response = error.response
            cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
            asked = None if response is None else _retry_after(response)
            if asked and asked > MAX_WAIT:
                raise InputError(
                    f"Could not download {url} ({cause}): the server asks for a wait of "
                    f"{asked / 60:.0f} minutes. Try again then, or {advice}."
                ) from error
            may_pass = response is None or asked or response.status_code in PASSING_STATUSES
            if attempt == TRIES or not may_pass:
                raise InputError(
                    f"Could not download {url} ({cause}). "
                    f"Check the address and the connection, or {advice}."
                ) from error
            wait = asked or 2 ** (attempt - 1)
            log.warning("%s from %s; trying again in %.0f s.", cause, url, wait)
            time.sleep(wait)


def _download_rest(url: str, partial: Path, show_progress: bool) -> None:
    import requests

    version = _version_file(partial)
    headers = {"Accept-Encoding": "identity"}  # A range counts bytes as they are sent.
    if partial.exists() and version.exists() and (known := version.read_text("utf-8")):
        # If the file has changed since, or the server has no ranges, it sends all of it.
        headers |= {"Range": f"bytes={partial.stat().st_size}-", "If-Range": known}
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink(missing_ok=True)
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            partial.write_bytes(b"")
            name = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            version.write_text(name, "utf-8")
        chunks: Iterable[bytes] = response.iter_content(CHUNK_BYTES)
        if show_progress:
            size = int(response.headers.get("Content-Length", 0))
            chunks = track(chunks, "Downloading", -(-size // CHUNK_BYTES) or None)
        with partial.open("ab") as file:
            file.writelines(chunks)


def _version_file(partial: Path) -> Path:
    """Holds the server's name for the version of the file that `partial` is the start of."""
    return partial.with_name(f"{partial.name}.version")


def _retry_after(response: "Response") -> Seconds | None:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    try:
        return Retry().get_retry_after(response.raw)
    except InvalidHeader:
        return None
