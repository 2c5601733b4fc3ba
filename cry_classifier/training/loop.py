"""The one training loop: early stopping, and a checkpoint to resume from after every epoch."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from cry_classifier.common.errors import UsageError
from cry_classifier.common.progress import track
from cry_classifier.common.storage import write_json
from cry_classifier.common.units import Array
from cry_classifier.config.fitting import LoopConfig
from cry_classifier.training.checkpoint import Checkpoint, Figures
from cry_classifier.training.optimizers import make_optimizer
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import choose_device, precision, seed_torch, training_runtime

log = logging.getLogger(__name__)

AUTO_STEPS, AUTO_EPOCHS = 1000, (15, 80)
WARM_UP_SHARE = 0.05
MAX_GRADIENT_NORM = 5.0


class Task(Protocol):
    """What is learned: the data, the loss and the validation."""

    @property
    def examples_per_epoch(self) -> int: ...

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array | Tensor, ...]]:
        """This process's share of each batch of one epoch. Every process has the same `rng`.

        It may depend on the arguments only, or a resumed run would differ.
        """

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor: ...

    def validate(self, network: nn.Module) -> Figures:
        """Figures with a `validation_loss`, or none at all if nothing is held out."""


@dataclass
class History:
    limit: int
    patience: int | None
    epochs: list[Figures]
    seconds_before: float = 0.0
    """Spent on pre-training."""

    @property
    def seconds(self) -> float:
        return self.seconds_before + sum(figures["seconds"] for figures in self.epochs)

    @property
    def best_epoch(self) -> int:
        """With early stopping, the epoch with the lowest validation loss; else the last."""
        if self.patience and self.epochs and "validation_loss" in self.epochs[0]:
            return int(np.argmin([figures["validation_loss"] for figures in self.epochs])) + 1
        return len(self.epochs)

    @property
    def is_finished(self) -> bool:
        stale = len(self.epochs) - self.best_epoch
        return len(self.epochs) >= self.limit or stale >= (self.patience or 1)


def fit(network: nn.Module, task: Task, config: LoopConfig, seed: int, run: Path) -> History:
    """Train `network`, going on from a checkpoint in `run` if there is one.

    The network is left on the CPU, in evaluation mode, with the best epoch's weights.
    """
    device, group = choose_device(config.device), current_group()
    network.to(device)
    optimizer = make_optimizer(network, config)
    history, best = History(_epoch_limit(task, config), config.patience, []), {}
    if resumed := group.from_leader(lambda: Checkpoint.read(run)):
        log.info("Resuming after epoch %d", len(resumed.epochs))
        history.epochs, best = resumed.epochs, resumed.best
        network.load_state_dict(resumed.current)
        optimizer.load_state_dict({**optimizer.state_dict(), "state": resumed.moments})
    wrapped = group.data_parallel(network)
    with training_runtime(device):
        while not history.is_finished:
            started, epoch = time.perf_counter(), len(history.epochs) + 1
            loss = _train_epoch(wrapped, task, optimizer, config, seed, epoch)
            group.sync_buffers(network)
            figures = group.from_leader(partial(_validated, network, task, loss))
            seconds = round(time.perf_counter() - started, 2)
            history.epochs.append({"epoch": epoch, **figures, "seconds": seconds})
            if history.best_epoch == epoch:
                best = {name: value.cpu().clone() for name, value in network.state_dict().items()}
            if group.is_leader:
                write_json(run / "history.json", history.epochs)
                moments = optimizer.state_dict()["state"]
                Checkpoint(history.epochs, network.state_dict(), best, moments).write(run)
            shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
            log.info("Epoch %d/%d: %s", epoch, history.limit, shown.replace("_", " "))
    network.cpu().eval().load_state_dict(best)
    return history


@torch.no_grad()
def _validated(network: nn.Module, task: Task, loss: float) -> Figures:
    figures = {"loss": loss, **task.validate(network.eval())}
    if not all(map(math.isfinite, figures.values())):
        raise UsageError("Training diverged. Lower train.learning_rate.")
    return figures


def _train_epoch(
    network: nn.Module,
    task: Task,
    optimizer: torch.optim.Optimizer,
    config: LoopConfig,
    seed: int,
    epoch: int,
) -> float:
    device = next(network.parameters()).device
    steps = math.ceil(task.examples_per_epoch / config.batch_size)
    # Seeding by epoch means that a checkpoint need hold no generator's state.
    seed_torch(seed, epoch, current_group().rank)
    rng = np.random.default_rng([seed, epoch])
    batches = task.batches(
        getattr(network, "module", network).eval(), epoch, config.batch_size, rng
    )
    total = torch.zeros((), device=device)
    network.train()
    for step, batch in enumerate(track(batches, f"Epoch {epoch}", steps), start=1):
        done = (epoch - 1 + step / steps) / _epoch_limit(task, config)
        optimizer.param_groups[0]["lr"] = config.learning_rate * _rate_factor(config, done)
        with precision(device):
            loss = task.loss(network, *(torch.as_tensor(part, device=device) for part in batch))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        total += loss.detach()
    return total.item() / steps


def _epoch_limit(task: Task, config: LoopConfig) -> int:
    if config.epochs != "auto":
        return config.epochs
    steps = math.ceil(task.examples_per_epoch / config.batch_size)
    return int(np.clip(math.ceil(AUTO_STEPS / steps), *AUTO_EPOCHS))


def _rate_factor(config: LoopConfig, done: float) -> float:
    if config.schedule == "constant":
        return 1.0
    return min(done / WARM_UP_SHARE, 1.0) * (0.505 + 0.495 * math.cos(math.pi * done))
