"""The public data sets, each pinned to a commit, a list of files and a digest of their contents.

GitHub's archive bytes change over time, so it is the contents that are verified.
"""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from cry_classifier.common.errors import InputError
from cry_classifier.common.fetching import fetch
from cry_classifier.common.progress import track
from cry_classifier.common.storage import file_digest, new_folder, short_digest
from cry_classifier.corpus.archives import top_folder, unpack
from cry_classifier.corpus.fetching import fetch_archive

GITHUB = "https://github.com"


@dataclass(frozen=True)
class Pin:
    name: str
    repository: str
    commit: str
    digest: str
    credit: str
    whole: bool = False
    """Whether all of the repository is used. If not, `pinned/NAME.txt` lists the files."""

    def paths(self, root: Path) -> list[str]:
        if self.whole:
            found = (path for path in root.glob("donateacry*/**/*.*") if path.name[0] != ".")
            return sorted(path.relative_to(root).as_posix() for path in found if path.is_file())
        return (files(__package__) / f"pinned/{self.name}.txt").read_text("utf-8").splitlines()

    def matches(self, root: Path) -> bool:
        present = [path for path in self.paths(root) if (root / path).is_file()]
        return short_digest([(path, file_digest(root / path)) for path in present]) == self.digest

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
        if self.whole:
            fetch_archive(f"{GITHUB}/{self.repository}/archive/{self.commit}.tar.gz", folder)
            return
        base = f"{GITHUB}/{self.repository}/raw/{self.commit}"
        paths = self.paths(folder)
        for path in track(paths, f"Downloading {self.name}", len(paths)):
            fetch(f"{base}/{quote(path)}", folder / self.name / path, show_progress=False)

    def _verified(self, root: Path, origin: object) -> Path:
        if not self.matches(root):
            raise InputError(
                f"{origin} does not hold the files of {self.repository} at {self.commit[:7]}: "
                "some are missing or changed. Fetch it again."
            )
        return root


PINS = {
    pin.name: pin
    for pin in (
        Pin(
            "donateacry-corpus",
            "gveres/donateacry-corpus",
            "6baf5aca0460964ad072653585837f968a87c2af",
            "b1df108d5126f632",
            "The Donate-a-cry campaign's uploads, with reasons given by the parents and a list of "
            "real cries curated by A. N. Rizal, J. Jan, L. Dürlich and S. Chen (KTH). "
            "ODbL 1.0, contents DbCL 1.0",
            whole=True,
        ),
        Pin(
            "cry-intervals",
            "PeterIsDanning/Infant-Cry-Detection-by-CRSTC",
            "0bc0d368094739f8b1a7381bd7d2ae4c18d7ec7e",
            "4fd208b0573d56ce",
            "That project's cry intervals for the 457 curated clips. MIT",
        ),
        Pin(
            "esc10",
            "karolpiczak/ESC-10",
            "553c8f1743b9dba6b282e1323c3ca8fa76923448",
            "c2fef7feb13e0143",
            "K. J. Piczak's ESC-10, folds 1 to 3 without the cries. CC BY 3.0",
        ),
        Pin(
            "speech",
            "jimbozhang/speechocean762",
            "613968e3b0b789fc33936fb5eba1973176ba7d11",
            "21bea5b3ccb1c19a",
            "speechocean762, one utterance each of 85 training speakers. "
            "Free for commercial and non-commercial use",
        ),
        Pin(
            "cat-meows",
            "angelaleesuing/Cat-Meow-Classification",
            "958e5f26189e646818bb22fe3947a0bbdb84f98a",
            "cc8c9d6e547aee4a",
            "CatMeows, by Ludovico et al. (Zenodo record 4008297). CC BY 4.0",
        ),
        Pin(
            "household",
            "Tonejs/audio",
            "efd8296360f9526e379bfbe5c1698ff54d6a1d34",
            "b1e9be1fd1d18197",
            "252 sounds of the Berklee sample library. CC BY 3.0",
        ),
        Pin(
            "animals",
            "AntumMT/mod-sounds",
            "a002ea8e3b254081101ebe5372bdfe4e473dce48",
            "c8fdf9f58ec6a74e",
            "61 calls, creaks and whistles. Authors and licences by file in its sources.md",
        ),
        Pin(
            "music",
            "librosa/data",
            "450cdd8a002c98e7bdbfebb309fc1ed024001f77",
            "1406edf11ab5ce43",
            "Pieces by Kevin MacLeod, Karissa Hobbs and Mihai Sorohan (CC BY 3.0), "
            "and by the US Army Strings (public domain)",
        ),
    )
}
CORPUS = PINS["donateacry-corpus"]
