"""What a detector recipe may hold. configs/detector.yaml explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cry_classifier.config.features import MelConfig
from cry_classifier.config.fitting import HeldOutShares, LoopConfig
from cry_classifier.config.section import (
    Count,
    Fraction,
    NonNegative,
    Positive,
    Rate,
    Section,
    Seed,
    Share,
)

Range = tuple[float, float]
PositiveRange = tuple[Positive, Positive]
PublicSounds = Literal[
    "donateacry-corpus", "esc10", "speech", "cat-meows", "household", "animals", "music"
]
Imitation = Literal["tones", "laughter", "shifted-cries"]


class SceneConfig(Section):
    seconds: Annotated[float, Field(ge=2, le=60)]
    per_epoch: Count
    cry_share: Share
    own_share: Share
    negatives: dict[PublicSounds | Imitation, NonNegative]
    cry_speed: PositiveRange
    other_speed: PositiveRange
    background_share: Share
    background_snr_db: Range
    noise_share: Share
    noise_snr_db: Range
    reverb_share: Share
    codec_copies: Annotated[int, Field(ge=0, le=5)]
    equalizer_db: NonNegative


class DetectorNetworkConfig(Section):
    channels: tuple[Count, Count, Count]
    width: Count
    dropout: Fraction


class TeacherConfig(Section):
    encoder: str
    lessons: Annotated[int, Field(ge=0)]
    share: Share
    weight: NonNegative


class Recipe(Section):
    name: str
    seed: Seed
    public_data: bool
    sample_rate: Rate
    features: MelConfig
    split: HeldOutShares
    scenes: SceneConfig
    model: DetectorNetworkConfig
    teacher: TeacherConfig
    train: LoopConfig
    relabel_after: Annotated[int, Field(ge=0)] | None
    false_alarm_share: Fraction

    @property
    def lessons(self) -> int:
        return self.teacher.lessons if self.public_data else 0

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if not (self.split.validation and self.split.test):
            raise ValueError("split.validation and split.test must be above 0")
        return self
