"""How much a network's evidence is worth, and whether it beats knowing only the base rates."""

from collections.abc import Sequence

import numpy as np

from cry_classifier.common.units import Array
from cry_classifier.evaluation.bootstrap import resampled_counts, resampling_units
from cry_classifier.inference.classifier import Skill
from cry_classifier.inference.voting import calibrated

WEIGHTS = np.arange(0, 6.001, 0.02)
WEIGHT_RESAMPLES = 1000
MIN_SKILL_CLIPS = 20


def fit_evidence_weight(
    means: Array, targets: Array, groups: Sequence[str], trained_rates: Array, base_rates: Array
) -> float:
    """The weight with the lowest log-loss on held-out clips, shrunk towards zero by its error.

    It is zero unless the lower end of its 95% bootstrap interval is above zero. As in Platt
    scaling, the targets are softened by what one more clip might have shown, so that a small,
    flawless validation set cannot buy certainty.
    """
    doubt = 1 / (len(targets) + 2)
    wanted = (1 - doubt) * np.eye(len(base_rates))[targets] + doubt * base_rates
    tried = (calibrated(means, weight, trained_rates, base_rates) for weight in WEIGHTS)
    losses = np.array([-(wanted * np.log(each + 1e-300)).sum(axis=1) for each in tried]).round(9)
    best = WEIGHTS[losses.sum(axis=1).argmin()]
    draws = resampled_counts(resampling_units(groups, targets).names, WEIGHT_RESAMPLES)
    lowest = np.quantile([WEIGHTS[(losses @ counts).argmin()] for counts in draws], 0.025)
    # The non-negative garrote: it leaves a well-measured weight nearly whole.
    return round(float(best - (best - lowest) ** 2 / best), 2) if best else 0.0


def measure_skill(
    probabilities: Array, targets: Array, groups: Sequence[str], base_rates: Array, resamples: int
) -> Skill:
    """The mean fall in log-loss from the base rates', with its 95% lower bound over groups."""
    right = probabilities[np.arange(len(targets)), targets]
    gains = np.log(right + 1e-300) - np.log(base_rates[targets])
    units, bound = resampling_units(groups, targets), None
    if units.kind != "clips" and len(targets) >= MIN_SKILL_CLIPS and len(set(targets)) > 1:
        draws = resampled_counts(units.names, resamples)
        means = [counts @ gains / counts.sum() for counts in draws]
        bound = round(float(np.quantile(means, 0.025)), 4)
    gain = round(float(gains.mean()), 4)
    return Skill(gain=gain, lower_bound=bound, clips=len(targets), groups=len(set(groups)))
