"""Device, precision and determinism, set in this one place and restored after training."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from cry_classifier.common.errors import UsageError
from cry_classifier.training.process_group import current_group

CUBLAS_SETTING = "CUBLAS_WORKSPACE_CONFIG"
# Until then, channels-last batch norm has wrong gradients on MPS (pytorch 175189 and 181411).
FIRST_TORCH_FOR_MPS = "2.14"


def choose_device(wanted: str) -> torch.device:
    """`auto` is CUDA if there is a card, else the CPU. It never picks MPS."""
    available = {
        "cuda": torch.cuda.is_available(),
        "cpu": True,
        "mps": torch.backends.mps.is_available(),
    }
    if wanted == "auto":
        wanted = "cuda" if available["cuda"] else "cpu"
    if not available[wanted]:
        raise UsageError(f"train.device is {wanted}, but torch sees no such device. Try auto.")
    if wanted == "mps" and torch.__version__ < FIRST_TORCH_FOR_MPS:
        raise UsageError(
            f"Torch {torch.__version__} computes wrong gradients on MPS. Set train.device=cpu, "
            f"or install torch {FIRST_TORCH_FOR_MPS} or later."
        )
    if wanted == "mps" and current_group().size > 1:
        raise UsageError("Processes cannot share training on MPS. Set train.device=cpu.")
    if wanted == "cuda" and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count():
        raise UsageError(
            "Each process needs a card of its own. Give torchrun "
            f"--nproc-per-node {torch.cuda.device_count()}, or set train.device=cpu."
        )
    return torch.device(wanted)


def precision(device: torch.device) -> torch.autocast:
    """bfloat16 on CUDA cards that have it, which needs no loss scaling; float32 elsewhere."""
    mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if mixed else "cpu", torch.bfloat16, enabled=mixed)


def seed_torch(*entropy: int) -> None:
    """Call this inside `training_runtime`, which gives the caller's generators back."""
    torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))


@contextmanager
def training_runtime(device: torch.device) -> Iterator[None]:
    """Deterministic kernels inside the block; the caller's settings and generators after it."""
    with ExitStack() as restore:
        # Seeding reaches every card, so all are saved.
        accelerator = "mps" if torch.backends.mps.is_available() else "cuda"
        cards = range(getattr(torch, accelerator).device_count())
        restore.enter_context(torch.random.fork_rng(cards, device_type=accelerator))
        # The CPU kernels in use are deterministic already, and the switch costs seconds to import.
        if device.type != "cpu":
            if CUBLAS_SETTING not in os.environ:
                os.environ[CUBLAS_SETTING] = ":4096:8"
                restore.callback(os.environ.pop, CUBLAS_SETTING)
            restore.callback(
                torch.use_deterministic_algorithms,
                torch.are_deterministic_algorithms_enabled(),
                warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
            )
            torch.use_deterministic_algorithms(True, warn_only=True)
        yield
