"""The model card of a classifier, written from what was measured."""

import re

from cry_classifier.corpus.manifest import SPLITS, Manifest, class_counts
from cry_classifier.corpus.pins import CORPUS
from cry_classifier.inference.classifier import ClassifierInfo
from cry_classifier.training.loop import History


def classifier_card(info: ClassifierInfo, data: Manifest, history: History) -> str:
    counts = [class_counts(data.kept(split)) for split in SPLITS]
    rows = [
        f"| {_as_text(label)} | {rate:.1%} | {' | '.join(str(count[label]) for count in counts)} |"
        for label, rate in zip(info.classes, info.base_rates, strict=True)
    ]
    if info.synthetic:
        origin = "A synthetic corpus of generated tones. The model says nothing about real babies."
    elif data.facts["donateacry"]:
        origin = f"[{CORPUS.repository}](https://github.com/{CORPUS.repository}): {CORPUS.credit}."
    else:
        origin = "The trainer's own recordings."
    if info.features.encoder:
        origin += (
            f"\n\n`encoder.onnx` holds the weights of {_as_text(info.features.encoder)}, "
            "under that model's licence."
        )
    if info.config["train"]["refit"]:
        origin += "\n\nAfter calibration, the validation clips were added to the training clips."
    table = "\n".join(rows)
    return f"""# Classifier: {_as_text(info.config["name"])}

A frame classifier of the `{info.config["model"]["family"]}` family, for `cry predict`.
It is not a medical device.

## How far to trust it

{info.verdict}

Protocol: {info.protocol}. The network's evidence has a weight of {info.evidence_weight} against the
base rates: at 0 the probabilities are the base rates, and at 1 the network is taken at its word.
`cry evaluate` gives the full figures.

## Data

{origin}

| Class | Base rate | Train, with copies | Validation | Test |
|---|---|---|---|---|
{table}

## Training

Seed {info.config["seed"]}, epoch {history.best_epoch} of {len(history.epochs)}, audio at \
{data.facts["rate"]} Hz, data fingerprint `{data.facts["fingerprint"]}`.
`model.json` holds the whole config, and digests of the training clips and their groups' names.
This folder holds no recordings or spectrograms.
"""


def _as_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", text)
