"""Which labelled clips a folder or table holds."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cry_classifier.common.errors import InputError
from cry_classifier.common.text import folded
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.folders import read_folder
from cry_classifier.corpus.manifest import Clip
from cry_classifier.corpus.table import read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def list_clips(source: Path) -> list[Clip]:
    """The clips of a table, of the donateacry corpus, or of any other folder."""
    if source.is_file():
        clips = read_table(source)
    elif donateacry.is_corpus(source):
        clips = _uploads(source)
    else:
        clips = read_folder(source)
    if not clips:
        raise InputError(f"{source} holds no audio. Give a subfolder for each class, or a CSV.")
    clips = [_with_name_details(clip) for clip in clips]
    labels = _one_spelling((clip.label for clip in clips), "labels", source)
    groups = _one_spelling((clip.uploader for clip in clips), "groups", source)
    _refuse_respelled_numbers(groups.values(), source)
    # Sorted, so that the order of a table's rows cannot change the split.
    clips.sort(key=lambda clip: (clip.path, clip.start or 0, clip.end or 0, clip.label))
    return [
        replace(clip, id=f"{number:06}", label=labels[clip.label], uploader=groups[clip.uploader])
        for number, clip in enumerate(clips)
    ]


def _uploads(root: Path) -> list[Clip]:
    """The clips of the two upload buckets. The curated folder's are copies, so only mark them."""
    curated = {u.key for u in donateacry.uploads_in(root / donateacry.CURATED_FOLDER).values()}
    return [
        Clip(
            "",
            path.relative_to(root).as_posix(),
            upload.reason,
            phone=phone,
            curated=None
            if upload.reason in donateacry.UNCURATED_REASONS or not curated
            else upload.key in curated,
        )
        for phone, bucket in donateacry.BUCKETS.items()
        for path, upload in donateacry.uploads_in(root / bucket).items()
    ]


def _with_name_details(clip: Clip) -> Clip:
    if not (upload := donateacry.parse_name(Path(clip.path).name)):
        return clip
    return replace(clip, uploader=clip.uploader or upload.uploader, age=upload.age, sex=upload.sex)


def _refuse_respelled_numbers(groups: Iterable[str], source: Path) -> None:
    """Spreadsheets turn `007` into `7` and `7.0`, which would put one speaker in two splits."""
    first: dict[str, str] = {}
    for name in groups:
        number = re.fullmatch(r"0*(\d+)([.,]0)?", name)
        if number and (other := first.setdefault(number[1], name)) != name:
            raise _two_spellings(source, "groups", other, name)


def _one_spelling(names: Iterable[str], kind: str, source: Path) -> dict[str, str]:
    """Map names to their composed form, refusing two that differ only in case or spacing."""
    composed = {
        name: unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())
        for name in sorted(set(names))
    }
    first: dict[str, str] = {}
    for name in composed.values():
        if (other := first.setdefault(folded(name.replace("_", " ")), name)) != name:
            raise _two_spellings(source, kind, other, name)
    return composed


def _two_spellings(source: Path, kind: str, one: str, other: str) -> InputError:
    return InputError(
        f"{source} has the {kind} {one!r} and {other!r}. "
        "Spell them alike if they are one, or rename one if they are two."
    )
