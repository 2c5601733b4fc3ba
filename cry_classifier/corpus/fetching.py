"""Downloading one file, with retries and progress."""

import logging
from collections.abc import Iterable
from pathlib import Path

from cry_classifier.common.errors import InputError, require_extra
from cry_classifier.common.progress import track
from cry_classifier.corpus.archives import unpack

RETRIES = 3
CHUNK_BYTES = 1 << 20


def fetch(url: str, target: Path, *, show_progress: bool = True) -> None:
    require_extra("train", "pooch")
    import pooch
    import requests

    def save(url: str, output: str, _: pooch.Pooch, check_only: bool = False) -> None:
        with (
            requests.get(url, stream=True, timeout=60) as response,
            Path(output).open("wb") as file,
        ):
            response.raise_for_status()
            chunks: Iterable[bytes] = response.iter_content(CHUNK_BYTES)
            size = int(response.headers.get("Content-Length", 0))
            if show_progress:
                chunks = track(chunks, "Downloading (MB)", -(-size // CHUNK_BYTES) or None)
            file.writelines(chunks)

    pooch.get_logger().setLevel(logging.WARNING)
    store = pooch.Pooch(
        target.parent,
        base_url="",
        registry={target.name: None},
        urls={target.name: url},
        retry_if_failed=RETRIES,
    )
    try:
        store.fetch(target.name, downloader=save)
    except requests.RequestException as error:
        status = error.response.status_code if error.response is not None else None
        raise InputError(
            f"Could not download {url} ({f'HTTP {status}' if status else type(error).__name__}, "
            f"{RETRIES + 1} tries). Check the connection, or give a local copy with --source."
        ) from error


def fetch_archive(url: str, folder: Path) -> None:
    """Download an archive and leave only its contents in `folder`."""
    archive = folder / ".download"
    fetch(url, archive)
    try:
        unpack(archive, folder)
    except InputError as error:
        raise InputError(str(error).replace(str(archive), url)) from error
    archive.unlink()
