"""The one training loop: early stopping, and a checkpoint to resume from after every epoch."""

import json
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from cry_classifier.config.fitting import LoopConfig
from cry_classifier.errors import UsageError
from cry_classifier.progress import track
from cry_classifier.storage import write_file, write_json
from cry_classifier.training.optimizers import make_optimizer
from cry_classifier.training.runtime import choose_device, precision, seed_torch, training_runtime
from cry_classifier.units import Array

log = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.safetensors"
AUTO_STEPS, AUTO_EPOCHS = 1000, (15, 80)
WARM_UP_SHARE = 0.05
MAX_GRADIENT_NORM = 5.0

Figures = dict[str, float]


class Task(Protocol):
    """What is learned: the data, the loss and the validation."""

    @property
    def examples_per_epoch(self) -> int: ...

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, ...]]:
        """One epoch. It may depend on the arguments only, or a resumed run would differ."""

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor: ...

    def validate(self, network: nn.Module) -> Figures:
        """Figures with a `validation_loss`, or none at all if nothing is held out."""


@dataclass
class History:
    limit: int
    patience: int | None
    epochs: list[Figures]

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
    device = choose_device(config.device)
    network.to(device)
    optimizer = make_optimizer(network, config)
    epochs, best = _restore(run / CHECKPOINT, network, optimizer)
    history = History(_epoch_limit(task, config), config.patience, epochs)
    with training_runtime(device):
        while not history.is_finished:
            started, epoch = time.perf_counter(), len(history.epochs) + 1
            loss = _train_epoch(network, task, optimizer, config, seed, epoch)
            with torch.no_grad():
                figures = {"loss": loss, **task.validate(network.eval())}
            if not all(map(math.isfinite, figures.values())):
                raise UsageError("Training diverged. Lower train.learning_rate.")
            seconds = round(time.perf_counter() - started, 2)
            history.epochs.append({"epoch": epoch, **figures, "seconds": seconds})
            if history.best_epoch == epoch:
                best = {name: value.cpu().clone() for name, value in network.state_dict().items()}
            _save(run / CHECKPOINT, network, optimizer, history, best)
            write_json(run / "history.json", history.epochs)
            shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
            log.info("Epoch %d/%d: %s", epoch, history.limit, shown.replace("_", " "))
    write_json(run / "history.json", history.epochs)
    network.cpu().eval().load_state_dict(best)
    return history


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
    seed_torch(seed, epoch)
    rng = np.random.default_rng([seed, epoch])
    batches = task.batches(network.eval(), epoch, config.batch_size, rng)
    total = torch.zeros((), device=device)
    network.train()
    for step, batch in enumerate(track(batches, f"Epoch {epoch}", steps), start=1):
        done = (epoch - 1 + step / steps) / _epoch_limit(task, config)
        optimizer.param_groups[0]["lr"] = config.learning_rate * _rate_factor(config, done)
        with precision(device):
            loss = task.loss(network, *(torch.from_numpy(part).to(device) for part in batch))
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


def _save(
    path: Path,
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    history: History,
    best: dict[str, Tensor],
) -> None:
    parts = {"current": network.state_dict(), "best": best, **optimizer.state_dict()["state"]}
    tensors = {
        f"{part}/{name}": value.cpu().clone(memory_format=torch.contiguous_format)
        for part, values in parts.items()
        for name, value in values.items()
    }
    write_file(path, safetensors.torch.save(tensors, {"history": json.dumps(history.epochs)}))


def _restore(
    path: Path, network: nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[list[Figures], dict[str, Tensor]]:
    if not path.exists():
        return [], {}
    parts: dict[str, dict[str, Tensor]] = {}
    try:
        with safetensors.safe_open(path, "pt") as checkpoint:
            epochs = json.loads(checkpoint.metadata()["history"])
            for key in checkpoint.keys():  # noqa: SIM118  (it is not a dict)
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = checkpoint.get_tensor(key).clone()
    except safetensors.SafetensorError as error:
        raise UsageError(f"{path} is damaged. Delete it to train from the start.") from error
    network.load_state_dict(parts.pop("current"))
    best = parts.pop("best")
    moments = {int(index): values for index, values in parts.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    log.info("Resuming after epoch %d", len(epochs))
    return epochs, best
