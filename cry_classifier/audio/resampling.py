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


def resample(
    blocks: Iterable[Samples], rate: int, new_rate: int, flat_to: float | None = None
) -> Iterator[Samples]:
    """Resample (channels, samples) blocks. How the stream is cut does not change one bit.

    A caller that uses nothing above `flat_to` Hz, as the detector does, gets a cheaper filter:
    flat and free of aliases to 60 dB up to there, but not above.
    """
    if rate == new_rate:
        return iter(blocks)
    is_simple_ratio = new_rate < rate and new_rate // gcd(rate, new_rate) <= MAX_PHASES
    if flat_to and is_simple_ratio and flat_to <= MAX_FLAT_SHARE * new_rate / 2:
        return _design(rate, new_rate, flat_to).stream(blocks)
    return _with_soxr(blocks, rate, new_rate)


def _with_soxr(blocks: Iterable[Samples], rate: int, new_rate: int) -> Iterator[Samples]:
    import soxr

    # A stream for each channel is twice as fast as one for all.
    streams: list[soxr.ResampleStream] = []
    block = None
    for block in blocks:
        streams = streams or [soxr.ResampleStream(rate, new_rate, 1) for _ in block]
        yield np.stack([s.resample_chunk(row) for s, row in zip(streams, block, strict=True)])
    if block is not None:
        yield np.stack([stream.resample_chunk(block[0, :0], last=True) for stream in streams])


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

    def stream(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        groups, inputs, _ = self.matrices.shape
        reach = (groups - 1) * self.group_step + inputs  # of one row
        row_outputs, tile = groups * GROUP, TILE_ROWS * self.row_length
        held: Samples | None = None  # from the start of the first tile that is not finished
        size, sent = self.history, 0
        for block in blocks:
            needed = size + block.shape[1] + tile + reach
            if held is None or held.shape[1] < needed:
                grown = np.zeros((len(block), needed + tile), np.float32)
                grown[:, :size] = 0 if held is None else held[:, :size]
                held = grown
            held[:, size : size + block.shape[1]] = block
            size += block.shape[1]
            rows = max((size - reach) // self.row_length + 1, 0)
            yield self._filter(held, rows)[:, sent : rows * row_outputs]
            spent = rows // TILE_ROWS * tile
            size, sent = size - spent, rows % TILE_ROWS * row_outputs
            held[:, :size] = held[:, spent : spent + size]
        if held is not None:
            count = int((size - self.history) * row_outputs / self.row_length + 0.5)
            padded = np.pad(held[:, :size], ((0, 0), (0, tile + reach)))
            yield self._filter(padded, ceil(count / row_outputs))[:, sent:count]

    def _filter(self, samples: Samples, rows: int) -> Samples:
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
