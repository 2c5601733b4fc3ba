"""Distilling YAMNet: the detector also learns to guess its logits for voices and look-alikes.

Cry or not is one bit a frame, from a few hundred babies. YAMNet's logits are a far richer target.
It hears each foreground clean, and the detector gets it in a fresh room and noise each time.
"""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.progress import track
from cry_classifier.common.storage import write_file
from cry_classifier.common.units import Array, Seconds
from cry_classifier.inference import yamnet
from cry_classifier.inference.yamnet import Yamnet

TARGETS_FILE = "teacher-targets.npy"
# YAMNet's class numbers, with the weight of each in the loss. The baby's cry comes first.
CLASS_WEIGHTS = (
    {yamnet.BABY_CRY: 10}
    | dict.fromkeys((1, 4, 11, 13, 14, 19, 21), 3)  # children, screams, laughs and sobs
    | dict.fromkeys((0, 6, 9, 10, 15, 17, 22, 23, 24, 29, 32, 33, 34, 35, 36, 39, 42, 44, 66), 1)
    | dict.fromkeys((67, 69, 72, 75, 76, 78, 80, 82, 88, 90, 92, 94, 99, 106), 1)  # animals
    | dict.fromkeys((132, 133, 355, 382, 390), 1)  # music, squeaks, alarms and sirens
)
FLOOR = -10.0  # Differences among lower logits say little.
QUIET = 0.03  # of a sound's peak: a window below it would be lost in a scene's noise
STEP: Seconds = yamnet.HOP / yamnet.RATE
FIRST_MIDDLE: Seconds = yamnet.WINDOW / yamnet.RATE / 2


def teacher_logits(teacher: Yamnet, pcm: Array, rate: int) -> Array:
    """(windows, classes), where the windows are `STEP` apart."""
    samples = soxr.resample(pcm.astype(np.float32), rate, yamnet.RATE, "MQ")
    samples = np.pad(samples, (0, max(yamnet.WINDOW - len(samples), 0)))
    windows = sliding_window_view(samples, yamnet.WINDOW)[:: yamnet.HOP]
    logits, quiet = np.full((len(windows), len(CLASS_WEIGHTS)), FLOOR), QUIET * samples.max()
    for row, window in zip(logits, windows, strict=True):
        if window.max() > quiet:
            row[:] = teacher.logits(window)[list(CLASS_WEIGHTS)].clip(min=FLOOR)
    return logits.astype(np.float16)


def teacher_targets(
    teacher: Yamnet, sounds: Sequence[Array], rate: int, run: Path, threads: int
) -> Array:
    """The logits of equally long sounds. They are kept in `run`, for a resumed training."""
    if not (path := run / TARGETS_FILE).exists():
        logits = map_in_threads(partial(teacher_logits, teacher, rate=rate), sounds, threads)
        np.save(buffer := io.BytesIO(), list(track(logits, "Asking YAMNet", len(sounds))))
        write_file(path, buffer.getvalue())
    return np.load(path)


def logits_at(targets: Array, times: Array) -> Array:
    """(times, classes), interpolated between the middles of the teacher's windows."""
    position = np.clip((times - FIRST_MIDDLE) / STEP, 0, len(targets) - 1)
    before, share = position.astype(int), (position % 1).astype(np.float32)[:, None]
    targets = targets.astype(np.float32)
    return targets[before] * (1 - share) + targets[np.ceil(position).astype(int)] * share
