"""The `model` section of each family. The shipped config of the family's name explains its keys.

A family needs a class here only to limit its values. Without one, each key takes the type of its
default. Nothing here imports torch, so a config is checked in an instant.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, create_model, model_validator

from cry_classifier.common.errors import UsageError
from cry_classifier.config.loading import Layer, hint, read_layer, shipped_names
from cry_classifier.config.section import Count, Fraction, NonNegative, Positive, Section

Width = Annotated[int, Field(ge=1, le=4096)]
Frames = Annotated[int, Field(ge=1, le=1024)]
Depth = Annotated[int, Field(ge=1, le=24)]
Dropout = Annotated[float, Field(ge=0, le=0.95)]
Cell = Literal["lstm", "gru"]
WindowCell = Literal["simple", "lstm", "gru"]
WindowPooling = Literal["last", "mean", "max"]


class Family(Section):
    family: str

    def pooled_bands(self, bands: int) -> int:
        return bands


class ConvolutionConfig(Section):
    filters: Annotated[int, Field(ge=1, le=2048)]
    kernel: Annotated[int, Field(ge=1, le=31)]
    pool: Count

    @model_validator(mode="after")
    def _kernel_has_a_centre(self) -> Self:
        if self.kernel % 2 == 0:
            raise ValueError("kernel must be odd")
        return self


class ConvolutionalFamily(Family):
    convolutions: Annotated[list[ConvolutionConfig], Field(min_length=1)]
    dropout: Dropout

    def pooled_bands(self, bands: int) -> int:
        for layer in self.convolutions:
            bands //= layer.pool
        return bands


class RecurrentFamily(Family):
    cell: Cell
    units: Width
    bidirectional: bool
    attention: Literal["multiplicative", "additive", "none"]
    attention_width: Frames
    causal: bool
    dense: Width
    dropout: Dropout


class SilenceSkippingFamily(Family):
    silence: Fraction
    step: Positive
    gaps: Literal["linear", "saturating"]


class ReferenceConfig(RecurrentFamily, ConvolutionalFamily):
    family: Literal["reference"]


class DeepCrnnConfig(ConvolutionalFamily):
    family: Literal["deep-crnn"]
    cell: Cell
    units: Width
    layers: Depth
    pool_frames: Frames


class WindowConfig(Section):
    width: Width
    kernel: Annotated[int, Field(ge=1, le=64)]


class ConvRnnConfig(RecurrentFamily):
    family: Literal["conv-rnn"]
    windows: Annotated[list[WindowConfig], Field(min_length=1)]
    window_cell: WindowCell
    window_depth: Depth
    window_bidirectional: bool
    window_pooling: WindowPooling
    window_deviation: Positive | None


class LrcnConfig(Family):
    family: Literal["lrcn"]
    patch_frames: Annotated[int, Field(ge=8, le=1024)]
    patch_hop: Frames
    filters: tuple[Width, Width, Width, Width, Width]
    dense: Width
    units: Width
    clip_steps: Frames
    clip_stride: Frames
    dropout: Dropout

    @model_validator(mode="after")
    def _covers_every_frame_evenly(self) -> Self:
        if self.patch_hop > self.patch_frames:
            raise ValueError("patch_hop may be at most patch_frames")
        if self.clip_steps % self.clip_stride:
            raise ValueError("clip_steps must be a multiple of clip_stride")
        return self


class TsgruConfig(SilenceSkippingFamily, ConvolutionalFamily):
    family: Literal["tsgru"]
    units: Width
    dense: Width


class TsesnConfig(SilenceSkippingFamily):
    family: Literal["tsesn"]
    units: Width
    leak: Annotated[float, Field(gt=0, le=1)]
    radius: Positive
    input_scale: Positive
    ridge: Positive
    passes: Count


class ConvTransformerConfig(Family):
    family: Literal["conv-transformer"]
    patch_frames: Frames
    tile: Annotated[int, Field(ge=1, le=16)]
    width: Width
    heads: Count
    layers: Depth
    hidden: Width
    dense: Width
    dropout: Dropout
    pretrain_epochs: Annotated[int, Field(ge=0)]

    @model_validator(mode="after")
    def _divides_evenly(self) -> Self:
        if self.width % self.heads or self.patch_frames % self.tile:
            raise ValueError("width must be a multiple of heads, and patch_frames of tile")
        return self


class LinearConfig(Family):
    family: Literal["linear"]
    reach: Annotated[int, Field(ge=0)]
    deviation: NonNegative
    ridge: Positive


def family_names() -> list[str]:
    """A family is a shipped config that gives its own name as `model.family`."""
    return [name for name in shipped_names() if _is_family(name)]


def family_defaults(family: object) -> Layer:
    if not (isinstance(family, str) and _is_family(family)):
        raise UsageError(f"Unknown model.family '{family}'.{hint(str(family), family_names())}")
    return read_layer("default" if family == "reference" else family)["model"]


@cache
def family_schema(family: str) -> type[Family]:
    for schema in _subclasses(Family):
        if get_args(schema.model_fields["family"].annotation) == (family,):
            return schema
    return _schema_like(family_defaults(family), Family)


def _is_family(name: str) -> bool:
    return name in shipped_names() and read_layer(name).get("model", {}).get("family") == name


def _subclasses(schema: type[Family]) -> Iterator[type[Family]]:
    for subclass in schema.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _schema_like(defaults: Layer, base: type[Section]) -> Any:
    fields: Any = {key: (_type_of(default), ...) for key, default in defaults.items()}
    return create_model("Settings", __base__=base, **fields)


def _type_of(default: Any) -> Any:
    """Scalars come from the YAML as text."""
    if isinstance(default, dict):
        return _schema_like(default, Section)
    if isinstance(default, list):
        return list[_type_of(default[0]) if default else float]  # type: ignore[misc]
    if default is None:
        return float | None
    if default in ("true", "false"):
        return bool
    for number in (int, float):
        with suppress(ValueError):
            return type(number(default))
    return str
