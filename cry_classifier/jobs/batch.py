"""Working through files and folders in order, where one bad file does not stop the rest."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from cry_classifier.audio.files import audio_files_in
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.parallel import core_count, parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import AnyPath

R = TypeVar("R")
DEFAULT_OUT = "cry-output"
MAX_NAME_BYTES = 200  # leaves room for our suffixes in the usual 255
MAX_THREADS_A_FILE = 4  # One thread decodes, and cannot feed more.


@dataclass(frozen=True)
class Input:
    file: str
    """The path as the user would write it."""
    path: Path
    output_name: Path
    """Its path below the folder that all inputs share, so that no two outputs collide."""

    def output(self, folder: Path, suffix: str) -> Path:
        name = self.output_name.name
        if len(os.fsencode(name)) > MAX_NAME_BYTES:
            name = f"{name[:40]}-{short_digest(name)}"
        return folder / self.output_name.with_name(name + suffix)


def find_inputs(paths: AnyPath | Iterable[AnyPath]) -> list[Input | Failure]:
    """Each file that is named, and the audio files below each folder that is."""
    found: list[str | Failure] = []
    for given in map(str, [paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            files = list(map(str, audio_files_in(Path(given)))) if Path(given).is_dir() else [given]
        except OSError as error:
            found.append(Failure(given, f"cannot read {error.filename} ({error.strerror})"))
        else:
            found += files or [Failure(given, "this folder holds no audio files")]
    absolute = {file: Path(os.path.abspath(file)) for file in found if isinstance(file, str)}  # noqa: PTH100
    levels = zip(*(path.parent.parts for path in absolute.values()), strict=False)
    shared = max(len(list(takewhile(lambda names: len(set(names)) == 1, levels))), 1)
    return [
        Input(file, Path(file).absolute(), Path(*absolute[file].parts[shared:]))
        if isinstance(file, str)
        else file
        for file in found
    ]


def in_shard(inputs: list[R], shard: tuple[int, int] | None) -> list[R]:
    """Every Nth input from the Ith. Job arrays count from 0 or from 1, so shard 0 is shard N."""
    index, count = shard or (1, 1)
    if not (count >= 1 and 0 <= index <= count):
        raise UsageError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N.")
    return inputs[(index - 1) % count :: count]


def threads_a_file(jobs: int | None, inputs: Sized) -> int:
    """With fewer files than cores, each file gets several."""
    return min((jobs or core_count()) // max(len(inputs), 1), MAX_THREADS_A_FILE)


def run_batch(
    work: Callable[[Input], R], inputs: list[Input | Failure], jobs: int | None, description: str
) -> Iterator[R | Failure]:
    results = parallel_map(partial(_attempt, work), inputs, jobs)
    yield from track(results, description, len(inputs))


def _attempt(work: Callable[[Input], R], item: Input | Failure) -> R | Failure:
    if isinstance(item, Failure):
        return item
    try:
        return work(item)
    except InputError as error:
        return Failure(item.file, str(error))
