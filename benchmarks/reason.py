"""Five attempts at a cry's reason, on the curated clips of donateacry, with uploaders kept apart.

The candidates, the head and the test were all fixed before any was run. Each candidate describes
the marked cries of a clip, so none can win by telling a cry from no cry. The head is kernel ridge
regression, which is linear in the labels: each permutation of the test refits it exactly.
A candidate passes with a macro AUC of 0.60 and a corrected p under 0.01.

The second table checks the one that passes. To be bundled, it must pass on the last row too, which
is what `cry predict` would give it: clips and cries picked by a detector that sees no reasons.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from reason_views import ENCODER, fixed_views, next_patch_vectors
from scipy.spatial.distance import cdist
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cry_classifier as cry
from cry_classifier.annotations.truth import read_cries
from cry_classifier.comparison.folds import grouped_folds
from cry_classifier.comparison.permutation import corrected, p_value, shuffled_labels
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.download import sources_folder
from cry_classifier.corpus.pins import PINS
from cry_classifier.corpus.split import with_groups
from cry_classifier.evaluation.metrics import Predictions

RIDGE, PERMUTATIONS, RESAMPLES, DEALS = 1.0, 2000, 1000, 3
SETTINGS = [
    *("augment.per_class=null", "compare.folds=5", "compare.repeats=1"),
    *("train.batch_size=8", "model.pretrain_epochs=6"),
]
UNFILTERED = ["clean.cry_filter=false", "clean.silence_db=-300"]
CURATED_AS = {"cold/hot": "discomfort"}
IN_PAIN, NOT_IN_PAIN = ("belly pain", "discomfort", "needs burping"), ("hungry", "tired")
ALL_FOUR = ("pitch", "mfcc", "whisper", "patches")


@dataclass(frozen=True)
class Deal:
    """One dealing of the uploaders into folds."""

    clips: list
    fold_of: np.ndarray
    views: list[dict[str, np.ndarray]]
    """For each fold."""

    def smoother(self, names: tuple[str, ...]) -> np.ndarray:
        """The (clips, clips) matrix that maps one-hot labels to out-of-fold scores."""
        matrix = np.zeros((len(self.clips), len(self.clips)))
        for fold, views in enumerate(self.views):
            train, kernel = self.fold_of != fold, 0
            for view in (views[name] for name in names):
                scaled = StandardScaler().fit(view[train]).transform(view)
                distances = cdist(scaled, scaled[train], "sqeuclidean")
                kernel = kernel + np.exp(-distances / distances[train].mean()) / len(names)
            weights = kernel[~train] @ np.linalg.inv(kernel[train] + RIDGE * np.eye(train.sum()))
            matrix[np.ix_(~train, train)] = weights - weights.mean(axis=1, keepdims=True)
        return matrix


def shuffled(clips: list, prepared) -> list[Deal]:
    config, cleaned = prepared.config, prepared.cleaned
    clips = [replace(clip, label=CURATED_AS.get(clip.label, clip.label)) for clip in clips]
    clips = with_groups([clip for clip in clips if clip.label in IN_PAIN + NOT_IN_PAIN])
    facts = OneHotEncoder().fit_transform([[c.phone, c.age, c.sex] for c in clips]).toarray()
    fixed = fixed_views(clips, cleaned, config) | {"facts": facts}
    deals = []
    for seed in range(DEALS):
        folds = grouped_folds(clips, config.compare, seed)
        fold_of = np.argmax([[clip.split == "test" for clip in f.clips] for f in folds], axis=0)
        views = [fixed | {"patches": next_patch_vectors(f, cleaned, config, clips)} for f in folds]
        deals.append(Deal(clips, fold_of, views))
    return deals


def tested(deals: list[Deal], names: tuple[str, ...], coarse: bool) -> tuple[list[str], float]:
    """The AUC with its interval; among clips of one phone and age; and of one uploader. And p."""
    clips, matrix = deals[0].clips, np.vstack([deal.smoother(names) for deal in deals])
    classes = [clip.label in IN_PAIN if coarse else clip.label for clip in clips]
    labels, groups = np.unique(classes, return_inverse=True)[1], [clip.group for clip in clips]
    folds = [f"{number} {fold}" for number, deal in enumerate(deals) for fold in deal.fold_of]

    def strata(kinds: list[str]) -> np.ndarray:
        return np.unique(np.char.add(folds, kinds * len(deals)), return_inverse=True)[1]

    def predictions(labels: np.ndarray, among: np.ndarray) -> Predictions:
        scores = (matrix @ np.eye(labels.max() + 1)[labels]).round(12)
        return Predictions(np.tile(labels, len(deals)), scores.argmax(axis=1), scores, among)

    alike = ([""] * len(clips), [f"{clip.phone} {clip.age}" for clip in clips], groups)
    by_fold, *finer = map(strata, alike)
    auc, *matched = (
        predictions(labels, among).figures()["macro_auc"] for among in (by_fold, *finer)
    )
    low, high = predictions(labels, by_fold).intervals(groups * len(deals), RESAMPLES)["macro_auc"]
    by_chance = [
        predictions(shuffled, by_fold).figures()["macro_auc"]
        for shuffled in shuffled_labels(labels, groups, PERMUTATIONS)
    ]
    cells = [f"{auc:.2f} ({low:.2f}-{high:.2f})", *(f"{figure:.2f}" for figure in matched)]
    return cells, p_value(auc, np.array(by_chance))


def marked_clips(prepared, workdir: Path, copies: Path | None) -> list:
    """The curated clips, with the public intervals as their cries."""
    pin = PINS["cry-intervals"]
    marks = pin.obtain(sources_folder(workdir / "data"), copies)
    grids = {Path(path).stem.lower(): marks / path for path in pin.paths(marks)}
    keys = {
        path.name: upload.key
        for bucket in donateacry.BUCKETS.values()
        for path, upload in donateacry.uploads_in(prepared.root / bucket).items()
    }
    return [
        replace(clip, cries=tuple(cries))
        for clip in prepared.cleaned.kept()
        if clip.curated and (cries := read_cries(grids[keys[Path(clip.path).name]]))
    ]


def print_table(rows: dict[str, tuple[list[str], float]], tried: int) -> None:
    print("\n| | Macro AUC | Same phone and age | Same uploader | p | Corrected p |")
    print("|---" * 6 + "|")
    after_holm = (f"{p:.4f}" for p in corrected([p for _, p in rows.values()][:tried]))
    for name, (cells, p) in rows.items():
        print(f"| {name} | {' | '.join(cells)} | {p:.4f} | {next(after_holm, '')} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--source", type=Path, help="a folder with local copies of the public sets")
    arguments = parser.parse_args()
    workdir, copies = arguments.workdir, arguments.source

    def cleaned(settings: list[str]):
        corpus = copies and copies / "donateacry-corpus"
        cry.download("conv-transformer", settings, workdir=workdir, source=corpus)
        return cry.clean(workdir=workdir)

    whole = cleaned(SETTINGS + UNFILTERED)
    first, *others = shuffled(marked_clips(whole, workdir, copies), whole)
    candidates = {
        "pitch and rhythm of each cry": tested([first], ("pitch",), False),
        "MFCC statistics": tested([first], ("mfcc",), False),
        f"{ENCODER}, frozen": tested([first], ("whisper",), False),
        "next-patch pre-training": tested([first], ("patches",), False),
        "all four; pain or discomfort against the rest": tested([first], ALL_FOUR, True),
    }
    print_table(candidates, len(candidates))

    filtered = cleaned(SETTINGS)
    found = shuffled(filtered.cleaned.kept(), filtered)
    checks = {
        "phone, age and sex, without the sound": tested([first], ("facts",), True),
        "MFCC statistics of the pauses": tested([first], ("pauses",), True),
        "all four, on other folds": tested(others, ALL_FOUR, True),
        "all four, on the detector's clips and cries": tested(found, ALL_FOUR, True),
    }
    print_table(checks, 0)
    for name, clips in (("curated", first.clips), ("the detector's", found[0].clips)):
        for part in (clips, [clip for clip in clips if clip.label in IN_PAIN]):
            print(f"{name}: {len(part)} clips of {len({clip.group for clip in part})} uploaders")


if __name__ == "__main__":
    main()
