"""Features for training: in flat memory on a CPU, and on the card where there is room."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import torch
from torch import Tensor

from cry_classifier.common.units import Array
from cry_classifier.corpus.extract import stored_features
from cry_classifier.corpus.manifest import Clip
from cry_classifier.features.mel import as_batch
from cry_classifier.networks.base import valid_frames

Example = tuple[Clip, int]
"""A clip, and the number of one of its windows."""


class FeatureStore:
    """Every window, decompressed once into a scratch file that the system's cache keeps warm."""

    def __init__(self, folder: Path, clips: Iterable[Clip], scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._first_rows: dict[tuple[str, int], int] = {}
        self._rows = self._width = 0
        self._resident: Tensor | None = None
        for clip in clips:
            for index, window in enumerate(stored_features(folder, clip)):
                self._first_rows[clip.id, index] = self._rows
                self._rows, self._width = self._rows + len(window), window.shape[1]
                scratch.write(window.astype(np.float32).tobytes())

    @property
    def bands(self) -> int:
        return self._width // 2

    @property
    def size_in_bytes(self) -> int:
        return 4 * self._rows * self._width

    def move_to(self, device: torch.device) -> None:
        """From now on, cut batches on `device` from one tensor of all the frames."""
        self._resident = torch.tensor(self._read(0, self._rows), device=device)

    def window(self, clip: Clip, index: int) -> Array:
        return self._read(self._first_rows[clip.id, index], clip.windows[index])

    def batch(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Zero-padded (batch, 2, time, bands) features, and their lengths."""
        if self._resident is None:
            features, counts = as_batch([self.window(*example) for example in examples])
            return torch.from_numpy(features), torch.from_numpy(counts)
        places = [(self._first_rows[clip.id, i], clip.windows[i]) for clip, i in examples]
        device, time = self._resident.device, max(length for _, length in places)
        firsts, lengths = torch.tensor(places, device=device).unbind(dim=1)
        valid = valid_frames(lengths, time)
        rows = (firsts[:, None] + torch.arange(time, device=device)) * valid
        frames = self._resident[rows] * valid[..., None]
        return frames.unflatten(2, (2, -1)).transpose(1, 2), lengths

    def _read(self, first: int, count: int) -> Array:
        self._scratch.seek(4 * self._width * first)
        return np.frombuffer(self._scratch.read(4 * self._width * count), "f4").reshape(count, -1)
