"""Candidates that describe each clip by one vector, and fit a scikit-learn model to those."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cry_classifier.audio.channels import loudest
from cry_classifier.audio.recording import Recording
from cry_classifier.common.progress import track
from cry_classifier.common.units import Array, Samples
from cry_classifier.comparison.candidates import FoldResult, Workspace, fold_result
from cry_classifier.comparison.folds import Fold
from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.manifest import SPLITS, Clip, Manifest
from cry_classifier.evaluation.metrics import Predictions
from cry_classifier.features.mel import DYNAMIC_RANGE_DB, MelFrontEnd, decibels, delta

if TYPE_CHECKING:
    from cry_classifier.features.encoder import PretrainedEncoder

MFCC_COUNT = 20
SVM_NAME = "MFCC + SVM"


@dataclass
class Probe(ABC):
    name: str
    config: Config
    cleaned: Manifest
    _vectors: dict[str, Array] = field(default_factory=dict)

    @abstractmethod
    def embed(self, samples: Samples) -> Array: ...

    @abstractmethod
    def estimators(self) -> list[Any]:
        """Estimators for the validation split to choose among. The first wins a tie."""

    @abstractmethod
    def size(self, estimator: Any) -> int: ...

    @property
    def identity(self) -> Any:
        return self.name, self.cleaned.key, self.config.model_dump(include={"augment", "extract"})

    def fit_predict(self, fold: Fold, workspace: Workspace) -> FoldResult:
        from sklearn.preprocessing import StandardScaler

        data = fold.augmented(self.cleaned, self.config, workspace.scratch, workspace.jobs)
        clips = data.kept()
        vectors = np.array([self._vector(c, data) for c in track(clips, self.name, len(clips))])
        started = time.perf_counter()
        train, validation, test = (np.array([c.split == name for c in clips]) for name in SPLITS)
        classes = sorted({clip.label for clip in data.kept("train")})
        labels = np.array([classes.index(c.label) if c.label in classes else -1 for c in clips])
        vectors = StandardScaler().fit(vectors[train]).transform(vectors)
        validation &= labels >= 0

        def skill(estimator: Any) -> float:
            chosen, scores = _predict(estimator, vectors[validation])
            return Predictions(labels[validation], chosen, scores).figures()["balanced_accuracy"]

        options = self.estimators()[: None if validation.any() else 1]
        fitted = [option.fit(vectors[train], labels[train]) for option in options]
        best = max(fitted, key=skill) if len(fitted) > 1 else fitted[0]
        cost = self.size(best), time.perf_counter() - started
        chosen, scores = _predict(best, vectors[test])
        return fold_result(data.kept("test"), classes, chosen.tolist(), scores, cost)

    def _vector(self, clip: Clip, augmented: Manifest) -> Array:
        # A copy is drawn afresh in each fold, so only the originals can be kept.
        if clip.copy_of or clip.id not in self._vectors:
            folder = (augmented if clip.copy_of else self.cleaned).folder
            samples = Recording(folder / f"{clip.id}.wav").read()
            self._vectors[clip.id] = self.embed(samples[loudest(samples)])
        return self._vectors[clip.id]


class MfccSvm(Probe):
    @cached_property
    def _front_end(self) -> MelFrontEnd:
        return MelFrontEnd.design(self.config.extract, self.cleaned.facts["rate"])

    def embed(self, samples: Samples) -> Array:
        return mfcc_statistics(decibels(self._front_end.power(samples)))

    def estimators(self) -> list[Any]:
        from sklearn.svm import SVC

        return [
            SVC(C=strength, class_weight="balanced", random_state=0) for strength in (10, 1, 100)
        ]

    def size(self, estimator: Any) -> int:
        return estimator.support_vectors_.size + estimator.dual_coef_.size


class EncoderProbe(Probe):
    """A linear head on the frozen encoder that `name` gives."""

    @cached_property
    def encoder(self) -> "PretrainedEncoder":
        from cry_classifier.features.encoder import PretrainedEncoder

        return PretrainedEncoder(self.name)

    @property
    def identity(self) -> Any:
        return super().identity, self.encoder.digest

    def embed(self, samples: Samples) -> Array:
        layers = self.encoder.layers(samples, self.cleaned.facts["rate"])
        return layers.mean(dim=0).flatten().numpy()

    def estimators(self) -> list[Any]:
        from sklearn.linear_model import LogisticRegression

        return [
            LogisticRegression(C=strength, class_weight="balanced", max_iter=1000, random_state=0)
            for strength in (0.01, 0.001, 0.1)
        ]

    def size(self, estimator: Any) -> int:
        return estimator.coef_.size + estimator.intercept_.size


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
