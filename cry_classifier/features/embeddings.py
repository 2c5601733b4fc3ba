"""What goes into a pretrained encoder, and the frames that are made of what comes out."""

from itertools import pairwise

import numpy as np

from cry_classifier.common.units import Array, Samples, Seconds

ENCODER_RATE = 16_000
MAX_SECONDS = 30  # Whisper's longest input; it bounds the others' memory too


def encoder_inputs(samples: Samples, min_seconds: Seconds) -> list[Samples]:
    """Mono audio as (1, samples) pieces of equal length, with silence added to a short one."""
    padded = np.pad(samples, (0, max(round(min_seconds * ENCODER_RATE) - len(samples), 0)))
    return np.array_split(padded[None], -(-len(padded) // (MAX_SECONDS * ENCODER_RATE)), axis=1)


def frame_statistics(steps: Array, steps_per_frame: float, frames: int) -> Array:
    """(frames, 2 * size): the mean, then the deviation, of the (steps, size) in each frame."""
    edges = np.minimum(np.round(np.arange(frames + 1) * steps_per_frame), len(steps) - 1)
    parts = (steps[first : max(stop, first + 1)] for first, stop in pairwise(edges.astype(int)))
    return np.array([np.concatenate([part.mean(axis=0), part.std(axis=0)]) for part in parts])
