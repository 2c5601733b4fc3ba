"""Stage 3: split, then balance the training part with altered copies and under-sampling."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cry_classifier.audio.channels import at_peak
from cry_classifier.audio.recording import Recording, wav_bytes
from cry_classifier.common.errors import InputError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.config.pipeline import AugmentConfig
from cry_classifier.corpus import effects
from cry_classifier.corpus.manifest import (
    Clip,
    Manifest,
    cached_stage,
    check_classes_exist,
    class_counts,
)
from cry_classifier.corpus.split import split_at_random, split_by_group, with_groups


def augment(
    cleaned: Manifest, config: AugmentConfig, seed: int, data: Path, jobs: int | None
) -> Manifest:
    def write_copy(clip: Clip, folder: Path) -> Clip:
        rng = np.random.default_rng([seed, *map(int, clip.id.split("-"))])
        samples = Recording(cleaned.folder / f"{clip.copy_of}.wav").read()
        rate, cries = cleaned.facts["rate"], clip.cries
        if clip.detail == "noise":
            samples = effects.add_noise(samples, rng.uniform(0, config.noise), rng)
        elif clip.detail == "shift":
            share = rng.uniform(-config.shift, config.shift)
            samples = effects.shift(samples, share)
            cries = effects.shift_spans(cries, share, samples.shape[1] / rate)
        else:
            speed = rng.uniform(1, config.speed)
            samples = effects.speed_up(samples, speed, rate)
            cries = tuple((start / speed, end / speed) for start, end in cries)
        (folder / f"{clip.id}.wav").write_bytes(wav_bytes(at_peak(samples), rate))
        return replace(clip, duration=samples.shape[1] / rate, cries=cries)

    def build(folder: Path) -> tuple[list[Clip], dict[str, object]]:
        clips = plan(cleaned.kept(), config, seed)
        copies = [clip for clip in clips if clip.copy_of]
        written = parallel_map(lambda clip: write_copy(clip, folder), copies, jobs)
        originals = [clip for clip in clips if not clip.copy_of]
        given = sorted({clip.split for clip in cleaned.kept()})
        facts = cleaned.facts | {"protocol": config.protocol, "given_splits": given}
        return originals + list(track(written, "Augmenting", len(copies))), facts

    return cached_stage(data / "augment", (cleaned.key, config.model_dump(), seed), build)


def plan(clips: list[Clip], config: AugmentConfig, seed: int) -> list[Clip]:
    """Each clip with its split or marked as under-sampled, and a row for each copy to make."""
    if len(classes := class_counts(clips)) < 2:
        raise InputError(
            f"Only the class '{', '.join(classes)}' is left; a classifier needs two. "
            "If that is a folder around the classes' folders, give it as the source."
        )
    if isinstance(config.per_class, dict):
        check_classes_exist(config.per_class, clips, "augment.per_class")
    rng = np.random.default_rng(seed)
    if config.protocol == "published":
        # As published, every frame votes and copies are not looked for.
        plain = with_groups([replace(clip, cries=(), split="", group="") for clip in clips])
        balanced = _balance(plain, config, rng)
        unused = [clip for clip in balanced if clip.dropped]
        return split_at_random([c for c in balanced if not c.dropped], config.split, rng) + unused
    clips = split_by_group(with_groups(clips), config.split, rng)
    held_out = [clip for clip in clips if clip.split != "train"]
    return _balance([clip for clip in clips if clip.split == "train"], config, rng) + held_out


def _balance(clips: list[Clip], config: AugmentConfig, rng: np.random.Generator) -> list[Clip]:
    balanced = []
    strengths = {"noise": config.noise, "shift": config.shift, "speed": config.speed - 1}
    effects_on = [name for name, strength in strengths.items() if strength]
    for label in sorted(class_counts(clips)):
        own = _groups_in_turn([clip for clip in clips if clip.label == label], rng)
        per_class = config.per_class
        target = (per_class.get(label) if isinstance(per_class, dict) else per_class) or len(own)
        balanced += own[:target] + [replace(clip, dropped="under-sampled") for clip in own[target:]]
        for number in range(
            min(target - len(own), config.max_copies * len(own)) if effects_on else 0
        ):
            turn, index = divmod(number, len(own))
            original, effect = own[index], effects_on[(turn + index) % len(effects_on)]
            balanced.append(
                replace(original, id=f"{original.id}-{turn}", copy_of=original.id, detail=effect)
            )
    return balanced


def _groups_in_turn(clips: list[Clip], rng: np.random.Generator) -> list[Clip]:
    """Shuffled, with a clip of every group before any group's second, to keep many voices."""
    taken: Counter[str] = Counter()
    turns = []
    for index in rng.permutation(len(clips)):
        taken[clips[index].group] += 1
        turns.append((taken[clips[index].group], clips[index]))
    return [clip for _, clip in sorted(turns, key=lambda pair: pair[0])]
