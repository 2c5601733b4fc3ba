"""Which labelled clips a folder or table holds."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cry_classifier.audio.files import audio_files_in
from cry_classifier.common.errors import InputError
from cry_classifier.common.text import folded
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.manifest import Clip
from cry_classifier.corpus.table import read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
CURATORS_FOLDERS = {"belly_pain": "belly pain", "burping": "needs burping"}


def list_clips(source: Path) -> list[Clip]:
    """The clips of a table, of the donateacry corpus, or of a folder with a subfolder a class."""
    if source.is_file():
        clips = read_table(source)
    elif donateacry.is_corpus(source):
        clips = _uploads(source)
    else:
        clips = _class_folders(source)
    if not clips:
        raise InputError(f"{source} holds no audio. Give a subfolder for each class, or a CSV.")
    clips = [_with_name_details(clip) for clip in clips]
    labels = _one_spelling((clip.label for clip in clips), "labels", source)
    groups = _one_spelling((clip.uploader for clip in clips), "groups", source)
    # Sorted, so that the order of a table's rows cannot change the split.
    clips.sort(key=lambda clip: (clip.path, clip.start or 0, clip.end or 0, clip.label))
    return [
        replace(clip, id=f"{number:06}", label=labels[clip.label], uploader=groups[clip.uploader])
        for number, clip in enumerate(clips)
    ]


def _uploads(root: Path) -> list[Clip]:
    """The two buckets. The curated folder holds copies of them, so it only marks its originals."""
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


def _class_folders(root: Path) -> list[Clip]:
    clips = []
    for path in audio_files_in(root):
        relative, upload = path.relative_to(root), donateacry.parse_name(path.name)
        if len(relative.parts) > 1:
            label = relative.parts[0].strip()
            label = CURATORS_FOLDERS.get(label, label) if upload else label
        elif upload:
            label = upload.reason
        else:
            raise InputError(
                f"{path} is not in a subfolder, so it has no class. Put each class's files in a "
                "subfolder named after it, or give a CSV with path,label[,group]."
            )
        clips.append(Clip("", relative.as_posix(), label))
    if (tops := {clip.label.casefold() for clip in clips}) >= {"train", "test"} and len(tops) <= 3:
        raise InputError(
            f"The subfolders of {root} are splits, not classes. "
            "Give a CSV with the columns path, label and split."
        )
    return clips


def _with_name_details(clip: Clip) -> Clip:
    if not (upload := donateacry.parse_name(Path(clip.path).name)):
        return clip
    return replace(clip, uploader=clip.uploader or upload.uploader, age=upload.age, sex=upload.sex)


def _one_spelling(names: Iterable[str], kind: str, source: Path) -> dict[str, str]:
    """Map names to their composed form, refusing two that differ only in case or spacing."""
    composed = {
        name: unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())
        for name in sorted(set(names))
    }
    first: dict[str, str] = {}
    for name in composed.values():
        if (other := first.setdefault(folded(name), name)) != name:
            raise InputError(
                f"{source} has the {kind} {other!r} and {name!r}. "
                "Spell them alike if they are one, or rename one if they are two."
            )
    return composed
