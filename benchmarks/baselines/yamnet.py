"""YAMNet's network, untrained, in ONNX Runtime on one core, with its front end and 0.48 s hop.

python yamnet.py export FOLDER | run FOLDER FILE
"""

import io
import sys

import numpy as np
import onnxruntime
import soundfile
from numpy.lib.stride_tricks import sliding_window_view


def export(folder: str) -> None:
    from unittest.mock import MagicMock

    import librosa
    import torch

    # The package imports torchaudio for a front end that is not used here.
    sys.modules["torchaudio"] = sys.modules["torchaudio.transforms"] = MagicMock()
    from torch_vggish_yamnet.yamnet.model import YAMNet

    example, axes = (torch.zeros(1, 1, 96, 64),), {"patches": [0]}
    torch.onnx.export(
        YAMNet().eval(),
        example,
        f"{folder}/yamnet.onnx",
        input_names=["patches"],
        dynamic_axes=axes,
        dynamo=False,
    )
    np.save(
        f"{folder}/mel.npy",
        librosa.filters.mel(sr=16000, n_fft=512, n_mels=64, fmin=125, fmax=7500).T,
    )


def decoded(file: str) -> io.BytesIO:
    import av

    wav, resampler = io.BytesIO(), av.AudioResampler("s16", "mono", 16000, frame_size=16000)
    with av.open(file) as source, soundfile.SoundFile(wav, "w", 16000, 1, format="WAV") as target:
        for frame in source.decode(audio=0):
            for second in resampler.resample(frame):
                target.write(second.to_ndarray()[0])
    wav.seek(0)
    return wav


def run(folder: str, file: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/yamnet.onnx", options)
    filters, window = np.load(f"{folder}/mel.npy"), np.hanning(400).astype(np.float32)
    best, wav = -np.inf, file if file.endswith(".wav") else decoded(file)
    for block in soundfile.blocks(wav, 7680 * 16 + 7920, 7920, dtype="float32", fill_value=0):
        spectrum = np.fft.rfft(sliding_window_view(block, 400)[::160] * window, 512, norm="ortho")
        patches = sliding_window_view(np.log(np.abs(spectrum) @ filters + 0.001), (96, 64))[::48]
        best = max(
            best, session.run(None, {"patches": np.ascontiguousarray(patches)})[1][:, 20].max()
        )
    print(best)


if __name__ == "__main__":
    {"export": export, "run": run}[sys.argv[1]](*sys.argv[2:])
