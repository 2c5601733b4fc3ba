"""Downloading a source that comes as one archive."""

from pathlib import Path

from cry_classifier.common.errors import InputError
from cry_classifier.common.fetching import fetch
from cry_classifier.common.storage import short_digest
from cry_classifier.corpus.archives import unpack


def fetch_archive(url: str, folder: Path) -> None:
    """Download an archive and leave only its contents in `folder`."""
    # Beside the folder, so that the download outlasts a failure that removes the folder.
    archive = folder.with_name(f".archive-{short_digest(url)}")
    fetch(url, archive)
    try:
        unpack(archive, folder)
    except InputError as error:
        archive.unlink()
        raise InputError(str(error).replace(str(archive), url)) from error
    archive.unlink()
