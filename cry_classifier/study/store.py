"""Where results are saved, and how a recording finds its own without being read again."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.common.errors import UsageError
from cry_classifier.common.storage import GENERATED_MARK, PARTIAL_PREFIX, short_digest, write_file
from cry_classifier.common.units import AnyPath, Seconds

PRIVATE = "private"
"""The part of an output folder that is not for sharing."""
ABANDONED_AFTER: Seconds = 3600.0


def result_name(digest: str, made_by: Provenance) -> str:
    """Bouts are not saved, so their gap is no part of the name."""
    rules = made_by.rules
    settings = (
        made_by.digest,
        made_by.verifier,
        rules.threshold,
        rules.min_length,
        rules.merge_gap,
        rules.weak_gap,
    )
    return f"{digest}-{short_digest(settings)}.npz"


def file_stamp(path: Path) -> str:
    """Changes whenever the file is written to, and stays when its folder is moved."""
    status = path.stat()
    return short_digest(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Store:
    """Writes to one folder, and also looks in the user's cache."""

    folder: Path
    cache: Path

    @classmethod
    def open(cls, out: AnyPath | None = None) -> Self:
        cache = user_cache_path("cry", appauthor=False) / "studies"
        if out is not None and Path(out).exists() and not Path(out).is_dir():
            raise UsageError(f"{out} is a file, and outputs need a folder.")
        folder = cache if out is None else Path(out).absolute() / PRIVATE
        # A lab shares its output folders by their own permissions. The cache is one person's.
        folder.mkdir(0o700 if out is None else 0o777, parents=True, exist_ok=True)
        if not (folder / GENERATED_MARK).exists():
            (folder / GENERATED_MARK).touch()
        # What a killed run left. A newer one may be another shard's, which is still being written.
        for partial in folder.glob(f"*/{PARTIAL_PREFIX}*"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > ABANDONED_AFTER:
                    partial.unlink()
        return cls(folder, cache)

    def path(self, name: str) -> Path:
        return result_path(self.folder, name)

    def has(self, name: str) -> bool:
        """A result in the cache is copied here, so that an output folder is whole by itself."""
        if self.path(name).is_file():
            return True
        if content := next(self._contents(result_path(Path(), name)), None):
            write_file(self.path(name), content)
        return bool(content)

    def adopt(self, result: Path) -> Path:
        """The result's place here. One from another output folder is copied."""
        if not (path := self.path(result.name)).is_file():
            write_file(path, result.read_bytes())
        return path

    def discard(self, name: str) -> None:
        for folder in (self.folder, self.cache):
            result_path(folder, name).unlink(missing_ok=True)

    def digest_of(self, stamp: str) -> str | None:
        """The digest of the file that had this stamp, if it was ever read."""
        return next((text.decode("latin-1") for text in self._contents(Path("seen", stamp))), None)

    def note_digest(self, stamp: str, digest: str) -> None:
        write_file(self.folder / "seen" / stamp, digest)

    def _contents(self, name: Path) -> Iterator[bytes]:
        for folder in (self.folder, self.cache):
            with suppress(OSError):
                yield (folder / name).read_bytes()


def result_path(folder: Path, name: str) -> Path:
    return folder / "results" / name
