"""Lossy copies of a sound, so that no codec's traces belong to one class."""

import io
from collections.abc import Callable
from functools import partial

import av
import numpy as np
import soundfile
import soxr

from cry_classifier.common.units import Array

OPUS_RATE = 8000


def _through_libsndfile(
    container: str, codec: str, samples: Array, rate: int, compression: float | None = None
) -> Array:
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, codec, format=container, compression_level=compression)
    buffer.seek(0)
    return soundfile.read(buffer, len(samples), dtype="int16", fill_value=0)[0]


def _through_speech_codec(samples: Array, rate: int) -> Array:
    """Opus at its lowest rates predicts speech as the phones' AMR does, which PyAV cannot write."""
    encoder = av.Codec("libopus", "w").create("audio")
    encoder.sample_rate, encoder.layout, encoder.format = OPUS_RATE, "mono", "s16"
    encoder.options = {"application": "voip", "compression_level": "2", "b": "10k"}
    decoder = av.Codec("libopus", "r").create("audio")
    decoder.layout = "mono"
    frame = av.AudioFrame.from_ndarray(np.pad(samples, (0, rate // 10))[None], "s16", "mono")
    frame.sample_rate = rate
    decoded = [part for packet in encoder.encode(frame) for part in decoder.decode(packet)]
    wave = np.concatenate([part.to_ndarray()[0] for part in decoded])
    return soxr.resample(wave, decoded[0].sample_rate, rate, "LQ")[: len(samples)]


CODECS: tuple[Callable[[Array, int], Array], ...] = (
    partial(_through_libsndfile, "WAV", "GSM610"),
    partial(_through_libsndfile, "WAV", "IMA_ADPCM"),
    partial(_through_libsndfile, "MP3", "MPEG_LAYER_III"),
    _through_speech_codec,
    partial(_through_libsndfile, "OGG", "VORBIS", compression=0.9),
)
"""Each maps 16-bit samples and their rate to as many 16-bit samples."""
