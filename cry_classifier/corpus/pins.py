"""The public data sets, each pinned to a commit, a list of files and a digest of their contents.

GitHub's archive bytes change over time, so it is the contents that are verified.
`pinned/sets.yaml` names the sets. Each line of `pinned/NAME.tsv` has a path or a glob, then for a
sound its kind, its group (or a regular expression that finds it in the path) and any credit.
"""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import yaml

from cry_classifier.common.errors import InputError
from cry_classifier.common.fetching import fetch
from cry_classifier.common.progress import track
from cry_classifier.common.storage import file_digest, new_folder, short_digest
from cry_classifier.corpus.archives import top_folder, unpack
from cry_classifier.corpus.fetching import fetch_archive

GITHUB = "https://github.com"
PINNED = files(__package__) / "pinned"


@dataclass(frozen=True)
class PinnedFile:
    path: str
    kind: str = ""
    group: str = ""
    """The voice, object, piece or house. Its files must stay in one split."""
    credit: str = ""


@dataclass(frozen=True)
class Pin:
    name: str
    repository: str
    commit: str
    digest: str
    credit: str
    by_file: bool = False
    """Whether to download its few files one by one, as the repository is far larger."""
    collection: str = ""
    """Sets that may hold the same voice or object share this name, and are split as one."""

    @property
    def listed(self) -> list[PinnedFile]:
        lines = (PINNED / f"{self.name}.tsv").read_text("utf-8").splitlines()
        return [PinnedFile(*line.split("\t")) for line in lines]

    def files(self, root: Path) -> list[PinnedFile]:
        """The first line that matches a file describes it."""
        found: dict[str, PinnedFile] = {}
        for entry in self.listed:
            for path in _matching(root, entry.path):
                group = re.findall(entry.group, path)[0] if "(" in entry.group[:2] else entry.group
                found.setdefault(path, PinnedFile(path, entry.kind, group.lower(), entry.credit))
        return list(found.values())

    def paths(self, root: Path) -> list[str]:
        return [file.path for file in self.files(root)]

    def digest_of(self, root: Path) -> str:
        present = [path for path in self.paths(root) if (root / path).is_file()]
        return short_digest([(path, file_digest(root / path)) for path in present])

    def matches(self, root: Path) -> bool:
        return self.digest_of(root) == self.digest

    def obtain(self, store: Path, copies: Path | None = None) -> Path:
        """A verified folder: from `copies/NAME`, `copies/NAME.tar.gz`, or else GitHub."""
        if copies and (copies / self.name).is_dir():
            return self._verified(copies / self.name, copies / self.name)
        folder = store / f"{self.name}-{self.digest}"
        if not folder.exists():
            archive = copies / f"{self.name}.tar.gz" if copies else None
            with new_folder(folder) as partial:
                if archive and archive.is_file():
                    unpack(archive, partial)
                    self._verified(top_folder(partial), archive)
                else:
                    self._download(partial)
                    self._verified(top_folder(partial), f"The download of {self.repository}")
        return top_folder(folder)

    def _download(self, folder: Path) -> None:
        if not self.by_file:
            fetch_archive(f"{GITHUB}/{self.repository}/archive/{self.commit}.tar.gz", folder)
            return
        # Beside the folder, so that the files that arrived outlast a failure.
        arrived = folder.with_name(f".arriving-{self.name}-{self.digest}")
        base, paths = f"{GITHUB}/{self.repository}/raw/{self.commit}", self.paths(folder)
        for path in track(paths, f"Downloading {self.name}", len(paths)):
            fetch(f"{base}/{quote(path)}", arrived / path, show_progress=False)
        arrived.rename(folder / self.name)

    def _verified(self, root: Path, origin: object) -> Path:
        if not self.matches(root):
            raise InputError(
                f"{origin} does not hold the files of {self.repository} at {self.commit[:7]}: "
                "some are missing or changed. Fetch it again."
            )
        return root


def _matching(root: Path, pattern: str) -> list[str]:
    if "*" not in pattern:
        return [pattern]
    found = (path for path in root.glob(pattern) if path.name[0] != "." and path.is_file())
    return sorted(path.relative_to(root).as_posix() for path in found)


PINS = {
    name: Pin(name, **fields)
    for name, fields in yaml.safe_load((PINNED / "sets.yaml").read_text("utf-8")).items()
}
CORPUS = PINS["donateacry-corpus"]
