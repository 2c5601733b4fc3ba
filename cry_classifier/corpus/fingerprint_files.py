"""Fingerprints on disk: those of cleaned clips, and those of a model's training clips."""

import io
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cry_classifier.common.storage import write_file
from cry_classifier.corpus.fingerprints import BINS, Excerpt, Fingerprint, fingerprint_clips
from cry_classifier.corpus.manifest import Clip

FINGERPRINTS_FILE = "fingerprints.npz"


def write_fingerprints(folder: Path, excerpts: Sequence[Excerpt], **more: Any) -> None:
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        steps=np.vstack([np.empty((0, BINS), np.uint8), *(e.steps for e in excerpts)]),
        floors=np.array([excerpt.floor for excerpt in excerpts], np.float16),
        lengths=[len(excerpt.steps) for excerpt in excerpts],
        centres=[excerpt.centre for excerpt in excerpts],
        **more,
    )
    write_file(folder / FINGERPRINTS_FILE, buffer.getvalue())


def read_fingerprints(content: bytes) -> list[Excerpt]:
    with np.load(io.BytesIO(content)) as stored:
        steps, floors = stored["steps"], stored["floors"].astype(np.float32)
        bounds = pairwise(accumulate(stored["lengths"], initial=0))
        return [
            Excerpt(steps[first:stop], floor, int(centre))
            for (first, stop), floor, centre in zip(bounds, floors, stored["centres"], strict=True)
        ]


def keep_with_cleaned(folder: Path, clips: Sequence[Clip], prints: Sequence[Fingerprint]) -> None:
    """So that training need not read the audio again, nor have the libraries to do so."""
    sounds = [clip.sound for clip in clips]
    write_fingerprints(folder, list(chain(*prints)), sounds=sounds, counts=list(map(len, prints)))


def cleaned_fingerprints(
    folder: Path, clips: Sequence[Clip], jobs: int | None
) -> list[Fingerprint]:
    """Those that cleaning kept in `folder`, or else new ones from its WAVs."""
    if not (file := folder / FINGERPRINTS_FILE).is_file():
        return fingerprint_clips(folder, clips, jobs)
    excerpts = read_fingerprints(file.read_bytes())
    with np.load(file) as stored:
        bounds = pairwise(accumulate(stored["counts"], initial=0))
        where = dict(zip(stored["sounds"].tolist(), bounds, strict=True))
    return [excerpts[slice(*where[clip.sound])] for clip in clips]
