"""Reading a folder of clips: by its own table if it has one, else by its subfolders' names."""

import logging
import posixpath
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cry_classifier.audio.files import audio_files_in, is_hidden
from cry_classifier.common.errors import InputError
from cry_classifier.common.text import folded, printable
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.columns import split_named
from cry_classifier.corpus.manifest import Clip
from cry_classifier.corpus.table import lists_clips, read_table

log = logging.getLogger(__name__)

# The names that donateacry's curated folders have for two of its reasons.
CURATED_NAMES = {"belly_pain": "belly pain", "burping": "needs burping"}
# Words for a kind of file, of alteration or of person. With a number, as in `female_2` or `clip7`,
# the first lot may name one speaker or recording.
KINDS = (
    "all|audios?|clips?|data|dataset|files?|mp3|raw|recordings?|samples?|sounds?|wavs?"
    "|(fe)?males?|boys?|girls?|(wo)?men"
)
BATCHES = (
    "aug|augment(ed|ations?)?|clean(ed)?|cop(y|ies)|nois[ey]|orig(inals?)?|(pre)?processed|time"
    "|(pitch|time)?shift(ed)?|pitch|(time)?stretch(ed)?|speed|tempo|new|old|extra|other|misc"
    "|folder|part|batch"
)


def read_folder(root: Path) -> list[Clip]:
    """The clips below `root`, with paths relative to it."""
    files = [path.relative_to(root) for path in audio_files_in(root)]
    tables = _tables(root, "*") or _tables(root, "*/*")
    return _by_tables(root, tables, files) if tables else _by_subfolders(root, files)


def _tables(root: Path, pattern: str) -> list[Path]:
    found = (path.relative_to(root) for path in root.glob(pattern + ".[cCtT][sS][vV]"))
    visible = (table for table in found if not any(map(is_hidden, table.parts)))
    return sorted(table for table in visible if lists_clips(root / table))


def _by_tables(root: Path, tables: list[Path], files: list[Path]) -> list[Clip]:
    """One table, or one for each split, such as `train.csv` or `test/labels.csv`."""
    splits = [split_named(table.stem) or split_named(table.parent.name) for table in tables]
    if len(tables) > 1 and not all(splits):
        raise InputError(
            f"{root} holds several tables of clips ({', '.join(map(str, tables))}). "
            "Give one of them as the source."
        )
    names = Counter(file.name for file in files)
    by_name = {file.name: file.as_posix() for file in files if names[file.name] == 1}
    clips = []
    for table, split in zip(tables, splits, strict=True):
        log.info("Reading the labels from %s", root / table)
        for clip in read_table(root / table):
            path = posixpath.join(*table.parent.parts, clip.path)
            path = path if (root / path).exists() else by_name.get(clip.path, path)
            given = split if split and len(tables) > 1 else ""
            clips.append(replace(clip, path=path, split=clip.split or given))
    listed = {(root / clip.path).resolve() for clip in clips}
    if unlisted := [file for file in files if (root / file).resolve() not in listed]:
        log.warning(
            "Left out %d audio files that the table does not list, such as %s",
            len(unlisted),
            printable(str(root / unlisted[0])),
        )
    return clips


def _by_subfolders(root: Path, files: list[Path]) -> list[Clip]:
    """CLASS/FILE or CLASS/SPEAKER/FILE, with a SPLIT folder at any of those levels."""
    split_depth = _split_depth(root, files)
    clips = []
    for file in files:
        folders = [name.strip() for name in file.parent.parts]
        split = split_named(folders.pop(split_depth)) if split_depth is not None else None
        upload = donateacry.parse_name(file.name)
        if not folders and not upload:
            raise InputError(
                f"{root / file} is not in a class's subfolder, so it has no class. Put each "
                "class's files in a subfolder named after it, or give a CSV of paths and labels."
            )
        label = folders[0] if folders or not upload else upload.reason
        if re.fullmatch(r"fold[ _-]?\d+", folded(label)):
            raise InputError(
                f"{root / file} is in a fold's folder, which names no class or split. Give a CSV "
                "with the columns path and label, and the fold as its group."
            )
        speakers = (f for f in folders[1:] if _names_a_speaker(f, label))
        speaker = "" if upload else next(speakers, "")
        clips.append(Clip("", file.as_posix(), label, speaker, split=split or ""))
    if speakers_found := sorted({clip.uploader for clip in clips} - {""}):
        log.info(
            "Taking the %d folders within the classes for speakers, such as %s",
            len(speakers_found),
            printable(speakers_found[0]),
        )
    # A whole folder is renamed or none of it, so that clips added to it stay in its class.
    curated = {clip.label for clip in clips if donateacry.parse_name(Path(clip.path).name)}
    renamed = {folder: reason for folder, reason in CURATED_NAMES.items() if folder in curated}
    return [replace(clip, label=renamed.get(clip.label, clip.label)) for clip in clips]


def _names_a_speaker(folder: str, label: str) -> bool:
    """False for the class's name, a date, and the likes of `pain_augmented` or `New folder (2)`."""
    name = folded(folder.replace("_", " "))
    if name == folded(label.replace("_", " ")) or re.fullmatch(r"\d{4}([ .-]\d\d){2}", name):
        return False
    words = set(re.findall(r"mp3|[^\W\d]+|\d+", name)) - set(re.findall(r"[^\W_]+", folded(label)))
    if any(re.fullmatch(BATCHES, word) for word in words):
        words = {word for word in words if not word.isdigit()}
    return not words or not all(re.fullmatch(f"{KINDS}|{BATCHES}", word) for word in words)


def _split_depth(root: Path, files: list[Path]) -> int | None:
    """Which level of folders names the splits. One `train` among other sounds is a class."""
    for depth in (0, 1, 2):
        names = {file.parent.parts[depth] if len(file.parts) > depth + 1 else "" for file in files}
        others = sorted(name for name in names if not split_named(name))
        if names and not others:
            return depth
        if len(names) - len(others) > 1:
            stray = repr(others[-1]) if others[-1] else "loose files"
            raise InputError(
                f"{root} has folders for splits beside {stray}. Move every clip into a split's "
                "folder, or give a CSV with the columns path, label and split."
            )
    return None
