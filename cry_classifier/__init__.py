"""Infant cry detection and classification. docs/python.md shows how to use it.

Names are imported on first use, so that each command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cry_classifier.annotations.agreement import Agreement as Agreement
    from cry_classifier.annotations.annotation import Annotation as Annotation
    from cry_classifier.annotations.detection import Detection as Detection
    from cry_classifier.annotations.events import Event as Event
    from cry_classifier.annotations.events import EventRules as EventRules
    from cry_classifier.annotations.listen_log import read_log as read_log
    from cry_classifier.annotations.reading import read_annotation as read_annotation
    from cry_classifier.annotations.reading import read_annotations as read_annotations
    from cry_classifier.annotations.truth import Truth as Truth
    from cry_classifier.audio.arrays import load_audio as load_audio
    from cry_classifier.common.errors import CryError as CryError
    from cry_classifier.common.errors import Failure as Failure
    from cry_classifier.comparison.compare import compare as compare
    from cry_classifier.config.pipeline import load_config as load_config
    from cry_classifier.corpus.prepare import augment as augment
    from cry_classifier.corpus.prepare import clean as clean
    from cry_classifier.corpus.prepare import download as download
    from cry_classifier.corpus.prepare import extract as extract
    from cry_classifier.corpus.prepare import prepare as prepare
    from cry_classifier.diaries.diary import Diary as Diary
    from cry_classifier.diaries.diary import diary as diary
    from cry_classifier.diaries.inputs import WhoAndWhen as WhoAndWhen
    from cry_classifier.diaries.settings import DiarySettings as DiarySettings
    from cry_classifier.evaluation.evaluate import evaluate as evaluate
    from cry_classifier.inference.classifier import Classifier as Classifier
    from cry_classifier.inference.detector import Detector as Detector
    from cry_classifier.inference.encoder import Encoder as Encoder
    from cry_classifier.inference.prediction import Prediction as Prediction
    from cry_classifier.inference.scores import Scores as Scores
    from cry_classifier.inference.stream import Alert as Alert
    from cry_classifier.inference.stream import Stream as Stream
    from cry_classifier.jobs.detect import detect as detect
    from cry_classifier.jobs.detect_outputs import Outputs as Outputs
    from cry_classifier.jobs.embed import Embedding as Embedding
    from cry_classifier.jobs.embed import embed as embed
    from cry_classifier.jobs.listen import listen as listen
    from cry_classifier.jobs.predict import predict as predict
    from cry_classifier.monitor.hearing import MonitorEvent as MonitorEvent
    from cry_classifier.monitor.microphone import Microphone as Microphone
    from cry_classifier.monitor.monitor import Monitor as Monitor
    from cry_classifier.monitor.pipe import Pipe as Pipe
    from cry_classifier.review.page.server import ReviewPage as ReviewPage
    from cry_classifier.review.session import open_review as open_review
    from cry_classifier.training.classifier.train import train as train
    from cry_classifier.training.detector.train import train_detector as train_detector

_EXPORTS = {
    "comparison.compare": ("compare",),
    "inference.classifier": ("Classifier",),
    "diaries.diary": ("Diary", "diary"),
    "diaries.inputs": ("WhoAndWhen",),
    "diaries.settings": ("DiarySettings",),
    "inference.encoder": ("Encoder",),
    "jobs.embed": ("Embedding", "embed"),
    "config.pipeline": ("load_config",),
    "jobs.detect": ("detect",),
    "jobs.detect_outputs": ("Outputs",),
    "annotations.reading": ("read_annotation", "read_annotations"),
    "annotations.events": ("Event", "EventRules"),
    "annotations.truth": ("Truth",),
    "jobs.listen": ("listen",),
    "annotations.listen_log": ("read_log",),
    "monitor.hearing": ("MonitorEvent",),
    "monitor.microphone": ("Microphone",),
    "monitor.monitor": ("Monitor",),
    "monitor.pipe": ("Pipe",),
    "inference.detector": ("Detector",),
    "inference.scores": ("Scores",),
    "inference.stream": ("Alert", "Stream"),
    "audio.arrays": ("load_audio",),
    "annotations.agreement": ("Agreement",),
    "annotations.annotation": ("Annotation",),
    "annotations.detection": ("Detection",),
    "training.detector.train": ("train_detector",),
    "common.errors": ("CryError", "Failure"),
    "evaluation.evaluate": ("evaluate",),
    "inference.prediction": ("Prediction",),
    "review.page.server": ("ReviewPage",),
    "review.session": ("open_review",),
    "jobs.predict": ("predict",),
    "corpus.prepare": ("augment", "clean", "download", "extract", "prepare"),
    "training.classifier.train": ("train",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
