"""Choosing a detector's threshold, and measuring it, through the code that users run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.events import EventRules
from cry_classifier.evaluation.bootstrap import resampled_counts
from cry_classifier.inference.detector import Detector
from cry_classifier.training.detector.sounds import OWN, Sound

THRESHOLD_RANGE = (0.3, 0.95)
RESAMPLES = 500


def choose_threshold(
    detector: Detector, sounds: Sequence[Sound], false_alarm_share: float
) -> float:
    """The score that only `false_alarm_share` of the clips without a cry reach."""
    scores = [
        detector.detect(sound.samples(), detector.rate).score for sound in sounds if not sound.cries
    ]
    return round(float(np.clip(np.quantile(scores, 1 - false_alarm_share), *THRESHOLD_RANGE)), 2)


def held_out_figures(
    detector: Detector, sounds: Sequence[Sound], threshold: float
) -> dict[str, Any]:
    """Figures for each condition: as recorded, in white noise, and the user's own audio alone."""
    rules, rng = EventRules(threshold), np.random.default_rng(0)
    clean, noisy = [], []
    for sound in sounds:
        samples = sound.samples()[None]
        noise = samples.std() * rng.standard_normal(samples.shape, np.float32)
        clean.append((sound, detector.detect(samples, detector.rate, rules)))
        noisy.append((sound, detector.detect(samples + noise, detector.rate, rules)))
    conditions = {"as recorded": clean, "white noise at 0 dB": noisy}
    if 0 < len(own := [pair for pair in clean if pair[0].source == OWN]) < len(clean):
        conditions["own recordings"] = own
    return {name: _figures(results) for name, results in conditions.items()}


def _figures(results: Sequence[tuple[Sound, Detection]]) -> dict[str, Any]:
    crying, others = Agreement(), Agreement()
    for sound, found in results:
        agreement = Agreement.between(found, Annotation.of_cries(sound.cries))
        crying, others = (
            (crying + agreement, others) if sound.cries else (crying, others + agreement)
        )
    is_cry = np.array([bool(sound.cries) for sound, _ in results])
    fired = np.array([bool(found.events) for _, found in results])
    scores = [found.score for _, found in results]
    precision, interval = None, None
    if is_cry.any():
        precision = round(average_precision_score(is_cry, scores), 4)
        resampled = [
            average_precision_score(is_cry, scores, sample_weight=counts)
            for counts in resampled_counts([sound.identity for sound, _ in results], RESAMPLES)
            if counts[is_cry].any()
        ]
        interval = np.quantile(resampled, [0.025, 0.975]).round(4).tolist()
    return {
        "crying_clips": int(is_cry.sum()),
        "other_clips": int((~is_cry).sum()),
        "average_precision": precision,
        "average_precision_interval": interval,
        "crying_clips_found": round(fired[is_cry].mean(), 4) if is_cry.any() else None,
        "other_clips_fired_on": round(fired[~is_cry].mean(), 4) if not is_cry.all() else None,
        "frame_f1_in_crying_clips": crying.figures()["frame_f1"],
        "frame_f1_in_all_clips": (crying + others).figures()["frame_f1"],
        "event_f1_in_crying_clips": crying.figures()["event_f1"],
        "false_alarms_per_hour_of_other_clips": others.figures()["false_alarms_per_hour"],
    }


def figures_table(figures: dict[str, dict[str, Any]]) -> list[list[str]]:
    def cell(value: Any) -> str:
        if isinstance(value, list):
            return " to ".join(map(cell, value))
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
