"""Everything that `evaluate` reports, as plain JSON-like data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cry_classifier.corpus.manifest import Clip
from cry_classifier.evaluation.bootstrap import MIN_GROUPS, resampling_units
from cry_classifier.evaluation.metrics import Predictions, blind_guess, by_class
from cry_classifier.inference.classifier import ClassifierInfo
from cry_classifier.inference.voting import Tally

Summary = dict[str, Any]


def summarise_model(
    info: ClassifierInfo, clips: Sequence[Clip], tallies: Sequence[Tally], resamples: int
) -> Summary:
    """Figures of the vote at the top level, and of the most probable class under `label`."""
    truth = np.array([info.classes.index(clip.label) for clip in clips])
    means = np.array([tally.mean for tally in tallies])
    probabilities = info.probabilities(means)
    vote = Predictions(truth, np.array([tally.winner for tally in tallies]), means)
    label = Predictions(truth, probabilities.argmax(axis=1), probabilities.round(12))
    groups = [clip.group for clip in clips]
    units = resampling_units(groups, truth)
    sizes = np.bincount(truth, minlength=len(info.classes))
    commonest = int(np.argmax(info.base_rates))
    confident = np.array([info.is_confident(tally) for tally in tallies])
    each = by_class(vote.confusion()) | {"auc": vote.aucs(np.ones(len(truth)))}
    summary = {
        "protocol": info.protocol,
        "synthetic": info.synthetic,
        "clips": len(clips),
        "groups": len(set(groups)),
        "grouped_by": "speaker" if all(clip.uploader for clip in clips) else "recording",
        "resampled": units.kind,
        **vote.figures(),
        "top_vote_share": np.bincount(vote.chosen).max() / len(clips),
        "intervals": vote.intervals(units.names, resamples),
        "label": label.figures() | {"intervals": label.intervals(units.names, resamples)},
        "log_loss": -np.log(probabilities[np.arange(len(truth)), truth] + 1e-300).mean(),
        "base_rate_log_loss": -np.log(np.array(info.base_rates)[truth]).mean(),
        "confident_share": confident.mean(),
        "confident_accuracy": (label.chosen == truth)[confident].mean()
        if confident.any()
        else None,
        "baselines": {
            f"always {info.classes[commonest]}": blind_guess(sizes, np.eye(len(sizes))[commonest]),
            "chance": blind_guess(sizes, np.full(len(sizes), 1 / len(sizes))),
        },
        "classes": info.classes,
        "missing_classes": [
            name for name, size in zip(info.classes, sizes, strict=True) if not size
        ],
        "thin_classes": thin_classes([clip.label for clip in clips], groups),
        "per_class": {
            info.classes[index]: {
                "clips": int(sizes[index]),
                **{name: values[index] for name, values in each.items()},
            }
            for index in np.flatnonzero(sizes)
        },
        "confusion": vote.confusion().tolist(),
    }
    return rounded(summary | {"notes": [*caveats(summary), info.verdict]})


def thin_classes(labels: Sequence[str], groups: Sequence[str]) -> list[str]:
    """The classes with too few groups, among enough for a bootstrap over groups."""
    spread = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    thin = [label for label, count in spread.items() if count < MIN_GROUPS]
    return sorted(thin) if len(set(groups)) >= MIN_GROUPS else []


def caveats(summary: Summary) -> list[str]:
    notes = []
    if summary["synthetic"]:
        notes.append("The model was trained on synthetic tones. This says nothing about babies.")
    if summary["protocol"] == "published":
        notes.append(
            "The published protocol splits after augmenting, so copies of one recording are on "
            "both sides. On its own test split it measures memory, not recognition."
        )
    if summary["grouped_by"] == "recording":
        notes.append(
            "The source names no groups, so these figures are by recording, not by speaker. "
            "If one speaker made several recordings, they are too high; add a group column."
        )
    if summary["groups"] < MIN_GROUPS:
        notes.append(
            f"With only {summary['groups']} test group(s), the intervals resample "
            f"{summary['resampled']}: they hold for these speakers, not for new ones."
        )
    if thin := summary["thin_classes"]:
        notes.append(
            f"Under {MIN_GROUPS} test groups have: {', '.join(thin)}. A bootstrap cannot vary so "
            "few, so the intervals of the figures that average classes are too narrow."
        )
    if missing := summary["missing_classes"]:
        notes.append(f"No test clip, so left out of the averages: {', '.join(missing)}.")
    return notes


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        return None if np.isnan(value) else round(float(value), 4)
    return value
