"""The list of clips that each stage hands to the next, and the folders that hold them."""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from cry_classifier.audio.files import GENERATED_MARK
from cry_classifier.common.errors import UsageError
from cry_classifier.common.parallel import one_blas_thread
from cry_classifier.common.storage import (
    locked,
    new_folder,
    read_json,
    short_digest,
    write_file,
    write_json,
)
from cry_classifier.common.text import csv_text, folded
from cry_classifier.common.units import Decibels, Seconds, Span

log = logging.getLogger(__name__)

DATA_FORMAT = 1
Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


@dataclass(frozen=True)
class Clip:
    id: str
    path: str
    """The source file, relative to the source's root."""
    label: str
    uploader: str = ""
    """The uploader, speaker or other group that the source names."""
    age: str = ""
    sex: str = ""
    phone: str = ""
    curated: bool | None = None
    """Whether donateacry's curators kept it as a real cry; None if they did not judge it."""
    start: Seconds | None = None
    end: Seconds | None = None
    recording: str = ""
    """A digest of the source file's bytes."""
    sound: str = ""
    """A digest of the cleaned samples."""
    duration: Seconds | None = None
    level: Decibels | None = None
    cry_share: float | None = None
    cries: tuple[Span, ...] = ()
    dropped: str = ""
    """Why it is not used, or nothing."""
    detail: str = ""
    """More on why it was dropped, a warning about it, or an augmented copy's effect."""
    group: str = ""
    """Shared by the clips that must stay in one split: by uploader, by file or as copies."""
    split: Split | Literal[""] = ""
    copy_of: str = ""
    """The id of the clip that the augment stage made it from."""
    windows: tuple[int, ...] = ()
    """The unpadded frames in each of its windows of features."""

    @property
    def identities(self) -> set[str]:
        """Digests of its uploader, file and samples, by which a model can recognise it later."""
        names = (self.uploader, self.recording, self.sound)
        return {short_digest(folded(name))[:12] for name in names if name}


@dataclass(frozen=True)
class Manifest:
    """A finished stage. Its folder is named by a digest of everything that went into it."""

    folder: Path
    clips: list[Clip]
    facts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            stored = read_json(folder / "manifest.json")
            if stored["format"] > DATA_FORMAT:
                raise UsageError(f"{folder} is from a newer release of cry. Upgrade to use it.")
            clips = [
                Clip(
                    **row
                    | {"cries": tuple(map(tuple, row["cries"])), "windows": tuple(row["windows"])}
                )
                for row in stored["clips"]
            ]
            return cls(folder, clips, stored["facts"])
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{folder} is damaged. Delete it and run `cry prepare`.") from error

    @property
    def key(self) -> str:
        return self.folder.name

    def kept(self, split: Split | None = None) -> list[Clip]:
        return [clip for clip in self.clips if not clip.dropped and split in (None, clip.split)]

    @property
    def dropped(self) -> Counter[str]:
        return Counter(clip.dropped for clip in self.clips if clip.dropped)

    @property
    def classes(self) -> list[str]:
        return sorted({clip.label for clip in self.kept()})


def class_counts(clips: Iterable[Clip]) -> Counter[str]:
    return Counter(clip.label for clip in clips)


def in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def check_classes_exist(named: Iterable[str], clips: list[Clip], key: str) -> None:
    classes = sorted(class_counts(clips))
    if unknown := [name for name in named if name not in classes]:
        raise UsageError(f"{key} names '{unknown[0]}', but the classes are: {', '.join(classes)}.")


def is_whole(folder: Path) -> bool:
    """Whether a stage's folder is there and nothing was deleted from it since."""
    mark = folder / GENERATED_MARK
    return mark.is_file() and all(
        (folder / name).exists() for name in mark.read_text().splitlines()
    )


def stage_folder(parent: Path, inputs: object) -> Path:
    return parent / short_digest(DATA_FORMAT, inputs)


def cached_stage(
    parent: Path, inputs: object, build: Callable[[Path], tuple[list[Clip], dict[str, Any]]]
) -> Manifest:
    """Return the stage for `inputs`, calling `build(folder)` only if it does not exist yet."""
    folder = stage_folder(parent, inputs)
    if is_whole(folder):
        log.debug("%s is up to date", folder)
        return Manifest.read(folder)
    with locked(parent):
        if not is_whole(folder):
            with new_folder(folder) as partial, one_blas_thread():
                _write(partial, *build(partial))
                shutil.rmtree(folder, ignore_errors=True)
    return Manifest.read(folder)


def _write(folder: Path, clips: list[Clip], facts: dict[str, Any]) -> None:
    rows = [vars(clip) for clip in clips]
    write_json(folder / "manifest.json", {"format": DATA_FORMAT, "facts": facts, "clips": rows})
    columns = [column.name for column in fields(Clip) if column.name not in ("cries", "windows")]
    table = [columns, *([row[column] for column in columns] for row in rows)]
    write_file(folder / "manifest.csv", csv_text(table))
    write_file(folder / GENERATED_MARK, "\n".join(sorted(path.name for path in folder.iterdir())))


def missing_classes(manifest: Manifest) -> dict[Split, list[str]]:
    """For each split in use that lacks some, the classes that it has no clip of."""
    present = {split: class_counts(manifest.kept(split)) for split in SPLITS}
    missing = {
        split: sorted(set(manifest.classes) - set(has)) for split, has in present.items() if has
    }
    return {split: labels for split, labels in missing.items() if labels}
