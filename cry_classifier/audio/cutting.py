"""Cutting a stream of blocks into the pieces that later steps work on."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from cry_classifier.common.units import Samples


def in_lists(blocks: Iterable[Samples], length: int) -> Iterator[list[Samples]]:
    """Runs of blocks that hold at least `length` samples, but for the last."""
    held: list[Samples] = []
    size = 0
    for block in blocks:
        held.append(block)
        size += block.shape[-1]
        if size >= length:
            yield held
            held, size = [], 0
    if held:
        yield held


def windows(blocks: Iterable[Samples], length: int, step: int) -> Iterator[Samples]:
    """Cover the stream with pieces of at most `length` samples that start at multiples of `step`.

    The last two pieces share what is left evenly, so that neither is a scrap.
    """
    held: Samples | None = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=-1)
        while held.shape[-1] >= 2 * length:
            yield held[..., :length]
            held = held[..., length:]
    if held is None or held.shape[-1] == 0:
        return
    if held.shape[-1] <= length:
        yield held
    else:
        middle = -(-held.shape[-1] // (2 * step)) * step
        yield held[..., :middle]
        yield held[..., middle:]


def excerpts(blocks: Iterable[Samples], ranges: Iterable[tuple[int, int]]) -> Iterator[Samples]:
    """Yield the samples of each (first, stop) range in one pass. Ranges must start in order.

    A range that runs past the end of the stream comes back short, or empty.
    """
    stream = iter(blocks)
    held: deque[Samples] = deque()
    held_from = held_to = 0
    nothing = np.zeros((1, 0), np.float32)
    for first, stop in ranges:
        while True:
            while held and held_from + held[0].shape[-1] <= first:
                held_from += held.popleft().shape[-1]
            if held_to >= stop or (block := next(stream, None)) is None:
                break
            held.append(block)
            held_to += block.shape[-1]
        parts, position = [], held_from
        for block in held:
            parts.append(block[..., max(first - position, 0) : max(stop - position, 0)])
            position += block.shape[-1]
        yield np.concatenate(parts or [nothing], axis=-1)
