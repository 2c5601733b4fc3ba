"""Settings that the classifier's and the detector's training share."""

from typing import Literal, Self

from pydantic import model_validator

from cry_classifier.config.section import Count, Fraction, NonNegative, Positive, Section


class HeldOutShares(Section):
    validation: Fraction
    test: Fraction

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.validation + self.test > 0.9:
            raise ValueError("validation and test together may take at most 0.9 of the data")
        return self


class LoopConfig(Section):
    epochs: Count | Literal["auto"]
    batch_size: Count
    optimizer: Literal["adamw", "muon", "sgd"]
    learning_rate: Positive
    weight_decay: NonNegative
    schedule: Literal["constant", "cosine"]
    patience: Count | None
    device: Literal["auto", "cpu", "cuda", "mps"]
