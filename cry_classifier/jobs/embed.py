"""Clip embeddings from a pretrained encoder, for files and folders."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import Failure
from cry_classifier.common.storage import write_file
from cry_classifier.common.units import AnyPath, Array, Seconds
from cry_classifier.inference.encoder import Encoder
from cry_classifier.jobs.batch import Input, find_inputs, in_shard, run_batch


@dataclass(frozen=True, eq=False)
class Embedding:
    file: str
    duration: Seconds
    vector: Array
    warnings: list[str]


def embed(
    paths: AnyPath | Iterable[AnyPath],
    *,
    encoder: AnyPath | Encoder | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Iterator[Embedding | Failure]:
    """Yield an embedding for each file, and each audio file below each folder, in order.

    `encoder` is anything that `Encoder.load` takes.
    """
    inputs, loaded = in_shard(find_inputs(paths), shard), Encoder.load(encoder)

    def work(item: Input) -> Embedding:
        recording = Recording(item.path)
        vector = loaded.embed_recording(recording)
        return Embedding(item.file, round(recording.duration, 3), vector, sorted(recording.notes))

    return run_batch(work, inputs, jobs, "Embedding", threads_only=True)


def save_embeddings(embeddings: Sequence[Embedding], path: Path) -> None:
    """Write an npz of `files` and `embeddings`, a row a file."""
    files, vectors = [each.file for each in embeddings], [each.vector for each in embeddings]
    np.savez(buffer := io.BytesIO(), files=np.array(files), embeddings=np.array(vectors))
    write_file(path, buffer.getvalue())
