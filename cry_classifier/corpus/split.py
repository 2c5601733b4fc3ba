"""Dividing clips into train, validation and test without sharing a speaker or a recording."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cry_classifier.common.errors import InputError
from cry_classifier.config.fitting import HeldOutShares
from cry_classifier.corpus.manifest import Clip, Split, class_counts

# A class with too few groups for every split gets the first of these.
FILLING_ORDER: tuple[Split, ...] = ("train", "test", "validation")


def with_groups(clips: list[Clip]) -> list[Clip]:
    """Give one group to all clips that a chain of shared uploaders, files or groups joins."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while (above := parent.setdefault(name, name)) != name:
            parent[name] = parent[above]
            name = above
        return name

    # The digits keep the kinds of name apart. The lowest name is the root, so a group is named
    # after an uploader if it has one.
    for clip in clips:
        for kind, name in (("1", clip.uploader), ("3", clip.group)):
            if name:
                first, second = sorted((root(kind + name), root(f"2{clip.recording}")))
                parent[second] = first
    return [replace(clip, group=root(f"2{clip.recording}")[1:]) for clip in clips]


def split_by_group(
    clips: list[Clip], shares: HeldOutShares, rng: np.random.Generator
) -> list[Clip]:
    """Splits that the source gives are kept; any that it lacks is taken from its training part."""
    members: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        members[clip.group].append(clip)
    given = _given_splits(members)
    to_fill = [split for split in FILLING_ORDER if split not in given.values()]
    free = {group: class_counts(own) for group, own in members.items() if group not in given}
    if len(free) < len(to_fill):
        raise InputError(
            f"There are {len(free)} groups (speakers or recordings) to fill {', '.join(to_fill)}. "
            "Add more, or use a finer group such as the day of recording. Groups that share a "
            "copy count as one; `cry clean` lists the copies."
        )
    assigned = given | assign_groups(free, shares, rng, to_fill)
    if empty := [split for split in to_fill if split not in assigned.values()]:
        raise InputError(
            f"Nothing is left for the {empty[0]} split: each class needs clips from three or more "
            "groups (speakers or recordings). Add more, or merge classes."
        )
    return [replace(clip, split=assigned[clip.group]) for clip in clips]


def assign_groups(
    groups: Mapping[str, Counter[str]],
    shares: HeldOutShares,
    rng: np.random.Generator,
    splits: Sequence[Split] = FILLING_ORDER,
) -> dict[str, Split]:
    """A stratified group split, from each group's number of examples by class.

    The rarest class goes first, and each of its groups goes to the split that most lacks it.
    """
    wanted = {"train": 1 - shares.validation - shares.test} | shares.model_dump()
    counts: dict[Split, Counter[str]] = {split: Counter() for split in splits}
    assigned: dict[str, Split] = {}
    spread = Counter(label for labels in groups.values() for label in labels)
    order = rng.permutation(sorted(groups)).tolist()
    for label in sorted(spread, key=lambda label: (spread[label], label)):
        # The class's largest group goes to train, so that a rare class has clips to learn from.
        free = (group for group in order if group not in assigned)
        largest = max(free, key=lambda group: groups[group][label], default=order[0])
        for group in (largest, *order):
            if group not in assigned and (size := groups[group][label]):
                fullness = {
                    split: have[label] and (have[label] + size / 2) / wanted[split]
                    for split, have in counts.items()
                }
                assigned[group] = min(fullness, key=fullness.__getitem__)
                counts[assigned[group]] += groups[group]
    return assigned


def split_at_random(
    clips: list[Clip], shares: HeldOutShares, rng: np.random.Generator
) -> list[Clip]:
    """The published protocol's split, which pays no heed to groups or copies."""
    test, validation = (int(np.ceil(len(clips) * s)) for s in (shares.test, shares.validation))
    return [
        replace(
            clip,
            split="test" if rank < test else "validation" if rank < test + validation else "train",
        )
        for clip, rank in zip(clips, rng.permutation(len(clips)), strict=True)
    ]


def _given_splits(members: dict[str, list[Clip]]) -> dict[str, Split]:
    given: dict[str, Split] = {}
    for group, (first, *others) in members.items():
        if stray := next((clip for clip in others if clip.split != first.split), None):
            raise InputError(
                f"{first.path} is in {first.split} and {stray.path} in {stray.split}, but they "
                "share a group or a recording. Put them in one split, or give no splits."
            )
        if first.split in ("validation", "test"):
            given[group] = first.split
    return given
