"""Changing the rate of a stream of blocks, without seams or delay."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil, gcd, lcm

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cry_classifier.common.units import Array, Samples

STOPBAND_DB = 63
MAX_FLAT_SHARE = 0.92  # of the new Nyquist frequency. Above it the filter is long, and soxr wins.
MAX_PHASES = 640
GROUP = 16  # outputs that share one stretch of input: a vector register's worth
TILE_ROWS = 48  # few enough for BLAS to stay on one thread


class Resampler:
    """Resamples (channels, samples) blocks. How the stream is cut does not change one bit.

    A caller that uses nothing above `flat_to` Hz, as the detector does, gets a cheaper filter:
    flat and free of aliases to 60 dB up to there, but not above.
    """

    def __init__(self, rate: int, new_rate: int, flat_to: float | None = None) -> None:
        self.rate, self.new_rate, self._flat_to = rate, new_rate, flat_to
        self._stream: _SoxrStream | _PolyphaseStream | None = None

    def push(self, block: Samples) -> Samples:
        if self.rate == self.new_rate:
            return block
        self._stream = self._stream or self._start(len(block))
        return self._stream.push(block)

    def close(self) -> list[Samples]:
        """The block that was still held back, if any."""
        return [self._stream.close()] if self._stream else []

    def _start(self, channels: int) -> "_SoxrStream | _PolyphaseStream":
        rate, new_rate, flat_to = self.rate, self.new_rate, self._flat_to
        is_simple_ratio = new_rate < rate and new_rate // gcd(rate, new_rate) <= MAX_PHASES
        if flat_to and is_simple_ratio and flat_to <= MAX_FLAT_SHARE * new_rate / 2:
            return _PolyphaseStream(_design(rate, new_rate, flat_to), channels)
        return _SoxrStream(rate, new_rate, channels)


def resample(
    blocks: Iterable[Samples], rate: int, new_rate: int, flat_to: float | None = None
) -> Iterator[Samples]:
    resampler = Resampler(rate, new_rate, flat_to)
    yield from map(resampler.push, blocks)
    yield from resampler.close()


class _SoxrStream:
    def __init__(self, rate: int, new_rate: int, channels: int) -> None:
        import soxr

        # A stream for each channel is twice as fast as one for all.
        self._streams = [soxr.ResampleStream(rate, new_rate, 1) for _ in range(channels)]

    def push(self, block: Samples, last: bool = False) -> Samples:
        rows = zip(self._streams, block, strict=True)
        return np.array([stream.resample_chunk(row, last) for stream, row in rows])

    def close(self) -> Samples:
        return self.push(np.zeros((len(self._streams), 0), np.float32), last=True)


@dataclass(frozen=True)
class _Polyphase:
    """A low-pass filter as matrix products, which turn each row of input into a row of output.

    A row's outputs come in groups, each with a matrix over only the inputs that it depends on.
    """

    matrices: Array
    """(groups, inputs, GROUP)"""
    row_length: int
    group_step: int
    """How much later each group's inputs start than those of the one before."""
    history: int
    """How far before its row the first group's inputs start."""

    def filter(self, samples: Samples, rows: int) -> Samples:
        # Whole tiles only: BLAS may round a row differently in a product of another shape.
        groups, inputs, _ = self.matrices.shape
        channels, tiles = len(samples), ceil(rows / TILE_ROWS)
        steps = (samples.shape[1], TILE_ROWS * self.row_length, self.group_step, self.row_length, 1)
        stretches = as_strided(
            samples,
            (channels, tiles, groups, TILE_ROWS, inputs),
            [step * samples.itemsize for step in steps],
        )
        output = np.empty((channels, tiles, TILE_ROWS, groups, GROUP), np.float32)
        np.matmul(stretches, self.matrices, output.swapaxes(2, 3))
        return output.reshape(channels, -1)


class _PolyphaseStream:
    def __init__(self, design: _Polyphase, channels: int) -> None:
        groups, inputs, _ = design.matrices.shape
        self._design, self._tile = design, TILE_ROWS * design.row_length
        self._reach = (groups - 1) * design.group_step + inputs  # of one row
        self._row_outputs = groups * GROUP
        # It holds the input from the start of the first tile that is not finished.
        self._held = np.zeros((channels, design.history), np.float32)
        self._size, self._sent = design.history, 0

    def push(self, block: Samples) -> Samples:
        size = self._size + block.shape[1]
        if (lacking := size + self._tile + self._reach - self._held.shape[1]) > 0:
            self._held = np.pad(self._held, ((0, 0), (0, lacking + self._tile)))
        self._held[:, self._size : size] = block
        rows = max((size - self._reach) // self._design.row_length + 1, 0)
        output = self._design.filter(self._held, rows)[:, self._sent : rows * self._row_outputs]
        spent = rows // TILE_ROWS * self._tile
        self._size, self._sent = size - spent, rows % TILE_ROWS * self._row_outputs
        self._held[:, : self._size] = self._held[:, spent:size]
        return output

    def close(self) -> Samples:
        design = self._design
        count = int((self._size - design.history) * self._row_outputs / design.row_length + 0.5)
        padded = np.pad(self._held[:, : self._size], ((0, 0), (0, self._tile + self._reach)))
        return design.filter(padded, ceil(count / self._row_outputs))[:, self._sent : count]


@cache
def _design(rate: int, new_rate: int, flat_to: float) -> _Polyphase:
    """A Kaiser-windowed sinc. What lies below `new_rate - flat_to` folds to above `flat_to`."""
    ratio, transition = rate / new_rate, 2 * np.pi * (new_rate - 2 * flat_to) / rate
    radius = (STOPBAND_DB - 7.95) / (2.285 * transition) / 2
    group_step, history = int(GROUP * ratio), int(radius)
    # BLAS takes the rows where they lie only if no group's inputs overlap those of its next row.
    period = lcm(new_rate // gcd(rate, new_rate), GROUP)
    outputs = period * ceil((2 * radius / ratio + GROUP + 1) / period)
    group = np.arange(outputs // GROUP)[:, None, None]
    centres = history + (group * GROUP + np.arange(GROUP)) * ratio - group * group_step
    distance = np.arange(int(centres.max() + radius) + 1)[:, None] - centres
    shape = np.sqrt(np.maximum(1 - np.square(distance / radius), 0))
    taps = np.sinc(distance / ratio) * np.i0(0.1102 * (STOPBAND_DB - 8.7) * shape) * (shape > 0)
    taps /= taps.sum(axis=1, keepdims=True)
    return _Polyphase(taps.astype(np.float32), outputs * rate // new_rate, group_step, history)
