"""Settings of the front end. Model folders store them, so inference imports this file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cry_classifier.config.section import NonNegative, Positive, Section

MAX_FRAMES = 20_000
FrameSeconds = Annotated[float, Field(ge=0.002, le=1)]


class MelConfig(Section):
    window: Literal["hamming", "hann"]
    window_seconds: FrameSeconds
    hop_seconds: FrameSeconds
    bands: Annotated[int, Field(ge=8, le=256)]
    low_hz: NonNegative
    high_hz: Positive | None

    @model_validator(mode="after")
    def _band_is_not_empty(self) -> Self:
        if self.high_hz is not None and self.high_hz <= self.low_hz:
            raise ValueError("high_hz must be above low_hz")
        return self


class FeatureConfig(MelConfig):
    # Left out when unset, so that data prepared before it existed keeps its key.
    encoder: str | None = Field(None, min_length=1, exclude_if=lambda name: name is None)
    channels: Literal["stereo", "delta"]
    normalize: Literal["band", "file"]
    frames: Annotated[int, Field(ge=4, le=MAX_FRAMES)] | Literal["auto"]
