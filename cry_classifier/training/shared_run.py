"""A run that several processes train, and only one writes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from cry_classifier.common.runs import open_run
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.config.section import Section
from cry_classifier.training.checkpoint import CHECKPOINT
from cry_classifier.training.process_group import joined_group
from cry_classifier.training.runtime import training_runtime


@contextmanager
def training_run(
    workdir: AnyPath, name: str, config: Section, facts: dict[str, Any]
) -> Iterator[Path]:
    """Yield the run's folder, which only the first process may touch."""
    with joined_group() as group, ExitStack() as held:
        group.check_all_have(short_digest(config.model_dump(exclude={"download"}), facts))
        if group.size > 1:
            facts = facts | {"processes": group.size}
        run = group.from_leader(lambda: held.enter_context(open_run(workdir, name, config, facts)))
        with training_runtime(torch.device("cpu")):
            yield run
        for checkpoint in list(run.rglob(CHECKPOINT)) if group.is_leader else ():
            checkpoint.unlink()
