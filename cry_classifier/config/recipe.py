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

Whole = Annotated[int, Field(ge=0)]
Range = tuple[float, float]
PositiveRange = tuple[Positive, Positive]
Speed = Annotated[float, Field(ge=0.7, le=1.4)]
RecordedKind = Literal[
    "uploads",
    "talk",
    "children",
    "laughs",
    "sobs",
    "shouts",
    "murmurs",
    "screams",
    "animals",
    "singing",
    "household",
    "music",
]
ImitatedKind = Literal[
    "tones",
    "lively-talk",
    "babble",
    "meows",
    "chopped-cries",
    "raised-laughs",
    "raised-voices",
    "rough-shouts",
    "slowed-cries",
]


class ForegroundConfig(Section):
    count: Count
    seconds: Annotated[float, Field(ge=2, le=60)]
    cry_share: Share
    own_share: Share
    others: dict[RecordedKind | ImitatedKind, NonNegative]
    cry_speed: PositiveRange
    other_speed: PositiveRange
    codec_share: Share


class SceneConfig(Section):
    per_epoch: Count
    cry_share: Share
    hard_share: Share
    background_share: Share
    background_snr_db: Range
    noise_share: Share
    noise_snr_db: Range
    reverb_share: Share
    equalizer_db: NonNegative
    tempo: PositiveRange


class SpectralLayer(Section):
    channels: Count
    frames: Count
    stride: Count

    @model_validator(mode="after")
    def _skips_no_frame(self) -> Self:
        if self.stride > self.frames:
            raise ValueError("stride must be at most frames")
        return self


class TemporalLayer(Section):
    dilation: Count
    ahead: Annotated[int, Field(ge=0, le=1)]


class DetectorNetworkConfig(Section):
    level_past: Whole
    level_ahead: Whole
    spectral: Annotated[list[SpectralLayer], Field(min_length=1)]
    width: Count
    temporal: list[TemporalLayer]
    dropout: Fraction
    sustain: Count


class TeacherConfig(Section):
    model: str
    weight: NonNegative
    blend: Share


class TuningConfig(Section):
    held_out: Fraction
    anchor: NonNegative
    examples_per_epoch: Count
    speed: tuple[Speed, Speed]
    equalizer_db: NonNegative
    train: LoopConfig


class Recipe(Section):
    name: str
    seed: Seed
    public_data: bool
    sets: list[str]
    sample_rate: Rate
    features: MelConfig
    split: HeldOutShares
    foregrounds: ForegroundConfig
    scenes: SceneConfig
    model: DetectorNetworkConfig
    gate: DetectorNetworkConfig | None
    teacher: TeacherConfig
    train: LoopConfig
    relabel_after: Whole | None
    false_bouts_per_hour: NonNegative
    tuning: TuningConfig | None = None
    """For `--init`. configs/detector-tuning.yaml explains it."""

    @property
    def has_teacher(self) -> bool:
        return self.public_data and self.teacher.weight > 0

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if not (self.split.validation and self.split.test):
            raise ValueError("split.validation and split.test must be above 0")
        return self
