"""The two baselines of every comparison: the most frequent class, and an SVM on MFCCs."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cry_classifier.audio.channels import loudest
from cry_classifier.audio.recording import Recording
from cry_classifier.common.progress import track
from cry_classifier.common.units import Array
from cry_classifier.comparison.candidates import FoldResult, Workspace, fold_result
from cry_classifier.comparison.folds import Fold
from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.manifest import SPLITS, Clip, Manifest, class_counts
from cry_classifier.evaluation.metrics import Predictions
from cry_classifier.features.mel import DYNAMIC_RANGE_DB, MelFrontEnd, decibels, delta

MFCC_COUNT = 20
MFCC_WINDOW = {"window_seconds": 0.032, "hop_seconds": 0.016}  # where the config has an encoder
SVM_STRENGTHS = (10, 1, 100)  # The validation split chooses. The first wins a tie.


@dataclass(frozen=True)
class MostFrequent:
    config: Config
    cleaned: Manifest
    name = "most frequent class"

    @property
    def identity(self) -> Any:
        return self.name, self.cleaned.key, self.config.augment.model_dump()

    def fit_predict(self, fold: Fold, workspace: Workspace) -> FoldResult:
        data = fold.augmented(self.cleaned, self.config, workspace.scratch, workspace.jobs)
        started, test = time.perf_counter(), data.kept("test")
        # A grouped test split keeps the classes' natural shares, so count before the balancing.
        natural = [clip for clip in fold.clips if clip.split != "test"]
        is_grouped = self.config.augment.protocol == "grouped"
        counts = class_counts(natural if is_grouped else data.kept("train"))
        classes = sorted(counts)
        chosen = [classes.index(max(classes, key=counts.__getitem__))] * len(test)
        scores = np.eye(len(classes))[chosen]
        return fold_result(test, classes, chosen, scores, (0, time.perf_counter() - started))


@dataclass(frozen=True)
class MfccSvm:
    config: Config
    cleaned: Manifest
    _vectors: dict[str, Array] = field(default_factory=dict)
    name = "MFCC + SVM"

    @property
    def identity(self) -> Any:
        return self.name, self.cleaned.key, self.config.model_dump(include={"augment", "extract"})

    def fit_predict(self, fold: Fold, workspace: Workspace) -> FoldResult:
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVC

        data = fold.augmented(self.cleaned, self.config, workspace.scratch, workspace.jobs)
        clips = data.kept()
        vectors = np.array([self._vector(c, data) for c in track(clips, self.name, len(clips))])
        started = time.perf_counter()
        train, validation, test = (np.array([c.split == name for c in clips]) for name in SPLITS)
        classes = sorted({clip.label for clip in data.kept("train")})
        labels = np.array([classes.index(c.label) if c.label in classes else -1 for c in clips])
        vectors = StandardScaler().fit(vectors[train]).transform(vectors)
        validation &= labels >= 0

        def skill(svm: SVC) -> float:
            chosen, scores = _predict(svm, vectors[validation])
            return Predictions(labels[validation], chosen, scores).figures()["balanced_accuracy"]

        fitted = [
            SVC(C=c, class_weight="balanced", random_state=0).fit(vectors[train], labels[train])
            for c in SVM_STRENGTHS[: None if validation.any() else 1]
        ]
        best = max(fitted, key=skill) if len(fitted) > 1 else fitted[0]
        cost = best.support_vectors_.size + best.dual_coef_.size, time.perf_counter() - started
        chosen, scores = _predict(best, vectors[test])
        return fold_result(data.kept("test"), classes, chosen.tolist(), scores, cost)

    @cached_property
    def _front_end(self) -> MelFrontEnd:
        mel = self.config.extract
        mel = mel.model_copy(update=MFCC_WINDOW) if mel.encoder else mel
        return MelFrontEnd.design(mel, self.cleaned.facts["rate"])

    def _vector(self, clip: Clip, augmented: Manifest) -> Array:
        # A copy is drawn afresh in each fold, so only the originals can be kept.
        if clip.copy_of or clip.id not in self._vectors:
            folder = (augmented if clip.copy_of else self.cleaned).folder
            samples = Recording(folder / f"{clip.id}.wav").read()
            power = self._front_end.power(samples[loudest(samples)])
            self._vectors[clip.id] = mfcc_statistics(decibels(power))
        return self._vectors[clip.id]


def mfcc_statistics(log_mel: Array) -> Array:
    """The mean and deviation over time of each MFCC and of its derivative."""
    from scipy.fft import dct

    mfcc = dct(np.maximum(log_mel, log_mel.max() - DYNAMIC_RANGE_DB), norm="ortho")[:, :MFCC_COUNT]
    frames = np.hstack([mfcc, delta(mfcc)])
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def _predict(estimator: Any, vectors: Array) -> tuple[Array, Array]:
    scores = estimator.decision_function(vectors)
    scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
    return scores.argmax(axis=1), scores
