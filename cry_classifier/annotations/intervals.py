"""Reading a person's own cry intervals from Audacity labels or a Praat TextGrid."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Self

from cry_classifier.annotations.spans import merged
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.text import folded, read_text
from cry_classifier.common.units import AnyPath, Span

CRY_LABELS = ("cry", "crying", "cries")
NOT_CRY_LABELS = ("", "-", "silence", "silent", "sil")
SUFFIXES = (".TextGrid", ".textgrid", ".txt", ".TXT")
# Praat reads only quoted text and free-standing numbers, in its long and short formats alike.
TEXTGRID_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(?<!\S)([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)')


@dataclass(frozen=True)
class Truth:
    """Marked cries: a file of intervals, or a folder with NAME.TextGrid or NAME.txt for each."""

    path: AnyPath
    labels: Sequence[str] = ()
    """The labels that mean crying, if they are not cry, crying or cries."""

    def covering(self, recordings: Sequence[Path]) -> Self:
        """This truth with an absolute path, once no file of it is seen to serve two recordings."""
        if not Path(self.path).exists():
            raise UsageError(f"There is no file or folder of intervals at {self.path}.")
        owners: dict[Path, Path] = {}
        for recording in recordings:
            if (file := self._file_for(recording)) and owners.setdefault(
                file, recording
            ) != recording:
                raise UsageError(
                    f"{file} would be the truth for both {owners[file]} and {recording}. Give a "
                    "folder with a file for each recording, in subfolders like the audio's."
                )
        return replace(self, path=Path(self.path).absolute())

    def cries_of(self, recording: Path) -> list[Span]:
        if file := self._file_for(recording):
            return read_intervals(file, self.labels)
        raise InputError(f"{self.path} has no {recording.stem}.TextGrid or {recording.stem}.txt")

    def _file_for(self, recording: Path) -> Path | None:
        if not Path(self.path).is_dir():
            return Path(self.path)
        # The longest tail of the recording's path comes first, for folders that mirror the audio's.
        parents = recording.absolute().parts[1:-1]
        for depth in range(len(parents) + 1):
            for name, suffix in product((recording.stem, recording.name), SUFFIXES):
                if (file := Path(self.path, *parents[depth:], name + suffix)).is_file():
                    return file
        return None


def read_intervals(path: Path, labels: Sequence[str] = ()) -> list[Span]:
    """The merged intervals whose label is one of `labels` (by default cry, crying or cries).

    An Audacity track in which no label has any text counts as all cries.
    """
    text = read_text(path)
    is_textgrid = "ooTextFile" in text[:100]
    marked = list(_textgrid(text, path) if is_textgrid else _audacity(text, path))
    names = {folded(name) for _, name in marked}
    wanted = {folded(label) for label in labels or CRY_LABELS}
    if not labels and not is_textgrid and names == {""}:
        wanted = names
    others = sorted(names - wanted - set(NOT_CRY_LABELS if is_textgrid else ()))
    # "cry 1" or a label with no text may well be a cry, and dropping it would be a silent mistake.
    doubtful = any("cry" in name or not name for name in others)
    if not labels and others and (doubtful or not names & wanted):
        raise InputError(
            f"{path} has the labels {', '.join(map(repr, others[:8]))}. "
            "Say which ones mean crying with --label (for instance --label cry)."
        )
    for (start, end), _ in marked:
        if not (math.isfinite(end) and 0 <= start <= end):
            raise InputError(f"{path} has an interval from {start} to {end} s. Correct it.")
    return merged(span for span, name in marked if folded(name) in wanted)


def _audacity(text: str, path: Path) -> Iterator[tuple[Span, str]]:
    for number, line in enumerate(text.splitlines(), start=1):
        fields = line.replace('"', "").split(maxsplit=2)
        if not fields or fields[0] == "\\":  # A backslash starts a label's frequency range.
            continue
        try:
            # Audacity writes the system's decimal separator.
            start, end = (float(field.replace(",", ".")) for field in fields[:2])
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected START END LABEL in seconds, got {line[:60]!r}."
            ) from None
        yield (start, end), "".join(fields[2:])


def _textgrid(text: str, path: Path) -> list[tuple[Span, str]]:
    tokens = iter(
        number or word.replace('""', '"') for word, number in TEXTGRID_TOKEN.findall(text)
    )

    def take(count: int) -> list[str]:
        return [next(tokens) for _ in range(count)]

    marked = []
    try:
        for _ in range(int(take(5)[-1])):
            kind, *_, size = take(5)
            for _ in range(int(size)):
                if kind == "IntervalTier":
                    start, end, label = take(3)
                    marked.append(((float(start), float(end)), label))
                else:
                    take(2)
    except (StopIteration, ValueError):
        raise InputError(f"{path} is not a whole TextGrid. Save it again as a text file.") from None
    return marked
