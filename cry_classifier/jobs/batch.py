"""Working through files and folders in order, where one bad file does not stop the rest."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from cry_classifier.annotations.formats import rttm_id
from cry_classifier.audio.files import audio_files_in
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.outputs import OutputFiles, Source, remove_partial_files
from cry_classifier.common.parallel import core_count, parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.text import URL, without_secrets
from cry_classifier.common.units import AnyPath

R = TypeVar("R")
DEFAULT_OUT = "cry-output"
MAX_THREADS_A_FILE = 4  # One thread decodes the file, and cannot keep more than this busy.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR)
NOT_A_FILE = "only `cry listen` takes a URL; for a recording, download it and give its path"


@dataclass(frozen=True)
class Input:
    file: str
    """The path as the user would write it."""
    path: Path
    output_name: Path
    """Its path below the folder that all inputs share, so that no two outputs collide."""
    is_repeat: bool = False
    """Whether the batch has this file earlier too. Its outputs are written only once."""

    def output_files(self, folder: Path, job: str, source: Source) -> OutputFiles:
        return OutputFiles(folder, job, source, depth=len(self.output_name.parts) - 1)


def find_inputs(
    paths: AnyPath | Iterable[AnyPath], files_in: Callable[[Path], Iterable[Path]] = audio_files_in
) -> list[Input | Failure]:
    """Each file that is named, and the audio files below each folder that is."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [file for path in given for file in _expanded(path, files_in)]
    absolute = {file: Path(os.path.abspath(file)) for file in found if isinstance(file, str)}  # noqa: PTH100
    levels = zip(*(path.parent.parts for path in absolute.values()), strict=False)
    shared = max(len(list(takewhile(lambda names: len(set(names)) == 1, levels))), 1)
    inputs: list[Input | Failure] = []
    seen = set()
    for file in found:
        if isinstance(file, str):
            name = Path(*absolute[file].parts[shared:])
            inputs.append(Input(file, Path(file).absolute(), name, name in seen))
            seen.add(name)
        else:
            inputs.append(file)
    return inputs


def _expanded(given: AnyPath, files_in: Callable[[Path], Iterable[Path]]) -> list[str | Failure]:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(
            f"This takes paths, and got a {type(given).__name__}. For an array, use "
            "Detector.detect or Classifier.predict."
        )
    if not (path := os.fspath(given)):
        return [Failure(path, "the path is empty; for the current folder, give '.'")]
    if URL.match(path):
        return [Failure(without_secrets(path), NOT_A_FILE)]
    try:
        if not Path(path).is_dir():
            return [path]
        files: list[str | Failure] = list(map(str, files_in(Path(path))))
    except OSError as error:
        return [Failure(path, f"cannot read {error.filename} ({error.strerror})")]
    return files or [Failure(path, "this folder holds no audio files")]


def recording_ids(names: Iterable[Path]) -> dict[Path, str]:
    """For each name its bare stem, or where stems are alike, enough more to tell them apart."""
    ids = {name: rttm_id(name.stem) for name in names}
    longer: tuple[Callable[[Path], str], ...] = (
        lambda name: rttm_id((name.parent / name.stem).as_posix()),
        lambda name: rttm_id(name.as_posix()),
        lambda name: f"{rttm_id(name.stem)}-{short_digest(name.as_posix())}",
    )
    for spell in longer:
        uses = Counter(ids.values())
        ids = {name: spell(name) if uses[text] > 1 else text for name, text in ids.items()}
    return ids


def in_shard(inputs: list[R], shard: tuple[int, int] | None) -> list[R]:
    """Every Nth input from the Ith. Job arrays count from 0 or from 1, so shard 0 is shard N."""
    index, count = shard or (1, 1)
    if not (count >= 1 and 0 <= index <= count):
        raise UsageError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N.")
    return inputs[(index - 1) % count :: count]


def threads_a_file(jobs: int | None, inputs: Sized) -> int:
    """With fewer files than cores, each file gets several."""
    return min((jobs or core_count()) // max(len(inputs), 1), MAX_THREADS_A_FILE)


def output_folder(folder: AnyPath, inputs: list[Input | Failure]) -> Path:
    """The absolute folder, cleared of what a killed run on these inputs left behind."""
    path = Path(folder).absolute()
    if path.exists() and not path.is_dir():
        raise UsageError(f"{folder} is a file, and outputs need a folder.")
    remove_partial_files(path, (item.path for item in inputs if isinstance(item, Input)))
    return path


def run_batch(
    work: Callable[[Input], R],
    inputs: list[Input | Failure],
    jobs: int | None,
    description: str,
    threads_only: bool = False,
) -> Iterator[R | Failure]:
    results = parallel_map(partial(_attempt, work), inputs, jobs, threads_only)
    yield from track(results, description, len(inputs))


def _attempt(work: Callable[[Input], R], item: Input | Failure) -> R | Failure:
    if isinstance(item, Failure):
        return item
    try:
        return work(item)
    except InputError as error:
        return Failure(item.file, str(error))
    except OSError as error:
        if error.errno not in NAME_ERRORS:  # A full disk would fail every later file too.
            raise
        return Failure(item.file, f"cannot use {error.filename} ({error.strerror}); rename it")
