"""The processes that `torchrun` starts. Without it, this process is alone in its group."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed, nn

from cry_classifier.common.errors import CryError, UsageError
from cry_classifier.common.units import Array

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """Whether this is the one process that validates, and that reads and writes the run."""
        return self.rank == 0

    def share(self, batch: Array) -> Array:
        """This process's part of a batch. A few items may repeat, so that all parts are equal."""
        return np.resize(batch, -(-len(batch) // self.size) * self.size)[self.rank :: self.size]

    def from_leader(self, work: Callable[[], T]) -> T:
        """Have the leader do `work` by itself, and give everyone its result or its error."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.is_leader:
            try:
                with _acting_as(ProcessGroup()):
                    outcome[0] = work()
            except (CryError, OSError) as error:
                outcome[0] = error
        distributed.broadcast_object_list(outcome, 0, device=torch.device("cpu"))
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    def check_all_have(self, key: str) -> None:
        keys = [key] * self.size
        if self.size > 1:
            distributed.all_gather_object(keys, key)
        if len(set(keys)) > 1:
            raise UsageError(
                "The machines differ in their data or config. Give them all one workdir, "
                "or copies of it, and the same command."
            )

    def data_parallel(self, network: nn.Module) -> nn.Module:
        """`network`, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def sync_buffers(self, network: nn.Module) -> None:
        """Batch norm's statistics drift apart in an epoch's last step."""
        for buffer in network.buffers() if self.size > 1 else ():
            distributed.broadcast(buffer, 0)


_current: ContextVar[ProcessGroup | None] = ContextVar("process_group", default=None)


def current_group() -> ProcessGroup:
    return _current.get() or ProcessGroup()


@contextmanager
def joined_group() -> Iterator[ProcessGroup]:
    """Inside the block, training is shared among the processes of `torchrun`."""
    group = ProcessGroup()
    if distributed.is_available() and distributed.is_torchelastic_launched():
        if not distributed.is_initialized():
            if cards := torch.cuda.device_count():
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % cards)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if cards else "gloo")
            atexit.register(distributed.destroy_process_group)
        group = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    with _acting_as(group):
        yield group
    if group.size > 1:
        distributed.barrier()  # Nobody exits while a message is still under way.


@contextmanager
def _acting_as(group: ProcessGroup) -> Iterator[None]:
    token = _current.set(group)
    try:
        yield
    finally:
        _current.reset(token)
