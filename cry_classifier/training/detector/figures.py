"""Choosing a detector's thresholds, and measuring it, through the code that users run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import EventRules
from cry_classifier.evaluation.bootstrap import MIN_GROUPS, resampled_counts
from cry_classifier.inference.detector import Detector
from cry_classifier.training.detector.home import CLEAN, FAMILY_TALK, OWN_RECORDINGS, HomeTest
from cry_classifier.training.detector.sounds import OWN, Sound

LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.5, 0.97
RESAMPLES = 500


def choose_threshold(detector: Detector, home: HomeTest, false_bouts_per_hour: float) -> float:
    """The lowest that keeps to `false_bouts_per_hour` in family talk and in own recordings."""
    names = [name for name in home.stretches if name in (FAMILY_TALK, OWN_RECORDINGS)]
    pieces = (piece for name in names or home.stretches for piece in home.stretch(name))
    scores = [detector.scores(piece, detector.rate) for piece in pieces]
    hours = sum(one.summary.duration for one in scores) / 3600
    threshold = LOWEST_THRESHOLD
    suspects = [one for one in scores if one.summary.score >= threshold]
    while threshold < HIGHEST_THRESHOLD:
        bouts = sum(len(one.detection(EventRules(threshold)).bouts) for one in suspects)
        if bouts <= false_bouts_per_hour * hours:
            break
        threshold = round(threshold + 0.01, 2)
    return threshold


def home_figures(detector: Detector, home: HomeTest) -> dict[str, Any]:
    """Figures by clip in each condition, and for own recordings alone."""
    results = {
        condition: [
            (sound, detector.detect(samples, detector.rate))
            for sound, samples in zip(home.sounds, home.clips(condition), strict=True)
        ]
        for condition in home.conditions
    }
    own = [pair for pair in results[CLEAN] if pair[0].source == OWN]
    if 0 < len(own) < len(home.sounds):
        results[OWN_RECORDINGS] = own
    return {name: _figures(pairs) for name, pairs in results.items()}


def false_bouts(detector: Detector, home: HomeTest) -> dict[str, dict[str, float]]:
    """For each long stretch without crying, its hours and the bouts that were found in it."""
    counts = {}
    for name in home.stretches:
        found = [detector.detect(piece, detector.rate) for piece in home.stretch(name)]
        hours = round(sum(one.duration for one in found) / 3600, 3)
        counts[name] = {"hours": hours, "false_bouts": sum(len(one.bouts) for one in found)}
    return counts


def _figures(results: Sequence[tuple[Sound, Detection]]) -> dict[str, Any]:
    crying, others = Agreement(), Agreement()
    for sound, found in results:
        agreement = Agreement.between(found, Annotation.of_cries(sound.cries), longest_cry=np.inf)
        crying, others = (
            (crying + agreement, others) if sound.cries else (crying, others + agreement)
        )
    is_cry = np.array([bool(sound.cries) for sound, _ in results])
    fired = np.array([bool(found.events) for _, found in results])
    scores = [found.score for _, found in results]
    precision, interval = None, None
    if is_cry.any():
        precision = round(average_precision_score(is_cry, scores), 4)
    if len({sound.identity for sound, _ in results if sound.cries}) >= MIN_GROUPS:
        resampled = [
            average_precision_score(is_cry, scores, sample_weight=counts)
            for counts in resampled_counts([sound.identity for sound, _ in results], RESAMPLES)
            if counts[is_cry].any()
        ]
        low, high = np.quantile(resampled, [0.025, 0.975]).round(4).tolist()
        # A bootstrap cannot draw an error that it has not seen, and so would claim certainty.
        interval = [low, high] if low < high else None
    return {
        "crying_clips": len({sound for sound, _ in results if sound.cries}),
        "other_clips": int((~is_cry).sum()),
        "average_precision": precision,
        "average_precision_interval": interval,
        "crying_clips_found": round(fired[is_cry].mean(), 4) if is_cry.any() else None,
        "other_clips_fired_on": round(fired[~is_cry].mean(), 4) if not is_cry.all() else None,
        "frame_recall": crying.figures()["frame_recall"],
        "frame_f1_in_crying_clips": crying.figures()["frame_f1"],
        "frame_f1_in_all_clips": (crying + others).figures()["frame_f1"],
        "event_f1_in_crying_clips": crying.figures()["event_f1"],
        "false_alarms_per_hour_of_other_clips": others.figures()["false_alarms_per_hour"],
    }


def figures_table(figures: dict[str, dict[str, Any]]) -> list[list[str]]:
    def cell(value: Any) -> str:
        if isinstance(value, list):  # Rounding must not claim certainty either.
            return f"{cell(min(value[0], 0.999))} to {cell(value[1])}"
        return (
            "n/a" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
        )

    return [
        ["Test split", *figures],
        *(
            [
                name.replace("_", " ").replace("f1", "F1"),
                *(cell(row[name]) for row in figures.values()),
            ]
            for name in next(iter(figures.values()))
        ),
    ]
