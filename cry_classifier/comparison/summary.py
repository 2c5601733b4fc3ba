"""The figures of a comparison, as plain JSON-like data and as a table."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import numpy as np

from cry_classifier.comparison.contestants import MostFrequent, Outcome
from cry_classifier.comparison.permutation import corrected, p_value, shuffled_labels
from cry_classifier.comparison.probes import SVM_NAME
from cry_classifier.config.pipeline import Config
from cry_classifier.evaluation.bootstrap import MIN_GROUPS
from cry_classifier.evaluation.metrics import Answers, intervals_of
from cry_classifier.evaluation.summary import Summary, caveats, rounded
from cry_classifier.evaluation.tables import Rows, figure_cell

GAIN = "gain_over_svm"


def summarise_comparison(
    outcomes: Mapping[str, Sequence[Outcome]], config: Config, facts: Summary
) -> Summary:
    """Pool each contestant's answers over the folds. All of them answered for the same clips."""
    clips = [clip for outcome in outcomes[SVM_NAME] for clip in outcome.clips]
    every = [outcome for own in outcomes.values() for outcome in own]
    classes = sorted({clip["label"] for clip in clips}.union(*(o.scores for o in every)))
    groups = [clip["group"] for clip in clips]
    units = groups if len(set(groups)) >= MIN_GROUPS else [clip["id"] for clip in clips]
    answers = {name: _pooled(own, classes) for name, own in outcomes.items()}
    resampled = {
        name: own.resampled(units, config.evaluate.resamples) for name, own in answers.items()
    }
    svm = answers[SVM_NAME].figures()

    models: list[Summary] = []
    for name, own in answers.items():
        figures = _with_gain(own.figures(), svm)
        samples = list(map(_with_gain, resampled[name], resampled[SVM_NAME]))
        by_chance = own.macro_aucs(shuffled_labels(own.truth, groups, config.compare.permutations))
        models.append(
            {
                "name": name,
                **figures,
                "intervals": intervals_of(samples),
                "p_value": p_value(figures["macro_auc"], by_chance),
                "parameters": round(mean(outcome.parameters for outcome in outcomes[name])),
                "training_seconds": mean(outcome.seconds for outcome in outcomes[name]),
                "by_fold": [_pooled([outcome], classes).figures() for outcome in outcomes[name]],
            }
        )
    tried = [model for model in models if model["name"] != MostFrequent.name]
    for model, p in zip(tried, corrected([model["p_value"] for model in tried]), strict=True):
        model["corrected_p_value"] = p

    spread = {
        name: {unit for unit, clip in zip(units, clips, strict=True) if clip["label"] == name}
        for name in classes
    }
    summary = facts | {
        "folds": len(outcomes[SVM_NAME]),
        "clips": len({clip["id"] for clip in clips}),
        "groups": len(set(groups)),
        "classes": classes,
        "missing_classes": [name for name in classes if not spread[name]],
        "thin_classes": [name for name in classes if 0 < len(spread[name]) < MIN_GROUPS],
        "models": [{"corrected_p_value": None} | model for model in models],
    }
    return rounded(summary | {"notes": caveats(summary)})


def comparison_table(summary: Summary) -> Rows:
    header = ["Model", "Balanced accuracy", "Over the SVM", "Accuracy", "Macro AUC", "p"]
    return [
        [*header, "Parameters", "Seconds"],
        *(
            [
                model["name"],
                figure_cell(model, "balanced_accuracy"),
                _gain_cell(model),
                f"{model['accuracy']:.2f}",
                figure_cell(model, "macro_auc"),
                "" if (p := model["corrected_p_value"]) is None else f"{p:.2g}",
                f"{model['parameters']:,}",
                f"{model['training_seconds']:.1f}",
            ]
            for model in summary["models"]
        ),
    ]


LEGEND = (
    "Brackets hold 95% intervals. “Over the SVM” is the gain in balanced accuracy on the same "
    "clips. p tests the AUC against chance, and is corrected for the number of models. "
    "Seconds are those of training, for one fold."
)


def _gain_cell(model: dict[str, Any]) -> str:
    low, high = model["intervals"][GAIN]
    return "" if model["name"] == SVM_NAME else f"{model[GAIN]:+.2f} ({low:+.2f} to {high:+.2f})"


def _with_gain(figures: dict[str, float], svm: dict[str, float]) -> dict[str, float]:
    return figures | {GAIN: figures["balanced_accuracy"] - svm["balanced_accuracy"]}


def _pooled(outcomes: Sequence[Outcome], classes: list[str]) -> Answers:
    clips = [clip for outcome in outcomes for clip in outcome.clips]
    truth, chosen = (
        np.array([classes.index(clip[key]) for clip in clips]) for key in ("label", "chosen")
    )
    scores = [
        np.transpose([outcome.scores.get(name, [0] * len(outcome.clips)) for name in classes])
        for outcome in outcomes
    ]
    folds = np.repeat(range(len(outcomes)), [len(outcome.clips) for outcome in outcomes])
    return Answers(truth, chosen, np.concatenate(scores), folds)
