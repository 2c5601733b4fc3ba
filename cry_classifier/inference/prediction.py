"""A classifier's answer for one recording."""

from dataclasses import dataclass, field

from cry_classifier.annotations.annotation import Provenance, package_version
from cry_classifier.common.units import Hertz, Seconds


@dataclass(frozen=True)
class Prediction:
    file: str
    """Empty for an array."""
    duration: Seconds
    cry: bool
    """For a model of other sounds, whether there is any sound at all."""
    label: str | None = None
    """The most probable class."""
    vote: str | None = None
    """The class that won the most frames."""
    confident: bool = False
    probabilities: dict[str, float] = field(default_factory=dict)
    votes: dict[str, int] = field(default_factory=dict)
    base_rates: dict[str, float] = field(default_factory=dict)
    cry_score: float | None = None
    """The detector's score for the recording. None for a model of other sounds."""
    cry_seconds: Seconds | None = None
    pitch_median: Hertz | None = None
    """The median over the cries, if they were measured and any is voiced."""
    warnings: list[str] = field(default_factory=list)
    plot: str | None = None
    model: str = ""
    """The classifier's folder."""
    digest: str = ""
    """Identifies the classifier's contents, wherever it is kept."""
    version: str = field(default_factory=package_version)
    """The release of this package."""
    detector: Provenance | None = None
    """What found the cries that voted."""
