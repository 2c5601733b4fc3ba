"""The folds of a comparison, and the data of each."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cry_classifier.common.errors import InputError
from cry_classifier.common.storage import short_digest
from cry_classifier.config.pipeline import CompareConfig, Config
from cry_classifier.corpus.augment import augment
from cry_classifier.corpus.manifest import Clip, Manifest

MIN_GROUPS = 3  # one each to train, validate and test on


@dataclass(frozen=True)
class Fold:
    clips: list[Clip]
    """All of the comparison's clips. Those of the test split are marked."""
    seed: int
    """Of the validation split and the augmentation."""

    @property
    def key(self) -> str:
        return short_digest([(clip.id, clip.split) for clip in self.clips], self.seed)

    def augmented(
        self, cleaned: Manifest, config: Config, scratch: Path, jobs: int | None
    ) -> Manifest:
        """Hold out validation groups and balance the rest, with the test split out of reach."""
        splits = {clip.id: clip.split for clip in self.clips}
        own = [replace(c, split=splits[c.id]) for c in cleaned.clips if c.id in splits]
        return augment(replace(cleaned, clips=own), config.augment, self.seed, scratch, jobs)


def grouped_folds(clips: list[Clip], config: CompareConfig, seed: int) -> list[Fold]:
    """In each repeat, every group is tested once, and the folds' classes are kept alike."""
    from sklearn.model_selection import StratifiedGroupKFold

    labels, groups = [clip.label for clip in clips], [clip.group for clip in clips]
    if len(set(groups)) < MIN_GROUPS:
        raise InputError(
            f"Cross-validation needs {MIN_GROUPS} or more groups (speakers or recordings), and "
            f"there are {len(set(groups))}. Add more, or use a finer group such as the day."
        )
    largest_class = int(np.unique(labels, return_counts=True)[1].max())
    count = max(min(config.folds, len(set(groups)), largest_class), 2)
    folds: list[Fold] = []
    for repeat in range(config.repeats):
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=(seed + repeat) % 2**32)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            tests = [set(test.tolist()) for _, test in splitter.split(labels, labels, groups)]
        for test in filter(None, tests):
            marked = [replace(c, split="test" if i in test else "") for i, c in enumerate(clips)]
            folds.append(Fold(marked, seed + len(folds)))
    return folds[: config.max_folds]


def published_folds(clips: list[Clip], config: CompareConfig, seed: int) -> list[Fold]:
    """The published protocol splits by itself, after augmenting. Each fold is a new draw of it."""
    return [Fold(clips, seed + n) for n in range(config.folds * config.repeats)][: config.max_folds]
