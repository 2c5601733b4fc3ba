"""Device, precision, determinism and memory behaviour, set in this one place."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from cry_classifier.common.errors import UsageError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
GLIBC_DEFAULTS = {M_TRIM_THRESHOLD: 128 * 1024, M_MMAP_MAX: 65536}


def choose_device(wanted: str) -> torch.device:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wanted == "auto":
        wanted = next(name for name, present in available.items() if present)
    if not available[wanted]:
        raise UsageError(f"train.device is {wanted}, but torch sees no such device. Try auto.")
    return torch.device(wanted)


def precision(device: torch.device) -> torch.autocast:
    """bfloat16 on CUDA cards that have it, which needs no loss scaling; float32 elsewhere."""
    mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if mixed else "cpu", torch.bfloat16, enabled=mixed)


def seed_torch(*entropy: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))


@contextmanager
def training_runtime(device: torch.device) -> Iterator[None]:
    """Deterministic kernels and a warm heap inside the block; the caller's settings after it."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    was_warning = torch.is_deterministic_algorithms_warn_only_enabled()
    # The CPU kernels in use are deterministic already, and the switch costs seconds to import.
    if device.type != "cpu":
        torch.use_deterministic_algorithms(True, warn_only=True)
    # Left alone, glibc unmaps each large activation and faults it in again at the next step.
    _set_malloc({M_TRIM_THRESHOLD: 2**31 - 1, M_MMAP_MAX: 0})
    try:
        yield
    finally:
        _set_malloc(GLIBC_DEFAULTS)
        if device.type != "cpu":
            torch.use_deterministic_algorithms(was_deterministic, warn_only=was_warning)


def _set_malloc(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
