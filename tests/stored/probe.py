"""The sound that stored models' outputs are pinned on. Never change it: add another.

It uses only the standard library, so that no dependency's release can change it either.
"""

import math
import struct
import wave

WAILS = ((0.8, 1.1, 430), (2.4, 0.7, 520), (3.6, 1.3, 380))  # start, length, hertz
SECONDS = 6


def samples(rate):
    """Three arched, harmonic wails in a faint hiss, as 16-bit integers."""
    state, cycles, made = 1, 0.0, []
    for index in range(SECONDS * rate):
        state = state * 48271 % 2147483647
        hiss = state / 2147483647 - 0.5
        value = 0.006 * hiss
        for start, length, hertz in WAILS:
            if 0 < (phase := (index / rate - start) / length) < 1:
                arch = math.sin(math.pi * phase)
                cycles += hertz * (0.8 + 0.25 * arch + 0.02 * math.sin(40 * phase)) / rate
                voice = sum(math.sin(math.tau * k * cycles) / (1 + abs(k - 3)) for k in range(1, 7))
                value += 0.15 * arch**0.4 * (voice + 0.3 * hiss)
        made.append(round(32767 * value))
    return made


def write(path, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{SECONDS * rate}h", *samples(rate)))
    return path
