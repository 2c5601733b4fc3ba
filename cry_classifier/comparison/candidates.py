"""What is compared: each candidate is fitted on a fold and predicts its test clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Protocol

import numpy as np

from cry_classifier.common.units import Array, Seconds
from cry_classifier.comparison.folds import Fold
from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.embedding_cache import CachedEncoder
from cry_classifier.corpus.extract import extract
from cry_classifier.corpus.manifest import Clip, Manifest


@dataclass(frozen=True)
class FoldResult:
    """One candidate's predictions on one fold."""

    clips: list[dict[str, str]]
    """The id, label, group and chosen class of each test clip."""
    scores: dict[str, list[float]]
    """For each class that it learned, a score for each clip."""
    parameters: int
    seconds: Seconds


@dataclass(frozen=True)
class Workspace:
    """Where a candidate may write."""

    scratch: Path
    """Shared by the fold's candidates, and deleted after it."""
    checkpoints: Path
    """Kept if the comparison is interrupted."""
    jobs: int | None


class Candidate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> Any:
        """Everything but the fold that its result depends on, as JSON-like data."""

    def fit_predict(self, fold: Fold, workspace: Workspace) -> FoldResult: ...


def fold_result(
    clips: Sequence[Clip],
    classes: Sequence[str],
    chosen: Sequence[int],
    scores: Array,
    cost: tuple[int, Seconds],
) -> FoldResult:
    rows = [
        {"id": clip.id, "label": clip.label, "group": clip.group, "chosen": classes[index]}
        for clip, index in zip(clips, chosen, strict=True)
    ]
    return FoldResult(rows, dict(zip(classes, scores.T.tolist(), strict=True)), *cost)


@dataclass(frozen=True)
class Network:
    name: str
    config: Config
    cleaned: Manifest

    @property
    def identity(self) -> Any:
        sections = {"seed", "augment", "extract", "model", "train"}
        encoder = self.config.extract.encoder
        weights = encoder and CachedEncoder(encoder, self.cleaned).digest
        return self.cleaned.key, self.config.model_dump(include=sections), weights

    def fit_predict(self, fold: Fold, workspace: Workspace) -> FoldResult:
        from cry_classifier.training.classifier.fitting import fit_network
        from cry_classifier.training.classifier.task import ClassifierTask

        config = self.config.model_copy(update={"seed": self.config.seed + fold.seed})
        augmented = fold.augmented(self.cleaned, config, workspace.scratch, workspace.jobs)
        data = extract(self.cleaned, augmented, config.extract, workspace.scratch, workspace.jobs)
        with TemporaryFile(dir=workspace.scratch) as features:
            task = ClassifierTask(data, config, features)
            if config.train.refit:
                task.add_validation_to_training()
            network, history = fit_network(task, None, workspace.checkpoints)
            tallies = task.tallies(network, test := data.kept("test"))
        cost = sum(weight.numel() for weight in network.parameters()), history.seconds
        votes, means = [tally.winner for tally in tallies], [tally.mean for tally in tallies]
        return fold_result(test, task.classes, votes, np.array(means), cost)
