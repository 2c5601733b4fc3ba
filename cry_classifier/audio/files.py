"""Finding the audio files that a user means."""

import logging
from collections.abc import Iterator
from pathlib import Path

from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import InputError
from cry_classifier.common.storage import GENERATED_MARK
from cry_classifier.common.text import printable, some_of

log = logging.getLogger(__name__)

AUDIO_SUFFIXES = frozenset({
    ".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape",
    ".asf", ".au", ".avi", ".awb", ".bwf", ".caf", ".dav", ".eac3", ".flac", ".flv", ".m2ts",
    ".m4a", ".m4b", ".m4v", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpeg", ".mpg",
    ".mts", ".oga", ".ogg", ".ogv", ".opus", ".rf64", ".sph", ".spx", ".ts", ".tta", ".vob",
    ".w64", ".wav", ".wave", ".weba", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip
# What people keep beside recordings. Any other file is tried as audio.
OTHER_SUFFIXES = frozenset({
    ".csv", ".db", ".doc", ".docx", ".eaf", ".gif", ".heic", ".html", ".ini", ".ipynb", ".jpeg",
    ".jpg", ".json", ".jsonl", ".lab", ".log", ".md", ".ods", ".pdf", ".png", ".py", ".rttm",
    ".srt", ".svg", ".textgrid", ".thm", ".toml", ".tsv", ".txt", ".uem", ".vtt", ".xls", ".xlsx",
    ".xml", ".yaml", ".yml", ".scores", ".its", ".pfsx", ".npz",
})  # fmt: skip


def is_hidden(name: str) -> bool:
    """Dot files, macOS's `._` companions among them, and the folder that its zips add."""
    return name.startswith(".") or name == "__MACOSX"


def audio_files_in(folder: Path) -> Iterator[Path]:
    """Audio files below `folder` in name order, less those that `cry` itself wrote.

    A warning names the files left out that might be recordings.
    A link is followed unless it leads to a folder within or above `folder`, or to one seen already.
    """
    root, visited = folder.resolve(), set[Path]()
    unreadable: list[Path] = []
    hidden: list[Path] = []

    def is_detour(path: Path) -> bool:
        target = path.resolve() if path.is_symlink() else None
        return target is not None and (target.is_relative_to(root) or root.is_relative_to(target))

    def walk(current: Path) -> Iterator[Path]:
        if (real := current.resolve()) in visited:
            return
        visited.add(real)
        for path in sorted(current.iterdir()):
            suffix = path.suffix.lower()
            if is_hidden(path.name):
                if suffix in AUDIO_SUFFIXES and not path.name.startswith("._"):
                    hidden.append(path)
            elif path.is_dir():
                if not (is_detour(path) or (path / GENERATED_MARK).exists()):
                    yield from walk(path)
            elif suffix in AUDIO_SUFFIXES:
                yield path
            elif suffix not in OTHER_SUFFIXES:
                if _holds_sound(path):
                    yield path
                else:
                    unreadable.append(path)

    yield from walk(folder)
    _warn_of_skipped(folder, unreadable, "with no sound that can be read")
    _warn_of_skipped(folder, hidden, "hidden by a leading dot")


def _holds_sound(path: Path) -> bool:
    try:
        next(Recording(path).blocks())
    except InputError:
        return False
    return True


def _warn_of_skipped(folder: Path, paths: list[Path], reason: str) -> None:
    if paths:
        names = some_of([str(path.relative_to(folder)) for path in paths])
        log.warning("Skipped in %s, %s: %s", printable(str(folder)), reason, names)
