"""Features for training, in flat memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np

from cry_classifier.corpus.extract import stored_features
from cry_classifier.corpus.manifest import Clip
from cry_classifier.units import Array


class FeatureStore:
    """Every window, decompressed once into a scratch file that the system's cache keeps warm."""

    def __init__(self, folder: Path, clips: Iterable[Clip], scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._places: dict[tuple[str, int], tuple[int, tuple[int, ...]]] = {}
        for clip in clips:
            for index, window in enumerate(stored_features(folder, clip)):
                self._places[clip.id, index] = scratch.tell(), window.shape
                scratch.write(window.astype(np.float32).tobytes())

    def window(self, clip: Clip, index: int) -> Array:
        offset, shape = self._places[clip.id, index]
        self._scratch.seek(offset)
        return np.frombuffer(self._scratch.read(4 * shape[0] * shape[1]), np.float32).reshape(shape)
