"""Stage 1: get a source onto the disk, and list its clips with a digest of each file."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from cry_classifier.audio.files import AUDIO_SUFFIXES, GENERATED_MARK
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.storage import file_digest, locked, new_folder, short_digest
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.archives import top_folder, unpack
from cry_classifier.corpus.fetching import fetch_archive
from cry_classifier.corpus.listing import TABLE_SUFFIXES, list_clips
from cry_classifier.corpus.manifest import Clip, Manifest, cached_stage
from cry_classifier.corpus.pins import CORPUS
from cry_classifier.corpus.synthetic import write_synthetic_corpus

log = logging.getLogger(__name__)

SYNTHETIC = "synthetic"


def is_url(source: str) -> bool:
    return urlsplit(source).scheme in ("http", "https")


def absolute_source(source: str | None) -> str | None:
    """The source as a workdir remembers it, whatever the current folder is later."""
    if source is None or source == SYNTHETIC or is_url(source):
        return source
    return str(Path(source).expanduser().absolute())


def download(
    source: str | None, data: Path, earlier: Manifest | None = None
) -> tuple[Manifest, Path]:
    """List `source` (None is the pinned corpus). Returns the list and the root of its paths.

    A file that is out of reach keeps the digest that it has in an `earlier` list.
    """
    store = sources_folder(data)
    with locked(store):
        local = _make_local(source, store)
    root = local.parent if local.is_file() else local
    clips = list_clips(local)
    if local.is_relative_to(store):
        _refuse_paths_outside(root, clips)
    known = {clip.path: clip.recording for clip in earlier.clips} if earlier else {}
    digests = {
        path: _digest(root / path) or known.get(path, "") for path in {clip.path for clip in clips}
    }
    clips = [replace(clip, recording=digests[clip.path]) for clip in clips]

    def build(_: Path) -> tuple[list[Clip], dict[str, object]]:
        if donateacry.is_corpus(root) and not CORPUS.matches(root):
            log.warning("This copy of donateacry differs from the pinned commit; so will figures.")
        return clips, {"synthetic": source == SYNTHETIC, "donateacry": donateacry.is_corpus(root)}

    inputs = (source == SYNTHETIC, [vars(clip) for clip in clips])
    return cached_stage(data / "download", inputs, build), root


def sources_folder(data: Path) -> Path:
    """Where downloads and archives are unpacked; marked, so that no search for audio enters it."""
    store = data / "cry-sources"
    store.mkdir(parents=True, exist_ok=True)
    (store / GENERATED_MARK).touch()
    return store


def _make_local(source: str | None, store: Path) -> Path:
    if source is None:
        return CORPUS.obtain(store)
    if source == SYNTHETIC:
        return _once(store / SYNTHETIC, write_synthetic_corpus)
    if is_url(source):
        return _once(store / short_digest(source), lambda folder: fetch_archive(source, folder))
    path = Path(source)
    if path.is_dir() or (path.is_file() and path.suffix.lower() in TABLE_SUFFIXES):
        return path
    if not path.is_file():
        raise UsageError(f"The source {source} is not a folder, a file or an http(s) URL.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"{source} is a spreadsheet. Save it as 'CSV UTF-8' and give that.")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise UsageError(f"{source} is one recording. Give a folder of classes, or a CSV.")
    return _once(store / file_digest(path)[:16], lambda folder: unpack(path, folder))


def _once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill `folder` unless it exists, and return the folder in it that holds everything."""
    if not folder.exists():
        with new_folder(folder) as partial:
            fill(partial)
    return top_folder(folder)


def _refuse_paths_outside(root: Path, clips: list[Clip]) -> None:
    for clip in clips:
        if Path(clip.path).is_absolute() or ".." in Path(clip.path).parts:
            raise InputError(f"The table in the archive names {clip.path}, outside of {root}.")


def _digest(path: Path) -> str:
    try:
        return file_digest(path)[:16] if path.is_file() else ""
    except OSError:
        return ""  # The clean stage names the cause, and goes on with the other files.
