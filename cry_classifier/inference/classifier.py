"""A trained classifier, ready to score windows of features through ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cry_classifier.annotations.spans import frames_in
from cry_classifier.common.units import AnyPath, Array, Seconds, Span
from cry_classifier.config.features import MAX_FRAMES, FeatureConfig
from cry_classifier.config.section import NonNegative, Positive, Section
from cry_classifier.features.mel import as_batch
from cry_classifier.inference.model_folder import ModelFolder, damaged
from cry_classifier.inference.voting import MIN_CONFIDENT_PROBABILITY, Tally, calibrated


class Skill(Section):
    """How far log-loss fell below the base rates', on groups that training never touched."""

    gain: float
    lower_bound: float | None
    clips: int
    groups: int


class ClassifierInfo(Section):
    classes: list[str]
    protocol: Literal["grouped", "published"]
    synthetic: bool
    cry_check: bool
    features: FeatureConfig
    frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)]
    base_rates: list[Positive]
    trained_rates: list[Positive]
    evidence_weight: NonNegative
    skill: Skill | None
    seen: list[str]
    """Digests of the uploaders, recordings and sounds used to fit, stop or calibrate it."""
    data: str
    config: dict[str, Any]

    @model_validator(mode="after")
    def _has_a_rate_for_each_class(self) -> Self:
        if not len(self.classes) == len(self.base_rates) == len(self.trained_rates) > 1:
            raise ValueError("classes and rates differ in length")
        return self

    @property
    def has_skill(self) -> bool:
        bound = self.skill.lower_bound if self.skill else None
        return self.protocol == "grouped" and bound is not None and bound > 0

    @property
    def verdict(self) -> str:
        """Whether the model can be `confident`, and why."""
        if self.protocol == "published":
            return "It is never confident: the published protocol holds nobody out."
        if self.skill is None or self.skill.lower_bound is None:
            return "It is never confident: too few unseen clips, groups or classes to test it on."
        figures = (
            f"{self.skill.gain:+.3f} nats of log-loss a clip, lower bound "
            f"{self.skill.lower_bound:+.3f}; unseen groups: {self.skill.groups}"
        )
        if self.has_skill:
            return f"It can be confident: it beats the base rates ({figures})."
        return f"It is never confident: it is not shown to beat the base rates ({figures})."

    def probabilities(self, mean: Array) -> Array:
        rates = np.array(self.trained_rates), np.array(self.base_rates)
        return calibrated(mean, self.evidence_weight, *rates)

    def is_confident(self, tally: Tally) -> bool:
        probabilities = self.probabilities(tally.mean)
        return bool(
            self.has_skill
            and probabilities.max() >= MIN_CONFIDENT_PROBABILITY
            and probabilities.argmax() == tally.winner
        )


@dataclass(frozen=True)
class Classifier:
    folder: ModelFolder
    info: ClassifierInfo

    @classmethod
    def load(cls, model: AnyPath) -> Self:
        """Open a model folder, a run that holds one, or `"bundled"`."""
        folder = ModelFolder.open(model, "classifier")
        folder.load_network()
        return cls(folder, folder.info(ClassifierInfo))

    def score(self, window: Array) -> tuple[Array, Array]:
        """A window's (frames, classes) probabilities, and the attention each frame received."""
        features, lengths = as_batch([window], self.info.frames)
        probabilities, attention = self.folder.run(features=features, lengths=lengths)
        if probabilities.shape != (1, self.info.frames, len(self.info.classes)):
            raise damaged(self.folder.path, "its network has other classes than it lists")
        return probabilities[0, : len(window)], attention[0, : len(window)]

    def tally(self, windows: Sequence[Array], cries: Sequence[Span]) -> Tally:
        frames = np.concatenate([self.score(window)[0] for window in windows])
        return tally_frames(frames, cries, self.folder.front_end.frame_seconds)


def tally_frames(probabilities: Array, cries: Sequence[Span], frame: Seconds) -> Tally:
    """Count a clip's frames: those in its cries, or all of them if it has none marked."""
    voters = frames_in(cries, len(probabilities), frame)
    return Tally.of(probabilities[voters] if voters.any() else probabilities)
