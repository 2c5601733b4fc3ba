"""What a pipeline config may hold. configs/default.yaml explains each key."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cry_classifier.config.features import FeatureConfig
from cry_classifier.config.fitting import HeldOutShares, LoopConfig
from cry_classifier.config.loading import Layer, override_layer, read_layer, validate
from cry_classifier.config.section import Count, Fraction, NonNegative, Rate, Section, Seed, Share
from cry_classifier.errors import UsageError
from cry_classifier.units import AnyPath

Protocol = Literal["grouped", "published"]
DATA_SECTIONS = frozenset({"download", "clean", "augment", "extract"})


class DownloadConfig(Section):
    source: str | None


class CleanConfig(Section):
    sample_rate: Rate | Literal["auto"]
    phone: Literal["any", "android", "ios"]
    min_seconds: NonNegative
    silence_db: Annotated[float, Field(le=0)]
    cry_filter: bool
    min_cry_share: Share
    keep: dict[str, Count] | None


class AugmentConfig(Section):
    protocol: Protocol
    split: HeldOutShares
    per_class: Count | dict[str, Count] | None
    max_copies: Annotated[int, Field(ge=0)]
    noise: Share
    shift: Fraction
    speed: Annotated[float, Field(ge=1, le=3)]

    @model_validator(mode="after")
    def _holds_data_out(self) -> Self:
        if not self.split.test:
            raise ValueError("split.test must be above 0")
        if self.protocol == "grouped" and not self.split.validation:
            raise ValueError("the grouped protocol calibrates on split.validation; set it above 0")
        return self


class ConvolutionConfig(Section):
    filters: Annotated[int, Field(ge=1, le=2048)]
    kernel: Annotated[int, Field(ge=1, le=31)]
    pool: Count

    @model_validator(mode="after")
    def _kernel_has_a_centre(self) -> Self:
        if self.kernel % 2 == 0:
            raise ValueError("kernel must be odd")
        return self


class NetworkConfig(Section):
    convolutions: Annotated[list[ConvolutionConfig], Field(min_length=1)]
    cell: Literal["lstm", "gru"]
    units: Annotated[int, Field(ge=1, le=4096)]
    bidirectional: bool
    attention: Literal["multiplicative", "additive", "none"]
    attention_width: Annotated[int, Field(ge=1, le=1024)]
    causal: bool
    dense: Annotated[int, Field(ge=1, le=4096)]
    dropout: Annotated[float, Field(ge=0, le=0.95)]

    def pooled_bands(self, bands: int) -> int:
        for layer in self.convolutions:
            bands //= layer.pool
        return bands


class DistortConfig(Section):
    crop: Annotated[float, Field(ge=0, lt=0.5)]
    pad: Annotated[int, Field(ge=0, le=1000)]
    stretch: Fraction
    warp: Fraction
    equalize: NonNegative
    noise: Share
    mask: Fraction


class TrainConfig(LoopConfig):
    length_buckets: Count
    class_weights: bool
    label_smoothing: Fraction
    distort: DistortConfig


class EvaluateConfig(Section):
    resamples: Annotated[int, Field(ge=100, le=100_000)]


class Config(Section):
    name: str
    seed: Seed
    download: DownloadConfig
    clean: CleanConfig
    augment: AugmentConfig
    extract: FeatureConfig
    model: NetworkConfig
    train: TrainConfig
    evaluate: EvaluateConfig

    @model_validator(mode="after")
    def _pooling_leaves_a_band(self) -> Self:
        if not self.model.pooled_bands(self.extract.bands):
            raise ValueError("model.convolutions pool away all of extract.bands")
        return self


def load_config(config: AnyPath = "default", overrides: Sequence[str] = ()) -> Config:
    """Read a shipped config by name, or a YAML file, and apply `KEY=VALUE` overrides."""
    return from_layers(read_layer(config), override_layer(overrides))


def from_layers(*layers: Layer) -> Config:
    if any("scenes" in layer for layer in layers):
        raise UsageError("That config is a detector recipe. Use it with `cry train-detector`.")
    return validate(Config, read_layer("default"), *layers)
