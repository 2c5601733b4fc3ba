"""How much a network's evidence is worth, and whether it beats knowing only the base rates."""

from collections.abc import Sequence

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.evaluation.bootstrap import MIN_GROUPS, resampled_counts
from cry_classifier.inference.classifier import Skill
from cry_classifier.inference.voting import calibrated

WEIGHTS = np.arange(0, 6.001, 0.02)
MIN_SKILL_CLIPS = 20


def fit_evidence_weight(
    means: Array, targets: Array, trained_rates: Array, base_rates: Array
) -> float:
    """The weight with the lowest log-loss on held-out clips.

    As in Platt scaling, the targets are softened by what one more clip might have shown, so that
    a small, flawless validation set cannot buy certainty.
    """
    doubt = 1 / (len(targets) + 2)
    wanted = (1 - doubt) * np.eye(len(base_rates))[targets] + doubt * base_rates
    losses = [
        -(wanted * np.log(calibrated(means, weight, trained_rates, base_rates) + 1e-300)).sum()
        for weight in WEIGHTS
    ]
    return round(float(WEIGHTS[np.argmin(losses)]), 2)


def measure_skill(
    probabilities: Array, targets: Array, groups: Sequence[str], base_rates: Array, resamples: int
) -> Skill:
    """The mean fall in log-loss from the base rates', with its 95% lower bound over groups."""
    right = probabilities[np.arange(len(targets)), targets]
    gains = np.log(right + 1e-300) - np.log(base_rates[targets])
    units = list(groups)
    if len(set(units)) < MIN_GROUPS:
        # A bootstrap of one or two speakers would not vary. Their takes of a class move together.
        units = [f"{target} {group}" for group, target in zip(groups, targets, strict=True)]
    bound = None
    if len(set(units)) >= MIN_GROUPS and len(targets) >= MIN_SKILL_CLIPS and len(set(targets)) > 1:
        means = [counts @ gains / counts.sum() for counts in resampled_counts(units, resamples)]
        bound = round(float(np.quantile(means, 0.025)), 4)
    gain = round(float(gains.mean()), 4)
    return Skill(gain=gain, lower_bound=bound, clips=len(targets), groups=len(set(groups)))
