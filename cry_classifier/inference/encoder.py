"""A pretrained encoder in ONNX Runtime: clip embeddings, and the features of `pretrained`."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cry_classifier.audio.arrays import ArrayRecording
from cry_classifier.audio.channels import at_peak, loudest
from cry_classifier.audio.cutting import windows
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.onnx import open_session
from cry_classifier.common.units import AnyPath, Array, Samples
from cry_classifier.features.embeddings import ENCODER_RATE, encoder_inputs, frame_statistics
from cry_classifier.features.mel import MelFrontEnd
from cry_classifier.inference.model_folder import BUNDLED, INDEX_FILE, ModelFolder

ENCODER_FILE = "encoder.onnx"
MIN_SECONDS = 1.2  # An encoder does better on a short clip that silence follows.
PAUSE_DB = 30  # A frame this far below the loudest of its window is a pause.
EMBEDDING_SECONDS = 10


class Encoder:
    """Turns sound into vectors. The level of the sound makes no difference."""

    def __init__(self, graph: bytes) -> None:
        self._session = open_session(graph)

    @staticmethod
    def load(source: "AnyPath | Encoder | None" = None) -> "Encoder":
        """The encoder in a model folder, or one from Hugging Face by name or folder.

        The default is that of the `pretrained` config. Only a model folder's needs no torch.
        """
        if isinstance(source, Encoder):
            return source
        if not source:
            from cry_classifier.config.loading import read_layer

            source = str(read_layer("pretrained")["extract"]["encoder"])
        if source == BUNDLED or any(
            Path(source, sub, INDEX_FILE).is_file() for sub in ("", "model")
        ):
            return encoder_of(ModelFolder.open(source, "classifier"))
        return Encoder(exported(str(source)))

    def embed(self, audio: ArrayLike, rate: int) -> Array:
        """One vector for an array: the mean over time of each layer, first layer first."""
        return self.embed_recording(ArrayRecording(audio, rate))

    def embed_recording(self, recording: Recording) -> Array:
        total, length = np.zeros(()), 0
        for piece in windows(recording.blocks(ENCODER_RATE), EMBEDDING_SECONDS * ENCODER_RATE, 1):
            steps, per_second = self._steps(piece, ENCODER_RATE)
            unpadded = max(round(per_second * piece.shape[1] / ENCODER_RATE), 1)
            total = total + piece.shape[1] * steps[:unpadded].mean(axis=0)
            length += piece.shape[1]
        return (total / length).astype(np.float32)

    def features(self, samples: Samples, front_end: MelFrontEnd) -> Array:
        """(frames, 2 * size) for a window of audio, on the front end's grid of frames.

        The rows of pauses are zero, so that silence around a sound does not dilute it.
        """
        steps, per_second = self._steps(samples, front_end.rate)
        frames = front_end.frame_count(samples.shape[1])
        statistics = frame_statistics(steps, per_second * front_end.frame_seconds, frames)
        starts = np.arange(frames) * front_end.hop
        energy = np.add.reduceat(
            np.square(samples - samples.mean(axis=1)[:, None]).sum(axis=0), starts
        )
        statistics[energy < energy.max() * 10 ** (-PAUSE_DB / 10)] = 0
        return statistics.astype(np.float16)

    def _steps(self, samples: Samples, rate: int) -> tuple[Array, float]:
        """The (steps, layers * width) output for the loudest channel, and the steps a second."""
        import soxr  # Training from prepared data must work without it.

        mono = samples[loudest(samples)]
        mono = soxr.resample(at_peak(mono - mono.mean()), rate, ENCODER_RATE)
        pieces = encoder_inputs(mono, MIN_SECONDS)
        steps = np.concatenate([self._session.run(None, {"samples": p})[0] for p in pieces])
        seconds = sum(piece.size for piece in pieces) / ENCODER_RATE
        return steps.reshape(len(steps), -1), len(steps) / seconds


def exported(name: str) -> bytes:
    """A Hugging Face model as the graph that `Encoder` takes."""
    require_extra("pretrained", "torch", "onnxscript", "transformers")
    from cry_classifier.networks.encoder import PretrainedEncoder

    return PretrainedEncoder(name).to_onnx()


@lru_cache(maxsize=2)
def encoder_of(folder: ModelFolder) -> Encoder:
    """Kept apart from the classifier, so that a classifier can be sent to a worker process."""
    if ENCODER_FILE not in folder.index["files"]:
        raise UsageError(f"{folder.title} has no encoder. Train one with --config pretrained.")
    return Encoder(folder.read(ENCODER_FILE))
