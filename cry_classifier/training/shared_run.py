"""A run that several processes train, and only one writes."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cry_classifier.common.runs import open_run
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.config.section import Section
from cry_classifier.training.checkpoint import CHECKPOINT
from cry_classifier.training.process_group import joined_group

log = logging.getLogger(__name__)


@contextmanager
def training_run(
    workdir: AnyPath, name: str, config: Section, facts: dict[str, Any]
) -> Iterator[Path]:
    """Yield the run's folder, which only the team's leader may touch."""
    with joined_group() as team, ExitStack() as held:
        team.check_all_have(short_digest(config.model_dump(exclude={"download"}), facts))
        if team.size > 1:
            facts = facts | {"processes": team.size}
        run = team.from_leader(lambda: held.enter_context(open_run(workdir, name, config, facts)))
        yield run
        for checkpoint in list(run.rglob(CHECKPOINT)) if team.leads else ():
            checkpoint.unlink()
