"""What a study's folders say: whose each recording is, and a name for it that can be shared."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from cry_classifier.common.text import folded

UNNAMED_CHILD = "child"
# These are matched in lower case, from the start of a folder's name.
DATED = r"20\d\d[-_./][01]\d[-_./][0-3]\d([-_ t][^/]*)?(/[0-2]\d)?"  # and a camera's hour
OCCASION = r"(day|night|week|wk|month|visit|session|wave)[-_ ]?\d+|\d+[-_ ]?(days|weeks|months)"
PART_OF_DAY = r"(morning|afternoon|evening|day|night|nap)s?"
ON_A_CARD = r"folder ?\d\d|folder_[a-e]|stereo|multi|4ch|mtr|zoom\d{4}|rec_file|dcim|music|voice"
CONTAINER = r"audio|data|raw|recordings?|wavs?|sd[-_ ]?card"
NO_CHILD = re.compile(f"({DATED}|{OCCASION}|{PART_OF_DAY}|{ON_A_CARD}|{CONTAINER})/")


class Folders:
    """`given` are the folders that were named, and `loose` the files that were."""

    def __init__(self, given: Iterable[Path], loose: Sequence[Path]) -> None:
        self._loose = _common([file.parent for file in loose])
        # Files from all over a machine have no study's folder in common.
        self._is_scattered = self._loose in Path.home().parents
        tops = {*given, *(self._top(file, None) for file in loose)}
        self._root = _common(list(tops))
        longest = next(n for n in count() if len({_last(top, n) for top in tops}) == len(tops))
        self._labels = {top: _last(self._below_root(top), longest) for top in tops}

    def name(self, file: Path, given: Path | None) -> str:
        """Its path below the folder that was given, and as little above as tells those apart."""
        top = self._top(file, given)
        return Path(*self._labels[top], file.relative_to(top)).as_posix()

    def child(self, file: Path, given: Path | None) -> str:
        """A lone file's folder is not taken for a child's name: it may be Downloads, or a login."""
        top = self._top(file, given)
        if below := _names(file.parent.relative_to(top)):
            return below[0]
        if given and top == self._root:
            return top.name or UNNAMED_CHILD
        above = _names(self._below_root(top)) if given or self._is_scattered else []
        return above[-1] if above else UNNAMED_CHILD

    def _below_root(self, top: Path) -> Path:
        """Folders on two drives have an empty root, which `relative_to` refuses."""
        return Path(*top.parts[len(self._root.parts) :])

    def _top(self, file: Path, given: Path | None) -> Path:
        return given or (file.parent if self._is_scattered else self._loose)


def _common(folders: Sequence[Path]) -> Path:
    return Path(*os.path.commonprefix([folder.parts for folder in folders]))  # noqa: RUF071


def _last(folder: Path, number: int) -> tuple[str, ...]:
    return folder.parts[-number:] if number else ()


def _names(folders: Path) -> list[str]:
    """Those that may be a child's. To take "week 1" for one would join several children."""
    parts, names = list(folders.parts), []
    while parts:
        if other := NO_CHILD.match("".join(f"{folded(part)}/" for part in parts)):
            del parts[: other[0].count("/")]
        else:
            names.append(parts.pop(0))
    return names
