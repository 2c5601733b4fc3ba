"""The `model` section of each family. The shipped config of the family's name explains its keys."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cry_classifier.config.section import Count, Fraction, Positive, Section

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


class SoundingFamily(Family):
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


class TsgruConfig(SoundingFamily, ConvolutionalFamily):
    family: Literal["tsgru"]
    units: Width
    dense: Width


class TsesnConfig(SoundingFamily):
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


NetworkConfig = Annotated[
    ReferenceConfig
    | DeepCrnnConfig
    | ConvRnnConfig
    | LrcnConfig
    | TsgruConfig
    | TsesnConfig
    | ConvTransformerConfig,
    Field(discriminator="family"),
]
FAMILY_NAMES = ("reference", "deep-crnn", "conv-rnn", "lrcn", "tsgru", "tsesn", "conv-transformer")
