"""A trained classifier, on arrays and on recordings of any length."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.spans import frames_in
from cry_classifier.audio.arrays import ArrayRecording
from cry_classifier.audio.channels import is_silent, mono_or_stereo
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import UsageError
from cry_classifier.common.parallel import map_in_threads
from cry_classifier.common.units import AnyPath, Array, Samples, Seconds, Span
from cry_classifier.config.features import MAX_FRAMES, FeatureConfig
from cry_classifier.config.section import NonNegative, Positive, Section
from cry_classifier.features.mel import as_batch, clip_features
from cry_classifier.inference.detector import Detector, with_measures
from cry_classifier.inference.encoder import encoder_of
from cry_classifier.inference.model_folder import BUNDLED, ModelFolder, damaged
from cry_classifier.inference.prediction import Prediction
from cry_classifier.inference.voting import MIN_CONFIDENT_PROBABILITY, Tally, calibrated

MIN_SKILL_GROUPS = 2


class Skill(Section):
    """How much lower the log-loss is than that of the base rates, on groups never trained on."""

    gain: float
    lower_bound: float | None
    clips: int
    groups: int
    named_groups: bool = True
    """Whether the source named every clip's speaker. If not, a group is only a recording."""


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
        return not self._why_untested and bound is not None and bound > 0

    @property
    def _why_untested(self) -> str:
        """Why its test could not show skill on new speakers, whatever the score; or nothing."""
        if self.protocol == "published":
            return "the published protocol holds nobody out"
        if self.skill and not self.skill.named_groups:
            return (
                "its source does not name every clip's speaker, so it may only know the voices. "
                "Add a group column, or use CLASS/SPEAKER/FILE folders"
            )
        if self.skill and self.skill.groups < MIN_SKILL_GROUPS:
            return "it was tested on one speaker. Add speakers, or raise augment.split.test"
        if self.skill is None or self.skill.lower_bound is None:
            return "too few unseen clips, groups or classes to test it on"
        return ""

    @property
    def verdict(self) -> str:
        """Whether the model can be `confident`, and why."""
        if self._why_untested or not self.skill:
            return f"It is never confident: {self._why_untested}."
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
class Window:
    """A piece of a recording, as long as the network takes at once."""

    samples: Samples
    voters: Array
    """Which of its frames have a vote."""
    scores: tuple[Array, Array] | None
    """What `Classifier.score` gives. None if no frame has a vote."""


