"""What a pipeline config may hold. configs/default.yaml explains each key."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath
from cry_classifier.config.features import FeatureConfig
from cry_classifier.config.fitting import HeldOutShares, LoopConfig
from cry_classifier.config.loading import Layer, merge, override_layer, read_layer, validate
from cry_classifier.config.networks import Family, family_defaults, family_schema
from cry_classifier.config.section import Count, Fraction, NonNegative, Rate, Section, Seed, Share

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
    refit: bool
    distort: DistortConfig


class EvaluateConfig(Section):
    resamples: Annotated[int, Field(ge=100, le=100_000)]


class CompareConfig(Section):
    folds: Annotated[int, Field(ge=2, le=100)]
    repeats: Annotated[int, Field(ge=1, le=100)]
    max_folds: Count | None
    permutations: Annotated[int, Field(ge=100, le=100_000)]


class Config(Section):
    name: str
    seed: Seed
    download: DownloadConfig
    clean: CleanConfig
    augment: AugmentConfig
    extract: FeatureConfig
    model: SerializeAsAny[Family]
    train: TrainConfig
    evaluate: EvaluateConfig
    compare: CompareConfig

    @field_validator("model", mode="before")
    @classmethod
    def _has_the_keys_of_its_family(cls, model: Any) -> Any:
        if isinstance(model, dict):
            return family_schema(model["family"]).model_validate(model)
        return model

    @model_validator(mode="after")
    def _pooling_leaves_a_band(self) -> Self:
        if not self.model.pooled_bands(self.extract.bands):
            raise ValueError("model.convolutions pool away all of extract.bands")
        return self

    @model_validator(mode="after")
    def _embeddings_go_to_a_linear_head(self) -> Self:
        if self.extract.encoder and self.model.family != "linear":
            raise ValueError(
                f"extract.encoder needs model.family=linear, and {self.model.family} reads log-mel "
                "features. Use --config pretrained for one, or prepare with custom for the other"
            )
        return self


def load_config(config: AnyPath = "default", overrides: Sequence[str] = ()) -> Config:
    """Read a shipped config by name, or a YAML file, and apply `KEY=VALUE` overrides."""
    return from_layers(read_layer(config), override_layer(overrides))


def from_layers(*layers: Layer) -> Config:
    if any("scenes" in layer for layer in layers):
        raise UsageError("That config is a detector recipe. Use it with `cry train-detector`.")
    default, settings = read_layer("default"), merge(*layers)
    model = settings.get("model")
    if isinstance(model, dict) and "family" in model:
        settings["model"] = dict(model)
        default["model"] = family_defaults(settings["model"].pop("family"))
    return validate(Config, default, settings)
