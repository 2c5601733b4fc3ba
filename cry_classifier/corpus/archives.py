"""Unpacking tar and zip archives that may come from a stranger."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from cry_classifier.audio.files import is_hidden
from cry_classifier.common.errors import InputError
from cry_classifier.common.progress import track

MAX_UNPACKED_GB = 100
MAX_MEMBERS = 1_000_000
# Audio shrinks a few times at most. Only a bomb, or hours of digital silence, shrinks 200 times.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 << 20

DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,  # an encrypted zip, or links that go in a circle
)


def unpack(archive: Path, folder: Path) -> None:
    """Write the archive's files below `folder` as plain files: no links, modes or devices."""
    room = min(MAX_UNPACKED_GB << 30, max(archive.stat().st_size * MAX_RATIO, ALWAYS_ALLOWED_BYTES))
    members = _zip_members if zipfile.is_zipfile(archive) else _tar_members
    try:
        for count, (name, size, content) in enumerate(track(members(archive), "Unpacking", None)):
            # Windows' rules are the stricter: both slashes divide, and a drive is an anchor.
            path = PureWindowsPath(name)
            if path.anchor or any(part == ".." or ":" in part[:2] for part in path.parts):
                raise InputError(f"{archive} is unsafe: '{name}' points outside it.")
            room -= size
            if room < 0 or count >= MAX_MEMBERS:
                raise InputError(
                    f"{archive} is past the limits for an archive ({MAX_UNPACKED_GB} GB, "
                    f"{MAX_RATIO} times its own size, {MAX_MEMBERS:,} files). "
                    "If you trust it, unpack it and give the folder."
                )
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except DAMAGE as error:
        raise InputError(
            f"{archive} is not a whole, unencrypted tar or zip archive. Fetch it again."
        ) from error


def top_folder(folder: Path) -> Path:
    """Step into the one folder that archives usually wrap their contents in."""
    entries = [path for path in folder.iterdir() if not is_hidden(path.name)]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def _zip_members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(archive) as source:
        for member in source.infolist():
            if not member.is_dir():
                yield member.filename, member.file_size, source.open(member)


def _tar_members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with tarfile.open(archive) as source:
        for member in source:
            try:
                content = source.extractfile(member)  # A link is looked up inside the archive.
            except KeyError:
                raise InputError(
                    f"{archive} is unsafe: '{member.name}' links outside it."
                ) from None
            if content is not None:
                size = content.seek(0, 2) if not member.isfile() else member.size
                content.seek(0)
                yield member.name, size, content
