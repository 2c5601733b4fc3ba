"""Google's YAMNet, a general sound classifier. It teaches the detector, and can check its cries."""

import hashlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.units import AnyPath, Array, Samples

NAME = "yamnet"
URL = (
    "https://github.com/tensorflow/tflite-support/raw/dd3362ea685bb7ab1f7268c81ec567d3b720ae57/"
    "tensorflow_lite_support/cc/test/testdata/task/audio/"
    "yamnet_audio_classifier_with_metadata.tflite"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
MAX_BYTES = 8 << 20
RATE, WINDOW, HOP = 16_000, 15_600, 7_680
TOP_HZ = 7_300  # Its top band reaches 7,500, but stopping short allows a cheaper resampler.
BABY_CRY = 20
# The file's own output is rounded to 1/256, which would hide every logit below -6.
LOGITS_TENSOR = 118
PEAK = 0.5

_thread = threading.local()


@dataclass(frozen=True)
class Yamnet:
    path: Path

    @classmethod
    def load(cls, source: AnyPath = NAME) -> Self:
        """Open a local copy, or for "yamnet" the one in the user's cache, downloading it once."""
        require_extra("verifier")
        path = _downloaded() if source == NAME else Path(source).absolute()
        if not path.is_file():
            raise UsageError(f"There is no file {source}. Give '{NAME}', or a copy of {URL}")
        _checked_bytes(path)
        return cls(path)

    def logits(self, window: Samples) -> Array:
        """The 521 classes' logits for `WINDOW` samples at `RATE`, whatever their loudness."""
        if not hasattr(_thread, "interpreter"):  # An interpreter serves one thread.
            _thread.interpreter = _interpreter(self.path)
        interpreter = _thread.interpreter
        interpreter.set_tensor(0, window * np.float32(PEAK / max(np.abs(window).max(), 1e-20)))
        interpreter.invoke()
        scale, zero = _thread.quantization
        return (interpreter.get_tensor(LOGITS_TENSOR)[0].astype(np.float32) - zero) * scale


def _downloaded() -> Path:
    from platformdirs import user_cache_path

    from cry_classifier.common.fetching import fetch

    path = user_cache_path("cry", appauthor=False) / f"{NAME}.tflite"
    if not path.exists():
        fetch(URL, path, sha256=SHA256, extra="verifier", advice="give the path of a local copy")
    return path


def _checked_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise UsageError(f"{path} is not the YAMNet file that cry knows. Replace it with {URL}")
    return content


def _interpreter(path: Path) -> Any:
    from ai_edge_litert.interpreter import Interpreter
    from ai_edge_litert.schema_py_generated import Model

    content = bytearray(_checked_bytes(path))
    Model.GetRootAs(content).Subgraphs(0).OutputsAsNumpy()[0] = LOGITS_TENSOR
    interpreter = Interpreter(model_content=bytes(content), num_threads=1)
    interpreter.allocate_tensors()
    _thread.quantization = interpreter.get_output_details()[0]["quantization"]
    return interpreter
