"""The four ways in which `reason.py` describes the cries of a clip, each as one vector."""

import io
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from cry_classifier.annotations.spans import frames_in
from cry_classifier.audio.channels import level
from cry_classifier.audio.recording import Recording
from cry_classifier.comparison.baselines import mfcc_statistics
from cry_classifier.corpus.extract import extract
from cry_classifier.features import pitch
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.networks.encoder import PretrainedEncoder
from cry_classifier.networks.families import build_network
from cry_classifier.training.classifier.pretraining import pretrain
from cry_classifier.training.classifier.task import ClassifierTask

ENCODER, RATE = "openai/whisper-base", 8000


def fixed_views(clips, cleaned, config) -> dict[str, np.ndarray]:
    """Those that learn nothing here, and so serve every fold. `pauses` is a control."""
    front_end, encoder = MelFrontEnd.design(config.extract, RATE), PretrainedEncoder(ENCODER)
    rows = []
    for clip in clips:
        recording = Recording(cleaned.folder / f"{clip.id}.wav")
        samples = recording.read()[0]
        log_mel = decibels(front_end.power(samples))
        layers = encoder.layers(samples, RATE).flatten(1).numpy()
        edges = [0, *(time for start, end in clip.cries for time in (start - 0.1, end + 0.2))]
        pauses = zip(edges[::2], [*edges[1::2], clip.duration], strict=True)
        pauses = [(start, end) for start, end in pauses if start < end]
        rows.append(
            {
                "pitch": pitch_and_rhythm(recording.read(pitch.RATE)[0], list(clip.cries)),
                "mfcc": mfcc_statistics(within(log_mel, clip.cries, 0.02)),
                "whisper": within(layers, clip.cries, 0.02).mean(axis=0),
                "pauses": mfcc_statistics(within(log_mel, pauses, 0.02)),
            }
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def pitch_and_rhythm(samples: np.ndarray, cries: list) -> np.ndarray:
    """The mean and deviation, over a clip's cries, of ten measures of each; and their rate."""
    rows = []
    for start, end in cries:
        part = samples[round(start * pitch.RATE) : round(end * pitch.RATE)]
        if len(part) < 3 * pitch.WINDOW:
            continue
        (track,) = pitch.pitch_tracks([part])
        octaves = np.log2(track[track > 0]) if np.count_nonzero(track) > 4 else np.full(5, 8.7)
        low, middle, high = np.quantile(octaves, [0.1, 0.5, 0.9])
        first, _, last = np.array_split(part, 3)
        rows.append(
            [
                *(np.log(end - start), np.mean(track > 0), middle, high, high - low),
                np.polyfit(np.linspace(0, 1, len(octaves)), octaves, 1)[0],
                octaves.argmax() / len(octaves),
                np.median(np.abs(np.diff(octaves))),
                *(level(part) - level(samples), max(level(last) - level(first), -40)),
            ]
        )
    rows = rows or [[0, 0, 8.7, 8.7, 0, 0, 0.5, 0, 0, 0]]
    pauses = [after[0] - before[1] for before, after in pairwise(cries)] or [3]
    rate = len(cries) * pitch.RATE / len(samples)
    return np.r_[np.mean(rows, axis=0), np.std(rows, axis=0), np.mean(pauses), np.std(pauses), rate]


def within(frames: np.ndarray, spans: list, seconds: float) -> np.ndarray:
    inside = frames_in(spans, len(frames), seconds)
    return frames[inside] if inside.any() else frames


def next_patch_vectors(fold, cleaned, config, clips) -> np.ndarray:
    """From an encoder that is pre-trained anew for each fold, without its test uploaders."""
    with TemporaryDirectory() as name, torch.random.fork_rng():
        scratch = Path(name)
        augmented = fold.augmented(cleaned, config, scratch, None)
        data = extract(cleaned, augmented, config.extract, scratch, None)
        task = ClassifierTask(data, config, io.BytesIO())
        torch.manual_seed(0)
        network = build_network(config.model, config.extract.bands, len(task.classes))
        pretrain(network, task, scratch)
    extracted, vectors = {clip.id: clip for clip in data.clips}, []
    for clip in clips:
        with torch.no_grad():
            images, _ = network.patches(
                *(t.cpu() for t in task.features.batch([(extracted[clip.id], 0)]))
            )
            steps = torch.cat([network.encoder(part)[0] for part in images.split(10, dim=1)])
        steps = within(steps.flatten(1).numpy(), clip.cries, 0.02 * config.model.patch_frames)
        vectors.append(np.r_[steps.mean(axis=0), steps.std(axis=0)])
    return np.array(vectors)
