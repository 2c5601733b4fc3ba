"""Five attempts at a cry's reason, on the curated clips of donateacry, with uploaders kept apart.

The candidates, the head and the test were all fixed before any was run. Each candidate describes
the marked cries of a clip, so none can win by telling a cry from no cry, and none needs the
detector. The head is kernel ridge regression, which is linear in the labels: each permutation of
the test refits it exactly. A candidate wins with a macro AUC of 0.60 and a corrected p under 0.01.
"""

import argparse
import io
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.spatial.distance import cdist
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cry_classifier as cry
from cry_classifier.audio.channels import level
from cry_classifier.audio.recording import Recording
from cry_classifier.comparison.folds import grouped_folds
from cry_classifier.comparison.permutation import corrected, p_value, shuffled_labels
from cry_classifier.comparison.probes import mfcc_statistics
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.download import sources_folder
from cry_classifier.corpus.extract import extract
from cry_classifier.corpus.pins import PINS
from cry_classifier.corpus.split import with_groups
from cry_classifier.detection import pitch
from cry_classifier.detection.intervals import frames_in, read_intervals
from cry_classifier.evaluation.metrics import Answers
from cry_classifier.features import MelFrontEnd, decibels
from cry_classifier.networks.families import build_network
from cry_classifier.networks.pretrained import PretrainedEncoder
from cry_classifier.training.pretraining import pretrain
from cry_classifier.training.task import ClassifierTask

ENCODER = "openai/whisper-base"
RIDGE, PERMUTATIONS, RESAMPLES, RATE = 1.0, 2000, 1000, 8000
SETTINGS = [
    *("clean.cry_filter=false", "clean.silence_db=-300", "augment.per_class=null"),
    *("compare.folds=5", "compare.repeats=1", "train.batch_size=8", "model.pretrain_epochs=6"),
]
CURATED_AS = {"cold/hot": "discomfort"}
IN_PAIN = ("belly pain", "discomfort", "needs burping")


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


def in_cries(frames: np.ndarray, cries: list, seconds: float) -> np.ndarray:
    inside = frames_in(cries, len(frames), seconds)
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
        steps = in_cries(steps.flatten(1).numpy(), clip.cries, 0.02 * config.model.patch_frames)
        vectors.append(np.r_[steps.mean(axis=0), steps.std(axis=0)])
    return np.array(vectors)


def smoother(views_by_fold: list[list[np.ndarray]], fold_of: np.ndarray) -> np.ndarray:
    """The (clips, clips) matrix that maps one-hot labels to out-of-fold scores."""
    matrix = np.zeros((len(fold_of), len(fold_of)))
    for fold, views in enumerate(views_by_fold):
        train, kernel = fold_of != fold, 0
        for view in views:
            scaled = StandardScaler().fit(view[train]).transform(view)
            distances = cdist(scaled, scaled[train], "sqeuclidean")
            kernel = kernel + np.exp(-distances / distances[train].mean()) / len(views)
        count = train.sum()
        weights = kernel[~train] @ np.linalg.inv(kernel[train] + RIDGE * np.eye(count))
        matrix[np.ix_(~train, train)] = weights - weights.mean(axis=1, keepdims=True)
    return matrix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--source", type=Path, help="a folder with local copies of the public sets")
    arguments = parser.parse_args()
    source = arguments.source and arguments.source / "donateacry-corpus"
    cry.download("conv-transformer", SETTINGS, workdir=arguments.workdir, source=source)
    prepared = cry.clean(workdir=arguments.workdir)
    config, cleaned = prepared.config, prepared.cleaned

    pin = PINS["cry-intervals"]
    marks = pin.obtain(sources_folder(arguments.workdir / "data"), arguments.source)
    grids = {Path(path).stem.lower(): marks / path for path in pin.paths(marks)}
    keys = {
        path.name: upload.key
        for bucket in donateacry.BUCKETS.values()
        for path, upload in donateacry.uploads_in(prepared.root / bucket).items()
    }
    marked = [
        replace(clip, label=CURATED_AS.get(clip.label, clip.label), cries=tuple(cries))
        for clip in cleaned.kept()
        if clip.curated and (cries := read_intervals(grids[keys[Path(clip.path).name]]))
    ]
    clips = with_groups(marked)
    folds = grouped_folds(clips, config.compare, config.seed)
    fold_of = np.argmax([[clip.split == "test" for clip in fold.clips] for fold in folds], axis=0)

    front_end, encoder = MelFrontEnd.design(config.extract, RATE), PretrainedEncoder(ENCODER)
    rows = []
    for clip in clips:
        recording = Recording(cleaned.folder / f"{clip.id}.wav")
        samples = recording.read()[0]
        log_mel = in_cries(decibels(front_end.power(samples)), clip.cries, 0.02)
        layers = in_cries(encoder.layers(samples, RATE).flatten(1).numpy(), clip.cries, 0.02)
        measures = pitch_and_rhythm(recording.read(pitch.RATE)[0], list(clip.cries))
        rows.append((measures, mfcc_statistics(log_mel), layers.mean(axis=0)))
    measures, mfcc, whisper = map(np.array, zip(*rows, strict=True))
    patches = [next_patch_vectors(fold, cleaned, config, clips) for fold in folds]
    facts = OneHotEncoder().fit_transform([[c.phone, c.age, c.sex] for c in clips]).toarray()

    five = np.unique([clip.label for clip in clips], return_inverse=True)[1]
    two = np.array([clip.label in IN_PAIN for clip in clips], int)
    candidates = {
        "pitch and rhythm of each cry": (five, [[measures]] * len(folds)),
        "MFCC statistics": (five, [[mfcc]] * len(folds)),
        f"{ENCODER}, frozen": (five, [[whisper]] * len(folds)),
        "next-patch pre-training": (five, [[own] for own in patches]),
        "all four; pain or discomfort against the rest": (
            two,
            [[measures, mfcc, whisper, own] for own in patches],
        ),
        "control: phone, age and sex, without the sound": (five, [[facts]] * len(folds)),
    }
    report(candidates, clips, fold_of)


def report(candidates: dict, clips: list, fold_of: np.ndarray) -> None:
    groups = [clip.group for clip in clips]
    alike = [f"{fold} {clip.phone} {clip.age}" for fold, clip in zip(fold_of, clips, strict=True)]
    rows, p_values = [], []
    for name, (labels, views) in candidates.items():
        matrix = smoother(views, fold_of)

        def answers(labels, strata=fold_of, matrix=matrix) -> Answers:
            scores = (matrix @ np.eye(labels.max() + 1)[labels]).round(12)
            return Answers(labels, scores.argmax(axis=1), scores, strata)

        auc = answers(labels).figures()["macro_auc"]
        low, high = answers(labels).intervals(groups, RESAMPLES)["macro_auc"]
        matched = answers(labels, np.unique(alike, return_inverse=True)[1]).figures()["macro_auc"]
        shuffles = shuffled_labels(labels, groups, PERMUTATIONS)
        p_values.append(
            p_value(auc, np.array([answers(s).figures()["macro_auc"] for s in shuffles]))
        )
        rows.append(
            f"| {name} | {auc:.2f} ({low:.2f}-{high:.2f}) | {matched:.2f} | {p_values[-1]:.3f} |"
        )
    print(f"{len(clips)} clips of {len(set(groups))} uploaders\n")
    print("| Candidate | Macro AUC | Same phone and age | p | Corrected p |\n|---|---|---|---|---|")
    for row, p in zip(rows, [*(f"{p:.3f}" for p in corrected(p_values[:-1])), ""], strict=True):
        print(f"{row} {p} |")


if __name__ == "__main__":
    main()
