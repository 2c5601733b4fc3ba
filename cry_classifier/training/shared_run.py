"""A run that several processes train, and only one writes."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cry_classifier.config.section import Section
from cry_classifier.runs import open_run
from cry_classifier.storage import short_digest
from cry_classifier.training.checkpoint import CHECKPOINT
from cry_classifier.training.team import joined_team
from cry_classifier.units import AnyPath

log = logging.getLogger(__name__)


@contextmanager
def training_run(
    workdir: AnyPath, name: str, config: Section, facts: dict[str, Any]
) -> Iterator[Path]:
    """Yield the run's folder, which only the team's leader may touch."""
    with joined_team() as team, ExitStack() as held:
        team.check_all_have(short_digest(config.model_dump(exclude={"download"}), facts))
        if team.size > 1:
            facts = facts | {"processes": team.size}
        run = team.from_leader(lambda: held.enter_context(open_run(workdir, name, config, facts)))
        yield run
        for checkpoint in list(run.rglob(CHECKPOINT)) if team.leads else ():
            checkpoint.unlink()
