"""The state that an interrupted training goes on from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from cry_classifier.common.errors import UsageError
from cry_classifier.common.storage import write_file

CHECKPOINT = "checkpoint.safetensors"

Weights = dict[str, Tensor]
Figures = dict[str, float]


@dataclass(frozen=True)
class Checkpoint:
    epochs: list[Figures]
    current: Weights
    best: Weights
    moments: dict[int, Weights]
    """The optimiser's state for each parameter."""

    @classmethod
    def read(cls, run: Path) -> Self | None:
        if not (path := run / CHECKPOINT).exists():
            return None
        parts: dict[str, Weights] = {}
        try:
            with safetensors.safe_open(path, "pt") as stored:
                epochs = json.loads(stored.metadata()["history"])
                for key in stored.keys():  # noqa: SIM118  (it is not a dict)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = stored.get_tensor(key).clone()
        except safetensors.SafetensorError as error:
            raise UsageError(f"{path} is damaged. Delete it to train from the start.") from error
        current, best = parts.pop("current"), parts.pop("best")
        return cls(epochs, current, best, {int(index): part for index, part in parts.items()})

    def write(self, run: Path) -> None:
        parts = [("current", self.current), ("best", self.best), *self.moments.items()]
        tensors = {
            f"{part}/{name}": value.cpu().clone(memory_format=torch.contiguous_format)
            for part, values in parts
            for name, value in values.items()
        }
        metadata = {"history": json.dumps(self.epochs)}
        write_file(run / CHECKPOINT, safetensors.torch.save(tensors, metadata))
