"""A generated corpus that needs no download. Its "voices" are tones; its classes, contours."""

from pathlib import Path

import numpy as np

from cry_classifier.audio.channels import at_peak
from cry_classifier.audio.recording import wav_bytes
from cry_classifier.common.text import csv_text

RATE = 8000
VOICES = 30
CLIPS_PER_VOICE = 6
CONTOURS = {
    "synthetic rising": lambda phase: 0.5 * phase - 0.25,
    "synthetic falling": lambda phase: 0.25 - 0.5 * phase,
    "synthetic wavering": lambda phase: 0.12 * np.sin(2 * np.pi * 4 * phase),
}


def write_synthetic_corpus(folder: Path) -> None:
    """Write the clips and a `clips.csv` that lists them. Each voice has its pitch and timbre."""
    rng = np.random.default_rng(0)
    rows = [("path", "label", "group")]
    for voice in range(VOICES):
        pitch, timbre = rng.uniform(330, 520), rng.uniform(0.2, 1, (5, 1))
        for take in range(CLIPS_PER_VOICE):
            label = list(CONTOURS)[take % len(CONTOURS)]
            parts = []
            for _ in range(2):
                phase = np.linspace(0, 1, int(rng.uniform(0.55, 0.8) * RATE))
                cycles = np.cumsum(pitch * np.exp(CONTOURS[label](phase))) / RATE
                harmonics = timbre * np.sin(2 * np.pi * np.arange(1, 6)[:, None] * cycles)
                parts.append(np.zeros(int(rng.uniform(0.05, 0.15) * RATE)))
                parts.append(harmonics.sum(axis=0) * np.abs(np.sin(np.pi * phase)) ** 0.3)
            clip = np.concatenate(parts)
            clip += rng.normal(0, rng.uniform(0.01, 0.1), len(clip))
            name = f"synthetic-{voice:02}-{take}.wav"
            (folder / name).write_bytes(wav_bytes(at_peak(clip.astype(np.float32)), RATE))
            rows.append((name, label, f"synthetic voice {voice}"))
    (folder / "clips.csv").write_text(csv_text(rows), "utf-8", newline="")
