"""Finding the audio files that a user means."""

from collections.abc import Iterator
from pathlib import Path

GENERATED_MARK = ".cry-generated"
AUDIO_SUFFIXES = frozenset({
    ".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".au",
    ".avi", ".awb", ".bwf", ".caf", ".flac", ".flv", ".m4a", ".m4b", ".m4v", ".mka", ".mkv",
    ".mov", ".mp2", ".mp3", ".mp4", ".mpeg", ".mpg", ".mts", ".oga", ".ogg", ".opus", ".rf64",
    ".w64", ".wav", ".wave", ".weba", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip


def is_hidden(name: str) -> bool:
    """Dot files, macOS's `._` companions among them, and the folder that its zips add."""
    return name.startswith(".") or name == "__MACOSX"


def audio_files_in(folder: Path) -> Iterator[Path]:
    """Audio files below `folder` in name order, less those that `cry` itself wrote.

    Links are followed, and each folder is visited once.
    """
    visited: set[Path] = set()

    def walk(current: Path) -> Iterator[Path]:
        if (real := current.resolve()) in visited:
            return
        visited.add(real)
        for path in sorted(current.iterdir()):
            if is_hidden(path.name):
                continue
            if path.is_dir():
                if not (path / GENERATED_MARK).exists():
                    yield from walk(path)
            elif path.suffix.lower() in AUDIO_SUFFIXES:
                yield path

    return walk(folder)