@dataclass(frozen=True)
class Classifier:
    """Says which class a sound is of. It can be given wherever a model folder is taken."""

    folder: ModelFolder
    info: ClassifierInfo

    @classmethod
    def load(cls, model: AnyPath | None = None) -> Self:
        """Open a model folder or a run that holds one, or by default the bundled classifier."""
        if isinstance(model, cls):
            return model
        folder = ModelFolder.open(model or BUNDLED, "classifier")
        folder.load_network()
        return cls(folder, folder.info(ClassifierInfo))

    def __fspath__(self) -> str:
        return str(self.folder.path)

    def __repr__(self) -> str:
        return f"Classifier.load({self.folder.name!r})"

    def predict(
        self, audio: ArrayLike, rate: int, *, detector: AnyPath | None = None, measure: bool = False
    ) -> Prediction:
        """Classify an array, of any shape and type that `Detector.detect` takes.

        `detector` finds the cries, in place of the bundled one. `measure` adds their pitch.
        """
        chosen, recording = self.cry_detector(detector), ArrayRecording(audio, rate)
        found = chosen.detect_recording(recording) if chosen else None
        if found and measure:
            found = with_measures(found, recording)
        return self.predict_recording(recording, found)

    def cry_detector(self, detector: AnyPath | None = None) -> Detector | None:
        """The detector that picks the frames that vote. A model of other sounds has none."""
        if detector and not self.info.cry_check:
            raise UsageError(
                f"{self.folder.title} was trained without the cry filter, so it uses no detector. "
                "Leave the detector out, or train with clean.cry_filter=true."
            )
        return Detector.load(detector) if self.info.cry_check else None

    def predict_recording(
        self,
        recording: Recording,
        found: Detection | None,
        threads: int = 1,
        on_window: Callable[[Window], None] | None = None,
    ) -> Prediction:
        """Let the frames within the cries of `found` vote, or with None all but silence."""
        tally = None
        if on_window or found is None or found.events:
            for window in self._windows(recording, found, threads, keep_all=bool(on_window)):
                if window.scores:
                    counted = Tally.of(window.scores[0][window.voters])
                    tally = tally + counted if tally else counted
                if on_window:
                    on_window(window)
        prediction = Prediction(
            file="",
            duration=round(recording.duration, 3),
            cry=tally is not None,
            cry_score=found.score if found else None,
            cry_seconds=found.cry_seconds if found else None,
            pitch_median=found.pitch_median if found else None,
            warnings=sorted(recording.notes) + _dead_air_warnings(found),
            model=str(self.folder.path),
            digest=self.folder.digest,
            detector=found.provenance if found else None,
        )
        return self._with_classes(prediction, tally) if tally else prediction

    def features(self, samples: Samples) -> Array:
        """The network's input for a window of audio at the model's rate."""
        if self.info.features.encoder:
            return encoder_of(self.folder).features(samples, self.folder.front_end)
        return clip_features(samples, self.folder.front_end, self.info.features)

    def score(self, window: Array) -> tuple[Array, Array]:
        """A window's (frames, classes) probabilities, and the attention each frame received."""
        features, lengths = as_batch([window], self.info.frames)
        probabilities, attention = self.folder.run(features=features, lengths=lengths)
        if probabilities.shape != (1, self.info.frames, len(self.info.classes)):
            raise damaged(self.folder.path, "its network has other classes than it lists")
        return probabilities[0, : len(window)], attention[0, : len(window)]

    def tally(self, windows: Sequence[Array], cries: Sequence[Span]) -> Tally:
        frames = np.concatenate([self.score(window)[0] for window in windows])
        return Tally.of(
            frames[voting_frames(cries, len(frames), self.folder.front_end.frame_seconds)]
        )

    def _windows(
        self, recording: Recording, found: Detection | None, threads: int, keep_all: bool
    ) -> Iterator[Window]:
        front_end = self.folder.front_end
        total = round(found.duration / front_end.frame_seconds) + 2 if found else 0
        in_cries = frames_in(found.cries if found else [], total, front_end.frame_seconds)

        def unscored() -> Iterator[Window]:
            first = 0
            for piece in front_end.windows(recording.blocks(front_end.rate), self.info.frames):
                count = front_end.frame_count(piece.shape[1])
                voters = in_cries[first:][:count] if found else np.full(count, not is_silent(piece))
                first += count
                if keep_all or voters.any():
                    yield Window(piece, voters, None)

        def scored(window: Window) -> Window:
            samples = mono_or_stereo(window.samples, found.channel if found else None)
            if not window.voters.any():
                return Window(samples, window.voters, None)
            return Window(samples, window.voters, self.score(self.features(samples)))

        return map_in_threads(scored, unscored(), threads)

    def _with_classes(self, prediction: Prediction, tally: Tally) -> Prediction:
        info, probabilities = self.info, self.info.probabilities(tally.mean)
        ranked = {info.classes[i]: i for i in np.argsort(-probabilities, kind="stable")}
        return replace(
            prediction,
            label=next(iter(ranked)),
            vote=info.classes[tally.winner],
            confident=info.is_confident(tally),
            probabilities={name: round(float(probabilities[i]), 6) for name, i in ranked.items()},
            votes={name: int(tally.votes[i]) for name, i in ranked.items()},
            base_rates={name: round(info.base_rates[i], 6) for name, i in ranked.items()},
        )


def _dead_air_warnings(found: Detection | None) -> list[str]:
    if not (found and (dead := round(found.duration - found.observed_seconds, 1))):
        return []
    return [f"{dead:.1f} s of it has no signal, as from a muted microphone"]


def voting_frames(cries: Sequence[Span], count: int, frame: Seconds) -> Array:
    """Which frames of a labelled clip vote: those in its cries, or all if it has none marked."""
    in_cries = frames_in(cries, count, frame)
    return in_cries if in_cries.any() else ~in_cries
