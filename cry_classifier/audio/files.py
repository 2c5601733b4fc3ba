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

    A link is followed unless it leads to a folder within or above `folder`, or to one seen already.
    """
    root, visited = folder.resolve(), set[Path]()

    def is_detour(path: Path) -> bool:
        target = path.resolve() if path.is_symlink() else None
        return target is not None and (target.is_relative_to(root) or root.is_relative_to(target))

    def walk(current: Path) -> Iterator[Path]:
        if (real := current.resolve()) in visited:
            return
        visited.add(real)
        for path in sorted(current.iterdir()):
            if is_hidden(path.name):
                continue
            if path.is_dir():
                if not (is_detour(path) or (path / GENERATED_MARK).exists()):
                    yield from walk(path)
            elif path.suffix.lower() in AUDIO_SUFFIXES:
                yield path

    return walk(folder)
