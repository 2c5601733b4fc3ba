"""The figures of a comparison, as plain JSON-like data and as a table."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import numpy as np

from cry_classifier.comparison.baselines import MfccSvm, MostFrequent
from cry_classifier.comparison.candidates import FoldResult
from cry_classifier.comparison.permutation import corrected, p_value, shuffled_labels
from cry_classifier.config.pipeline import Config
from cry_classifier.evaluation.bootstrap import resampling_units
from cry_classifier.evaluation.metrics import Figures, Predictions, gain_interval, intervals_of
from cry_classifier.evaluation.summary import Summary, caveats, rounded, thin_classes
from cry_classifier.evaluation.tables import Rows, figure_cell

GAIN = "gain_over_svm"


def summarise_comparison(
    results: Mapping[str, Sequence[FoldResult]], config: Config, facts: Summary
) -> Summary:
    """Pool each candidate's predictions over the folds. All were tested on the same clips."""
    clips = [clip for result in results[MfccSvm.name] for clip in result.clips]
    every = [result for own in results.values() for result in own]
    classes = sorted({clip["label"] for clip in clips}.union(*(o.scores for o in every)))
    # A clip is tested once in each repeat, and is drawn with all of its predictions.
    distinct = {clip["id"]: clip for clip in clips}
    units = resampling_units(*([c[key] for c in distinct.values()] for key in ("group", "label")))
    unit_of = dict(zip(distinct, units.names, strict=True))
    groups, labels = ([clip[key] for clip in clips] for key in ("group", "label"))
    drawn = [unit_of[clip["id"]] for clip in clips]
    predictions = {name: _pooled(own, classes) for name, own in results.items()}
    resampled = {
        name: own.resampled(drawn, config.evaluate.resamples) for name, own in predictions.items()
    }
    svm = predictions[MfccSvm.name].figures()

    models: list[Summary] = []
    for name, own in predictions.items():
        figures, samples = own.figures(), resampled[name]
        gain, gains = _gain(figures, svm), list(map(_gain, samples, resampled[MfccSvm.name]))
        intervals = intervals_of(samples, len(distinct))
        is_svm = name == MfccSvm.name
        intervals[GAIN] = [0.0, 0.0] if is_svm else gain_interval(gain, gains, len(distinct))
        by_chance = own.macro_aucs(shuffled_labels(own.truth, groups, config.compare.permutations))
        models.append(
            {
                "name": name,
                **figures,
                GAIN: gain,
                "intervals": intervals,
                "p_value": p_value(figures["macro_auc"], by_chance),
                "parameters": round(mean(result.parameters for result in results[name])),
                "training_seconds": mean(result.seconds for result in results[name]),
                "by_fold": [_pooled([result], classes).figures() for result in results[name]],
            }
        )
    tried = [model for model in models if model["name"] != MostFrequent.name]
    for model, p in zip(tried, corrected([model["p_value"] for model in tried]), strict=True):
        model["corrected_p_value"] = p

    summary = facts | {
        "folds": len(results[MfccSvm.name]),
        "clips": len(distinct),
        "groups": len(set(groups)),
        "resampled": units.kind,
        "classes": classes,
        "missing_classes": [name for name in classes if name not in labels],
        "thin_classes": thin_classes(labels, groups),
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
    return (
        "" if model["name"] == MfccSvm.name else f"{model[GAIN]:+.2f} ({low:+.2f} to {high:+.2f})"
    )


def _gain(figures: Figures, svm: Figures) -> float:
    return figures["balanced_accuracy"] - svm["balanced_accuracy"]


def _pooled(results: Sequence[FoldResult], classes: list[str]) -> Predictions:
    clips = [clip for result in results for clip in result.clips]
    truth, chosen = (
        np.array([classes.index(clip[key]) for clip in clips]) for key in ("label", "chosen")
    )
    scores = [
        np.transpose([result.scores.get(name, [0] * len(result.clips)) for name in classes])
        for result in results
    ]
    folds = np.repeat(range(len(results)), [len(result.clips) for result in results])
    return Predictions(truth, chosen, np.concatenate(scores), folds)
