"""Finding where a recording holds no signal at all, which is not the same as a quiet room."""

import numpy as np

from cry_classifier.common.units import Array, Samples, Seconds, Span

MIN_DEAD: Seconds = 60.0
"""Some cameras gate quiet sound to zeros, so a shorter digital silence still counts as heard."""
CELLS_A_SECOND = 10
RINGING: Seconds = 0.25
FLAT_BELOW = 1e-5  # of a cell's offset; resampling a constant leaves this much ripple


class DeadAirFinder:
    """Takes (channels, samples) blocks, and notes where every channel stays constant."""

    def __init__(self, rate: int) -> None:
        self._rate, self._cell = rate, rate // CELLS_A_SECOND
        self._cells = 0
        self._rest: Samples | None = None
        self._live: list[Span] = []

    def push(self, block: Samples) -> None:
        if self._rest is not None and self._rest.size:
            block = np.concatenate([self._rest, block], axis=1)
        count = block.shape[1] // self._cell
        self._rest = block[:, count * self._cell :]
        self._add(block[:, : count * self._cell].reshape(len(block), count, self._cell))

    def finish(self, duration: Seconds) -> list[Span]:
        """The spans that are not dead. A recording that is constant throughout has none."""
        if self._rest is not None and self._rest.size:
            self._add(self._rest[:, None])
        if self._live and duration - self._live[-1][1] < MIN_DEAD:
            self._live[-1] = (self._live[-1][0], duration)
        if len(self._live) < 2:
            return self._live
        # Resampling a constant rings at the recording's two ends, which is not a signal.
        return [(a, b) for a, b in self._live if b - a > RINGING or 0 < a < b < duration]

    def _add(self, cells: Samples) -> None:
        # Two samples settle nearly every cell of a real recording.
        first, middle = cells[:, :, 0], cells[:, :, cells.shape[2] // 2]
        varies = _differ(np.maximum(first, middle), np.minimum(first, middle))
        if not varies.all():
            rest = cells[:, ~varies]
            varies[~varies] = _differ(rest.max(axis=2), rest.min(axis=2))
        starts = (self._cells + np.flatnonzero(varies)) * self._cell / self._rate
        self._cells += len(varies)
        gaps = 1 + np.flatnonzero(starts[1:] - starts[:-1] > MIN_DEAD)
        for run in np.split(starts, gaps) if len(gaps) else [starts]:
            if len(run):
                self._extend(float(run[0]), float(run[-1]) + self._cell / self._rate)

    def _extend(self, start: Seconds, end: Seconds) -> None:
        if start - (self._live[-1][1] if self._live else 0) < MIN_DEAD:
            start = self._live.pop()[0] if self._live else 0.0
        self._live.append((round(start, 3), round(end, 3)))


def _differ(highest: Array, lowest: Array) -> Array:
    return np.asarray((highest - lowest > FLAT_BELOW * np.abs(highest)).any(axis=0))
