"""The real YAMNet on LiteRT, on one core, with its makers' hop of 0.48 s.

python yamnet.py MODEL FILE, or with - for 16 kHz 16-bit PCM on standard input
"""

import sys
from collections.abc import Iterator

import numpy as np
from ai_edge_litert.interpreter import Interpreter

RATE, WINDOW, HOP, BABY_CRY = 16000, 15600, 7680, 20


def blocks(file: str) -> Iterator[np.ndarray]:
    """16-bit mono at `RATE`. A WAV file must have that form already."""
    if file == "-":
        while data := sys.stdin.buffer.read(2 * HOP):
            yield np.frombuffer(data, "<i2")
    elif file.endswith(".wav"):
        import soundfile

        yield from soundfile.blocks(file, 16 * HOP, dtype="int16")
    else:
        import av

        resampler = av.AudioResampler("s16", "mono", RATE, frame_size=16 * HOP)
        with av.open(file) as source:
            for frame in source.decode(audio=0):
                yield from (part.to_ndarray()[0] for part in resampler.resample(frame))


def main(model: str, file: str) -> None:
    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    output = interpreter.get_output_details()[0]["index"]
    held, best = np.zeros(0, np.float32), 0.0
    for block in blocks(file):
        held = np.concatenate([held, block * np.float32(2**-15)])
        while len(held) >= WINDOW:
            interpreter.set_tensor(0, held[:WINDOW])
            interpreter.invoke()
            best, held = max(best, interpreter.get_tensor(output)[0, BABY_CRY]), held[HOP:]
    print(best)


if __name__ == "__main__":
    main(*sys.argv[1:])
